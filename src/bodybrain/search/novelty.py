"""Novelty search (Lehman and Stanley, 2011)."""

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.spatial import KDTree

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes, State
from bodybrain.core.settings import Count
from bodybrain.search.ga import GeneticAlgorithm

MOST_ARCHIVED = 10_000
"""Past this, the oldest go."""


class Novelty(GeneticAlgorithm):
    """A genetic algorithm that selects for behaving unlike all before. Fitness only picks the
    champion."""

    behaviour: tuple[str, ...] = Field(min_length=1, max_length=100)
    """The names of the task's measures that describe it. Each is scaled by its range so far."""

    neighbours: Count = Field(15, ge=1, le=1000)
    """Novelty is the mean distance to so many neighbours, in the generation and the archive."""

    archived: Count = Field(4, ge=0, le=1000)
    """How many of each generation's most novel are remembered."""

    @property
    def measures(self) -> tuple[str, ...]:
        return self.behaviour

    def start(self, variation: Variation, rng: Generator) -> State:
        return {**super().start(variation, rng), "archive": np.zeros((0, len(self.behaviour)))}

    def tell(
        self,
        state: State,
        genomes: Genomes,
        objectives: Doubles,
        variation: Variation,
        rng: Generator,
    ) -> State:
        sound, scores = np.isfinite(objectives).all(axis=1), np.full(len(genomes), -np.inf)
        points = objectives[sound, -len(self.behaviour) :]
        scores[sound] = novelty(points, state["archive"], self.neighbours)
        newest = points[np.argsort(-scores[sound], kind="stable")[: self.archived]]
        return {
            "genomes": self.breed(genomes, scores, variation, rng),
            "best": genomes[objectives[:, 0].argmax()].copy(),
            "archive": np.vstack([state["archive"], newest])[-MOST_ARCHIVED:],
        }


def novelty(points: Doubles, archive: Doubles, neighbours: int) -> Doubles:
    known = np.vstack([points, archive])
    if len(known) < 2:
        return np.zeros(len(points))
    ranges = np.where(np.ptp(known, axis=0) > 0, np.ptp(known, axis=0), 1)
    nearest = range(2, min(neighbours + 1, len(known)) + 1)  # the first is the point itself
    return np.asarray(KDTree(known / ranges).query(points / ranges, nearest)[0].mean(axis=1))
