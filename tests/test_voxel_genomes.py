"""Voxel encodings, NEAT's networks, and the optimisers that have more than fitness in mind."""

from types import SimpleNamespace

import neat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bodybrain import testing
from bodybrain.controllers.feedforward import FeedForward
from bodybrain.controllers.phases import Phases
from bodybrain.controllers.shared import Shared
from bodybrain.controllers.topology import evaluate_patterns
from bodybrain.controllers.topology_variation import PATTERNS, Growth, Topologies
from bodybrain.core.registry import find
from bodybrain.genomes.grid import Grid
from bodybrain.genomes.hyperneat import HyperNEAT
from bodybrain.genomes.variation import RealVectors
from bodybrain.morphology.voxels import painted
from bodybrain.search.afpo import AgeFitnessPareto
from bodybrain.search.neat import NEAT
from bodybrain.search.nsga2 import NSGA2
from bodybrain.tasks.evogym.task import EvoGymTask
from bodybrain.tasks.solid import SolidTask

SEEDS = st.integers(0, 2**32).map(np.random.default_rng)
SHAPES = st.lists(st.integers(1, 6), min_size=2, max_size=3).map(tuple)


def assert_valid(bodies, least=1):
    for codes in bodies.codes:
        assert ndimage.label(codes)[1] == 1
        assert np.isin(codes, (3, 4)).any()
        assert np.count_nonzero(codes) >= least


@given(SEEDS, SHAPES, st.floats(-3, 3), st.floats(0, 1), st.sampled_from([0.0, 1.0]))
def test_any_pattern_is_repaired(rng, shape, bias, fill, spread):
    traits = spread * rng.standard_normal((4, 4, *shape))
    least = max(1, int(fill * np.prod(shape)))
    bodies = painted(traits[:, 0] + bias, traits[:, 1:], (1, 2, 4), least)
    assert_valid(bodies, least)
    assert set(np.unique(bodies.codes)) <= {0, 1, 2, 4}


def test_repair_keeps_the_largest_piece():
    presence = np.array([[[1.0, -1, 1, 1], [9, -1, -1, 1]]])
    assert painted(presence, presence[:, None], (3,)).codes.tolist() == [
        [[0, 0, 3, 3], [0, 0, 0, 3]]
    ]


@given(SEEDS, SHAPES, st.sampled_from(["grid", "cppn", "hyperneat"]))
def test_every_descendant_is_a_valid_body(rng, shape, name):
    task = EvoGymTask() if len(shape) == 2 else SolidTask()
    genetics = find("encoding", name)(shape=shape).genetics(Phases(), task.ports)
    genomes = genetics.random(3, rng)
    for _ in range(4):
        genomes = genetics.mutate(genetics.cross(genomes, genomes[::-1], rng), rng)
    bodies, genes = genetics.develop(genomes)
    assert_valid(bodies)
    assert genes.shape == (3, np.prod(shape))


@given(SEEDS, st.floats(0.05, 0.5))
def test_a_body_keeps_within_its_fill(rng, least):
    genetics = find("encoding", "cppn")(shape=(8, 8), least_fill=least, most_fill=0.5).genetics(
        Phases(), EvoGymTask().ports
    )
    fill = (genetics.develop(genetics.random(8, rng))[0].flat > 0).mean(axis=1)
    assert ((least - 1e-9 <= fill) & (fill <= 0.5)).all()


def test_a_search_starts_from_the_body_that_it_is_given():
    genetics = Grid(body={"grid": ["133", "42."]}).genetics(Shared(), EvoGymTask().ports)
    bodies = genetics.develop(genetics.random(2, np.random.default_rng(0)))[0]
    assert bodies.codes.tolist() == [[[1, 3, 3], [4, 2, 0]]] * 2


def grown(rng, activations=PATTERNS, most_hidden=8, generations=40):
    growth = Growth(add_node_rate=0.8, add_link_rate=0.9, most_hidden=most_hidden)
    networks = Topologies(growth, 3, 2, activations)
    rows = networks.random(3, rng)
    for _ in range(generations):
        rows = networks.mutate(networks.cross(rows, rows[::-1], rng), rng)
    return networks, rows


@given(SEEDS)
def test_a_network_computes_what_neat_python_does(rng):
    networks, rows = grown(rng, generations=12)
    config = SimpleNamespace(genome_config=networks._config())
    config.genome_config.add_activation("root", lambda z: abs(z) ** 0.5)
    queries = rng.uniform(-1, 1, (3, 19)).astype(np.float32)
    for row, ours in zip(rows, evaluate_patterns(rows, networks.layout, queries), strict=True):
        theirs = neat.nn.FeedForwardNetwork.create(networks.genome(row), config)
        expected = np.transpose([theirs.activate(query.tolist()) for query in queries.T])
        np.testing.assert_allclose(ours, expected, atol=3e-3, rtol=1e-3)


@given(SEEDS, st.integers(0, 3))
def test_a_network_stays_within_its_row(rng, most_hidden):
    networks, rows = grown(rng, most_hidden=most_hidden)
    assert (rows[:, 0] <= 2 + most_hidden).all()
    np.testing.assert_array_equal(networks._rows(map(networks.genome, rows)), rows)


