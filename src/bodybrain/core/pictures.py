"""The records that views draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Doubles, Flags, Floats
from bodybrain.core.errors import index_of


@dataclass(frozen=True)
class Overhead:
    """What never moves in a world that is seen from above. Later shapes lie on top."""

    size_m: tuple[float, ...]
    outlines: tuple[Floats, ...]
    """Each is (corners, 2)."""
    materials: tuple[str, ...]
    """Names, or colours such as "#ff8800"."""


@dataclass(frozen=True)
class Picture:
    """One robot and its ground at one moment, in a form that any view can draw."""

    names: tuple[str, ...]
    outlines: Floats
    """(parts, corners, dimensions). In space, the parts are faces, anticlockwise from outside."""
    joints: Floats
    """(joints, 2)"""
    touching: Flags
    """(parts,)"""
    ground: Floats
    """(points, 2): a line from left to right, which goes on level past its ends."""
    materials: tuple[str, ...] = ()
    """What each part is made of, if that is how to colour it."""
    actuation: Floats | None = None
    """(parts,): each muscle's command, from -1 to 1."""
    others: int = 0
    """How many of the last parts are not the robot's: soft ground and loose objects."""
    scenery: Floats | None = None
    """(parts, corners, 2): what never moves."""
    water: bool = False
    """Whether the robot is in open water, where the ground is not to be drawn."""
    growing: bool = False
    """Whether this is a stage of its growth, during which the episode's time stands still."""
    overhead: Overhead | None = None
    image: NDArray[np.uint8] | None = None
    """(height, width, 3): for a video, in place of all the rest."""

    @property
    def robot(self) -> Floats:
        """The outlines of the robot's own parts."""
        return self.outlines[: len(self.outlines) - self.others]


@dataclass(frozen=True)
class Traces:
    """Named (steps, robots) signals, which are NaN once a robot's episode has ended."""

    sensors: Mapping[str, Floats]
    neurons: Mapping[str, Floats]
    motors: Mapping[str, Floats]
    states: Mapping[str, Floats]

    def __getitem__(self, name: str) -> Floats:
        signals = {**self.states, **self.sensors, **self.neurons, **self.motors}
        return list(signals.values())[index_of(name, list(signals), "signal")]


@dataclass(frozen=True)
class Recording:
    """One episode, with a picture and the fitness so far for each control step."""

    pictures: Sequence[Picture]
    fitness: Sequence[float]
    step_s: float
    traces: Traces | None = None
    """With a row for each picture that is not of growth."""

    @property
    def times_s(self) -> Doubles:
        steps = np.cumsum([not picture.growing for picture in self.pictures]) - 1
        return np.asarray(steps.clip(0) * self.step_s)

    @property
    def gait(self) -> Self:
        """Without the stages of growth."""
        kept = [n for n, picture in enumerate(self.pictures) if not picture.growing]
        pictures, fitness = [self.pictures[n] for n in kept], [self.fitness[n] for n in kept]
        return replace(self, pictures=pictures, fitness=fitness)


@dataclass(frozen=True)
class Descent:
    """A line of ancestors, the earliest first."""

    generations: Sequence[int]
    fitness: Sequence[float]
    crossed: Sequence[bool]
    poses: Mapping[int, Picture]
    """Of some of them, by their places in the line."""
