"""Encodings whose structure evolves: their operators, their caps and their defects."""

from dataclasses import is_dataclass

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import Delaunay
from scipy.spatial.distance import pdist, squareform

from bodybrain.controllers.none import NoBrain
from bodybrain.core.records import Failure, Individual, InputScale
from bodybrain.core.registry import PARTS
from bodybrain.genomes import cell_growth
from bodybrain.genomes.blocks import BlockTuples
from bodybrain.genomes.branching import LimbTuples
from bodybrain.genomes.cells import CellBodies
from bodybrain.genomes.golem import TrussTuples, Tuples
from bodybrain.genomes.graph import Graph, Graphs
from bodybrain.genomes.graph_growth import JOINTS
from bodybrain.genomes.lists import Choice, Link
from bodybrain.morphology.limb_geometry import poses
from bodybrain.morphology.tissue import REACH, tissue
from bodybrain.morphology.truss import Clashes, find_defects
from bodybrain.morphology.voxel_plan import check_connected
from bodybrain.runs import storage
from bodybrain.runs.sources import load_config
from bodybrain.tasks.evogym.task import EvoGymTask
from bodybrain.tasks.walker import Walker

SEEDS = st.integers(0, 2**32)
PRESET_OF = {
    **dict.fromkeys(("direct", "cppn/linkage", "tuples/linkage", "bits"), "walker"),
    **dict.fromkeys(("direct/voxels", "grid", "cppn", "tuples/voxels"), "voxel-walker"),
    "cells/voxels": "voxel-walker",
    **dict.fromkeys(("direct/limbs", "bits/limbs"), "balance-bot"),
    **dict.fromkeys(("direct/brain", "bits/brain"), "double-pole"),
    "direct/wheeled": "body-plan",
    "bits/wheeled": "garbage-collection",
    **dict.fromkeys(("cgp", "fabric"), "circuit"),
    "printable": "printable-walker",
    "hyperneat": "voxel-hyperneat",
    "tuples": "golem",
    "cells": "cells",
    "graph": "sims-walker",
}


def chained(variation, seed, length=1000, count=3):
    """The genomes after each of a chain of mutations and crossovers."""
    rng = np.random.default_rng(seed)
    genomes = variation.random(count, rng)
    for _ in range(length):
        if rng.random() < 0.25:
            genomes = variation.cross(genomes, np.roll(genomes, 1, axis=0), rng)
        else:
            genomes = variation.mutate(genomes, rng)
        yield genomes


def arrays(value):
    """Every array in a batch of bodies, however it is nested."""
    if isinstance(value, np.ndarray):
        return [value]
    parts = (
        value if isinstance(value, tuple) else vars(value).values() if is_dataclass(value) else ()
    )
    return [array for part in parts for array in arrays(part)]


@pytest.mark.parametrize("name", PARTS["encoding"])
@settings(max_examples=2)
@given(seed=SEEDS)
def test_a_thousand_variations_leave_a_genome_that_survives_saving(name, seed, tmp_path_factory):
    changes = {"encoding.name": name, "search.name": "ga"}
    changes |= {"controller.hidden": [2]} if PRESET_OF[name] == "walker" else {}
    experiment = load_config(PRESET_OF[name], changes).experiment
    *_, genomes = chained(experiment.genetics, seed, count=2)
    assert np.isfinite(genomes).all()

    path, ones = tmp_path_factory.mktemp("genomes") / "saved.npz", np.ones(1, np.float32)
    saved = [Individual(genome, InputScale(ones, ones), 0.0, 1) for genome in genomes]
    storage.write(path, storage.pack_individuals(saved), "")
    loaded = np.array([one.genome for one in storage.read(path, storage.unpack_individuals, "")])
    before, after = (experiment.genetics.develop(rows) for rows in (genomes, loaded))
    assert arrays(before)
    for ours, theirs in zip(arrays(before), arrays(after), strict=True):
        assert_array_equal(ours, theirs, strict=True)
        assert ours.dtype.names or np.isfinite(ours).all()
    names = [
        [port.name for port in ports.motors]
        for ports in (experiment.ports, experiment.task.ports(after[0]))
    ]
    assert names[0] == names[1]


