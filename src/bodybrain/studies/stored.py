"""A study on disk: its runs, what they come to, and its report."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.core.files import AnyPath, new_file, read_json, write_bytes, write_csv, write_text
from bodybrain.evaluation.statistics import compare, median_interval
from bodybrain.runs import examine
from bodybrain.runs.folder import AUDIT, REPLAY, REPORT, SUMMARY
from bodybrain.runs.stored import Run
from bodybrain.studies.plan import folder_name

FORMAT = 1
STUDY, FAILURE, RESULTS, CURVES = "study.json", "failure.txt", "results.csv", "curves.csv"
_FIGURES = (
    "test_fitness",
    "best_fitness",
    "steps",
    "evaluations",
    "generations",
    "cpu_seconds",
    "rival_test_fitness",
    "filled_cells",
)

Case = tuple[str, int]


def is_whole(run: Path) -> bool:
    return all((run / name).exists() for name in (SUMMARY, AUDIT, REPORT))


@dataclass(frozen=True)
class Study:
    path: Path
    record: dict[str, Any]
    """What study.json holds."""
    trusted: tuple[Path, ...] = ()

    @classmethod
    def open(cls, path: Path, trusted: tuple[Path, ...] = ()) -> Self:
        record = read_json(path / STUDY, "Restore it from a copy. Its runs open one by one.")
        if record.get("format") != FORMAT or not {"title", "seeds", "conditions"} <= record.keys():
            raise UserError(f"{path / STUDY} is not of format {FORMAT}. Upgrade bodybrain.")
        return cls(path, record, trusted)

    @property
    def seeds(self) -> list[int]:
        return [int(seed) for seed in self.record["seeds"]]

    @property
    def cases(self) -> list[Case]:
        return list(product(self.record["conditions"], self.seeds))

    def place(self, condition: str, seed: int) -> Path:
        return self.path / folder_name(condition) / f"seed-{seed}"

    @cached_property
    def runs(self) -> dict[Case, Run]:
        """Those that are whole, by their condition and seed."""
        whole = (case for case in self.cases if is_whole(self.place(*case)))
        return {case: examine.opened(self.place(*case), self.trusted) for case in whole}

    @cached_property
    def failures(self) -> dict[Case, str]:
        """Why each of the others has no result."""
        files = {case: self.place(*case) / FAILURE for case in self.cases if case not in self.runs}
        return {
            case: file.read_text("utf-8").strip()
            if file.exists()
            else "It has not been run to its end."
            for case, file in files.items()
        }

    def of(self, condition: str) -> dict[int, Run]:
        return {seed: run for (name, seed), run in self.runs.items() if name == condition}

    @cached_property
    def scores(self) -> dict[str, list[float]]:
        """Each condition's test fitness, by seed."""
        names = self.record["conditions"]
        return {n: [run.summary["test_fitness"] for run in self.of(n).values()] for n in names}

    @cached_property
    def summary(self) -> dict[str, Any]:
        conditions = [
            {
                "name": name,
                "n": len(scores),
                "median": float(np.median(scores)) if scores else None,
                "interval": median_interval(np.array(scores)).tolist() if len(scores) > 1 else None,
                "failed": [seed for own, seed in self.failures if own == name],
            }
            for name, scores in self.scores.items()
        ]
        budgets = {
            json.dumps(t["budget"], sort_keys=True) for t in self.record["conditions"].values()
        }
        return {
            "conditions": conditions,
            "comparisons": [pair._asdict() for pair in compare(self.scores)],
            "equal_budgets": len(budgets) == 1,
        }

    def write_outputs(self, report: Path | None = None) -> Path:
        """The tables, the figures and the report. With `report`, only that file."""
        from bodybrain.views import figures, study  # imports matplotlib

        logs = {name: [run.log for run in self.of(name).values()] for name in self.scores}
        drawn = {"curves": study.curves(logs), "test_fitness": study.distributions(self.scores)}
        gallery = {name: [self._entry(s, r) for s, r in self.of(name).items()] for name in logs}
        page = study.study_page(self.record, self.summary, self.failures, drawn, gallery)
        if report is None:
            for (name, figure), form in product(drawn.items(), ("svg", "pdf")):
                write_bytes(self.path / f"{name}.{form}", figures.encoded(figure, form))
            write_text(self.path / SUMMARY, json.dumps(self.summary, indent=2) + "\n")
            self._write_tables()
        write_text(report := report or self.path / REPORT, page)
        return report

    def _entry(self, seed: int, run: Run) -> dict[str, Any]:
        link, audit = run.path.relative_to(self.path), run.folder.read_json(AUDIT)
        drawable = run.config.experiment.task.embodied
        return {
            "seed": seed,
            "fitness": run.summary["test_fitness"],
            "verdict": audit["verdict"],
            "failed": [check["name"] for check in audit["checks"] if check["passed"] is False],
            "pose": run.champion.pose(run.seeds("test")[0]) if drawable else None,
            "links": {name: (link / name).as_posix() for name in (REPLAY, REPORT)},
        }

    def _write_tables(self) -> None:
        rows, points = [], []
        for case in self.cases:
            row: dict[str, Any] = {"condition": case[0], "seed": case[1], "status": "failed"}
            if run := self.runs.get(case):
                summary, log = run.summary, run.log
                row |= {"status": "done", "audit": run.folder.read_json(AUDIT)["verdict"]}
                row |= {name: summary[name] for name in _FIGURES if name in summary}
                more = summary.get("progress", {}) | summary["measures"]
                row |= {name: value for name, value in more.items() if name not in row}
                points += [(*case, *values) for values in zip(*log.values(), strict=True)]
                header = ["condition", "seed", *log]
            rows.append(row)
        columns = list({name: None for row in rows for name in row})
        write_csv(self.path / RESULTS, columns, ([row.get(c, "") for c in columns] for row in rows))
        write_csv(self.path / CURVES, header if points else [], points)


def report(
    run: Run | Study | AnyPath,
    output: AnyPath | None = None,
    *,
    import_from: AnyPath | None = None,
    force: bool = False,
) -> Path:
    """Write the report of a run or a study, by default to report.html in its folder."""
    path = None if output is None else new_file(output, force)
    if not isinstance(run, Run | Study) and Path(run, STUDY).exists():
        run = Study.open(Path(run), () if import_from is None else (Path(import_from),))
    if isinstance(run, Study):
        return run.write_outputs(path)
    run = examine.load(run, import_from=import_from)
    examine.write_report(run, examine.audit(run), path := path or run.path / REPORT)
    return path
