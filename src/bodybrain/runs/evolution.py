"""The one evolution loop."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.core.forwarding import Seeded
from bodybrain.core.records import TRAINING, Individual
from bodybrain.core.schedule import Evaluator
from bodybrain.core.seeds import episode_seeds, generator
from bodybrain.evaluation.robot import Robot
from bodybrain.runs.config import Config
from bodybrain.runs.pedigree import Registrar
from bodybrain.runs.referee import Round
from bodybrain.runs.search import Search

BARREN_GENERATIONS = 5000
"""Bodies with defects use no steps, so a budget of steps alone might never end."""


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
        variation = Seeded(config.experiment.genetics, search.survivors(config))
        rng = generator(config.seed, "stage", search.stage)
        state = config.schedule.start(config.search, variation, config.experiment.task, rng)
        search = replace(search, optimiser=state, stage=search.stage + 1)
    return search


def _round(config: Config, search: Search, evaluator: Evaluator) -> Search:
    referee = Round(config, search, evaluator)
    rng = generator(config.seed, "round", search.totals.generation + 1)
    registrar = Registrar(referee.experiment.genetics)
    state = config.schedule.advance(config.search, search.optimiser, registrar, referee, rng)
    search = replace(referee.search, optimiser=state)
    *earlier, best = search.bests
    pedigree = search.pedigree.after_round(referee.scored, registrar.births, state, best)
    if referee.task.sides:  # the master tournament needs both sides' favourites
        best = replace(search.favourite(config), fitness=best.fitness)
    return replace(search, pedigree=pedigree, bests=(*earlier, best))


def _challenge(config: Config, search: Search, evaluator: Evaluator) -> Search:
    """Score the optimiser's favourite on the episodes that choose the champion."""
    challenger, champion, task = search.favourite(config), search.champion, config.experiment.task
    referee = Round(config, search, evaluator)
    seeds = episode_seeds(config.champion.episodes, config.seed, "challenge")
    results = challenger.own(referee.run(challenger.trials(seeds, task.roles, TRAINING)))
    challenger = replace(challenger, fitness=float(results.fitness.mean()))
    search = replace(referee.search, pedigree=search.pedigree.with_favourite(challenger))
    if (
        champion is None
        or challenger.fitness > champion.fitness
        or task.sides  # the panel is the test, so it must have no say in the choice
        or _is_flawed(config, champion)
    ):
        champion = challenger
        search = replace(search, champion=champion, ancestry=search.pedigree.line())
    return _amend(search, champion=champion.fitness)


def _is_flawed(config: Config, individual: Individual) -> bool:
    """A body with a defect scores `failure_fitness`, which a sound one may fall short of."""
    task = config.experiment.task
    if individual.fitness != task.failure_fitness:
        return False
    return bool(Robot(config.experiment, individual).play(np.zeros(1, np.uint64)).failures.any())


def _amend(search: Search, **figures: float) -> Search:
    return replace(search, log=(*search.log[:-1], search.totals._replace(**figures)))  # type: ignore[arg-type]
