"""CMA-ES (Hansen and Ostermeier, 2001) on DEAP, with a block-diagonal covariance matrix.

A full matrix over 2,400 genes takes seconds to decompose, and millions of evaluations to learn. So
each run of neighbouring genes has a DEAP strategy of its own. They share one ranking and one step
size. A genome that fits in one block gets plain CMA-ES.
"""

import copy
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from deap import cma
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import Doubles
from bodybrain.core.noise import gaussian
from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.records import Candidates, Genomes, State
from bodybrain.core.settings import Count

_VECTORS = ("centroid", "pc", "ps", "diagD")
_MATRICES = ("C", "B")
"""DEAP's names for what a strategy learns. The state stacks them, a row for each gene."""


class _Sample(np.ndarray):
    """DEAP wants a vector that has a `fitness`."""

    fitness: float


class CMAES(Optimiser):
    """Sample from a Gaussian whose centre, size and shape all adapt."""

    needs: ClassVar = frozenset({"real vectors", "real weights"})

    sigma: float = Field(0.02, gt=0, le=100)
    """Deviation of the first samples around the centre."""

    block_size: Count = Field(48, ge=1, le=3000)
    """Covariances are learnt within runs of this many genes. Time grows with its square."""

    def start(self, variation: Variation, rng: Generator) -> State:
        centre = variation.random(1, rng)[0].astype(np.float64)
        genes, width = len(centre), min(self.block_size, len(centre))
        identity = np.eye(width)[np.arange(genes) % width]
        learnt = {
            "pc": 0 * centre,
            "ps": 0 * centre,
            "diagD": np.ones(genes),
            "C": identity,
            "B": identity,
        }
        return {**learnt, "centroid": centre, "sigma": np.array(self.sigma), "updates": np.array(0)}

    def ask(self, state: State, rng: Generator) -> Candidates:
        normal = gaussian((self.population, len(state["centroid"])), float(state["sigma"]), rng)
        genomes = np.empty(normal.shape, np.float32)
        for block, strategy in self._strategies(state):
            genomes[:, block] = (
                strategy.centroid + normal[:, block] @ (strategy.B * strategy.diagD).T
            )
        return Candidates(genomes, np.zeros(self.population, np.intp))

    def tell(
        self,
        state: State,
        genomes: Genomes,
        objectives: Doubles,
        variation: Variation,
        rng: Generator,
    ) -> State:
        order = np.argsort(-objectives[:, 0], kind="stable")[: self.population // 2]
        parents, fitness = genomes[order].astype(np.float64), objectives[order, 0].tolist()
        new = {name: state[name].copy() for name in _VECTORS + _MATRICES}
        log_sigma = 0.0
        for block, strategy in self._strategies(state):
            samples = list(parents[:, block].view(_Sample))
            for sample, value in zip(samples, fitness, strict=True):
                sample.fitness = value
            with np.errstate(divide="ignore", invalid="ignore"):
                strategy.update(samples)
            if not np.all(strategy.diagD > 0):
                return state  # converged as far as floats allow
            for name in _VECTORS:
                new[name][block] = getattr(strategy, name)
            for name in _MATRICES:
                new[name][block, : strategy.dim] = getattr(strategy, name)
            log_sigma += np.log(strategy.sigma) * strategy.dim / genomes.shape[1]
        sigma = np.exp(log_sigma).clip(1e-12, 1e6)
        return {**new, "sigma": np.array(sigma), "updates": np.array(state["updates"] + 1)}

    def favourite(self, state: State) -> NDArray[Any]:
        return state["centroid"].astype(np.float32)

    def _strategies(self, state: State) -> Iterator[tuple[slice, Any]]:
        genes, width = state["C"].shape
        for first in range(0, genes, width or 1):
            block = slice(first, min(first + width, genes))
            strategy = copy.copy(_blank(block.stop - first, genes, self.population))
            vars(strategy).update({name: state[name][block] for name in _VECTORS})
            vars(strategy).update({name: state[name][block, : strategy.dim] for name in _MATRICES})
            strategy.sigma, strategy.update_count = float(state["sigma"]), int(state["updates"])
            yield block, strategy


@lru_cache(maxsize=4)
def _blank(size: int, genes: int, population: int) -> Any:
    """A strategy for `size` of the genes, with learning rates that suit the whole genome.

    At its own default rates a block would fit noise, since the other blocks decide most of the
    ranking. At size 1 the factor is that of separable CMA-ES (Ros and Hansen, 2008).
    """
    whole = cma.Strategy([0.0], 1.0, lambda_=population)
    whole.dim = genes
    whole.computeParams({})
    factor = (genes + 2) / (size + 2)
    rates = {"ccum": whole.cc, "cs": whole.cs, "damps": whole.damps}
    rates |= {"ccov1": whole.ccov1 * factor, "ccovmu": whole.ccovmu * factor}
    return cma.Strategy(np.zeros(size), 1.0, lambda_=population, **rates)
