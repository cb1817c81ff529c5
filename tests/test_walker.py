"""The walker task and its encoding, against the published constants."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from bodybrain import Ground, UserError
from bodybrain.controllers.feedforward import FeedForward
from bodybrain.controllers.normalise import first_moments, input_scale
from bodybrain.core.records import Conditions, Failure, Trials
from bodybrain.core.seeds import episode_seeds
from bodybrain.engines.box2d import Box2DEngine
from bodybrain.engines.native import NativeEngine
from bodybrain.evaluation.experiment import Experiment
from bodybrain.evaluation.rollout import Rollout
from bodybrain.genomes.direct import Direct
from bodybrain.tasks.walker import Walker

PUBLISHED = Experiment(
    Direct(joint_range_deg=0), FeedForward(), Walker(), NativeEngine(gravity_m_s2=10)
)
SEEDS, ALL = episode_seeds(16, 0, "test"), np.ones(16, bool)
BODY_GENES = arrays(np.float32, (16, 64), elements=st.floats(-4, 4, width=32))


def develop(body_genes, experiment=PUBLISHED):
    brains = np.zeros((len(body_genes), 2310), np.float32)
    return experiment.genetics.develop(np.hstack([brains, np.float32(body_genes)]))[0]


def started(bodies, task=PUBLISHED.task, engine=PUBLISHED.engine, training=False):
    world = task.world(bodies, engine, Conditions(training=training))
    world.reset(SEEDS, ALL)
    return world


def test_sizes_and_names():
    sensors = [port.name for port in PUBLISHED.ports.sensors]
    assert PUBLISHED.example.shape == (1, 2374)
    assert len(sensors) == 35
    assert sensors[4:7] == ["torso.contact", "segment1.angle", "segment1.speed"]
    assert sensors[25] == "segment1.contact"
    assert [port.position[0] for port in PUBLISHED.ports.motors] == pytest.approx(
        -0.4 - 0.8 * np.arange(10)
    )


def test_the_first_published_body_is_a_locked_rod():
    body = develop(np.zeros((1, 64)))
    assert (body.length_m.sum(), body.mass_kg.sum()) == pytest.approx((8.8, 8.8))
    assert not body.lower_rad.any()
    assert not body.upper_rad.any()


@given(BODY_GENES)
def test_each_body_gene_has_its_published_meaning(genes):
    body, p = develop(genes), genes.T.astype(float)
    limits = np.sort(np.pi / 2 * p[22:42].clip(-1, 1).reshape(10, 2, -1), axis=1)
    turned = body.angle_rad - np.array([0] + [np.pi] * 10)[:, None]  # the chain trails to -x
    for ours, published in [
        (body.length_m, 0.8 * (1 + 0.9 * np.tanh(p[0:22:2]))),
        (body.thickness_m, 0.2 * (1 + 0.9 * np.tanh(p[1:22:2]))),
        (body.lower_rad, limits[:, 0]),
        (body.upper_rad, limits[:, 1]),
        (turned, 3 * np.pi / 4 * p[42:53].clip(-1, 1)),
        (body.density_kg_m2, 5 + 0.8 * np.tanh(p[53:])),
    ]:
        np.testing.assert_allclose(ours, published, atol=1e-5)


@given(BODY_GENES)
def test_any_body_starts_legal_clear_and_without_added_energy(genes):
    bodies = develop(genes)
    world = started(bodies)
    state, vitals = world.scene.state, world.vitals()
    assert not world.failures.any()
    assert not vitals.penetration_m.any()
    assert vitals.joint_gap_m.max() < 1e-4
    assert (state.joint_angle > bodies.lower_rad - 1e-3).all()
    assert (state.joint_angle < bodies.upper_rad + 1e-3).all()
    assert state.x[0] == pytest.approx(9.3333, abs=1e-3)
    assert state.vy == pytest.approx(-10 * 0.02, abs=1e-3)  # one step of free fall


@given(BODY_GENES)
def test_any_body_survives_violent_commands(genes):
    world, rng = started(develop(genes), training=True), np.random.default_rng(0)
    for _ in range(20):
        actions = rng.choice(np.float32([-1, 0, 1]), (10, 16))
        for _ in range(5):
            world.step(actions)
    assert not world.failures.any()


@given(st.integers(0, 2**32))
def test_crossover_takes_one_stretch_from_the_father(seed):
    mothers, fathers = np.zeros((8, 30), np.float32), np.ones((8, 30), np.float32)
    children = PUBLISHED.genetics.cross(mothers, fathers, np.random.default_rng(seed))
    assert np.isin(children, (0, 1)).all()
    assert (abs(np.diff(children, prepend=0, append=0)).sum(axis=1) <= 2).all()


def test_a_fixed_body_has_no_genes_and_can_move():
    experiment = replace(PUBLISHED, encoding=Direct(evolve_body=False))
    genomes = experiment.genetics.random(2, np.random.default_rng(0)) + 1
    body = experiment.genetics.develop(genomes)[0]
    assert genomes.shape == (2, 2310)
    assert body.length_m == pytest.approx(0.8)
    assert (body.upper_rad - body.lower_rad > 1).all()


def reference_terrain(rng):
    heights, climb, pause = [5.0], 0.0, 40
    for point in range(1, 200):
        if point == pause:
            pause += rng.integers(5, 10)
            heights.append(heights[-1])
            continue
        kick = rng.uniform(-1, 1) / 15 if point > 40 else 0
        climb = 0.8 * climb + 0.01 * np.sign(5 - heights[-1]) + kick
        heights.append(heights[-1] + climb)
    return heights


def test_terrain_is_distributed_as_published():
    ours, rng = Walker().ground(episode_seeds(800, 0, "test")).heights_m, np.random.default_rng(0)
    theirs = np.array([reference_terrain(rng) for _ in range(800)])
    assert (ours[:, :41] == 5).all()
    for figure in (
        lambda h: h[:, 50],
        lambda h: h[:, 199],
        lambda h: abs(np.diff(h)).sum(axis=1),
        lambda h: (np.diff(h) == 0).sum(axis=1),
    ):
        assert stats.ks_2samp(figure(ours), figure(theirs)).pvalue > 0.01


def test_sensors_and_reward_follow_the_published_formulas():
    rng = np.random.default_rng(0)
    world = started(develop(rng.normal(0, 0.3, (16, 64))))
    s = world.scene.state

    def shaping():
        return 130 / 30 * s.x[0] - 5 * abs(s.angle[0])

    start = shaping()
    paid = sum(world.step(rng.standard_normal((10, 16), np.float32)) for _ in range(100))
    assert paid == pytest.approx(shaping() - start, abs=1e-3)
    joints = np.stack(
        [np.diff(s.angle, axis=0) - world.scene.bodies.rest_rad, np.diff(s.spin, axis=0) / 5], 1
    )
    torso = [s.angle[0], 0.04 * s.spin[0], 0.3 * s.vx[0], 0.12 * s.vy[0], s.touching[0]]
    np.testing.assert_allclose(
        world.observe(), np.vstack([torso, joints.reshape(20, 16), s.touching[1:]]), atol=1e-5
    )


def test_an_episode_ends_at_either_end_of_the_course_or_after_400_steps():
    world, rest = (
        started(develop(np.zeros((16, 64))), Walker(roughness=0)),
        np.zeros((10, 16), np.float32),
    )
    world.scene.state.x[:, :2] += [-9.4, 79.4]
    assert world.step(rest)[0] == -100
    while world.running.any():
        world.step(rest)
    assert world.steps.tolist() == [1, 1] + [400] * 14


@pytest.mark.parametrize("training", [False, True])
def test_only_training_varies_the_physics(training):
    scene = started(develop(np.zeros((16, 64))), training=training).scene
    for factors in (scene.friction_factor, scene.mass_factor):
        assert (np.ptp(factors) > 0.1) if training else (factors == 1).all()
    assert scene.lands_late.any() == training


@pytest.mark.parametrize("engine", [NativeEngine(), Box2DEngine()])
@pytest.mark.parametrize("gene", [55, -1], ids=["brain", "body"])
def test_a_robot_that_blows_up_fails_alone(engine, gene):
    experiment = Experiment(Direct(), FeedForward(), Walker(steps=30), engine)
    genomes = experiment.genetics.random(5, np.random.default_rng(0))
    trials = Trials(
        genomes, np.arange(5)[:, None], SEEDS[:5], Conditions(), input_scale(first_moments(35))
    )
    sound = Rollout(experiment)(trials)
    genomes[2, gene] = np.nan
    results = Rollout(experiment)(trials)
    assert results.failures.ravel().tolist() == [0, 0, Failure.NOT_FINITE, 0, 0]
    assert results.fitness[2] == -100
    assert np.array_equal(np.delete(results.fitness, 2), np.delete(sound.fitness, 2))
    assert np.isfinite(results.moments).all()
    assert np.isfinite(results.measures["distance_m"]).all()


def test_tunnelling_and_free_energy_are_failures():
    world = started(develop(np.zeros((16, 64))))
    world.scene.state.y[:, 0] -= 2
    world.scene.state.vy[:, 1] += 20
    world.step(np.zeros((10, 16), np.float32))
    assert world.failures[:3].tolist() == [Failure.TUNNELLED, Failure.GAINED_ENERGY, Failure.NONE]
    assert world.running[:3].tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("heights", "message"),
    [(np.zeros(16), "a row of two"), ([[0, 2]] * 16, "45 degrees"), ([[0, np.nan]] * 16, "45")],
)
def test_a_ground_that_cannot_be_simulated_is_refused(heights, message):
    with pytest.raises(UserError, match=message):
        Ground(1, heights)
