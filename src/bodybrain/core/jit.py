"""Decorators that compile kernels, and the folder in which the compiled code is kept."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they can do without reference counts, which are atomic and slow.
_OPTIONS = {"error_model": "numpy", "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}


@cache
def cache_folder() -> Path:
    """Where compiled kernels go: a folder named for the source of all of them.

    Numba notices an edit only to the file of the function that was called, not to its callees.
    """
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"bodybrain.core.jit" in source:
            digest.update(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("bodybrain")
    return Path(root) / digest.hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile a module-level function for calls from Python, and cache it on disk."""
    # Numba reads the folder as it decorates. Put it back, for the user's own functions.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = previous


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it. Python cannot call it."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Function, compiled)
