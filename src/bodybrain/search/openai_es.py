"""The evolution strategy of Salimans, Ho, Chen, Sidor and Sutskever (2017), with Adam."""

from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import Doubles
from bodybrain.core.noise import gaussian
from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.records import Candidates, Genomes, State


class OpenAIES(Optimiser):
    """Follow a gradient estimated from mirrored pairs around one centre.

    The two of a pair meet the same episodes. In an odd population, the centre fills the last place.
    """

    needs: ClassVar = frozenset({"real vectors", "real weights"})

    sigma: float = Field(0.02, gt=0, le=100)
    """Deviation of the samples around the centre."""

    step_size: float = Field(0.01, gt=0, le=100)
    """Adam's step."""

    weight_decay: float = Field(0.005, ge=0, le=1)
    """The pull of each gene towards zero."""

    def start(self, variation: Variation, rng: Generator) -> State:
        centre = variation.random(1, rng)[0].astype(np.float64)
        return {"centre": centre, "mean": 0 * centre, "square": 0 * centre, "updates": np.array(0)}

    def ask(self, state: State, rng: Generator) -> Candidates:
        centre, pairs = self.favourite(state), self.population // 2
        offsets = gaussian((pairs, len(centre)), self.sigma, rng)
        genomes = np.empty((self.population, len(centre)), np.float32)
        genomes[-1] = centre
        np.add(centre, offsets, out=genomes[0 : 2 * pairs : 2])
        np.subtract(centre, offsets, out=genomes[1::2])
        return Candidates(genomes, np.arange(self.population) // 2)

    def tell(
        self,
        state: State,
        genomes: Genomes,
        objectives: Doubles,
        variation: Variation,
        rng: Generator,
    ) -> State:
        paired = self.population // 2 * 2
        utility = _centred_ranks(objectives[:paired, 0])
        lead = (utility[0::2] - utility[1::2]).astype(np.float32)
        ascent = lead @ (genomes[0:paired:2] - genomes[1:paired:2]) / (2 * self.sigma * paired)
        slope = self.weight_decay * state["centre"] - ascent

        updates = state["updates"] + 1
        mean = 0.9 * state["mean"] + 0.1 * slope
        square = 0.999 * state["square"] + 0.001 * slope**2
        step = self.step_size * np.sqrt(1 - 0.999**updates) / (1 - 0.9**updates)
        centre = state["centre"] - step * mean / (np.sqrt(square) + 1e-8)
        return {"centre": centre, "mean": mean, "square": square, "updates": np.array(updates)}

    def favourite(self, state: State) -> NDArray[Any]:
        return state["centre"].astype(np.float32)


def _centred_ranks(fitness: Doubles) -> Doubles:
    """From -0.5 to 0.5. Ties share a rank, or a plateau would push the centre at random."""
    ordered = np.sort(fitness)
    twice = ordered.searchsorted(fitness, "left") + ordered.searchsorted(fitness, "right") - 1
    return twice / (2 * len(fitness) - 2) - 0.5