@pytest.mark.parametrize("tuples", [Tuples(TrussTuples(), True), Graphs(Graph())], ids=type)
@settings(max_examples=2)
@given(seed=SEEDS)
def test_every_tuple_stays_in_range_and_points_at_one_that_exists(tuples, seed):
    lists = tuples.view(np.concatenate(list(chained(tuples, seed))))
    for name, kind in tuples.kinds.items():
        own, on = lists[name], lists[name]["on"] == 1
        assert on[:, : kind.fixed].all()
        assert on.any()
        assert not np.frombuffer(own[~on].tobytes(), np.uint8).any()
        for key, trait in kind.traits.items():
            if isinstance(trait, Link):
                assert np.take_along_axis(lists[trait.kind]["on"], own[key].astype(int), 1)[
                    on
                ].all()
            elif isinstance(trait, Choice):
                assert np.isin(own[key][on], trait.values).all()
            else:
                assert_allclose(own[key][on].clip(trait.low, trait.high), own[key][on], atol=1e-6)


@settings(max_examples=3)
@given(SEEDS)
def test_a_graph_has_no_stray_node_and_grows_within_its_caps(seed):
    encoding = Graph(most_limbs=7, most_depth=3)
    graphs = Graphs(encoding)
    for genome in graphs.view(np.concatenate(list(chained(graphs, seed, 60)))):
        graph = graphs.graph(genome)
        assert nx.descendants(graph, 0) | {0} == set(graph)
        limbs = encoding.unfold(graph)
        tree = nx.DiGraph([(limb.parent, number) for number, limb in enumerate(limbs)])
        assert len(limbs) <= 7
        assert nx.dag_longest_path_length(tree) <= 1 + 3


def drawn_graph(nodes, edges):
    """A graph of plain boxes, with some genes of each node and edge given."""
    graphs, rng = Graphs(Graph()), np.random.default_rng(0)
    lists = graphs.view(np.zeros((1, graphs.width), np.float32))
    for node in nodes:
        graphs.add("node", lists, rng, **{"size": (0.4, 0.1, 0.1), "joint": 1, "repeats": 1} | node)
    plain = dict.fromkeys(("face", "position", "orientation", "reflection", "terminal"), 0)
    for edge in edges:
        graphs.add("edge", lists, rng, **plain | {"scale": 1} | edge)
    return Graph().tree(Graph().unfold(graphs.graph(lists[0])))


def test_a_cycle_repeats_to_its_limit_and_a_terminal_edge_fires_at_the_end():
    edges = [{"parent": 0, "child": 0, "scale": 0.75}, {"parent": 0, "child": 1, "terminal": 1}]
    tree = drawn_graph([{"repeats": 3}, {}], edges)
    assert tree.limbs["parent"].tolist() == [-1, 0, 1, 2]
    assert_allclose(poses(tree)[:, 0], [0, 0.4, 0.7, 0.925], atol=1e-6)
    assert tree.defect == Failure.NONE


@given(st.lists(st.floats(-1, 1), min_size=6, max_size=6))
def test_a_reflected_branch_moves_as_the_mirror_image(angles):
    side = {"face": 2, "reflection": 2, "position": (0.3, -0.5), "orientation": (0.3, -0.2, 0.5)}
    edges = [
        {"parent": 0, "child": 1, **side},
        {"parent": 1, "child": 2, "orientation": (0.5, 0.1, 0.4)},
    ]
    tree = drawn_graph([{}, {"joint": 6}, {"joint": 6}], edges)
    placed = poses(tree, np.array([0, 0, 0, 1, 0, 0, 0, *angles, *angles], float))
    assert_allclose(placed[1:3] * (1, -1, 1, 1, -1, 1, -1), placed[3:], atol=1e-9)


