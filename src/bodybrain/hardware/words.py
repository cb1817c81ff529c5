"""Sixty-four signals in one machine word. Words are int64, which numba never widens to floats."""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from bodybrain.core.jit import inline

Words: TypeAlias = NDArray[np.int64]

LANES = 64


def pack(bits: NDArray[Any]) -> Words:
    """(64 n, ...) bits as (n, ...) words, the first in the lowest bit. Zeros fill the last word."""
    padded = np.pad(bits.astype(bool), [(0, -len(bits) % LANES)] + [(0, 0)] * (bits.ndim - 1))
    lanes = np.moveaxis(padded.reshape(-1, LANES, *bits.shape[1:]), 1, -1)
    return np.ascontiguousarray(np.packbits(lanes, axis=-1, bitorder="little")).view("<i8")[..., 0]


def ones(words: Words) -> NDArray[np.uint8]:
    return np.bitwise_count(words.view(np.uint64))


@inline
def select(choice: int, low: int, high: int) -> int:
    return low ^ (choice & (low ^ high))


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(*args)


@intrinsic  # type: ignore[untyped-decorator]
def leading_zeros(_: Any, word: Any) -> Any:
    """Of a word that is not zero."""
    return types.int64(types.int64), lambda _, builder, __, a: builder.ctlz(*a, cgutils.true_bit)
