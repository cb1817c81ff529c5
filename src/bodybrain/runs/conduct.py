"""Starting a run, and taking it to its end."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from loky import cpu_count
from threadpoolctl import threadpool_limits

from bodybrain.core.errors import BodyBrainError, UserError, naming, suggest
from bodybrain.core.files import AnyPath, locked
from bodybrain.core.records import TRAINING
from bodybrain.core.schedule import Evaluator
from bodybrain.evaluation.executors import Executor
from bodybrain.evaluation.workers import Workers, executor_for
from bodybrain.runs import examine
from bodybrain.runs.config import Config
from bodybrain.runs.dotted import Dotted, nest
from bodybrain.runs.evolution import conclude, evolve
from bodybrain.runs.folder import Folder, logger
from bodybrain.runs.outputs import write_outputs
from bodybrain.runs.search import Founders, Search, read_founders
from bodybrain.runs.sections import Budget
from bodybrain.runs.sources import load_config
from bodybrain.runs.stored import Run
from bodybrain.views.progress import Update, progress_display

CHECKPOINT_PERIOD_S = 3.0
LEAST_SHARE = 8
"""Trials in a generation for each worker. With fewer, a process costs more than it gives."""


def run(
    source: AnyPath,
    *,
    out: AnyPath | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    settings: Dotted | None = None,
    import_from: AnyPath | None = None,
    progress: bool = True,
) -> Run:
    """Evolve a preset or a file, then test, audit, replay and report its champion.

    `out` defaults to a new folder under ./runs, and `workers` to the cores that may be used.
    With the address of a Dask `scheduler`, the search's episodes run on its cluster.
    A mistake raises `UserError` before any folder is made.
    """
    trusted = () if import_from is None else (Path(import_from),)
    config = load_config(
        source, {**(settings or {}), **({} if seed is None else {"seed": seed})}, trusted
    )
    count = _helper_count(workers, config)
    if out is not None:
        Folder.check_vacant(Path(out))
    with progress_display(progress) as update:
        founders, search = prepare(config, trusted)
        with executor_for(config.rollout, count, scheduler) as executor:
            path = None if out is None else Path(out)
            folder = Folder.create(path, Path(source).stem, config, founders)
            with locked(folder.path):
                return _complete(Run(folder, trusted), search, executor, update)


def resume(
    run: Run | AnyPath,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    settings: Dotted | None = None,
    progress: bool = True,
) -> Run:
    """Go on from the last checkpoint, to the result that an unbroken run would have had.

    `settings` may give a new total budget. On a finished search, this writes any missing output.
    """
    run, changes = examine.load(run), nest(settings or {})
    if fixed := changes.keys() - {"budget"}:
        raise UserError(f"'{min(fixed)}' cannot change in the middle of a run. Only budget.* can.")
    budget = Budget.parse(changes["budget"], "budget") if changes else None
    executor = executor_for(run.config.rollout, _helper_count(workers, run.config), scheduler)
    with executor, locked(run.path), progress_display(progress) as update:
        run.folder.check_resumable()
        search = run.folder.search() or Search.start(run.config, run.folder.founders())
        folder = run.folder.with_budget(budget) if budget else run.folder
        return _complete(replace(run, folder=folder), search, executor, update)


def prepare(config: Config, trusted: tuple[Path, ...]) -> tuple[Founders | None, Search]:
    """A search that is ready to start. It raises `UserError` for any mistake that is left."""
    founders = None
    if config.start.genomes is not None:
        founders = read_founders(Path(config.start.genomes), config.experiment)
    if config.start.run is not None:
        with naming("start.run"):
            source = examine.opened(Path(config.start.run), trusted)
            config.check_inherits(source.config)
            founders = source.founders(config.start.take)
    search = Search.start(config, founders)
    _rehearse(config, search, config.rollout)
    return founders, search


def core_count(workers: int | None) -> int:
    if workers is not None and not 1 <= workers <= 1024:
        raise UserError(f"There cannot be {workers} workers. Give 1 to 1024.")
    return workers or int(cpu_count())


def _helper_count(workers: int | None, config: Config) -> int:
    trials = config.search.population * config.experiment.task.episodes
    return max(1, min(core_count(workers), trials // LEAST_SHARE)) - 1


def _rehearse(config: Config, search: Search, evaluator: Evaluator) -> None:
    """Run one episode of each stage, to compile the kernels and to let a faulty part fail early."""
    for stage, experiment in enumerate((*config.rollout.earlier, config.experiment)):
        seeds, roles = np.zeros(1, np.uint64), experiment.task.roles
        trials = replace(search.favourite(config).trials(seeds, roles, TRAINING), stage=stage)
        measures = evaluator(trials).measures
        for name in (name for name in config.search.measures if name not in measures):
            more = " task.describe = true adds more." * (("describe", False) in experiment.task)
            raise UserError(f"The task has no measure '{name}'. {suggest(name, measures)}{more}")
    if climber := config.experiment.genetics.climber():
        genome = search.favourite(config).genome
        climber.climb(genome, genome, 0.0, np.zeros((0, 1), np.uint64), np.zeros(0))


def _complete(run: Run, search: Search, executor: Executor, update: Update) -> Run:
    hint = f"`bodybrain resume {run.path}` goes on from the last checkpoint."
    try:
        # BLAS changes its last bits with the number of threads.
        with threadpool_limits(1):
            if search.spent(run.config) < 1:
                search = _search(run.folder, search, executor, update)
            search = conclude(run.config, search, run.config.rollout)
        run.folder.publish(search)
        write_outputs(run, search)
    except KeyboardInterrupt:
        logger.warning("Stopped. %s", hint)
        raise
    except BodyBrainError as error:
        raise type(error)(f"{error} {hint}") from error
    return run


def _search(folder: Folder, search: Search, executor: Executor, update: Update) -> Search:
    config, saved, due = folder.config, search, -np.inf
    workers = Workers(config.rollout, executor)
    _rehearse(config, search, workers.warm_up)
    folder.discard_outputs()
    rounds = evolve(config, search, workers, workers.cpu_seconds)
    try:
        for search in rounds:
            now = search.totals
            text = f"generation {now.generation}  fitness {now.champion:.4g}"
            update(search.spent(config), f"{text}  {now.steps / now.seconds:,.0f} steps/s")
            if (began := time.monotonic()) >= due:
                folder.save(search)
                # However slow the disk, nine tenths of the time go to the search.
                due = began + max(CHECKPOINT_PERIOD_S, 10 * (time.monotonic() - began))
                saved = search
    finally:
        if search is not saved:
            folder.save(search)
    return search