@pytest.mark.parametrize(
    ("joint", "count"), list(enumerate((0, 1, 1, 2, 2, 2, 3))), ids=list(JOINTS)
)
def test_each_type_of_joint_has_its_freedoms(joint, count):
    tree = drawn_graph([{}, {"joint": joint}], [{"parent": 0, "child": 1}])
    assert len(np.unique(tree.hinges["axis"], axis=0)) == count
    assert tree.defect == (Failure.NONE if count else Failure.EMPTY)


def test_two_limbs_in_one_place_overlap():
    assert drawn_graph([{}, {}], [{"parent": 0, "child": 1}] * 2).defect == Failure.OVERLAPPING


@pytest.mark.parametrize("share", [0, 1], ids=["splice", "graft"])
def test_a_child_has_nodes_of_both_parents(share):
    graphs, rng = Graphs(Graph(grafting_share=share)), np.random.default_rng(0)
    mothers, fathers = graphs.random(60, rng), graphs.random(60, rng)
    sizes = (
        graphs.view(g)["node"]["size"][..., 0]
        for g in (graphs.cross(mothers, fathers, rng), mothers, fathers)
    )
    mixed = 0
    for child, mother, father in zip(*(map(set, rows) for rows in sizes), strict=True):
        assert child <= mother | father
        mixed += bool(child - mother and child - father)
    assert mixed > 20


def test_a_truss_starts_empty_and_each_operator_changes_its_counts():
    tuples, rng = Tuples(TrussTuples(), True), np.random.default_rng(0)
    lists = tuples.view(genomes := tuples.random(8, rng))
    assert not genomes.any()
    assert (tuples.build(genomes).defects == Failure.EMPTY).all()
    tuples.add("vertex", lists, rng, position=0)
    story = [
        (tuples._dangle, 2, 1),
        (tuples._split_bar, 3, 2),
        (tuples._split_vertex, 4, 3),
        (tuples._prune, 3, 2),
        (tuples._brace, 3, 3),
    ]
    for operator, vertices, bars in story:
        operator(lists, rng)
        tuples.tidy(lists)
        assert (lists["vertex"]["on"].sum(axis=1) == vertices).all()
        assert (lists["bar"]["on"].sum(axis=1) == bars).all()
        assert Failure.DISCONNECTED not in tuples.build(genomes).defects


def test_a_truss_is_assembled_to_its_bars_lengths():
    tuples, rng = Tuples(TrussTuples(), True), np.random.default_rng(0)
    lists = tuples.view(genomes := tuples.random(1, rng))
    for corner in np.eye(3):
        tuples.add("vertex", lists, rng, position=0.1 * corner)
    for a, b, length in ((0, 1, 0.15), (1, 2, 0.25), (0, 2, 0.2)):
        tuples.add("bar", lists, rng, a=a, b=b, length=length)
    assert_allclose(pdist(tuples.build(genomes).position_m[0, :3]), [0.15, 0.2, 0.25], rtol=1e-3)


@pytest.mark.parametrize(
    ("bars", "height", "defect"),
    [
        ([(0, 1), (1, 2), (2, 3)], 0.02, Failure.NONE),
        ([(0, 1), (1, 2), (2, 3)], 0.005, Failure.OVERLAPPING),
        ([(0, 1), (1, 0)], 0.02, Failure.OVERLAPPING),
        ([(0, 1), (1, 1)], 0.02, Failure.OVERLAPPING),
        ([(0, 1), (2, 3)], 0.02, Failure.DISCONNECTED),
    ],
)
def test_the_defects_of_a_truss(bars, height, defect):
    cross = np.float32([[[-1, 0, 0], [1, 0, 0], [0, -1, height], [0, 1, height]]])
    present = np.ones((1, len(bars)), bool)
    (found,) = find_defects(cross, np.array([bars]), present, 0.025)
    clash = Clashes(np.array([bars]), present).within(0.01, cross, np.array([not found]))
    assert (Failure.OVERLAPPING if clash else found) == defect


