"""Names for the arrays that pass between parts, and the width to which batches are padded."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

WIDTH = 16
"""Robots to a vector instruction. Worlds and brains are given batches that are a multiple of it."""

Floats: TypeAlias = NDArray[np.floating[Any]]
"""Always float32. numpy's type stubs would widen that at every product with a Python float."""
Doubles: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Seeds: TypeAlias = NDArray[np.uint64]


def padded(count: int) -> Indices:
    """The indices of `count` items, with the last repeated up to a multiple of `WIDTH`."""
    return np.minimum(np.arange(count + -count % WIDTH), count - 1)
