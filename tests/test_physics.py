"""Both linkage engines against closed forms, and ours against Box2D."""

import mmap
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bodybrain.engines.box2d import Box2DEngine
from bodybrain.engines.native import NativeEngine
from bodybrain.morphology.ground import Ground
from bodybrain.morphology.linkage_plan import LinkagePlan
from bodybrain.morphology.linkage_scene import LinkageScene

STEP_S = 0.02
ENGINES = pytest.mark.parametrize("engine", [NativeEngine, Box2DEngine])
FIRST = np.arange(16) == 0
LOCKED = {"limits_deg": (0, 0)}
BLOCK = LinkagePlan(part=[{"name": "a"}, {"name": "b", "along": -1, **LOCKED}])
QUADRUPED = LinkagePlan(
    part=[
        {"name": "torso", "length_m": 2},
        {"name": "fore", "angle_deg": -80, "along": 0.8, "across": -1},
        {"name": "hind", "angle_deg": -100, "along": -0.8, "across": -1, "parent": "torso"},
        {"name": "fore foot", "length_m": 0.4, "thickness_m": 0.05, "parent": "fore"},
        {"name": "hind foot", "length_m": 0.4, "thickness_m": 0.05, "parent": "hind"},
    ]
)


class Bench:
    """One robot, placed by hand."""

    def __init__(self, engine, plan, at=(0, 50), heights=(0, 0), spacing=1.0, tilt=0.0, joints=0.0):
        bodies = plan.build().take(np.zeros(16, int))
        self.bodies = bodies = replace(bodies, angle_rad=bodies.angle_rad + np.float32(tilt))
        ground = Ground(spacing, np.tile(np.float32(heights), (16, 1)))
        self.scene = LinkageScene.empty(bodies, ground, STEP_S)
        self.state = state = self.scene.state
        x, y, state.angle[:] = bodies.pose(0 * bodies.lower_rad + np.float32(joints))
        state.x[:], state.y[:] = x + at[0], y + at[1]
        self.simulation = engine.simulate(self.scene)
        self.simulation.reset(FIRST)

    def run(self, seconds, watch=lambda: 0, speed=None, torque=0):
        seen = []
        for step in range(round(seconds / STEP_S)):
            if speed:
                self.scene.motor_speed_rad_s[:] = np.reshape(speed(step), (-1, 1))
            self.scene.motor_torque_n_m[:] = torque
            self.simulation.step(FIRST)
            seen.append(watch())
        return np.array(seen)

    def joint(self):
        angle = self.state.angle[:, 0]
        return angle[1:] - angle[list(self.bodies.parents)] - self.bodies.rest_rad[:, 0]

    def momenta(self):
        s, mass = self.state, self.bodies.mass_kg[:, 0].astype(float)
        x, y, vx, vy = s.x[:, 0], s.y[:, 0], s.vx[:, 0], s.vy[:, 0]
        x, y = x - mass @ x / mass.sum(), y - mass @ y / mass.sum()
        turning = mass * (x * vy - y * vx) + self.bodies.inertia_kg_m2[:, 0] * s.spin[:, 0]
        return mass @ vx, mass @ vy, turning.sum(), abs(turning).sum()

    def energy(self, gravity):
        s, b = self.state, self.bodies
        parts = (
            b.mass_kg * (gravity * s.y + (s.vx**2 + s.vy**2) / 2) + b.inertia_kg_m2 * s.spin**2 / 2
        )
        return parts[:, 0].sum(dtype=float)


@ENGINES
@pytest.mark.parametrize(("gravity", "step_s"), [(9.81, 0.02), (1.62, 0.02), (9.81, 0.001)])
def test_free_fall(engine, gravity, step_s):
    bench = Bench(engine(gravity_m_s2=gravity, time_step_s=step_s), QUADRUPED)
    bench.run(2)
    assert bench.state.vy[:, 0] == pytest.approx(-gravity * 2, rel=1e-3)
    # Semi-implicit Euler is ahead of g t^2 / 2 by exactly half a step.
    assert 50 - bench.state.y[0, 0] == pytest.approx(gravity * 2 * (2 + step_s) / 2, rel=1e-3)
    assert abs(bench.joint()).max() < 0.005