@given(SEEDS)
def test_springs_are_the_short_edges_of_the_delaunay_triangulation(seed):
    places = np.random.default_rng(seed).uniform(0, 4, (1, 24, 2)).astype(np.float32)
    body = tissue(places, np.array([24]), np.ones((1, 24), np.float32), "cell")
    apart = squareform(pdist(places[0]))
    edges = np.sort(Delaunay(places[0]).simplices[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2))
    expected = {(a, b) for a, b in edges.tolist() if apart[a, b] < REACH}
    assert set(map(tuple, body.ends[body.stiffness > 0].tolist())) == expected


def test_only_the_rim_of_a_hexagon_is_wet():
    ring = np.exp(1j * np.pi * np.arange(6) / 3).view(float).reshape(6, 2)
    places = np.float32([[[0, 0], *ring]])
    body = tissue(places, np.array([7]), np.ones((1, 7), np.float32), "cell")
    assert body.stiffness.sum() == 12
    right, left = (body.ends[body.outline[..., side]].tolist() for side in (0, 1))
    assert (right, left) == ([[n, n + 1] for n in range(1, 6)], [[1, 6]])


def network(**weights):
    """A regulatory network, from weights such as `DIVIDE={"ONE": 1}`."""
    genome = np.zeros_like(CellBodies().networks(2).random(1, np.random.default_rng(0)))
    rows = genome.reshape(-1, cell_growth.INPUTS)
    for product, inputs in weights.items():
        for source, weight in inputs.items():
            row, column = (getattr(cell_growth, name) for name in (product, source))
            rows[row - cell_growth.REGULATORS, column - cell_growth.X] = weight
    return genome


def test_cells_double_up_to_their_cap():
    film = CellBodies(most_cells=21).film(network(DIVIDE={"ONE": 1})[0], 2, 0)
    assert list(dict.fromkeys(map(len, film))) == [1, 2, 4, 8, 16, 21]


def test_a_signal_stops_division_and_cells_can_die():
    quiet = {"DIVIDE": {"ONE": 1, "HEARD": -9}}
    signalling, dying = quiet | {"SIGNAL": {"ONE": 3}}, quiet | {"DIE": {"TIME": 9}}
    genomes = np.concatenate([network(**weights) for weights in (quiet, signalling, dying)])
    assert CellBodies().grow(genomes, 2)[1].ravel().tolist() == [32, 2, 0]
    bodies = CellBodies().genetics(NoBrain(), lambda _: Walker().ports(LimbTuples().fullest()))
    assert bodies.develop(genomes)[0].stages[0].defects.tolist() == [0, 0, Failure.EMPTY]


def test_limbs_that_hang_from_each_other_and_not_from_the_torso_are_disconnected():
    genetics = LimbTuples(branches=(2, 1)).genetics(NoBrain(), Walker().ports)
    limbs = np.zeros((4, 5, 7), np.float32)
    limbs[:, 0, 0], limbs[1:, 1:3, 0] = 1, 1
    limbs[2, 1:3, 1], limbs[3, 1:3, 1] = (0, 1), (2, 1)
    bodies = genetics.develop(limbs.reshape(4, -1))[0]
    assert bodies.defects.tolist() == [Failure.EMPTY, 0, 0, Failure.DISCONNECTED]
    assert bodies.alone(1)[0].parents == (0, 0)
    assert bodies.alone(2)[0].parents == (0, 1)


def test_blocks_paint_in_order_and_are_not_mended():
    genetics = BlockTuples(shape=(1, 3), most_blocks=2).genetics(NoBrain(), EvoGymTask().ports)
    row = [1, 0.5, 0.5, 1, 1, 3]
    genomes = np.float32([[*row, 1, 0.5, 0.5, 0, 0, code] for code in (1, 0)] + [[0] * 12])
    bodies = genetics.develop(genomes)[0]
    assert bodies.flat[0].tolist() == [3, 1, 3]
    assert bodies.defects.tolist() == [0, Failure.DISCONNECTED, Failure.EMPTY]
    for row in range(3):
        check_connected(bodies.take(np.array([row])))
