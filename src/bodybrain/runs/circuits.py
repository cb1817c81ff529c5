"""Evolving a circuit for a table: the preset `circuit`, with the user's target."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from bodybrain.core.files import AnyPath
from bodybrain.hardware.cgp import CGPCircuit
from bodybrain.hardware.functions import from_function, from_traces
from bodybrain.hardware.goals import Goal
from bodybrain.hardware.synthesis import MAX_NODES
from bodybrain.runs.conduct import run
from bodybrain.runs.dotted import Dotted
from bodybrain.runs.sources import load_config
from bodybrain.runs.stored import Run


def circuit(
    table: AnyPath | Callable[..., Any] | Sequence[Any],
    *,
    gates: str | Sequence[str] | None = None,
    settings: Dotted | None = None,
    **options: Any,
) -> Run:
    """Find an exact circuit, and then shrink it until the budget ends. The options are `run`'s.

    `table` is a .pla, .plu, .truth or .csv file, a function of bits, or a list of traces. A trace
    is a list of (inputs, outputs), one for each tick of the clock. Whether the champion is exact is
    in `summary["measures"]["wrong_bits"]`.
    """
    target: Any = table
    if not isinstance(target, str | os.PathLike):
        target = (from_function(target) if callable(target) else from_traces(target)).model_dump()
    given = {key.strip().lower(): value for key, value in (settings or {}).items()}
    given = {"task.table": target, **({} if gates is None else {"encoding.gates": gates}), **given}
    if given.keys() & {"encoding.start", "encoding.body"}:
        given = {**_room(given), **given}
    return run("circuit", settings=given, **options)


def _room(settings: Dotted) -> Dotted:
    """Enough nodes and flip-flops for the circuit to start from."""
    experiment = load_config("circuit", settings).experiment
    encoding, goal = experiment.encoding, experiment.ports
    if not (
        isinstance(encoding, CGPCircuit)
        and isinstance(goal, Goal)
        and (start := encoding.first_circuit(goal))
    ):
        return {}
    nodes = min(max(encoding.nodes, start.cells.shape[1] * 5 // 4), MAX_NODES)
    return {
        "encoding.nodes": nodes,
        "encoding.flip_flops": max(encoding.flip_flops, start.flip_flops),
    }
