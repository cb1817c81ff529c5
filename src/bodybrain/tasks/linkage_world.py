"""A linkage task joined to an engine."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions, Failure, Vitals
from bodybrain.morphology import linkage_scene as rows
from bodybrain.morphology.linkage import Linkage, total
from bodybrain.morphology.linkage_scene import LinkageScene, LinkageState
from bodybrain.tasks.linkage_kernels import close_step, drive, inspect, read_sensors

if TYPE_CHECKING:
    from bodybrain.tasks.linkage import LinkageTask

CLEARANCE_M = 0.03
"""The least height at which a robot starts: outside the skin that engines put around a part."""


class Sensor(NamedTuple):
    name: str
    quantity: int
    part: int
    gain: float
    unit: str


def standard_sensors(body: Linkage) -> list[Sensor]:
    """The torso's motion and contact, each joint's angle and speed, and the other contacts."""
    torso, limbs = body.names[0], list(enumerate(body.names))[1:]
    sensors = [
        Sensor(f"{torso}.angle", rows.ANGLE, 0, 1.0, "rad"),
        Sensor(f"{torso}.spin", rows.SPIN, 0, 0.04, "rad/s"),
        Sensor(f"{torso}.vx", rows.VX, 0, 0.3, "m/s"),
        Sensor(f"{torso}.vy", rows.VY, 0, 0.12, "m/s"),
        Sensor(f"{torso}.contact", rows.TOUCHING, 0, 1.0, "0 or 1"),
    ]
    for part, name in limbs:
        sensors.append(Sensor(f"{name}.angle", rows.JOINT_ANGLE, part, 1.0, "rad"))
        sensors.append(Sensor(f"{name}.speed", rows.JOINT_SPEED, part, 0.2, "rad/s"))
    return sensors + [
        Sensor(f"{name}.contact", rows.TOUCHING, part, 1.0, "0 or 1") for part, name in limbs
    ]


class LinkageWorld(World):
    def __init__(
        self, task: "LinkageTask", bodies: Linkage, engine: Engine, conditions: Conditions
    ) -> None:
        parts, batch = bodies.length_m.shape
        self.running = np.zeros(batch, bool)
        self.steps = np.zeros(batch, np.int64)
        self.failures = np.zeros(batch, np.int8)

        seeds = np.zeros(batch, np.uint64)
        self.scene = LinkageScene.empty(
            bodies, task.ground(seeds), task.control_step_s, conditions.time_step, task.notes
        )
        self._task, self._conditions = task, conditions
        self._gravity = LinkageScene.gravity_m_s2(engine)
        self._simulation = engine.simulate(self.scene)
        self._start, self._before = (LinkageState(bodies, task.notes) for _ in range(2))

        sensors = standard_sensors(bodies)
        self._sensor_rows = np.array([sensor.quantity * parts + sensor.part for sensor in sensors])
        self._sensor_gains = np.array([sensor.gain for sensor in sensors], np.float32)
        self._observations = aligned_zeros((len(sensors) + len(task.extra_sensors), batch))
        self._actions = aligned_zeros((parts - 1, batch))
        self._rewards, self._stepped, self._ended = (
            np.zeros(batch),
            self.running.copy(),
            self.running.copy(),
        )
        self._noise = Noise(seeds, "sensors and motors")
        self._sensor_noise = task.training_sensor_noise if conditions.training else 0.0
        self._action_noise = (
            task.training_action_noise if conditions.training else task.action_noise
        )

        self._parents, self._rest = np.array(bodies.parents), bodies.rest_rad
        self._mass, self._inertia = bodies.mass_kg, bodies.inertia_kg_m2
        self._top_torque, self._size = bodies.torque_n_m, total(bodies.length_m)[None]
        self._gait = np.zeros((parts + 2, batch), np.float32)
        """Summed over steps: each part's contact, being airborne, and the tilt."""
        self._energy, self._new_failures = aligned_zeros((1, batch)), aligned_zeros((1, batch))

    def reset(self, seeds: Seeds, which: Flags) -> None:
        scene = self.scene
        scene.ground.heights_m[which] = self._task.ground(seeds).heights_m[which]
        self._noise.restart(seeds, which)
        self._vary(seeds, which)
        self._place(which)
        defects = scene.bodies.defects[which]
        self.running[which], self.failures[which] = defects == Failure.NONE, defects
        self.steps[which], self._energy[0, which], self._gait[:, which] = 0, np.inf, 0
        self._simulation.reset(which)
        # One unscored step with the motors off gives the sensors their first readings.
        scene.motor_torque_n_m[:] = scene.motor_speed_rad_s[:] = 0
        self._advance(which)
        self._start.rows[:, which] = scene.state.rows[:, which]
        self._sense(which)

    def observe(self) -> Floats:
        return self._observations

    def step(self, actions: Floats) -> Floats:
        scene, task, running = self.scene, self._task, self.running
        if task.powered:
            self._actions[:] = actions
            self._noise.add_normal(self._actions, self._action_noise, running)
        drive(
            self._actions,
            scene.bodies.speed_rad_s,
            self._top_torque,
            scene.motor_speed_rad_s,
            scene.motor_torque_n_m,
        )
        self._stepped[:] = running
        self._advance(running)
        # Assigning checks the shapes of what a user's task returns. A kernel would not.
        self._rewards[:] = task.reward(self._before, scene.state, self._actions)
        self._ended[:] = task.ended(scene.state)
        self._sense(running)
        if task.describe:
            touching, tilt = (
                scene.state.touching,
                np.abs(scene.state.angle[0] - self._start.angle[0]),
            )
            self._gait += np.vstack([touching, ~touching.any(axis=0), tilt]) * self._stepped
        close_step(self._stepped, self._ended, task.steps, self.steps, running, self._rewards)
        return self._rewards

    def measures(self) -> dict[str, Floats]:
        measures, bodies = self._task.measures(self._start, self.scene.state), self.scene.bodies
        if self._task.describe:
            *contacts, airborne, tilt = self._gait / np.maximum(self.steps, 1)
            measures |= {"mass_kg": total(bodies.mass_kg), "length_m": self._size[0]}
            measures |= {"airborne": airborne, "tilt_deg": np.degrees(tilt)}
            measures |= {f"{n}.contact": c for n, c in zip(bodies.names, contacts, strict=True)}
        return measures

    def states(self) -> dict[str, Floats]:
        bodies, spin = self.scene.bodies, self.scene.state.spin
        names = (f"{name} joint.rad_s" for name in bodies.names[1:])
        return dict(zip(names, spin[1:] - spin[list(bodies.parents)], strict=True))

    def vitals(self) -> Vitals:
        bodies, state, ground = self.scene.bodies, self.scene.state, self.scene.ground
        corners = bodies.corners(state.x, state.y, state.angle)
        # Points along the edges too, since a crest can poke into a face between two corners.
        shares = np.linspace(0, 1, 8, endpoint=False, dtype=np.float32)[:, None, None, None, None]
        x, y = (corners + shares * (np.roll(corners, 1, axis=1) - corners)).swapaxes(0, 1)
        on_parent, on_child = bodies.hinges(state.x, state.y, state.angle)
        return Vitals(
            size_m=self._size[0],
            centre_m=(total(self._mass * state.x) / total(self._mass))[None],
            energy_j=self._energy[0].copy(),
            weight_n=total(self._mass) * np.float32(self._gravity),
            penetration_m=np.maximum((ground.height_at(x) - y).max(axis=(0, 1, 2)), 0),
            joint_gap_m=np.hypot(*(on_parent - on_child)).max(axis=0),
        )

    def picture(self, column: int) -> Picture:
        state, ground = self.scene.state, self.scene.ground
        body, parts = self.scene.bodies.alone(column)
        pose = [values[parts, column, None] for values in (state.x, state.y, state.angle)]
        return Picture(
            names=body.names,
            outlines=body.corners(*pose)[..., 0].T,
            joints=body.hinges(*pose)[0][..., 0].T,
            touching=state.touching[parts, column] > 0,
            ground=np.stack([ground.x_m, ground.heights_m[column]], axis=1),
        )

    def _vary(self, seeds: Seeds, which: Flags) -> None:
        scene, bodies, conditions = self.scene, self.scene.bodies, self._conditions
        spread = self._task.training_variation if conditions.training else 0.0
        late = self._task.training_late_landings if conditions.training else 0.0
        noise = Noise(seeds, "variation")
        friction, mass, torque = 1 + spread * noise.uniform(3)
        np.copyto(scene.lands_late, noise.uniform(1)[0] < 2 * late - 1, where=which)
        np.copyto(scene.friction_factor, conditions.friction * friction, where=which)
        np.copyto(scene.mass_factor, conditions.mass * mass, where=which)
        self._mass = bodies.mass_kg * scene.mass_factor
        self._inertia = bodies.inertia_kg_m2 * scene.mass_factor
        self._top_torque = np.where(
            which, bodies.torque_n_m * (conditions.torque * torque), self._top_torque
        )

    def _place(self, which: Flags) -> None:
        bodies, state, ground = self.scene.bodies, self.scene.state, self.scene.ground
        clear, joints = self._task.start == "clear", np.zeros_like(bodies.lower_rad)
        x, y, angle = bodies.pose(
            joints.clip(bodies.lower_rad, bodies.upper_rad) if clear else joints
        )
        x, y = x + self._task.start_m[0], y + self._task.start_m[1]
        if clear:
            corner_x, corner_y = bodies.corners(x, y, angle).reshape(2, -1, len(bodies))
            y = y + np.maximum(ground.highest(corner_x) + CLEARANCE_M - corner_y.min(axis=0), 0)
        state.rows[:, which] = 0
        for target, values in ((state.x, x), (state.y, y), (state.angle, angle)):
            np.copyto(target, values, where=which)
        state.vx[:, which] = self._task.push_m_s

    def _advance(self, which: Flags) -> None:
        """Step the physics, and throw out any robot that it has broken."""
        scene = self.scene
        self._before.rows[:] = scene.state.rows
        self._simulation.step(which)
        if inspect(
            scene.state.rows,
            self._parents,
            self._rest,
            self._mass,
            self._inertia,
            self._size,
            scene.motor_speed_rad_s,
            scene.motor_torque_n_m,
            scene.ground.heights_m,
            scene.ground.spacing_m,
            self._gravity,
            scene.control_step_s,
            which[None],
            self._energy,
            self._new_failures,
        ):
            failures = self._new_failures[0]
            failed = which & (
                failures > 0 if self._task.start == "clear" else failures == Failure.NOT_FINITE
            )
            self.failures[failed] = failures[failed]
            self.running[failed] = False
            # Its last sound state stays on show, so no NaN reaches a task or a view.
            scene.state.rows[:, failed] = self._before.rows[:, failed]
            self._energy[0, failed] = 0

    def _sense(self, which: Flags) -> None:
        state, standard = self.scene.state, len(self._sensor_rows)
        read_sensors(
            state.rows, self._sensor_rows, self._sensor_gains, which[None], self._observations
        )
        if self._task.extra_sensors:
            np.copyto(self._observations[standard:], self._task.sense(state), where=which)
        self._noise.add_normal(self._observations, self._sensor_noise, which)
