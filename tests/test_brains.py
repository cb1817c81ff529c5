"""Brains with memory against closed forms, bit strings, lesions, and the double pole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bodybrain
from bodybrain import UserError, testing
from bodybrain.controllers.convolutional import Convolutional
from bodybrain.controllers.cpg import PatternGenerator
from bodybrain.controllers.ctrnn import CTRNN
from bodybrain.controllers.gasnet import GasNet
from bodybrain.controllers.hebbian import Hebbian
from bodybrain.controllers.lstm import LSTM
from bodybrain.controllers.modular import Modular
from bodybrain.controllers.recurrent import Recurrent
from bodybrain.controllers.silenced import Silenced
from bodybrain.controllers.trees import ARITIES, CODES, Trees
from bodybrain.core.records import TEST, Port, Ports
from bodybrain.core.registry import find
from bodybrain.engines.mujoco import MuJoCoEngine
from bodybrain.engines.native import NativeEngine
from bodybrain.genomes.bits import BrainBits
from bodybrain.morphology.poles import BuiltIn
from bodybrain.tasks.double_pole import DoublePole
from test_contracts import FAMILIES
from test_growing_runs import stored
from test_growth import chained

ALL = np.ones(16, bool)
WITH_NEURONS = [
    *("feedforward", "recurrent", "ctrnn", "lstm", "hebbian", "neuromodulated", "gasnet"),
    *("convolutional", "modular"),
]


def ports(sensors, motors):
    return Ports(
        *(
            tuple(Port(f"{kind}{n}") for n in range(count))
            for kind, count in (("in", sensors), ("out", motors))
        )
    )


def answers(brains, inputs):
    """The first brain's commands, for each row of inputs in turn."""
    columns = np.float32(inputs)[..., None].repeat(16, axis=2)
    return np.array([brains.act(step, ALL)[:, 0].copy() for step in columns])


def respond(controller, genes, inputs, motors=1):
    rows = np.tile(np.float32(genes), (16, 1))
    return answers(controller.brains(rows, ports(len(inputs[0]), motors)), inputs)


@pytest.mark.parametrize(
    "controller",
    [
        Recurrent(units=0, activation="sigmoid"),
        Recurrent(units=0, loops="hidden"),
        Recurrent(units=3, loops="hidden", activation="sigmoid"),
        Recurrent(units=3, loops="all"),
        CTRNN(units=0),
        Hebbian(rules="abcd"),
        GasNet(units=20),
        Modular(modules=3),
        Modular(switch="Long.Angle"),
        Convolutional(over="angle", width=2, pool=1),
    ],
    ids=repr,
)
def test_other_settings_match_their_equations(controller):
    testing.check_controller(controller, **FAMILIES["poles"])


@pytest.mark.parametrize("family", ["flat", "truss", "tissue", "limbs"])
@pytest.mark.parametrize("controller", [LSTM(units=2), PatternGenerator(), Trees()], ids=type)
def test_they_drive_every_family_of_body(controller, family):
    testing.check_controller(**FAMILIES[family] | {"controller": controller})


def test_floreanos_network_has_22_genes():
    genes = Recurrent(units=0).initial_genes(ports(8, 2), 1, np.random.default_rng(0))
    assert genes.shape == (1, 22)


def test_a_ctrnn_unit_relaxes_by_its_time_constant():
    commands = respond(CTRNN(units=0, slowest_steps=100, weight_gain=1), [0, 2, 0, 0], [[1]] * 30)
    assert_allclose(2 * np.arctanh(commands[:, 0]), 2 * (1 - 0.9 ** np.arange(1, 31)), rtol=1e-4)


def test_an_lstm_cell_holds_what_it_was_shown():
    forget, write, read, candidate = [30, 0, 0], [-30, 60, 0], [30, 0, 0], [0.5, 0, 0]
    commands = respond(
        LSTM(units=1), [*forget, *write, *read, *candidate, 0, 1], [[0], [1]] + [[0]] * 200
    )
    assert_allclose(commands[:, 0], [0] + [np.tanh(np.tanh(np.tanh(0.5)))] * 201, atol=1e-3)


@pytest.mark.parametrize(
    ("rule", "presynaptic", "limit"),
    [(-0.5, 1, "one"), (0, 0.5, "pre"), (0.5, 1, "post")],
    ids=["plain", "postsynaptic", "presynaptic"],
)
def test_a_hebbian_weight_settles_where_its_rule_says(rule, presynaptic, limit):
    absent = [1, -9, -9]
    commands = respond(Hebbian(units=0), [*absent, 1, rule, 9, *absent], [[presynaptic]] * 300)
    post = (commands[-1, 0] + 1) / 2
    weight = np.log(post / (1 - post)) / presynaptic
    assert weight == pytest.approx({"one": 1, "pre": presynaptic, "post": post}[limit], abs=1e-3)


