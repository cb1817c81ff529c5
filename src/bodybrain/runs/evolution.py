"""The one evolution loop."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from bodybrain.controllers.normalise import first_moments, input_scale
from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Evaluator
from bodybrain.core.records import TRAINING, Candidates, Failure, Individual, Results, State, Trials
from bodybrain.core.seeds import episode_seeds, generator
from bodybrain.evaluation.robot import Robot
from bodybrain.runs.config import Config
from bodybrain.runs.pedigree import Ancestor, Pedigree, Registrar, identities
from bodybrain.runs.sections import Budget
from bodybrain.runs.stages import Founders, Seeded

MAX_LOG_ROWS = 4096
MAX_BESTS = 128
"""Past these, every second one is dropped, so a folder and a process stop growing."""
BARREN_GENERATIONS = 5000
"""Bodies with defects use no steps, so a budget of steps alone might never end."""


class Row(NamedTuple):
    """A row of the log. The counts and times are totals since the start."""

    generation: int = 0
    steps: int = 0
    evaluations: int = 0
    failures: int = 0
    """Episodes that blew up, or whose body had a defect."""
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    best: float = np.nan
    median: float = np.nan
    champion: float = np.nan


@dataclass(frozen=True)
class Search:
    """All that a search knows between two rounds. It is never changed, so any one can be saved."""

    optimiser: State
    moments: Doubles
    log: tuple[Row, ...] = ()
    bests: tuple[Individual, ...] = ()
    """The best of each generation."""
    champion: Individual | None = None
    tallies: Mapping[str, float] = field(default_factory=dict)
    """The sums of the task's `tallies`."""
    reasons: Mapping[str, int] = field(default_factory=dict)
    """Why episodes failed, and how many for each reason."""
    pedigree: Pedigree = field(default_factory=Pedigree)
    ancestry: tuple[Ancestor, ...] = ()
    """The champion's line, from its earliest ancestor to itself."""
    stage: int = 0

    @classmethod
    def start(cls, config: Config, founders: Founders | None = None) -> Self:
        first = config.stages[0].experiment if config.stages else config.experiment
        genomes = founders.genomes if founders else first.genetics.founders()
        variation = first.genetics if genomes is None else Seeded(first.genetics, genomes)
        state = config.search.start(variation, generator(config.seed, "start"))
        return cls(state, founders.moments if founders else first_moments(len(first.ports.sensors)))

    @property
    def totals(self) -> Row:
        return self.log[-1] if self.log else Row()

    def favourite(self, config: Config) -> Individual:
        """The optimiser's favourite, with no fitness yet."""
        genome = config.search.favourite(self.optimiser)
        return Individual(genome, input_scale(self.moments), np.nan, self.totals.generation)

    def spent(self, config: Config, budget: Budget | None = None) -> float:
        """The share of the budget that is gone."""
        return (budget or config.budget).spent(
            {**self.totals._asdict(), "generations": self.totals.generation}
        )


def evolve(
    config: Config, search: Search, evaluator: Evaluator, cpu_clock: Callable[[], float]
) -> Iterator[Search]:
    """Yield the search after each round, until the budget is spent."""
    wall_origin = time.perf_counter() - search.totals.seconds
    cpu_origin = cpu_clock() - search.totals.cpu_seconds
    while search.spent(config) < 1:
        search = _round(config, _staged(config, search), evaluator)
        if not search.totals.evaluations and search.totals.generation >= BARREN_GENERATIONS:
            raise UserError(
                f"No sound body has grown in {BARREN_GENERATIONS:,} generations. Start a new run "
                "with a larger population, or with an encoding that changes its structure more."
            )
        if _challenge_is_due(config, search):
            search = _challenge(config, search, evaluator)
        seconds, cpu_seconds = time.perf_counter() - wall_origin, cpu_clock() - cpu_origin
        search = _amend(search, seconds=seconds, cpu_seconds=cpu_seconds)
        yield search


def conclude(config: Config, search: Search, evaluator: Evaluator) -> Search:
    """Give the last favourite its challenge.

    The result is not for the checkpoint: a run that is extended must go on as if it never paused.
    """
    return search if _challenge_is_due(config, search) else _challenge(config, search, evaluator)


def _challenge_is_due(config: Config, search: Search) -> bool:
    return len(search.log) == 1 or search.totals.generation % config.champion.every == 0


def _staged(config: Config, search: Search) -> Search:
    """A new stage keeps the population, and forgets its scores."""
    while search.stage < len(config.stages):
        if search.spent(config, config.stages[search.stage].until) < 1:
            break
        variation = Seeded(config.experiment.genetics, config.search.survivors_of(search.optimiser))
        state = config.search.start(variation, generator(config.seed, "stage", search.stage))
        search = replace(search, optimiser=state, stage=search.stage + 1)
    return search


