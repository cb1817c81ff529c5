"""Targets that are given in Python."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.hardware.cubes import default_names
from bodybrain.hardware.targets import FREE, MAX_INPUTS, Target, all_rows


def from_function(function: Callable[..., Any]) -> Target:
    """It takes a bit for each input. It gives a bit, or several in a tuple or a dict."""
    inputs = list(inspect.signature(function).parameters)
    if not 1 <= len(inputs) <= MAX_INPUTS or function.__code__.co_flags & inspect.CO_VARARGS:
        raise UserError(f"The function needs 1 to {MAX_INPUTS} named arguments, one for each bit.")
    calls = all_rows(len(inputs)).tolist()
    results = [_named(function(*bits), "y") for bits in calls]
    return Target.of(inputs, results[0], _bits(results, lambda n: f"For the inputs {calls[n]}"))


def from_traces(traces: Sequence[Sequence[tuple[Any, Any]]]) -> Target:
    """Each trace is (inputs, outputs) for each tick, both given as a function's result is."""
    try:
        ticks = [(_named(i, "x"), _named(o, "y")) for trace in traces for i, o in trace]
        inputs, outputs = zip(*ticks, strict=True)
    except (TypeError, ValueError):
        raise UserError(
            "Give a list of traces, each a list of (inputs, outputs) by tick."
        ) from None
    bits = np.hstack([_bits(side, lambda n: f"At tick {n} of all") for side in (inputs, outputs)])
    return Target.of(inputs[0], outputs[0], bits, [len(trace) for trace in traces if len(trace)])


def _named(value: Any, letter: str) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    values = list(value) if np.ndim(value) else [value]
    return dict(zip(default_names(letter, len(values)), values, strict=True))


def _bits(rows: Sequence[Mapping[str, Any]], where: Callable[[int], str]) -> Any:
    for number, row in enumerate(rows):
        if row.keys() != rows[0].keys() or any(bit not in (0, 1, None) for bit in row.values()):
            raise UserError(
                f"{where(number)} there is {str(dict(row))[:200]}. Give the same signals each "
                "time, as 0, 1, or None for don't care. Python's ~ makes -1 and -2: write 1 - a."
            )
    return np.array(
        [[FREE if r[key] is None else r[key] for key in rows[0]] for r in rows], np.uint8
    )