@ENGINES
@pytest.mark.parametrize("length", [0.5, 1.5])
def test_a_pendulum_has_its_period(engine, length):
    stand = {"name": "stand", "length_m": 6, "thickness_m": 2, "density_kg_m2": 20}
    rod = {
        "name": "rod",
        "length_m": length,
        "thickness_m": 0.05,
        "angle_deg": -90,
        "along": 0,
        "across": 1,
    }
    bench = Bench(engine(), LinkagePlan(part=[stand, rod]), at=(0, 1.016), joints=0.1)
    angle = bench.run(12, lambda: bench.joint()[0])
    ups = np.flatnonzero((angle[:-1] < 0) & (angle[1:] >= 0))
    times = (ups + angle[ups] / (angle[ups] - angle[ups + 1])) * STEP_S
    inertia_per_kg = (length**2 + 0.05**2) / 12 + length**2 / 4
    period = 2 * np.pi * np.sqrt(inertia_per_kg / (9.81 * length / 2))
    assert np.diff(times).mean() == pytest.approx(period, rel=0.005)
    assert 0.09 < angle[-100:].max() < 0.101


@ENGINES
@pytest.mark.parametrize("friction", [0.2, 0.707])
@pytest.mark.parametrize("beyond_deg", [-0.5, 0.5, 5])
def test_a_block_slides_past_the_angle_of_friction(engine, friction, beyond_deg):
    slope = np.arctan(friction) + np.radians(beyond_deg)
    heights = (40 - np.arange(41)) * np.tan(slope)
    at = 10.3, 29.7 * np.tan(slope) + 0.115 / np.cos(slope)
    bench = Bench(engine(friction=friction), BLOCK, at, heights, tilt=-slope)
    bench.run(2)
    speed = np.hypot(bench.state.vx[0, 0], bench.state.vy[0, 0])
    acceleration = max(0, 9.81 * (np.sin(slope) - friction * np.cos(slope)))
    assert speed == pytest.approx(2 * acceleration, rel=0.05, abs=0.005)


