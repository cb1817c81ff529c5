"""Decorators that compile kernels, and the folder in which the compiled code is kept."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload, register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they can do without reference counts, which are atomic and slow.
_OPTIONS = {"error_model": "numpy", "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}


@cache
def cache_folder() -> Path | None:
    """Where compiled kernels go: a folder named for the source of all of them.

    Numba notices an edit only to the file of the function that was called, not to its callees.
    If that folder cannot be written there is none, since numba's own choice would go stale.
    """
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"bodybrain.core.jit" in source or b"from numba" in source:
            digest.update(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("bodybrain")
    try:
        (folder := Path(root) / digest.hexdigest()[:16]).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        logging.getLogger("bodybrain").warning(
            "Cannot write to %s: %s. Every start will compile, unless NUMBA_CACHE_DIR names a "
            "folder that can be written.",
            root,
            error.strerror,
        )
        return None
    return folder


def kernel(function: Function) -> Function:
    """Compile a module-level function for calls from Python, and cache it on disk."""
    # Numba reads the folder as it decorates. Put it back, for the user's own functions.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(cache=bool(cache_folder()), **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = previous


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it. Python cannot call it."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def shared(function: Function) -> Function:
    """A helper that kernels can call, and that Python runs as it is written."""
    return cast(Function, register_jitable(forceinline=True, _nrt=False)(function))


def by_record(variants: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """A helper that is one of `variants`, by the class of the named tuple that it is given first.

    The choice is made as the kernel compiles. A function passed as an argument would not cache.
    """

    def helper(*arguments: Any) -> Any:
        raise TypeError("only a kernel can call this")

    def choose(*arguments: Any) -> Any:
        chosen = variants[arguments[0].instance_class]

        def call(*arguments: Any) -> Any:
            return chosen(*arguments)

        return call

    overload(helper, jit_options={"forceinline": True, "_nrt": False})(choose)
    return helper