def test_oscillators_lock_at_their_lead_and_keep_their_period():
    genes = [0, 0, 0, 0, 0.5, 0, 0, 0, 0]
    waves = respond(PatternGenerator(shortest_steps=10, longest_steps=40), genes, [[0]] * 300, 2)[
        -100:
    ]
    first, second = np.fft.rfft(waves, axis=0)[100 // 20] / 50
    assert (abs(first), np.angle(second / first)) == pytest.approx((0.5, 1.0), abs=1e-3)


def test_a_gas_raises_a_neighbours_gain():
    """Unit 0 is always on. It has no links, and lies a tenth of the plane from the motor's unit."""

    def traits(x, gas):
        return [x, 0, 0.2, gas, -9, 9, -9, 0, *[-9] * 6]

    def gain(gas):
        genes = [9, 0, 0, 0.1, *traits(0, gas), *traits(0.24, -9)]
        return np.arctanh(respond(GasNet(units=1), genes, [[1]] * 5)[-1, 0]) / 0.1

    # From place 7, a gas of exp(-2 x 0.1 / 0.5) moves it to floor(11.02), or to floor(2.3).
    assert [gain(gas) for gas in (-9, 0, 9)] == pytest.approx([1 / 8, 2, -1], rel=1e-3)


def test_a_switch_picks_the_module():
    commands = respond(Modular(switch="in0"), [0.3, 0, -0.7, 0], [[0], [1]])
    assert_allclose(commands[:, 0], np.tanh([0.3, -0.7]), atol=1e-5)


@given(st.integers(0, 2**32))
def test_trees_stay_whole_and_within_their_caps(seed):
    *_, genomes = chained(Trees(most_depth=4, most_nodes=20).variation(ports(3, 2)), seed, 40)
    for tree in genomes.reshape(-1, 20, 2):
        depths = [0]
        for code, number in tree[tree[:, 0] > 0]:
            depths += [depths.pop() + 1] * ARITIES.get(CODES[int(code)], 0)
            assert max(depths, default=0) <= 4
            assert CODES[int(code)] != "sensor" or number in (0, 1, 2)
        assert not depths


def test_bits_are_a_sign_and_a_magnitude():
    strings = np.uint8([[0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 1]])
    assert_allclose(BrainBits(largest=3).decode(strings), [[3, -1.6, 0.2]], rtol=1e-6)


def test_bits_flip_at_their_rate():
    genetics, rng = BrainBits().genetics(LSTM(), DoublePole().ports), np.random.default_rng(0)
    genomes = genetics.random(100, rng)
    assert np.mean(genetics.mutate(genomes, rng) != genomes) == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("name", WITH_NEURONS)
def test_with_every_neuron_silent_no_sensor_reaches_a_motor(name):
    """Those whose motors read the sensors directly must at least change."""
    controller, own, rng = find("controller", name)(), ports(6, 2), np.random.default_rng(1)
    genes, neurons = controller.initial_genes(own, 16, rng), controller.neurons(own)
    genes, inputs = (
        genes + rng.normal(0, 0.3, genes.shape).astype(np.float32),
        rng.random((2, 9, 6)),
    )
    whole = answers(controller.brains(genes, own), inputs[0])
    cut = [
        answers(Silenced(controller.brains(genes, own), own, neurons, neurons), x) for x in inputs
    ]
    assert not np.allclose(cut[0], whole)
    if name not in ("ctrnn", "hebbian", "gasnet"):
        assert_array_equal(*cut)


def test_a_lesion_stops_the_balancing(tmp_path, cli):
    run = stored("double-pole", tmp_path)

    def fitness(*names):
        return bodybrain.evaluate(run, episodes=64, silence=names)["fitness"]

    assert fitness() > 500
    assert max(fitness("Cart.Motor"), fitness("short.angle")) < 100
    assert fitness(*(f"hidden{n}" for n in range(3))) < fitness()
    code, _, said = cli("evaluate", run.path, "--silence", "hiden1")
    assert (code, "Did you mean 'hidden1'" in said) == (2, True)


def test_the_poles_move_as_they_do_in_mujoco():
    paths = []
    for engine in (NativeEngine(), MuJoCoEngine()):
        world = DoublePole().world(BuiltIn(16), engine, TEST)
        world.reset(np.arange(16, dtype=np.uint64), ALL)
        for step in range(40):
            world.step(np.full((1, 16), np.sin(step), np.float32))
        paths.append((world.scene.state.copy(), world.steps))
    assert_array_equal(paths[0][1], paths[1][1])
    assert_allclose(paths[0][0], paths[1][0], atol=2e-4)
    assert 10 < paths[0][1].mean() < 40


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"controller.name": "convolutional"}, "needs a line of 5 sensors"),
        ({"controller.name": "modular", "controller.switch": "cart.y"}, "Did you mean 'cart.x'"),
        ({"controller.name": "trees"}, "real weights"),
        ({"encoding.name": "bits"}, "real vectors"),
    ],
)
def test_a_controller_that_does_not_fit_is_refused(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        bodybrain.run("double-pole", out=tmp_path / "out", settings=settings)
    assert not (tmp_path / "out").exists()
