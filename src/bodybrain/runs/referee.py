"""One round's trials, and what they add to the record of a search."""

from collections import Counter
from dataclasses import replace

import numpy as np

from bodybrain.controllers.normalise import input_scale
from bodybrain.core.arrays import Doubles, Indices, Seeds
from bodybrain.core.records import (
    TRAINING,
    Candidates,
    Failure,
    Genomes,
    Individual,
    Results,
    Trials,
)
from bodybrain.core.schedule import Evaluator
from bodybrain.core.seeds import episode_seeds
from bodybrain.runs.config import Config
from bodybrain.runs.pedigree import identities
from bodybrain.runs.search import MAX_BESTS, MAX_LOG_ROWS, Search, thinned


class Round:
    """The `Referee`. Its `search` is the one that it was given, and all that has been played."""

    def __init__(self, config: Config, search: Search, evaluator: Evaluator) -> None:
        self._config, self._evaluator, self._scale = config, evaluator, input_scale(search.moments)
        self.experiment = (*config.rollout.earlier, config.experiment)[search.stage]
        self.task = self.experiment.task
        self._search, self._totals = search, search.totals
        self.scored: list[tuple[int, Individual]] = []

    @property
    def search(self) -> Search:
        return replace(self._search, log=(*self._search.log[:-1], self._totals))

    def seeds(self, candidates: Candidates, episodes: int) -> Seeds:
        generation, groups = self._totals.generation + candidates.generations, candidates.groups
        count = (groups.max() + 1) * episodes
        seeds = episode_seeds(count, self._config.seed, "training", generation)
        return seeds.reshape(-1, episodes)[groups]

    def play(
        self, genomes: Genomes, cast: Indices, seeds: Seeds, assistance: float = 0.0
    ) -> Results:
        conditions = replace(TRAINING, assistance=assistance)
        results = self.run(
            Trials(genomes, cast, seeds, conditions, self._scale, self._search.stage)
        )
        moments = self._search.moments + results.moments.sum(axis=(0, 1))
        self._search = replace(self._search, moments=moments)
        return results

    def run(self, trials: Trials) -> Results:
        """Count the trials, and learn nothing from them."""
        results, search, totals = self._evaluator(trials), self._search, self._totals
        sums = {name: float(np.sum(results.measures.get(name, 0))) for name in self.task.tallies}
        tallies = {name: search.tallies.get(name, 0) + total for name, total in sums.items()}
        reasons = Counter(search.reasons) + Counter(Failure.count(results.failures.max(axis=1)))
        self._search = replace(search, tallies=tallies, reasons=dict(sorted(reasons.items())))
        self._totals = totals._replace(
            steps=totals.steps + int(results.steps.sum()),
            failures=totals.failures + int(results.failures.any(axis=1).sum()),
        )
        return results

    def record(self, candidates: Candidates, results: Results) -> Doubles:
        objectives, totals = results.objectives.mean(axis=1), self._totals
        ranked = np.where(results.failures.any(axis=1, keepdims=True), -np.inf, objectives)
        born = int(np.count_nonzero(results.failures.min(axis=1) < Failure.EMPTY))
        self._totals = totals._replace(
            generation=totals.generation + candidates.generations,
            steps=totals.steps + candidates.steps,
            evaluations=totals.evaluations + candidates.evaluations + born,
        )
        if candidates.generations:
            self._log(candidates.genomes, objectives[:, 0], int(ranked[:, 0].argmax()))
        described = (results.measures[name].mean(axis=1) for name in self._config.search.measures)
        return np.column_stack([ranked, *described])

    def _log(self, genomes: Genomes, fitness: Doubles, first: int) -> None:
        search, generation = self._search, self._totals.generation
        own = zip(identities(genomes), genomes, fitness.tolist(), strict=True)
        self.scored += [(who, Individual(row, self._scale, f, generation)) for who, row, f in own]
        best = Individual(genomes[first].copy(), self._scale, float(fitness[first]), generation)
        self._totals = self._totals._replace(best=best.fitness, median=float(np.median(fitness)))
        self._search = replace(
            search,
            log=thinned(search.log, self._totals, MAX_LOG_ROWS),
            bests=thinned(search.bests, best, MAX_BESTS),
        )
