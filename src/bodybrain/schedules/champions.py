"""Contests against the other side's champions (Sims, 1994; Rosin and Belew, 1997)."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.schedule import Referee
from bodybrain.schedules.contest import Contest, Side, Standing

MOST_ARCHIVED = 256
"""Past this, a new champion takes the place of an old one, so that all are equally likely kept."""


class Recent(Contest):
    """Two populations, each of which meets the other's champions of the last generations."""

    def found(self, search: Optimiser, variation: Variation, rng: Generator) -> Side:
        hall = variation.random(self.opponents, rng)
        return Side((search.start(variation, rng),), hall, np.arange(self.opponents))

    def promote(
        self,
        search: Optimiser,
        standing: Standing,
        variation: Variation,
        referee: Referee,
        rng: Generator,
    ) -> Standing:
        crowned = (
            replace(side, hall=np.vstack([search.favourite(side.learners[0]), side.hall]))
            for side in standing.sides
        )
        sides = tuple(self.admit(side, standing.rounds, rng) for side in crowned)
        return replace(standing, sides=sides)

    def admit(self, side: Side, rounds: int, rng: Generator) -> Side:
        return replace(side, hall=side.hall[:-1])


class Archive(Recent):
    """Two populations, each of which meets the other's last champion, and others drawn from all
    that it has had."""

    def admit(self, side: Side, rounds: int, rng: Generator) -> Side:
        hall = side.hall
        if len(hall) > max(MOST_ARCHIVED, self.opponents):
            leaving = 1 + rng.integers(rounds + self.opponents)
            hall = np.delete(hall, leaving if leaving < len(hall) else 1, axis=0)
        past = 1 + rng.choice(len(hall) - 1, self.opponents - 1, replace=False)
        return replace(side, hall=hall, chosen=np.append(0, past))