def test_neat_solves_xor():
    """The first test in Stanley and Miikkulainen's paper. It needs a hidden node."""
    queries, wanted = np.array([[0, 0, 1, 1], [0, 1, 0, 1]]), np.array([-1, 1, 1, -1])
    networks = Topologies(Growth(weight_rate=0.6), 2, 1, ("tanh",))

    def outputs(rows):
        return evaluate_patterns(rows, networks.layout, queries)[:, 0]

    def evaluate(candidates):
        return -np.square(outputs(candidates.genomes) - wanted).sum(axis=1, keepdims=True)

    search, rng = NEAT(population=150), np.random.default_rng(0)
    state = search.start(networks, rng)
    for _ in range(80):
        state = search.advance(state, networks, evaluate, rng)
    assert (outputs(search.favourite(state)[None]) * wanted > 0.5).all()
    assert len(state["representatives"]) > 2


def test_hyperneat_paints_each_weight_from_the_places_of_its_ends():
    task, controller = EvoGymTask(), FeedForward(hidden=())
    encoding = HyperNEAT(shape=(1, 2))
    genetics, ports = encoding.genetics(controller, task.ports), task.ports(encoding.solid())
    networks = genetics._networks
    genome = networks.genome(genetics.random(1, np.random.default_rng(0))[0])
    genome.connections = {}
    for key, node in genome.nodes.items():
        node.bias, node.activation = float(key == 5), "identity"  # every link is there
        if key > 5:
            config = networks._config()
            genome.add_connection(config, -1, key, 0.5, True)  # the source's x
            genome.add_connection(config, -3, key, 0.25, True)  # the target's x
    genes = genetics.develop(networks._rows([genome]))[1][0]
    weights = np.array(controller.portable(genes, ports)[1]["weights"][0])
    names = [port.name for port in ports.sensors]
    assert weights[:, names.index("clock.sin")] == pytest.approx([-0.25, 0.25])
    assert weights[:, names.index("voxel0_1.present")] == pytest.approx([0.25 / 2, 0.75 / 2])


def test_a_message_crosses_one_voxel_a_step_and_no_gap():
    encoding, controller = Grid(shape=(1, 4)), Shared()
    ports = EvoGymTask().ports(encoding.solid())
    names = [port.name for port in ports.sensors]
    genes = controller.initial_genes(ports, 1, np.random.default_rng(0)).repeat(16, axis=0)
    readings = np.zeros((len(names), 16), np.float32)
    readings[[names.index(f"voxel0_{n}.present") for n in range(4)]] = 1
    readings[names.index("voxel0_2.present"), 2:] = 0
    readings[names.index("voxel0_0.x"), 1::2] = 1
    brains = controller.brains(genes, ports)
    acts = np.array([brains.act(readings, np.ones(16, bool)).copy() for _ in range(4)])
    np.testing.assert_array_equal(acts[..., 0] != acts[..., 1], np.tri(4))
    assert (acts[:, 3, 2] == acts[:, 3, 3]).all()


def test_nsga2_spreads_along_a_known_front():
    """Schaffer's problem: the front is every x from 0 to 2."""
    variation = RealVectors(lambda n, rng: rng.uniform(-9, 9, (n, 1)).astype(np.float32), 0.2)

    def evaluate(candidates):
        return -np.square(candidates.genomes - [0.0, 2.0])

    search, rng = NSGA2(population=40), np.random.default_rng(0)
    state = search.start(variation, rng)
    for _ in range(50):
        state = search.advance(state, variation, evaluate, rng)
    front = np.sort(search.front(state)[0][:, 0])
    assert front[[0, -1]] == pytest.approx([0, 2], abs=0.05)
    assert np.diff(front).max() < 0.2


@pytest.mark.parametrize("protect", [True, False])
def test_a_new_body_is_safe_from_an_older_and_fitter_one(protect):
    genetics = Grid(body_mutation_rate=0.5).genetics(Phases(), EvoGymTask().ports)
    search = AgeFitnessPareto(population=16, newcomers=0, protect_bodies=protect)
    rng = np.random.default_rng(0)
    genomes = genetics.random(1, rng).repeat(16, axis=0)

    def evaluate(candidates):
        same = genetics.same_body(genomes, candidates.genomes)
        return (same + 0.01 * candidates.genomes[:, 0].astype(float))[:, None]

    state = search.start(genetics, rng) | {"children": genomes}
    for _ in range(6):
        state = search.advance(state, genetics, evaluate, rng)
    assert genetics.same_body(genomes[:4], state["parents"]).all() != protect


def test_retesting_unmasks_a_lucky_parent():
    search = AgeFitnessPareto(population=8, retest=True)
    variation = RealVectors(lambda n, rng: rng.random((n, 1), np.float32), 1e-3)
    rng = np.random.default_rng(0)
    state = search.start(variation, rng)
    luck = np.where(state["children"] == state["children"].min(), 2.0, 0)
    state = search.tell(state, state["children"], state["children"] + luck, variation, rng)
    for _ in range(6):
        state = search.advance(state, variation, lambda c: c.genomes.astype(float), rng)
    assert search.favourite(state)[0] > 0.7
    testing.check_optimiser(AgeFitnessPareto(population=32, retest=True), generations=300)
