"""What is particular to each optimiser."""

import random

import numpy as np
import pytest
from deap import cma
from hypothesis import given
from hypothesis import strategies as st

from bodybrain.core.protocols import Variation
from bodybrain.core.registry import find
from bodybrain.search.cma_es import CMAES
from bodybrain.search.ga import GeneticAlgorithm
from bodybrain.search.openai_es import OpenAIES
from bodybrain.search.steady_state import SteadyState
from conftest import CLIMBERS


class Counting(Variation):
    """Genome `i` starts full of `i`, and a mutation adds 1000."""

    def __init__(self, genes=3):
        self.genes = genes

    def random(self, count, rng):
        return np.arange(count, dtype=np.float32)[:, None].repeat(self.genes, axis=1)

    def mutate(self, genomes, rng):
        return genomes + 1000

    def cross(self, mothers, fathers, rng):
        return fathers


def climb(optimiser, genes, fitness, generations):
    variation, rng = Counting(genes), np.random.default_rng(0)
    state = optimiser.start(variation, rng)
    for _ in range(generations):
        state = optimiser.advance(state, variation, lambda c: fitness(c.genomes)[:, None], rng)
    return state


def test_es_samples_mirrored_pairs_that_share_episodes():
    es = OpenAIES(population=201, sigma=0.3)
    asked = es.ask(climb(es, 50, None, 0), np.random.default_rng(0))
    assert np.array_equal(asked.genomes[0:200:2], -asked.genomes[1::2])
    assert np.array_equal(asked.groups[0:200:2], asked.groups[1::2])
    assert len(set(asked.groups)) == 101
    assert asked.genomes[:200].std() == pytest.approx(0.3, rel=0.03)


def test_the_first_es_step_is_adams_step_up_the_slope():
    slope = np.array([1, -1, 2, -2])
    state = climb(OpenAIES(step_size=0.01), 4, lambda genomes: genomes @ slope, 1)
    assert state["centre"] == pytest.approx(0.01 * np.sign(slope), rel=1e-3)


def test_es_stays_put_on_a_plateau():
    assert not climb(OpenAIES(), 4, lambda genomes: np.zeros(len(genomes)), 3)["centre"].any()


@given(st.permutations(range(7)))
def test_steady_state_replaces_the_worse_half_by_mutants_of_the_better(ranks):
    genomes = climb(SteadyState(population=7), 1, lambda _: np.array(ranks, float), 1)["genomes"]
    best = [ranks.index(rank) for rank in (6, 5, 4, 3)]
    assert genomes[:, 0].tolist() == best + [1000 + parent for parent in best[:3]]


def test_proportional_selection_gives_children_in_proportion():
    ga = GeneticAlgorithm(population=1001, selection="proportional", elite=1)
    fitness = np.resize([-10.0, -9, -7, -np.inf], 1001)
    elite, *children = climb(ga, 1, lambda _: fitness, 1)["genomes"][:, 0]
    assert fitness[int(elite)] == -7
    shares = np.bincount(np.int64(children) % 4, minlength=4) / 1000
    assert shares == pytest.approx([0, 0.25, 0.75, 0], abs=0.03)


@pytest.mark.parametrize("name", CLIMBERS)
def test_a_generation_in_which_all_fail_is_survived(name):
    optimiser = find("search", name)(population=8)
    state = climb(optimiser, 3, lambda genomes: np.full(len(genomes), -np.inf), 3)
    assert np.isfinite(optimiser.favourite(state)).all()


def test_cma_es_in_one_block_is_deaps():
    class Vector(np.ndarray):
        pass

    ours, theirs = CMAES(population=12, sigma=0.5), cma.Strategy(np.zeros(5), 0.5, lambda_=12)
    rng = np.random.default_rng(0)
    state = ours.start(Counting(5), rng)
    for _ in range(20):
        genomes = ours.ask(state, rng).genomes
        fitness = -np.square(genomes - np.arange(5)).sum(axis=1)
        state = ours.tell(state, genomes, fitness[:, None], None, rng)
        population = list(genomes.astype(float).view(Vector))
        for vector, value in zip(population, fitness, strict=True):
            vector.fitness = value
        theirs.update(population)
    assert state["sigma"] == pytest.approx(theirs.sigma)
    assert state["C"] == pytest.approx(np.asarray(theirs.C))


@pytest.mark.parametrize("block_size", [4, 10])
def test_cma_es_solves_an_ill_conditioned_ellipsoid(block_size):
    optimiser = CMAES(population=24, sigma=0.5, block_size=block_size)
    state = climb(
        optimiser,
        10,
        lambda genomes: -np.square((genomes - 1) * np.logspace(0, 3, 10)).sum(axis=1),
        600,
    )
    assert optimiser.favourite(state) == pytest.approx(1, abs=1e-3)


def test_cma_es_state_grows_linearly_with_the_genes():
    state = climb(CMAES(population=16), 2400, lambda genomes: genomes[:, 0], 2)
    assert sum(array.nbytes for array in state.values()) < 2e6


def test_deap_leaves_the_global_generators_alone():
    before = random.getstate()
    climb(GeneticAlgorithm(population=10), 3, lambda genomes: genomes[:, 0], 2)
    assert random.getstate() == before
