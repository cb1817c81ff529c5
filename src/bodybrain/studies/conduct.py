"""Running what a study still lacks. Each of its runs is an ordinary run folder."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from bodybrain.core.errors import UserError, naming
from bodybrain.core.files import AnyPath, locked, write_bytes, write_text, writing
from bodybrain.evaluation.executors import Executor
from bodybrain.evaluation.workers import executor_for
from bodybrain.runs import conduct, examine
from bodybrain.runs.config import Config
from bodybrain.runs.folder import CONFIG, REPORT, Folder
from bodybrain.studies.plan import Plan
from bodybrain.studies.stored import FAILURE, FORMAT, STUDY, Study, is_whole
from bodybrain.views.progress import progress_display


class Job(NamedTuple):
    path: Path
    trusted: tuple[Path, ...]
    files: dict[str, bytes] | None
    """For a worker that cannot see `path`: what is in it."""


def study(
    source: AnyPath,
    *,
    out: AnyPath | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    import_from: AnyPath | None = None,
    progress: bool = True,
) -> Study:
    """Run each condition of a study file on each seed, and write the report.

    `out` defaults to ./runs/NAME. Runs that it already holds are kept, or resumed. A run that fails
    raises nothing here: see `Study.failures`.
    """
    plan = Plan.read(Path(source), () if import_from is None else (Path(import_from),))
    path = Path("runs", plan.title) if out is None else Path(out)
    tables = {name: config.to_table() for name, config in plan.conditions.items()}
    record = {"format": FORMAT, "title": plan.title, "seeds": plan.seeds, "conditions": tables}
    planned, founders = Study(path, json.loads(json.dumps(record)), plan.trusted), {}
    _check_same(planned)
    for name, config in plan.conditions.items():
        with naming(f"{source}, condition '{name}'"):
            founders[name] = conduct.prepare(config, plan.trusted)[0]
    with executor_for(_finish, conduct.core_count(workers), scheduler) as executor, locked(path):
        _check_same(planned)
        write_text(path / STUDY, json.dumps(planned.record, indent=2) + "\n")
        for name, seed in planned.cases:
            if not (planned.place(name, seed) / CONFIG).exists():
                config = replace(plan.conditions[name], seed=seed)
                Folder.create(planned.place(name, seed), name, config, founders[name])
        # Seed by seed, so that a study that is stopped early has all its conditions.
        places = [planned.place(*case) for case in sorted(planned.cases, key=lambda case: case[1])]
        missing = [place for place in places if not is_whole(place)]
        with progress_display(progress) as show:
            for done, failed in _run(missing, plan.trusted, executor):
                done += len(places) - len(missing)
                show(
                    done / len(places),
                    f"{done} of {len(places)} runs" + f", {failed} failed" * bool(failed),
                )
        planned.write_outputs()
    return planned


def _run(
    places: list[Path], trusted: tuple[Path, ...], executor: Executor
) -> Iterator[tuple[int, int]]:
    """Yields how many have ended, and how many of those failed."""
    failed = 0
    for key, place in enumerate(places):
        with writing(place):
            (place / FAILURE).unlink(missing_ok=True)
        executor.submit(key, Job(place, trusted, None if executor.local else _files(place)))
    yield 0, 0
    for done in range(1, len(places) + 1):
        key, outcome = executor.collect()
        # The report marks a run as whole, so it is written last.
        for name, data in sorted(
            (outcome.result or {}).items(), key=lambda file: file[0] == REPORT
        ):
            write_bytes(places[key] / Path(name).name, data)
        if outcome.error:
            write_text(places[key] / FAILURE, outcome.error)
            failed += 1
        yield done, failed


def _finish(job: Job) -> dict[str, bytes]:
    """In a worker. It gives the files that its caller cannot see."""
    if job.files is None:
        conduct.resume(examine.opened(job.path, job.trusted), workers=1, progress=False)
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in job.files.items():
            Path(scratch, name).write_bytes(data)
        _finish(Job(Path(scratch), job.trusted, None))
        return _files(Path(scratch))


def _files(place: Path) -> dict[str, bytes]:
    return {p.name: p.read_bytes() for p in place.iterdir() if p.is_file() and p.name[0] != "."}


def _check_same(planned: Study) -> None:
    """Seeds and conditions may be added. Nothing may change or go."""
    path = planned.path
    if not (path / STUDY).exists():
        if path.is_file() or any(entry.name[0] != "." for entry in path.glob("*")):
            raise UserError(f"{path} is in use, and has no {STUDY}. Choose another --out.")
        return
    earlier = Study.open(path).record
    changes = [f"seed {seed} is gone" for seed in earlier["seeds"] if seed not in planned.seeds]
    for name, table in earlier["conditions"].items():
        # Parsed again, it has the defaults of any settings that a later release has added.
        table = json.loads(json.dumps(Config.parse(table, planned.trusted).to_table()))
        now = planned.record["conditions"].get(name)
        changes += (
            [f"'{name}' is gone"]
            if now is None
            else [f"in '{name}', {c}" for c in _changes(table, now)]
        )
    if changes:
        raise UserError(
            f"The study has changed since {path} was made: {changes[0]}. Its results must not be "
            "mixed. Undo the change, or choose another --out. Seeds and conditions may be added."
        )


def _changes(then: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for section in sorted(then.keys() | now.keys()):
        old, new = then.get(section), now.get(section)
        if isinstance(old, dict) and isinstance(new, dict):
            for key in sorted(old.keys() | new.keys()):
                if old.get(key) != new.get(key):
                    yield f"{section}.{key} was {old.get(key)!r:.60} and is {new.get(key)!r:.60}"
        elif old != new:
            yield f"{section} differs"
