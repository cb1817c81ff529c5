"""A batch of episodes of one Evolution Gym task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine
from bodybrain.core.records import Conditions
from bodybrain.morphology import evogym_materials as evogym
from bodybrain.morphology.lattice import each_once
from bodybrain.morphology.springs import SpringNet
from bodybrain.morphology.voxel_plan import ObjectPlan
from bodybrain.morphology.voxels import FIXED, Voxels
from bodybrain.tasks.evogym import features
from bodybrain.tasks.evogym.courses import Course, condition
from bodybrain.tasks.evogym.features import ROWS, SENSES, SIGNED
from bodybrain.tasks.evogym.goals import Goals
from bodybrain.tasks.springs import Drive
from bodybrain.tasks.voxel import VoxelTask
from bodybrain.tasks.voxel_world import VoxelWorld

UNSTABLE = -3.0
"""The reward for a robot that folds into itself, which ends its episode."""


@dataclass(frozen=True)
class Stage:
    """A course as the user has set it."""

    objects: tuple[ObjectPlan, ...]
    start: tuple[int, int]
    watched: int | None
    """Which object the rewards and sensors are about."""
    steps: int
    scatter: tuple[tuple[int, int], ...]

    @cached_property
    def voxels(self) -> list[Voxels]:
        return [part.build() for part in self.objects]

    @cached_property
    def nets(self) -> list[SpringNet]:
        return [evogym.evogym_net(v, p.at) for v, p in zip(self.voxels, self.objects, strict=True)]


class EvoGymWorld(VoxelWorld):
    def __init__(
        self,
        task: VoxelTask,
        course: Course,
        stage: Stage,
        time_bonus: float,
        bodies: Voxels,
        engine: Engine,
        conditions: Conditions,
    ) -> None:
        self._course, self._stage, self._time_bonus = course, stage, time_bonus
        nets = [each_once(bodies, lambda some: evogym.evogym_net(some, stage.start)), *stage.nets]
        scene = evogym.EvoGymScene.at_rest(
            SpringNet.join(nets),
            evogym.SETTING,
            bodies.flat.shape[1],
            task.control_step_s,
            conditions.time_step,
            objects=(bodies, *stage.voxels),
        )
        senses = [SENSES[group] for group in course.senses if group != "P"]
        names = [name for sense in senses for name in sense.features]
        drive = Drive(evogym.ACTION_REACH, evogym.MIDDLE_ACTION - 1)
        super().__init__(task, bodies, scene, engine, conditions, len(names), drive)
        self._sensed = np.array([ROWS[SIGNED.get(name, name)] for name in names], np.intp)
        gains = [sense.gain for sense in senses for _ in sense.features]
        self._gains = np.array(gains, np.float32).reshape(-1, 1)

        used = {*names, *course.features}
        self._wanted = features.Wanted(
            angle=bool(used & {"angle", "tilt", "turn"}),
            spin="spin" in used,
            terrain=bool(used & {"below+0", "above+0"}),
            outline=bool(used & {"area", "width", "height"}),
        )
        self._bounds = np.cumsum([0, *(net.points.mass_kg.shape[1] for net in nets)]).tolist()
        self._layout = self._lay_out()
        self._boxes = np.zeros((4, bodies.flat.shape[1]), np.float32)
        self.features = np.zeros((len(bodies), len(ROWS)), np.float32).T
        """(features, batch), by `ROWS`."""
        self._before, self._first = (self.features.copy("F") for _ in range(2))
        self._goals = Goals(len(bodies)) if "goal" in course.senses else None
        self.finished, self.terminated = np.zeros((2, len(bodies)), bool)
        """Who reached the end of the course, and whose episode ended before its time was up."""

    def _lay_out(self) -> features.Layout:
        net, watched, (rows, columns) = self.scene.net, self._stage.watched, self._bodies.grid
        present = net.points.mass_kg > 0
        first, last = (0, 0) if watched is None else self._bounds[watched + 1 : watched + 3]
        bearings = np.zeros((len(net), max(last, self._bounds[1]), 3), np.float32)
        for span in (
            (slice(self._bounds[1]), slice(first, last)) if last else (slice(self._bounds[1]),)
        ):
            own, start = present[:, span, None], net.points.position_m[:, span].astype(float)
            # In whole voxels the sums are exact, and so the same in any batch.
            grid = np.rint(start / evogym.VOXEL_M) * own
            offset = (grid - grid.sum(1, keepdims=True) / own.sum(1, keepdims=True)) * own
            bearings[:, span] = np.dstack([offset, np.linalg.norm(offset, axis=2)])
        filled = np.pad(self._bodies.codes > 0, ((0, 0), (1, 1), (1, 1)))
        around = np.lib.stride_tricks.sliding_window_view(filled, (3, 3), axis=(1, 2))
        outer = (filled[:, 1:-1, 1:-1] & ~around.all(axis=(3, 4))).reshape(len(net), rows * columns)
        voxel = np.argsort(~outer, axis=1, kind="stable")
        voxel = np.where(np.take_along_axis(outer, voxel, axis=1), voxel, -1)
        surface = np.dstack([voxel, *np.divmod(voxel, columns)])
        return features.Layout(
            present, self._bounds[1], first, last, self.corners, surface, bearings
        )

    def arrange(self, seeds: Seeds, which: Flags) -> None:
        if self._stage.scatter:
            least, most = np.transpose(self._stage.scatter)
            share = (Noise(seeds, "scatter").uniform(2).T[which] + 1) / 2
            shift = evogym.VOXEL_M * np.floor(least + share * (most - least + 1))
            self.scene.position_m[which, self._bounds[2] :] += shift[:, None]
        if self._goals:
            self._goals.draw(seeds, which)

    def begin(self, which: Flags) -> None:
        self.features[:, which] = self.finished[which] = self.terminated[which] = 0
        self._survey(which)
        self._first[:, which] = self.features[:, which]

    def score(self) -> tuple[Floats, Flags]:
        before, now, running = self._before, self.features, self.running
        before[:] = now
        self._survey(running)
        if self._goals:
            self._goals.advance(before, now, running)
        first, *others = self._course.reward
        rewards, ended = first.pay(before, now), now[features.TANGLED] > 0
        for term in others:
            rewards += term.pay(before, now)
        if np.count_nonzero(ended):
            rewards[ended] += UNSTABLE
        for end in self._course.ends:
            if np.count_nonzero(met := condition(end.when)(now) & running):
                rewards[met] += end.bonus
                ended |= met
                if end.bonus >= 0:
                    rewards[met] += self._time_bonus * (1 - self.steps[met] / self._stage.steps)
                    self.finished |= met
        self.terminated |= ended
        return rewards, ended | (self.steps >= self._stage.steps)

    def observe(self) -> Floats:
        np.multiply(self.features[self._sensed], self._gains, out=self.common)
        return super().observe()

    def measures(self) -> dict[str, Floats]:
        measures = {"distance_m": self.features[features.X] - self._first[features.X]}
        if any(end.bonus >= 0 for end in self._course.ends):
            steps = np.where(self.finished, self.steps, self._stage.steps)
            measures["finished"] = self.finished.astype(np.float32)
            measures["finish_time_s"] = (steps * self._task.control_step_s).astype(np.float32)
        return measures | super().measures()

    def picture(self, column: int) -> Picture:
        cells, own = self.scene.net.cells, len(self._voxel_of_cell)
        codes, fixed = cells.material[column], cells.material[column] == FIXED
        outlines = self.scene.position_m[column, cells.corners[column][:, [0, 1, 3, 2]]]
        moving, actuation = (codes > 0) & ~fixed, np.zeros(len(codes), np.float32)
        actuation[:own] = self.actuation(column)
        rows, columns = np.divmod(self._voxel_of_cell[moving[:own]], self._bodies.grid[1])
        return Picture(
            names=tuple(f"row {r}, column {c}" for r, c in zip(rows, columns, strict=True)),
            outlines=outlines[moving],
            joints=np.zeros((0, 2), np.float32),
            touching=np.zeros(np.count_nonzero(moving), bool),
            ground=np.zeros((1, 2), np.float32),
            materials=tuple(evogym.NAMES[code - 1] for code in codes[moving]),
            actuation=actuation[moving],
            others=int(np.count_nonzero(moving[own:])),
            scenery=outlines[fixed],
        )

    def _survey(self, which: Flags) -> None:
        state, table = (self.scene.position_m, self.scene.velocity_m_s), self.features.T
        features.survey(*state, self._layout, self._wanted, which, self.steps, self._boxes, table)
        if self._goals:
            self._goals.show(self.features, which)
