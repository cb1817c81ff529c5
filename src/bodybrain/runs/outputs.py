"""What is written once a search is over."""

import hashlib
from typing import Any

import numpy as np

from bodybrain.evaluation.circuits import wrong_bits_of
from bodybrain.runs import examine
from bodybrain.runs.folder import AUDIT, MAP, PARETO, REPLAY, REPORT, SUMMARY, logger
from bodybrain.runs.search import Search
from bodybrain.runs.stored import Run


def write_outputs(run: Run, search: Search) -> None:
    """The report is last, since it marks the folder as whole."""
    _write_tables(run)
    run.folder.write_ancestry(search)
    run.folder.write_json(SUMMARY, _summary(run, search))
    findings = examine.audit(run)
    run.folder.write_json(AUDIT, findings.to_json())
    examine.write_report(run, findings, run.path / REPORT, run.path / REPLAY)
    if wrong := wrong_bits_of(run.champion):
        logger.warning(
            "The circuit is NOT EXACT: it gets %d bits of its table wrong. Resume with a larger "
            "budget, or run again with --set encoding.start=synthesis.",
            wrong,
        )


def _summary(run: Run, search: Search) -> dict[str, Any]:
    champion, totals, test = run.champion.individual, search.totals, examine.evaluate(run)
    summary = {
        "steps": totals.steps,
        "evaluations": totals.evaluations,
        "generations": totals.generation,
        "failures": totals.failures,
        "failure_reasons": search.reasons,
        "best_fitness": champion.fitness,
        "test_fitness": test["fitness"],
        "measures": test["measures"],
        **search.tallies,
        "seconds": totals.seconds,
        "cpu_seconds": totals.cpu_seconds,
        "champion_generation": champion.generation,
        "champion_hash": hashlib.sha256(champion.genome.tobytes()).hexdigest(),
    }
    if sides := run.config.experiment.task.sides:
        summary["rival_test_fitness"] = examine.evaluate(run, individual=sides[1])["fitness"]
        summary["progress"] = run.tournament.progress._asdict()
    if elites := run.elites:
        summary["filled_cells"] = len(elites.cells)
    return summary


def _write_tables(run: Run) -> None:
    if elites := run.elites:
        low, high = np.array([axis.range for axis in elites.axes]).T
        table = np.column_stack([elites.fitness, low + elites.behaviours * (high - low)]).tolist()
        cells = [(f"cell:{cell}", *row) for cell, row in zip(elites.cells, table, strict=True)]
        run.folder.write_csv(MAP, ("individual", "fitness", *run.config.search.measures), cells)
    if costs := run.config.experiment.cost_names:
        rows = [(f"pareto:{n}", one.fitness, *own) for n, (one, own) in enumerate(run.front)]
        run.folder.write_csv(PARETO, ("individual", "fitness", *costs), rows)
