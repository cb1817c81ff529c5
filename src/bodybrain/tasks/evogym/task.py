"""The settings of an Evolution Gym task, and the ports that it gives a brain."""

from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.errors import UserError, suggest
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions, Interface, Port, Ports
from bodybrain.core.settings import Count
from bodybrain.morphology.evogym_materials import CONTROL_STEP_S
from bodybrain.morphology.voxel_plan import Index, WorldPlan
from bodybrain.morphology.voxels import FIXED, Voxels, places
from bodybrain.tasks.evogym.courses import COURSES, OBJECT, Course
from bodybrain.tasks.evogym.features import SENSES
from bodybrain.tasks.evogym.interface import interface
from bodybrain.tasks.evogym.world import UNSTABLE, EvoGymWorld, Stage
from bodybrain.tasks.voxel import VoxelTask


class EvoGymTask(VoxelTask):
    """Evolution Gym's 32 tasks, named as in "evogym/Carrier-v0". "evogym" alone is Walker-v0."""

    needs: ClassVar = frozenset({"voxel bodies", "flat voxel physics"})
    failure_fitness: ClassVar = UNSTABLE
    starts_loaded: ClassVar = True  # objects start flush, and any contact pushes with 10,500 N
    dimensions: ClassVar = 2
    course: ClassVar[Course] = COURSES["Walker-v0"]

    control_step_s: float = Field(CONTROL_STEP_S, ge=1e-4, le=1)
    """Time between two decisions of the brain. The default is Evolution Gym's."""

    steps: Count | None = Field(None, ge=1, le=100_000)
    """Control steps in an episode. By default, as in Evolution Gym."""

    terrain: WorldPlan | None = None
    """A world of your own in place of the task's: the path of Evolution Gym's .json file."""

    start: tuple[Index, Index] | None = None
    """The column and row of the robot's lower left corner. By default, where the world has its
    robot, or else where the task starts."""

    object: str | None = None
    """The name of the object to carry, push or throw, if your world has more than one loose."""

    training_time_bonus: float = Field(2.0, ge=0, le=1000)
    """During the search, finishing earns this times the share of the time that is left."""

    @model_validator(mode="after")
    def _check_object(self) -> Self:
        _ = self.stage
        return self

    @classmethod
    def members(cls) -> dict[str, Any]:
        return {name: _member(name) for name in COURSES}

    @property
    def horizon(self) -> int:
        return self.stage.steps

    @property
    def varies(self) -> bool:
        return bool(self.stage.scatter) or "goal" in self.course.senses

    @cached_property
    def stage(self) -> Stage:
        course, world = self.course, self.terrain or self.course.world
        start = self.start or world.start or course.start
        scatter = () if self.terrain else course.scatter
        return Stage(
            world.objects, start, self._watched(world), self.steps or course.steps, scatter
        )

    def ports(self, bodies: Voxels) -> Ports:
        common = [
            Port(name, (), f"{sense.gain:g} x {sense.meaning}")
            for sense in (SENSES[group] for group in self.course.senses if group != "P")
            for name in sense.features
        ]
        ports = self.voxel_ports(bodies, common, "from -1 to 1, for an action from 0.6 to 1.6")
        self._check_room(bodies.grid)
        return ports

    def interface(self, body: Voxels) -> Interface:
        return interface(self, self.course, body)

    def world(self, bodies: Voxels, engine: Engine, conditions: Conditions) -> World:
        bonus = self.training_time_bonus * conditions.training
        return EvoGymWorld(self, self.course, self.stage, bonus, bodies, engine, conditions)

    def _watched(self, world: WorldPlan) -> int | None:
        if not self.course.object:
            return None
        names = [part.name for part in world.objects]
        loose = [part.name for part in world.objects if FIXED not in part.build().codes]
        if not loose:
            raise ValueError("this task needs a loose object, and the world has none. Add one.")
        name = self.object or (loose[0] if len(loose) == 1 else OBJECT)
        if name not in loose:
            raise ValueError(
                f"set `object` to one of the world's loose ones. {suggest(name, loose)}"
            )
        return names.index(name)

    def _check_room(self, grid: tuple[int, ...]) -> None:
        for part in self.stage.objects:
            voxels = part.build()
            filled = places(voxels.grid)[voxels.flat[0] > 0] + part.at
            inside = (filled >= self.stage.start) & (filled < np.add(self.stage.start, grid[::-1]))
            for column, row in filled[inside.all(axis=1)]:
                raise UserError(
                    f"A body of {grid[0]} x {grid[1]} voxels would start inside '{part.name}', at "
                    f"column {column}, row {row}. Make it smaller, or move it with task.start."
                )


@cache
def _member(name: str) -> type[EvoGymTask]:
    return type(name, (EvoGymTask,), {"course": COURSES[name], "__module__": __name__})


def __getattr__(name: str) -> type[EvoGymTask]:
    """Lets pickle find a member by its name."""
    if name not in COURSES:
        raise AttributeError(name)
    return _member(name)