def _round(config: Config, search: Search, evaluator: Evaluator) -> Search:
    experiment = (*config.rollout.earlier, config.experiment)[search.stage]
    task, scale = experiment.task, input_scale(search.moments)
    rng = generator(config.seed, "round", search.totals.generation + 1)
    registrar, scored = Registrar(experiment.genetics), list[tuple[int, Individual]]()

    def evaluate(candidates: Candidates) -> Doubles:
        nonlocal search
        genomes, groups, generation = (
            candidates.genomes,
            candidates.groups,
            search.totals.generation + candidates.generations,
        )
        seeds = episode_seeds(
            (groups.max() + 1) * task.episodes, config.seed, "training", generation
        )
        cast = np.arange(len(genomes)).repeat(task.episodes * task.roles).reshape(-1, task.roles)
        seeds = seeds.reshape(-1, task.episodes)[groups].ravel()
        results = evaluator(Trials(genomes, cast, seeds, TRAINING, scale, search.stage))

        objectives = results.objectives.reshape(len(genomes), task.episodes * task.roles, -1).mean(
            axis=1
        )
        failed = results.failures.reshape(len(genomes), -1).max(axis=1, keepdims=True) > 0
        ranked = np.where(failed, -np.inf, objectives)
        first = ranked[:, 0].argmax()
        best = Individual(genomes[first].copy(), scale, float(objectives[first, 0]), generation)
        own = zip(identities(genomes), genomes, objectives[:, 0].tolist(), strict=True)
        scored.extend((who, Individual(row, scale, score, generation)) for who, row, score in own)
        unborn = results.failures.reshape(len(genomes), -1).min(axis=1) >= Failure.EMPTY
        totals = _counted(search.totals, results)
        row = totals._replace(
            generation=generation,
            steps=totals.steps + candidates.steps,
            evaluations=totals.evaluations
            + candidates.evaluations
            + int(np.count_nonzero(~unborn)),
            best=best.fitness,
            median=float(np.median(objectives[:, 0])),
        )
        search = replace(
            _tallied(config, search, results),
            moments=search.moments + results.moments.sum(axis=(0, 1)),
            log=thinned(search.log, row, MAX_LOG_ROWS),
            bests=thinned(search.bests, best, MAX_BESTS),
        )
        return ranked

    state = config.search.advance(search.optimiser, registrar, evaluate, rng)
    pedigree = search.pedigree.after_round(scored, registrar.births, state, search.bests[-1])
    return replace(search, optimiser=state, pedigree=pedigree)


def _challenge(config: Config, search: Search, evaluator: Evaluator) -> Search:
    """Score the optimiser's favourite on the episodes that choose the champion."""
    challenger, champion = search.favourite(config), search.champion
    seeds = episode_seeds(config.champion.episodes, config.seed, "challenge")
    results = evaluator(challenger.trials(seeds, config.experiment.task.roles, TRAINING))
    challenger = replace(challenger, fitness=float(results.fitness.mean()))
    search = replace(search, pedigree=search.pedigree.with_favourite(challenger))
    # A body with a defect scores `failure_fitness`, which a sound one may fall short of.
    if champion is None or challenger.fitness > champion.fitness or _is_flawed(config, champion):
        champion = challenger
        search = replace(search, champion=champion, ancestry=search.pedigree.line())
    row = _counted(search.totals, results)._replace(champion=champion.fitness)
    return _amend(_tallied(config, search, results), **row._asdict())


def _is_flawed(config: Config, individual: Individual) -> bool:
    task = config.experiment.task
    if individual.fitness != task.failure_fitness:
        return False
    return bool(Robot(config.experiment, individual).play(np.zeros(1, np.uint64)).failures.any())


def _counted(totals: Row, results: Results) -> Row:
    steps, failures = int(results.steps.sum()), int(results.failures.any(axis=1).sum())
    return totals._replace(steps=totals.steps + steps, failures=totals.failures + failures)


def _tallied(config: Config, search: Search, results: Results) -> Search:
    names = config.experiment.task.tallies
    sums = {name: float(np.sum(results.measures.get(name, 0))) for name in names}
    tallies = {name: search.tallies.get(name, 0) + total for name, total in sums.items()}
    reasons = Counter(search.reasons) + Counter(Failure.count(results.failures.max(axis=1)))
    return replace(search, tallies=tallies, reasons=dict(sorted(reasons.items())))


def _amend(search: Search, **figures: float) -> Search:
    return replace(search, log=(*search.log[:-1], search.totals._replace(**figures)))  # type: ignore[arg-type]


Dated = TypeVar("Dated", bound=Row | Individual)


def thinned(kept: tuple[Dated, ...], latest: Dated, limit: int) -> tuple[Dated, ...]:
    """Add `latest`. Keep the first, the latest, and at most `limit` evenly spaced between them."""

    def stride(generation: int) -> int:
        return 1 << ((generation - 1) // limit).bit_length()

    now = stride(latest.generation)
    # Until the stride doubles, only the last one can be off it.
    settled = len(kept) - 1 if kept and stride(kept[-1].generation) == now else 0
    rest = (item for item in kept[settled:] if item.generation % now == 0 or item is kept[0])
    return (*kept[:settled], *rest, latest)
