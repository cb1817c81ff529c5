"""Limb trees in MuJoCo and PyBullet, against closed forms and against each other."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from bodybrain.core.records import TEST, Failure
from bodybrain.engines.bullet.engine import BulletEngine
from bodybrain.engines.mujoco import MuJoCoEngine
from bodybrain.morphology.limb_geometry import deepest_overlap, poses
from bodybrain.morphology.limb_scene import LimbScene
from bodybrain.morphology.limbs import LimbTrees
from bodybrain.morphology.mjcf import mjcf_text
from bodybrain.tasks.limbs import FollowLight, Jump, Swim, Walk
from conftest import NEEDS_PYBULLET
from test_growth import drawn_graph
from test_urdf import BALANCE_BOT, LAND, creature

ENGINES = pytest.mark.parametrize(
    "engine", [MuJoCoEngine, pytest.param(BulletEngine, marks=NEEDS_PYBULLET)]
)
ARM = drawn_graph([{}, {"joint": 1}], [{"parent": 0, "child": 1}])
FIRST = np.arange(16) == 0


def batch(tree):
    return LimbTrees((tree,) * 16, tree.names, tree.hinge_names)


def simulate(engine, tree, seconds, water=0.0, height=0.0, speed=(0, 0, 0), voltage=0):
    scene = LimbScene.empty(batch(tree), water, seconds, 1.0)
    scene.position[:, 2:4], scene.velocity[:, :3], scene.voltage[:] = (height, 1), speed, voltage
    simulation = engine.simulate(scene)
    simulation.reset(FIRST)
    simulation.step(FIRST)
    return scene.position[0], scene.velocity[0]


def started(task, tree, engine, which=FIRST):
    world = task.world(batch(tree), engine, TEST)
    world.reset(np.arange(16, dtype=np.uint64), which)
    return world


@ENGINES
def test_free_fall(engine):
    position, velocity = simulate(engine(), ARM, 1.0, height=10)
    assert (10 - position[2], -velocity[2]) == pytest.approx((9.81 / 2, 9.81), rel=0.01)


@ENGINES
@pytest.mark.parametrize("heading", [(1, 0), (0.6, 0.8)])
def test_a_block_slides_as_far_as_coulomb_says(engine, heading):
    flat = drawn_graph([{"size": (0.5, 0.5, 0.06)}] * 2, [{"parent": 0, "child": 1}])
    position, _ = simulate(
        engine(friction=0.5), flat, 1.5, height=0.03, speed=(*np.multiply(3, heading), 0)
    )
    assert_allclose(position[:2], np.multiply(heading, 3**2 / (2 * 0.4 * 9.81)), atol=0.06)


@ENGINES
def test_water_slows_a_body_by_the_square_of_its_speed(engine):
    position, velocity = simulate(engine(time_step_s=0.002), ARM, 0.5, water=1000, speed=(0, 1, 0))
    rate = 1000 * (0.4 * 0.1) / 2 / ARM.limbs["mass_kg"][0]
    assert velocity[1] == pytest.approx(1 / (1 + rate * 0.5), rel=0.02)
    assert position[1] == pytest.approx(np.log(1 + rate * 0.5) / rate, rel=0.02)


@ENGINES
def test_a_free_wheel_reaches_its_voltage_times_its_speed(engine):
    _, velocity = simulate(engine(gravity_m_s2=0), BALANCE_BOT.tree, 0.3, height=1, voltage=0.5)
    assert_allclose(velocity[6:], 0.5 * 24.6, rtol=0.01)


@NEEDS_PYBULLET
@pytest.mark.parametrize("task", [Swim(), Walk()], ids=["water", "land"])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_two_engines_agree_on_a_creature_that_flails(task, seed):
    tree, paths = creature(seed)[0], []
    for engine in (MuJoCoEngine(time_step_s=0.001), BulletEngine(time_step_s=0.001)):
        world = started(task, tree, engine)
        for step in range(12):
            phases = np.arange(len(tree.hinges))[:, None] + np.zeros(16)
            world.step(0.6 * np.sin(0.3 * step + phases).astype(np.float32))
        paths.append(poses(tree, world.scene.position[0])[:, :3])
    moved = np.abs(
        paths[0] - poses(tree, started(task, tree, engine).scene.position[0])[:, :3]
    ).max()
    assert np.abs(paths[0] - paths[1]).max() < 0.2 * moved


@ENGINES
def test_a_robot_that_goes_non_finite_fails_alone_and_is_not_reset(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world, actions = started(Walk(), ARM, engine(), np.arange(16) < 2), np.ones((1, 16), np.float32)
    actions[:, 0] = np.nan
    world.step(actions)
    assert world.failures[:2].tolist() == [Failure.NOT_FINITE, Failure.NONE]
    assert world.running[:2].tolist() == [False, True]
    assert np.isfinite(world.picture(0).outlines).all()
    assert not list(tmp_path.iterdir())


def test_the_energy_is_mujocos():
    tree, _ = creature(3)
    world = started(Walk(), tree, MuJoCoEngine())
    for _ in range(4):
        world.step(np.ones((len(tree.hinges), 16), np.float32))
    model = mujoco.MjModel.from_xml_string(mjcf_text(tree, LAND))
    data = mujoco.MjData(model)
    data.qpos[:], data.qvel[:] = world.scene.position[0], world.scene.velocity[0]
    model.opt.enableflags = mujoco.mjtEnableBit.mjENBL_ENERGY
    mujoco.mj_forward(model, data)
    assert data.energy[1] > 0.1
    assert world.vitals().energy_j[0] == pytest.approx(data.energy.sum(), rel=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_overlaps_are_those_that_mujoco_finds(seed):
    tree, position = creature(seed)
    model = mujoco.MjModel.from_xml_string(mjcf_text(tree, LAND._replace(water_kg_m3=1)))
    data, rng = mujoco.MjData(model), np.random.default_rng(seed)
    for _ in range(20):
        data.qpos[:] = position
        data.qpos[7:] = rng.uniform(-3, 3, len(tree.hinges))
        mujoco.mj_forward(model, data)
        ours = deepest_overlap(tree.shapes, poses(tree, data.qpos), tree.colliding())
        assert ours == pytest.approx(-min(data.contact.dist, default=0), rel=0.1, abs=2e-3)


def test_a_robot_sees_the_light_and_is_paid_for_closing_in():
    world = started(FollowLight(settling_steps=0, tilt_rad=(0, 0)), ARM, MuJoCoEngine())
    ray = world.light_m[0] - world.scene.position[0, :3]
    assert_allclose(world.observe()[-6:-3, 0], ray / np.linalg.norm(ray), atol=1e-6)
    start = np.linalg.norm(world.light_m[0] - world.last_centres_m[1, 0])
    pay = sum(world.step(np.full((1, 16), np.sin(n / 2), np.float32))[0] for n in range(40))
    assert start == pytest.approx(5)
    assert pay == pytest.approx(
        start - np.linalg.norm(world.light_m[0] - world.last_centres_m[1, 0]), abs=1e-5
    )


def test_a_robot_that_lies_still_has_not_jumped():
    world = started(Jump(), ARM, MuJoCoEngine())
    assert sum(world.step(np.zeros((1, 16), np.float32))[0] for _ in range(60)) < 1e-3
