"""The master tournament (Floreano and Nolfi, 1997): was there progress, or only change?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bodybrain.core.arrays import Doubles, Seeds
from bodybrain.core.records import TEST, Individual, Trials
from bodybrain.evaluation.experiment import Experiment
from bodybrain.evaluation.rollout import Rollout

ENTRANTS = 16
SETBACK = 0.05
"""Of the range of the scores. A smaller loss is none."""
CYCLING_ABOVE = 0.1
"""The share of setbacks that is warned of."""


class Progress(NamedTuple):
    """Means over both sides, and over all pairs of an earlier and a later generation."""

    historical: float
    """What the later one gains over the earlier, against opponents that both could have met."""
    future: float
    """The same against opponents that came after both: global progress."""
    setbacks: float
    """The share of pairs in which the later one is clearly worse against those past opponents."""
    cycling: bool


@dataclass(frozen=True)
class Tournament:
    sides: tuple[str, ...]
    generations: Sequence[int]
    scores: Doubles
    """(sides, its generations, the other's generations, bouts)"""

    @cached_property
    def progress(self) -> Progress:
        count, past, future, setbacks = len(self.generations), [], [], []
        for scores in self.scores:
            least = SETBACK * np.ptp(scores.mean(axis=2))
            for early, late in combinations(range(count), 2):
                gains = scores[late] - scores[early]
                known = gains[: early + 1]
                error = known.std() / np.sqrt(max(known.size - 1, 1))
                setbacks.append(known.mean() < -max(least, 2 * error))
                past.append(known.mean())
                future += [gains[late + 1 :].mean()] if late + 1 < count else []
        means = [float(np.mean(values or [0])) for values in (past, future, setbacks)]
        return Progress(means[0], means[1], means[2], means[2] > CYCLING_ABOVE)


def master_tournament(
    experiment: Experiment, favourites: Sequence[Individual], seeds: Seeds
) -> Tournament:
    """Between evenly spaced generations. Each pair meets the same `seeds`."""
    places = np.unique(np.linspace(0, len(favourites) - 1, ENTRANTS).round().astype(int))
    entrants, count = [favourites[place] for place in places], len(places)
    genomes = np.array([one.genome for one in entrants] + [one.rival for one in entrants])
    first, second, bout = np.indices((count, count, len(seeds))).reshape(3, -1)
    cast = np.stack([first, count + second], axis=1)
    results = Rollout(experiment)(Trials(genomes, cast, seeds[bout], TEST, entrants[-1].scale))
    scores = results.objectives[..., 0].T.reshape(2, count, count, len(seeds))
    both = np.array([scores[0], scores[1].swapaxes(0, 1)])
    return Tournament(experiment.task.sides, [one.generation for one in entrants], both)
