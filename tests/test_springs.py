"""The spring engine against closed forms, and against figures measured in Evolution Gym 2.0."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodybrain.core.errors import UserError
from bodybrain.engines.bullet.engine import BulletEngine
from bodybrain.engines.native import NativeEngine
from bodybrain.morphology import evogym_materials as evogym
from bodybrain.morphology.elastic import Material, elastic_net
from bodybrain.morphology.springs import SpringNet, SpringScene
from bodybrain.morphology.voxels import Voxels
from bodybrain.tasks.solid import SolidTask
from conftest import NEEDS_PYBULLET

FIRST = np.arange(16) == 0
ENGINES = pytest.mark.parametrize(
    "engine", [NativeEngine, pytest.param(BulletEngine, marks=NEEDS_PYBULLET)]
)
RUBBER = Material(modulus_pa=1e6, density_kg_m3=1000, swell=0.2)
SIDE = 0.01


class Rig:
    """One net, stepped by hand."""

    def __init__(self, net, setting, step_s, engine=None, velocity=0):
        motors = net.drives.motors.max(initial=0) + 1
        self.scene = SpringScene.at_rest(net.take(np.zeros(16, int)), setting, motors, step_s)
        self.scene.velocity_m_s[:] = velocity
        self.engine = engine or NativeEngine()
        self._simulation = self.engine.simulate(self.scene)
        self._simulation.reset(FIRST)
        self.start, self.mass = net.points.position_m[0], net.points.mass_kg[0]
        self.position, self.velocity = self.scene.position_m[0], self.scene.velocity_m_s[0]

    def run(self, steps, command=0):
        self.scene.commands[:] = command
        for _ in range(steps):
            self._simulation.step(FIRST)
        return self

    def mean(self, values):
        return np.average(values, axis=0, weights=self.mass)


def flat(rows, at=(0, 0)):
    return evogym.evogym_net(Voxels(np.array([rows], np.int32)), at)


def flat_rig(*nets, **keywords):
    return Rig(SpringNet.join(nets), evogym.SETTING, evogym.CONTROL_STEP_S, **keywords)


def solid(codes, materials=(RUBBER,), drag=0.0):
    return elastic_net(Voxels(np.array([codes], np.int32)), materials, SIDE, 1.0, drag)


def solid_rig(net, engine=None, velocity=0, materials=(RUBBER,), **task):
    setting = SolidTask(materials=materials, voxel_m=SIDE, **task).setting()
    return Rig(net, setting, 1e-3, engine, velocity)


def pinned(net, where):
    return replace(net, points=replace(net.points, pinned=where(net.points.position_m)))


@pytest.mark.parametrize(("thickness", "length"), [(4, 40), (6, 48)])
def test_a_slender_beam_bends_as_beam_theory_says(thickness, length):
    beam = solid(np.ones((thickness, thickness, length)), drag=0.0025)
    engine = NativeEngine(gravity_m_s2=0.1)
    rig = solid_rig(pinned(beam, lambda p: p[..., 0] == 0), engine, floor=False).run(900)
    sag = (rig.start - rig.position)[rig.start[:, 0] == rig.start[:, 0].max(), 2].mean()
    side, span = thickness * SIDE, length * SIDE
    load, inertia = 1000 * 0.1 * side**2, side**4 / 12
    assert sag == pytest.approx(load * span**4 / (8 * 1e6 * inertia), rel=0.15)


@ENGINES
def test_a_hanging_bar_stretches_by_its_modulus(engine):
    bar = pinned(solid(np.ones((8, 1, 1)), drag=0.1), lambda p: p[..., 2] > 7.5 * SIDE)
    rig = solid_rig(bar, engine(), floor=False).run(60)
    expected = 1000 * 9.81 * (8 * SIDE) ** 2 / (2 * 1e6)
    assert -rig.position[:, 2].min() == pytest.approx(expected, rel=0.03)


@ENGINES
def test_a_free_muscle_swells_by_its_stroke(engine):
    rig = solid_rig(solid(np.ones((2, 2, 2))), engine(gravity_m_s2=0), floor=False).run(30, 0.5)
    assert np.ptp(rig.position, axis=0) == pytest.approx(1.1 * 2 * SIDE, rel=1e-3)


def test_a_solid_body_at_rest_stays_at_rest():
    codes = np.random.default_rng(0).integers(1, 5, (4, 5, 6))
    rig = solid_rig(solid(codes, SolidTask().materials), materials=SolidTask().materials).run(2000)
    settled = rig.position.copy()
    assert abs(rig.run(5000).position - settled).max() < 1e-3 * SIDE
    assert abs(rig.mean(rig.position - rig.start)[:2]).max() < 0.01 * SIDE


def test_a_flat_body_at_rest_creeps_no_more_than_in_evolution_gym():
    """There, contacts chatter and have no static friction, and this body creeps by 0.021 m."""
    rig = flat_rig(flat([[1, 3, 4], [2, 0, 3]], (3, 1)), flat([[5] * 9])).run(500)
    assert abs(rig.position - rig.start)[:12, 0].mean() < 0.025


def test_a_block_slides_as_far_as_coulomb_says():
    rig = solid_rig(solid(np.ones((1, 4, 4))), velocity=(0.3, 0.4, 0)).run(200)
    slid = np.linalg.norm(rig.mean(rig.position - rig.start)[:2])
    assert slid == pytest.approx(0.5**2 / (2 * 0.5 * 9.81), rel=0.03)


@ENGINES
def test_a_plate_sinks_at_its_terminal_speed(engine):
    rig = solid_rig(solid(np.ones((1, 3, 3))), engine(), floor=False, water_kg_m3=750).run(250)
    terminal = np.sqrt(1000 * SIDE * 9.81 / 750)
    assert -rig.mean(rig.velocity)[2] == pytest.approx(terminal, rel=0.01)


def test_water_slows_a_flat_body_too():
    setting = replace(evogym.SETTING, floor=False, water_kg_m3=1000)
    rig = Rig(flat([[1, 1]]), setting, evogym.CONTROL_STEP_S).run(100)
    assert -rig.mean(rig.velocity)[1] == pytest.approx(np.sqrt(6 * 110 / (1000 * 0.2)), rel=0.01)


@ENGINES
def test_solid_objects_collide_and_keep_their_momentum(engine):
    cube = solid(np.ones((2, 2, 2)))
    pair = SpringNet.join([cube, cube.moved(np.array([3 * SIDE, 0, 0]))])
    speed = np.where(np.arange(54)[:, None] < 27, (0.5, 0, 0), 0)
    rig = solid_rig(pair, engine(gravity_m_s2=0), speed, floor=False).run(100)
    assert rig.mean(rig.velocity) == pytest.approx([0.25, 0, 0], abs=1e-4)
    assert rig.position[:27, 0].max() < rig.position[27:, 0].min()
    assert rig.velocity[27:, 0].mean() > 0.25


@pytest.mark.parametrize("collides", [True, False])
def test_a_solid_body_cannot_pass_through_itself(collides):
    jaws = np.zeros((3, 1, 14))
    jaws[[0, 2]] = jaws[1, :, 0] = 1
    net = pinned(solid(jaws, drag=0.01), lambda p: p[..., 2] < 1.5 * SIDE)
    rig = solid_rig(net, NativeEngine(gravity_m_s2=40), floor=False, self_collision=collides)
    upper = rig.start[:, 2] > 1.5 * SIDE
    assert (rig.run(300).position[upper, 2].min() > 0.7 * SIDE) == collides


@given(st.integers(0, 2**32), st.sampled_from([0.01, 1.0, 2.0]), st.floats(1, 100))
def test_the_step_that_is_picked_is_stable(seed, damping, contrast):
    rng, materials = np.random.default_rng(seed), (RUBBER, Material(modulus_pa=1e9 * contrast))
    codes = rng.integers(3, size=(1, 3, 3, 3)).astype(np.int32)
    codes[0, 0, 0, 0] = 2
    net = elastic_net(Voxels(codes), materials, SIDE, damping, 0)
    kicks = 0.01 * rng.standard_normal(net.points.position_m.shape)
    engine = NativeEngine(gravity_m_s2=0)
    rig = solid_rig(net, engine, kicks, materials, floor=False, bond_damping=damping)
    before = rig.scene.energy_j(engine)[0]
    assert rig.run(30).scene.energy_j(engine)[0] < 2 * before


def test_an_unstable_step_is_refused_with_one_that_is_safe():
    with pytest.raises(UserError, match="unstable") as refusal:
        solid_rig(solid([[[1]]]), NativeEngine(time_step_s=1e-3))
    safe = float(str(refusal.value).split("Set it to ")[1].split()[0])
    assert (
        abs(solid_rig(solid([[[1]]]), NativeEngine(time_step_s=safe)).run(99).velocity).max() < 1e-3
    )


@pytest.mark.parametrize(
    ("action", "width"), [(0.6, 0.75), (0.8, 0.827), (1.2, 1.166), (1.4, 1.25), (1.6, 1.25)]
)
def test_a_muscle_is_as_wide_as_in_evolution_gym(action, width):
    rig = flat_rig(flat([[3], [3]], (0, 9)), engine=NativeEngine(gravity_m_s2=0))
    assert np.ptp(rig.run(60, action - 1).position[[2, 5], 0]) == pytest.approx(
        0.1 * width, rel=0.005
    )


@pytest.mark.parametrize(("code", "sag"), [(2, 0.0186), (1, 0.0104)])
def test_a_column_hangs_as_in_evolution_gym(code, sag):
    rig = flat_rig(flat([[5]] + [[code]] * 10, (0, 5))).run(600)
    assert 0.5 - rig.position[:, 1].min() == pytest.approx(sag, rel=0.05)


def test_a_sliding_block_slows_as_in_evolution_gym():
    """There its speed decays at 9 to 11 per second."""
    net = SpringNet.join([flat([[1] * 4], (2, 1)), flat([[5] * 30])])
    rig = flat_rig(net, velocity=np.where(net.points.pinned[..., None], 0, (3, 0)))
    slid = (rig.run(200).position - rig.start)[:10, 0].mean()
    assert 8.5 < 3 / slid < 11.5


def test_a_wall_and_an_overhang_stop_a_fast_block():
    cave = flat([[5] * 8, [0] * 7 + [5], [0] * 7 + [5], [5] * 8])
    net = SpringNet.join([flat([[1]], (1, 1)), cave])
    rig = flat_rig(net, velocity=np.where(net.points.pinned[..., None], 0, (30, 8)))
    furthest = np.max([rig.run(1).position[:4].max(axis=0) for _ in range(100)], axis=0)
    assert furthest == pytest.approx([0.7, 0.3], abs=0.02)


def test_voxels_that_meet_at_a_corner_share_no_point():
    assert np.count_nonzero(flat([[3, 0], [0, 3]]).points.mass_kg) == 8
    assert np.count_nonzero(flat([[3, 3], [0, 3]]).points.mass_kg) == 8
    assert np.count_nonzero(solid([[[1, 0], [0, 1]]]).points.mass_kg) == 16
