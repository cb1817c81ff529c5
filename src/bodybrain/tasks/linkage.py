"""The base of every task for linkages. A subclass says what is paid for, in plain numpy."""

from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.protocols import Engine, Task, World
from bodybrain.core.records import Conditions, Port, Ports
from bodybrain.core.settings import Count
from bodybrain.morphology.ground import Ground
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.linkage_scene import LinkageState
from bodybrain.tasks.linkage_world import LinkageWorld, standard_sensors


class LinkageTask(Task):
    """A linkage on a height field, which senses its own motion and contacts.

    The methods see arrays with the batch last, and must treat each column on its own.
    """

    needs: ClassVar = frozenset({"linkage bodies", "linkage physics"})

    start_m: ClassVar[tuple[float, float]] = (0.0, 0.0)
    """Where the torso's centre starts. The robot is raised from there to clear the ground."""
    extra_sensors: ClassVar[tuple[str, ...]] = ()
    """The names of the rows that `sense` gives."""
    notes: ClassVar[int] = 0
    """Rows of `state.notes`, in which `reward` can keep what it must remember."""
    powered: ClassVar[bool] = True
    """Whether the joints have motors."""

    push_m_s: float = Field(0.0, ge=-100, le=100)
    """The forward speed with which a robot starts."""

    steps: Count = Field(400, ge=1, le=100_000)
    """Control steps in an episode."""

    describe: bool = False
    """Also measure the body and its gait: mass_kg, length_m over all parts, the shares of the time
    that it is airborne and that each part is on the ground, and the torso's mean tilt_deg."""

    start: Literal["clear", "as-built"] = "clear"
    """"clear" turns each joint to within its limits and lifts the robot out of the ground.
    "as-built" leaves the engine to mend both, and so cannot watch for tunnelling or free energy."""

    action_noise: float = Field(0.01, ge=0, le=10)
    """Deviation of the noise on each motor command in the test."""

    training_action_noise: float = Field(0.05, ge=0, le=10)
    """The same, during the search."""

    training_sensor_noise: float = Field(0.02, ge=0, le=10)
    """Deviation of the noise on each sensor during the search."""

    training_variation: float = Field(0.1, ge=0, le=0.9)
    """During the search, each episode draws friction, mass and torque to within this share."""

    training_late_landings: float = Field(0.75, ge=0, le=1)
    """The share of the search's episodes in which legs give way for a step at each landing."""

    def ground(self, seeds: Seeds) -> Ground:
        """The ground of each episode, from its seed alone. By default it is level, at y = 0."""
        return Ground(1.0, np.zeros((len(seeds), 2)))

    def sense(self, state: LinkageState) -> Floats:
        """(len(extra_sensors), batch): what the robot senses beyond the standard set."""
        raise NotImplementedError("a task with extra_sensors needs a sense method")

    @abstractmethod
    def reward(self, before: LinkageState, state: LinkageState, actions: Floats) -> Floats:
        """(batch,): the pay for the step that led from `before` to `state`."""

    def ended(self, state: LinkageState) -> Flags:
        """(batch,): which episodes stop before their time is up."""
        return np.zeros(state.x.shape[1], bool)

    def measures(self, start: LinkageState, state: LinkageState) -> dict[str, Floats]:
        """Named (batch,) figures for an episode that began at `start`."""
        return {"distance_m": state.x[0] - start.x[0]}

    def ports(self, bodies: Linkage) -> Ports:
        body = bodies.take(np.zeros(1, np.intp))
        hinges = body.hinges(*body.pose(np.zeros_like(body.lower_rad)))[0][..., 0].T.tolist()
        places = [(0.0, 0.0), *map(tuple, hinges)]
        sensors = [
            Port(name, places[part], unit if gain == 1 else f"{gain:g} x {unit}")
            for name, _, part, gain, unit in standard_sensors(body)
        ]
        sensors += [Port(name, places[0]) for name in self.extra_sensors]
        motors = [
            Port(
                f"{name}.motor",
                place,
                f"aim for sign(a) x {speed:g} rad/s with up to min(|a|, 1) x {torque:g} N m",
            )
            for name, place, speed, torque in zip(
                body.names[1:],
                places[1:],
                body.speed_rad_s[:, 0],
                body.torque_n_m[:, 0],
                strict=True,
            )
        ]
        return Ports(tuple(sensors), tuple(motors) * self.powered)

    def world(self, bodies: Linkage, engine: Engine, conditions: Conditions) -> World:
        return LinkageWorld(self, bodies, engine, conditions)
