"""Whether a set of gates can express a table. With the constants 0 and 1 at hand, Post (1941)
leaves only a few ways to fall short."""

from collections.abc import Callable, Collection

import numpy as np

from bodybrain.core.arrays import Flags
from bodybrain.core.errors import UserError
from bodybrain.hardware.targets import FREE, ON, Bits, Target


def completed(target: Target, gates: Collection[str]) -> Bits:
    """The outputs, with don't-cares settled where the gates cannot make every function.

    Raises `UserError` if no circuit of these gates is exact.
    """
    inputs, outputs = target.bits
    short = next((entry for entry in _SHORT if set(gates) <= entry[0]), None)
    if short is None or target.traces:
        return outputs
    _, limit, complete = short
    for name, column in zip(target.outputs, outputs.T, strict=True):
        care = column != FREE
        values = complete(inputs.astype(bool), column == ON, care)
        if (values != column)[care].any():
            raise UserError(
                f"No circuit of {', '.join(gates)} can give the output '{name}': those gates make "
                f"only {limit}. Add a gate such as nand."
            )
        column[:] = values
    return outputs


def _conjunction(inputs: Flags, on: Flags, care: Flags) -> Flags:
    return np.asarray(inputs[:, inputs[on].all(axis=0)].all(axis=1) & on.any())


def _disjunction(inputs: Flags, on: Flags, care: Flags) -> Flags:
    return ~_conjunction(~inputs, care & ~on, care)


def _monotone(inputs: Flags, on: Flags, care: Flags) -> Flags:
    rising = on.reshape([2] * inputs.shape[1])
    for axis in range(rising.ndim):
        rising = np.logical_or.accumulate(rising, axis)
    return rising.ravel()


def _literal(inputs: Flags, on: Flags, care: Flags) -> Flags:
    choices = np.column_stack([inputs, ~inputs, care & False, care | True])
    return np.asarray(choices[:, (choices[care] == on[care, None]).all(axis=0).argmax()])


def _affine(inputs: Flags, on: Flags, care: Flags) -> Flags:
    """By Gauss-Jordan elimination, modulo 2."""
    terms = np.column_stack([inputs, care | True])
    rows, used = np.column_stack([terms, on])[care], np.zeros(care.sum(), bool)
    pivots = {}
    for term in range(terms.shape[1]):
        if len(free := np.flatnonzero(rows[:, term] & ~used)):
            pivots[term], used[free[0]] = free[0], True
            others = rows[:, term] & (np.arange(len(rows)) != free[0])
            rows[others] ^= rows[free[0]]
    chosen = [term for term, row in pivots.items() if rows[row, -1]]
    return np.asarray(np.logical_xor.reduce(terms[:, chosen], axis=1))


_SHORT: list[tuple[set[str], str, Callable[[Flags, Flags, Flags], Flags]]] = [
    ({"and"}, "products of inputs", _conjunction),
    ({"or"}, "sums of inputs", _disjunction),
    ({"not"}, "an input or its inverse", _literal),
    ({"and", "or"}, "functions that never fall as an input rises", _monotone),
    ({"xor", "xnor", "not"}, "parities of inputs", _affine),
]
