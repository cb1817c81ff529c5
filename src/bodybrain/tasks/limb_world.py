"""A task for limb trees, joined to an engine."""

from typing import TYPE_CHECKING

import numpy as np

from bodybrain.core.arrays import Doubles, Flags, Floats, Seeds
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions, Failure, Vitals
from bodybrain.core.rotations import compose, from_euler, inverse, rotate
from bodybrain.core.seeds import generator
from bodybrain.morphology import limb_geometry as geometry
from bodybrain.morphology.limb_scene import LimbScene
from bodybrain.morphology.limbs import BOX, LimbTrees
from bodybrain.tasks.limb_kernels import TOUCH_M, Tables, drive, inspect, sense

if TYPE_CHECKING:
    from bodybrain.tasks.limbs import LimbTask

CLEARANCE_M = 0.002
_MOMENT_S = 1e-6
"""Over which the limbs' velocities are found from their poses."""


class LimbWorld(World):
    """Arrays have the batch first, as the scene's have."""

    def __init__(
        self, task: "LimbTask", bodies: LimbTrees, engine: Engine, conditions: Conditions
    ) -> None:
        batch, limbs, hinges = len(bodies), len(bodies.names), len(bodies.hinge_names)
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)
        self.steps = np.zeros(batch, np.int64)
        self._task, self._engine, self._conditions = task, engine, conditions
        self.scene = LimbScene.empty(
            bodies, task.water_kg_m3, task.control_step_s, conditions.time_step
        )
        self._simulation, self._tables = engine.simulate(self.scene), Tables.of(bodies)
        self._floor = not task.water_kg_m3
        self.size_m = np.array([geometry.size_m(tree) for tree in bodies.trees])
        self.hinge_counts = self._tables.counts[:, 1]

        self.fitness, self.root_height_m, self.start_height_m, self._depth_m = np.zeros((4, batch))
        self.last_centres_m = np.zeros((2, batch, 3))
        """The centre of mass a step ago, and now."""
        self.light_m, self._origin_m = np.zeros((2, batch, 3))
        self.lowest_m, self._poses = np.zeros((batch, limbs)), np.zeros((batch, limbs, 7))
        self._strength, self._seeds = np.zeros(batch), np.zeros(batch, np.uint64)
        self._noise = Noise(self._seeds, "limb motors")
        self._actions, self._aims = aligned_zeros((hinges, batch)), np.zeros((batch, hinges))
        self._observations = aligned_zeros(
            (9 + 2 * hinges + (4 if task.light else 1) * limbs, batch)
        )

    @property
    def distance_m(self) -> Doubles:
        """From where the robot was once it had settled."""
        x, y, z = (self.last_centres_m[1] - self._origin_m).T
        return np.asarray(np.sqrt(x * x + y * y + (0 if self._floor else z * z)))

    def reset(self, seeds: Seeds, which: Flags) -> None:
        scene, task, conditions = self.scene, self._task, self._conditions
        self._noise.restart(seeds, which)
        drawn = Noise(seeds, "limb variation").uniform(5)[:, which].astype(float)
        mass, friction, torque = 1 + task.training_variation * conditions.training * drawn[:3]
        scene.mass_factor[which] = conditions.mass * mass
        scene.friction_factor[which] = conditions.friction * friction
        self._strength[which], self._seeds[which] = conditions.torque * torque, seeds[which]
        scene.position[which] = scene.velocity[which] = self.fitness[which] = self.steps[which] = 0
        self._aims[which], tilts = 0, drawn[3:].T * task.tilt_rad
        for column, (roll, pitch) in zip(np.flatnonzero(which), tilts.tolist(), strict=True):
            tree, position = scene.bodies.trees[column], scene.position[column]
            # Each hinge starts where an action of zero would hold it.
            lower, upper = (np.nan_to_num(tree.hinges[end]) for end in ("lower_rad", "upper_rad"))
            angles = (lower + upper) / 2
            position[3 : 7 + len(angles)] = *from_euler(roll, pitch, 0), *angles
            position[2] = CLEARANCE_M + geometry.depth_m(tree, position)

        self.failures[which] = Failure.NONE
        self._inspect(which.copy())
        self.failures[which] = scene.bodies.defects[which]
        self.running[which] = self.failures[which] == Failure.NONE
        self._origin_m[which] = self.last_centres_m[1, which]
        self.start_height_m[which] = self.root_height_m[which]
        self._simulation.reset(which & self.running)
        self._sense(which)

    def observe(self) -> Floats:
        return self._observations

    def step(self, actions: Floats) -> Floats:
        scene, task, running = self.scene, self._task, self.running
        noise = task.training_action_noise if self._conditions.training else task.action_noise
        self._actions[:] = actions
        self._noise.add_normal(self._actions, noise, running)
        state, step_s = (scene.position, running, self._strength), task.control_step_s
        response = step_s / (step_s + task.servo_lag_s)
        drive(self._tables, self._actions, *state, step_s, response, self._aims, scene.voltage)
        self._simulation.step(running)
        self.steps += running
        self.last_centres_m[0] = self.last_centres_m[1]
        self._inspect(running)

        settling = self.steps <= task.settling_steps
        np.copyto(self._origin_m, self.last_centres_m[1], where=settling[:, None])
        before = self.fitness
        self.fitness = np.where(running & ~settling, task.score(self), before)
        self._sense(running)
        running &= (self.steps < task.steps) & ~task.ended(self)
        if self._conditions.training:
            running &= self._depth_m < task.training_depth * self.size_m
        return (self.fitness - before).astype(np.float32)

    def measures(self) -> dict[str, Floats]:
        return {
            "distance_m": self.distance_m,
            "body_lengths": self.distance_m / self.size_m,
            "limbs": self._tables.counts[:, 0].astype(np.float32),
        }

    def states(self) -> dict[str, Floats]:
        names = (f"{name}.rad_s" for name in self.scene.bodies.hinge_names)
        return dict(zip(names, self.scene.velocity.T[6:], strict=True))

    def vitals(self) -> Vitals:
        scene = self.scene
        gravity = scene.medium(self._engine, 0).gravity_m_s2
        mass = self._tables.limbs["mass_kg"].sum(axis=1) * scene.mass_factor
        energy = self._kinetic_j() + mass * gravity * self.last_centres_m[1, :, 2]
        return Vitals(
            size_m=self.size_m,
            centre_m=self.last_centres_m[1, :, : 3 - self._floor].T.copy(),
            energy_j=energy,
            weight_n=mass * gravity,
            penetration_m=self._depth_m.copy(),
        )

    def picture(self, column: int) -> Picture:
        limbs, faces = geometry.faces(self.scene.bodies.trees[column], self._poses[column])
        touching = (self.lowest_m[column, limbs] < TOUCH_M) & self._floor
        looks = np.where(limbs == 0, "root", np.where(touching, "on the floor", "limb")).tolist()
        lamp = self.light_m[column] + 0.1 * geometry.surface(BOX)[: 6 * bool(self._task.light)]
        return Picture(
            names=(),
            outlines=np.concatenate([faces, lamp], dtype=np.float32),
            joints=np.zeros((0, 2), np.float32),
            touching=np.pad(touching, (0, len(lamp))),
            ground=np.zeros((int(self._floor), 2), np.float32),
            materials=(*looks, *["light"] * len(lamp)),
            others=len(lamp),
            water=not self._floor,
        )

    def _inspect(self, running: Flags) -> None:
        state = self._tables, self.scene.position, self.scene.velocity, self.size_m
        found = self._poses, self.lowest_m, self.last_centres_m[1], self.root_height_m
        inspect(*state, self._floor, running, *found, self._depth_m, self.failures)

    def _sense(self, which: Flags) -> None:
        if self._task.light:
            self._move_lights(which, *self._task.light)
        state = self._tables, self.scene.position, self.scene.velocity, self._poses, self.lowest_m
        sense(*state, self.light_m, self._floor, which, self._observations)

    def _move_lights(self, which: Flags, distance_m: float, period: int) -> None:
        for column in np.flatnonzero(which & (self.steps % period == 0)):
            rng = generator(int(self._seeds[column]), "light", int(self.steps[column]))
            ray = rng.standard_normal(3) * (1, 1, not self._floor)
            self.light_m[column] = self.last_centres_m[1, column] + distance_m * ray / np.sqrt(
                sum(ray * ray)
            )

    def _kinetic_j(self) -> Doubles:
        scene, limbs = self.scene, self._tables.limbs
        moved, step = scene.position.copy(), _MOMENT_S * scene.velocity
        moved[:, :3] += step[:, :3]
        moved[:, 3:7] = np.transpose(compose(moved[:, 3:7].T, (1, *step[:, 3:6].T / 2)))
        moved[:, 7:] += step[:, 6:]
        now, then = self._poses[:, : limbs.shape[1]], np.zeros((*limbs.shape, 7))
        for column, tree in enumerate(scene.bodies.trees):
            geometry.place_limbs(tree.limbs, tree.hinges, moved[column], then[column])
        start, end = (p.T[:3] + rotate(p.T[3:], limbs["centre_m"].T) for p in (now, then))
        spin = 2 * np.array(compose(inverse(now.T[3:]), then.T[3:])[1:]).T
        twice = limbs["mass_kg"] * np.square(end - start).sum(axis=0).T
        twice += np.einsum("bli,blij,blj->bl", spin, limbs["inertia_kg_m2"], spin)
        return np.asarray(np.nan_to_num(twice.sum(axis=1) * scene.mass_factor / 2 / _MOMENT_S**2))