@pytest.mark.parametrize("plan", [QUADRUPED, LinkagePlan.chain(11, 90)], ids=["tree", "chain"])
def test_flailing_in_zero_gravity_keeps_momentum(plan):
    bench, rng = Bench(NativeEngine(gravity_m_s2=0), plan), np.random.default_rng(0)
    bench.state.vx[:] = 1
    commands = rng.choice([-5, 5], (50, len(plan.part) - 1))
    seen = bench.run(8, bench.momenta, lambda step: commands[step // 8], torque=90)
    mass, (px, py, turning, commotion) = bench.bodies.mass_kg[:, 0].sum(), seen.T
    assert commotion.max() > 3
    assert abs(px / mass - 1).max() < 1e-3
    assert abs(py / mass).max() < 1e-3
    assert abs(turning).max() < 1e-3 * commotion.max()


@ENGINES
@pytest.mark.parametrize("torque", [0.01, 0.05])
def test_a_motor_gives_its_torque_and_no_more(engine, torque):
    """Two equal rods that open like a hinge: each turns about its own centre."""
    bench = Bench(engine(gravity_m_s2=0), LinkagePlan.chain(2, 90))
    bench.run(0.2, speed=lambda _: 5, torque=torque)
    spin = torque * 0.2 / bench.bodies.inertia_kg_m2[0, 0]
    assert bench.state.spin[:, 0] == pytest.approx([-spin, spin], rel=0.02)


@ENGINES
def test_a_strong_motor_holds_its_speed_up_to_the_stop(engine):
    bench = Bench(engine(gravity_m_s2=0), LinkagePlan.chain(2, 60))
    angle = bench.run(1.5, lambda: bench.joint()[0], lambda _: 1, torque=90)
    assert angle[24] == pytest.approx(0.5, rel=0.01)
    assert np.radians(60) <= angle[-1] <= np.radians(62.2)


@ENGINES
def test_a_limp_body_only_loses_energy_and_comes_to_rest(engine):
    heights = np.random.default_rng(1).uniform(0, 0.2, 40)
    bench = Bench(engine(), QUADRUPED, (10, 3), heights, spacing=0.5, tilt=0.3)
    start, energy = bench.energy(9.81), bench.run(6, lambda: bench.energy(9.81))
    assert energy.max() <= start
    assert abs(bench.state.vx[:, 0]).max() < 0.01
    assert bench.state.touching[:, 0].any()


@ENGINES
def test_a_long_box_rests_on_a_crest_between_its_corners(engine):
    plank = LinkagePlan(part=[{"name": "a", "length_m": 4}, {"name": "b", "along": -0.2, **LOCKED}])
    bench = Bench(engine(), plank, (4, 1), heights=[0, 0, 0, 0.5, 0, 0.5, 0, 0, 0])
    bench.run(2)
    assert bench.state.y[0, 0] == pytest.approx(0.6, abs=0.025)
    assert bench.state.touching[0, 0] == 1


def test_a_late_landing_bends_the_legs_and_leaves_the_fall_for_the_next_step():
    def arrival(late):
        bench = Bench(NativeEngine(), QUADRUPED, (0, 0.98))  # its feet are 5 cm up
        state, bench.scene.lands_late[:] = bench.state, late
        bench.simulation.reset(FIRST)
        state.vy[:] = -6
        before = bench.momenta()[1]
        bench.run(STEP_S, torque=1000)
        assert state.touching[3:, 0].all()
        assert bench.bodies.corners(state.x, state.y, state.angle)[1, ..., 0].min() > -0.02
        return bench.momenta()[1] / before, abs(bench.joint()).max()

    kept, bend = arrival(late=True)
    assert kept == pytest.approx((6 + 9.81 * STEP_S) / 6)
    assert bend > 0.05
    kept, bend = arrival(late=False)
    assert kept < 0.5
    assert bend < 0.01


def test_nothing_tunnels_at_speed():
    bench = Bench(NativeEngine(), QUADRUPED, (0, 5))
    bench.state.vy[:] = -30
    assert bench.run(1, lambda: bench.state.y[:, 0].min()).min() > -0.1


def test_contact_flags_clear_when_a_part_leaves_the_ground():
    bench = Bench(NativeEngine(), BLOCK, (0, 0.115))
    assert bench.run(0.1, lambda: bench.state.touching[0, 0]).all()
    bench.state.vy[:] = 3
    flight = bench.run(1, lambda: bench.state.touching[0, 0])
    # The steps that hold the take-off and the landing both count as touching.
    assert (np.count_nonzero(flight == 0) + 2) * STEP_S == pytest.approx(2 * 3 / 9.81, abs=STEP_S)


@pytest.mark.parametrize("plan", [QUADRUPED, LinkagePlan.chain(6, 60)], ids=["tree", "chain"])
def test_a_driven_body_follows_the_path_that_it_takes_in_box2d(plan):
    """A drop, a landing and a crawl. Short steps, since the engines time an impact differently."""

    def path(engine):
        bench, joints = (
            Bench(engine(time_step_s=0.002), plan, (20, 1)),
            np.arange(len(plan.part) - 1),
        )
        return bench.run(
            1.4,
            lambda: np.array([bench.state.x[:, 0], bench.state.y[:, 0]]),
            lambda step: 1.5 * np.cos(step * 0.1 + 1.5 * joints),
            torque=90,
        )

    ours, theirs = path(NativeEngine), path(Box2DEngine)
    assert np.ptp(theirs, axis=0).max() > 0.4
    assert abs(ours - theirs).max() < 0.03


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_box2d_frees_its_episodes():
    def resident_mb():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6

    bench = Bench(Box2DEngine(), BLOCK, heights=np.zeros(5000))
    before = resident_mb()
    for _ in range(200):
        bench.simulation.reset(FIRST)
    assert resident_mb() - before < 10
