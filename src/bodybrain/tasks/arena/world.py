"""What all tasks for wheeled robots share. Each adds what it pays for, and what it measures."""

from abc import abstractmethod
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import Field

from bodybrain.core.arrays import WIDTH, Flags, Floats, Seeds
from bodybrain.core.errors import UserError, index_of
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Overhead, Picture
from bodybrain.core.protocols import Engine, Task, World
from bodybrain.core.records import Conditions, Ports, Vitals
from bodybrain.core.seeds import episode_seeds
from bodybrain.core.settings import Count
from bodybrain.morphology.arena import Arena
from bodybrain.morphology.arena_scene import ArenaScene, distance_m, gap_m
from bodybrain.morphology.neighbours import HEADING, LIGHTS, RADIUS, TONE
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena import company, gripper, motors
from bodybrain.tasks.arena.drawing import Drawing
from bodybrain.tasks.arena.layout import ATTEMPTS, Layout, lay_out, wall_rows
from bodybrain.tasks.arena.sensing import patch_under
from bodybrain.tasks.arena.sensors import Senses, neighbourhood, ports_of


class ArenaTask(Arena, Task):
    needs: ClassVar = frozenset({"wheeled bodies", "wheel physics"})
    batch: ClassVar = 1024
    disturbances: ClassVar = {"wheel speed": "torque"}

    control_step_s: float = Field(0.1, ge=1e-4, le=1)
    """Time between two decisions of the brain."""

    steps: Count = Field(500, ge=1, le=1_000_000)
    """Control steps in an episode."""

    describe: bool = False
    """Also measure where the robot ends, as end_x_m and end_y_m."""

    muted: bool = False
    """Keep every LED dark and every tone silent."""

    bump_ends: bool = False
    """Whether a collision ends a robot's episode. It keeps its score."""

    motor_noise: float = Field(0.01, ge=0, le=1)
    """Deviation of the noise on each wheel's command, in the test too."""

    training_variation: float = Field(0.05, ge=0, le=0.5)
    """In training, the wheels' speed is scaled by up to this share, either way, in each episode."""

    @property
    def roles(self) -> int:  # type: ignore[override]
        return self.robots

    def ports(self, bodies: Wheeled) -> Ports:
        self.check(bodies)
        return ports_of(bodies)

    def check(self, bodies: Wheeled) -> None:
        """Refuse an arena or a robot that does not suit the task."""
        seeds = episode_seeds(4 * WIDTH * min(self.case_count, 16), 0, "room")
        radii_m = np.full(len(seeds) * self.robots, bodies.design.largest_m, np.float32)
        lay_out(self, radii_m, seeds, ATTEMPTS // 20)

    def find(self, name: str, key: str) -> str:
        """The name of a thing as the arena spells it. `key` is the setting that asks for it."""
        things = (*self.walls, *self.each_cylinder, *self.lights, *self.patches)
        if not (names := list(dict.fromkeys(thing.name for thing in things if thing.name))):
            raise UserError(f'{key} is "{name}". Give that name to a thing in the arena.')
        return names[index_of(name, names, f"thing in the arena, for {key},")]


Settings = TypeVar("Settings", bound=ArenaTask)


class ArenaWorld(World, Generic[Settings]):
    """Its arrays have the batch last. `speeds` are the wheels', as shares of the top speed."""

    def __init__(
        self, task: Settings, bodies: Wheeled, engine: Engine, conditions: Conditions
    ) -> None:
        self.task, self.bodies, self.conditions, batch = task, bodies, conditions, len(bodies)
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)
        self.steps, self.bumps = np.zeros((2, batch), np.int64)
        self.layout = layout = Layout.empty(task, batch)
        self.speeds, self._commands, self._before, wheels = aligned_zeros((4, 2, batch))
        self.shown = aligned_zeros((6, batch))
        """What others can know of each robot, in the rows of `neighbours`."""
        self.shown[RADIUS], stride_s = bodies.radius_m, task.control_step_s * conditions.torque
        stride_s *= 1 + task.training_variation
        self.neighbours = neighbourhood(task, bodies.design, stride_s, self.shown)
        self.scene = ArenaScene(
            *(bodies, task, self.neighbours, task.control_step_s, conditions.time_step),
            *(layout.walls, layout.cylinders, layout.pose, wheels, np.zeros((1, batch), bool)),
        )
        self.x, self.y, self.heading = layout.pose
        self.bumped, self._simulation = self.scene.bumped[0], engine.simulate(self.scene)

        lag_s = np.maximum(bodies.lag_s, 1e-9, dtype=float)
        self._motors = np.array([-np.expm1(-task.control_step_s / lag_s), lag_s], np.float32)
        self.seeds = np.zeros(batch, np.uint64)
        self._noise = Noise(self.seeds, "motors")
        self.charge, self.patch, self._rewards = aligned_zeros((3, batch))
        self._drain = task.control_step_s / (bodies.design.battery_s or np.inf)
        self.charging = np.zeros(batch, bool)
        self._chargers = np.array([False, *(patch.charges for patch in task.patches)])
        self.held = np.full(batch, gripper.EMPTY)
        self.fates = np.zeros(layout.cylinders.shape[1:], np.intp)
        self._overheads: dict[int, Overhead] = {}
        self._set_down = np.zeros_like(layout.cylinders)

        leds = (company.BITS[led.colour] * company.SIDES[led.side] for led in bodies.design.leds)
        self._leds = np.fromiter(leds, np.float32)
        self._signals = (len(self._leds) + bodies.design.tone) * (not task.muted)
        self._pulled = any(sensor.kind == "pull" for sensor in bodies.design.sensors)
        inner: dict[str, Any] = {
            "ground": lambda _: self.patch.astype(np.intp),
            "bumper": lambda _: self.bumped,
            "barrier": lambda _: self.held != gripper.EMPTY,
            "battery": lambda _: self.charge,
            "clock": lambda _: self.steps / task.steps,
            "pull": self._pull,
        }
        self.senses = Senses(bodies, task, layout, self.shown, self.neighbours, inner)
        self._records: list[NDArray[Any]] = [
            self.steps,
            self.bumps,
            self.failures,
            self.bumped,
            self.speeds,
            self.fates,
            self.shown[LIGHTS],
            self.shown[TONE],
        ]
        self.prepare()

    def record(self, rows: int | None = None, dtype: DTypeLike = np.float32) -> NDArray[Any]:
        """(batch,) or (rows, batch) zeros, which are cleared at the start of each episode."""
        self._records.append(np.zeros((rows, len(self.x)) if rows else len(self.x), dtype))
        return self._records[-1]

    def prepare(self) -> None:
        """Make the task's own records."""

    @abstractmethod
    def pay(self) -> Floats | Flags:
        """The reward for the step just taken. It may end episodes, by clearing `running`."""

    def begin(self, which: Flags) -> None:
        """Called when the episodes marked in `which` have been laid out."""

    def steer(self, commands: Floats, live: Flags) -> None:
        """May change the (2, batch) commands of the wheels, in place."""

    def flat(self) -> Flags:
        return np.asarray(self.charge <= self._drain / 2)

    def run_flat(self) -> None:
        """End the episodes that a flat battery ends."""
        self.running &= ~self.flat()

    def reset(self, seeds: Seeds, which: Flags) -> None:
        task = self.task
        fresh = lay_out(task, self.bodies.radius_m, seeds[:: task.robots])
        for name, values in vars(fresh).items():
            np.copyto(getattr(self.layout, name), values, where=which)
        seeds = seeds ^ (np.arange(len(seeds)) % task.robots).astype(np.uint64) << np.uint64(48)
        variation = task.training_variation * self.conditions.training
        factor = self.conditions.torque * (1 + variation * Noise(seeds, "wheels").uniform(1)[0])
        self._motors[1, which] = (factor * self.bodies.top_speed_m_s)[which]
        for record in self._records:
            record[..., which] = 0
        self.running[which], self.charge[which], self.held[which] = True, 1, gripper.EMPTY
        self._overheads.clear()
        self._noise.restart(seeds, which)
        self._simulation.reset(which)
        self._look_about(self.running)
        self.seeds = np.where(which, seeds, self.seeds)
        self.senses.restart(seeds, which)
        self.begin(which)

    def observe(self) -> Floats:
        return self.senses.readings

    def step(self, actions: Floats) -> Floats:
        task, scene, live = self.task, self.scene, self.running.copy()
        design, self._commands[:] = self.bodies.design, actions[:2]
        if design.inner_wheel is not None:
            motors.turn(design.inner_wheel, self._commands)
        self.steer(self._commands, live)
        if self._signals:
            signals = np.ascontiguousarray(actions[-self._signals :], np.float32)
            company.show(self._leds, signals, live[None], self.shown)
        if self._pulled:
            self._before[:] = scene.pose[:2]
        self._noise.add_normal(self._commands, task.motor_noise, live)
        motors.drive(self._commands, self._motors, live[None], self.speeds, scene.wheels_m_s)
        self._simulation.step(live)
        motors.count(actions, self.running, self.bumped, self.steps, self.bumps, self.failures)
        self._look_about(live)
        if design.gripper:
            robots = task.robots, actions[2:], self.bodies.radius_m, scene.pose, live
            things = scene.walls, self.neighbours.close, scene.cylinders
            gripper.grip(*robots, *things, self.held, self.fates, self._set_down)
        if self._drain:
            np.subtract(self.charge, self._drain, out=self.charge, where=live)
            self.charge[self.charging & live] = 1
            self.run_flat()
        self.senses.read(live)
        np.multiply(self.pay(), live, out=self._rewards)
        self.running &= self.steps < task.steps
        if task.bump_ends:
            self.running &= ~self.bumped
        return np.asarray(self._rewards)

    def _pull(self, bearings: Floats) -> Floats:
        moved = (self.x - self._before[0]) + 1j * (self.y - self._before[1])
        left, right = self.scene.wheels_m_s * np.float32(self.task.control_step_s)
        midway = self.heading - (right - left) / (2 * self.bodies.axle_m)
        pull = (moved * np.exp(-1j * midway) - (left + right) / 2) * (self.steps > 0)
        along = pull.real * np.cos(bearings) + pull.imag * np.sin(bearings)
        return np.asarray(along.clip(0) / (self.bodies.top_speed_m_s * self.task.control_step_s))

    def _look_about(self, which: Flags) -> None:
        self.shown[:2], self.shown[HEADING] = self.layout.pose[:2], self.heading
        self.neighbours.find(which)
        if self.task.patches:
            patch_under(self.layout.patches, self.layout.pose, self.patch[None])
        if self._drain:
            self.charging = self._chargers[self.patch.astype(np.intp)]

    def named(self, name: str) -> Floats:
        """The things of that name, as walls. A round one is a wall of no length at its centre."""
        task, layout = self.task, self.layout
        walls = np.array([wall.name == name for wall in task.all_walls])[wall_rows(task)]
        found = [layout.walls[:, walls]]
        for things, places in (
            (task.each_cylinder, layout.cylinders),
            (task.lights, layout.lights),
            (task.patches, layout.patches),
        ):
            centres = places[:2, np.array([thing.name == name for thing in things], bool)]
            found.append(np.concatenate([centres, 0 * centres]))
        return np.concatenate(found, axis=1)

    def measures(self) -> dict[str, Floats]:
        end = {"end_x_m": self.x, "end_y_m": self.y} if self.task.describe else {}
        return {"bumps": self.bumps.astype(np.float32), **end}

    def states(self) -> dict[str, Floats]:
        return {"x_m": self.x, "y_m": self.y, "heading_deg": np.degrees(self.heading)}

    def vitals(self) -> Vitals:
        discs = np.concatenate([self.layout.cylinders, self.neighbours.close], axis=1)
        x, y, radius = self.x, self.y, self.bodies.radius_m
        gap = np.minimum(distance_m(x, y, self.layout.walls), gap_m(x, y, discs))
        return Vitals(2 * radius, self.layout.pose[:2].copy(), None, None, (radius - gap).clip(0))

    def picture(self, column: int) -> Picture:
        places = self.layout.cylinders[..., column].copy()
        out = self.fates[:, column] == gripper.OUT
        places[:2, out] = self._set_down[:2, out, column]
        robots = self.task.robots
        columns = column - column % robots + (column + np.arange(robots)) % robots
        drawing = Drawing(self.task, self.bodies, self.layout, self.shown, bool(self.task.sides))
        if column not in self._overheads:
            self._overheads[column] = drawing.overhead(column)
        return drawing.picture(columns, places, self.held, self._overheads[column])
