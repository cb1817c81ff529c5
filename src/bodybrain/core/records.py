"""The records that pass between parts. Units are SI, and the batch comes last unless stated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Doubles, Flags, Floats, Indices, Seeds

Genomes: TypeAlias = NDArray[Any]
"""(count, genes). An encoding whose genomes vary in length pads them to its cap."""

State: TypeAlias = Mapping[str, NDArray[Any]]
"""Named arrays, which a checkpoint stores as they are."""


@dataclass(frozen=True)
class Port:
    """A sensor or a motor, and where it sits on the body as built."""

    name: str
    position: tuple[float, ...] = ()
    meaning: str = ""
    """What the number is, with its unit."""


@dataclass(frozen=True)
class Ports:
    """What a brain reads and drives, in the order of the rows of observations and actions."""

    sensors: tuple[Port, ...]
    motors: tuple[Port, ...]


@dataclass(frozen=True)
class Conditions:
    """How episodes depart from the task as configured. The default is the test."""

    training: bool = False
    """Add the task's noise and variation for training."""
    time_step: float = 1.0
    friction: float = 1.0
    mass: float = 1.0
    torque: float = 1.0
    """These four are factors."""


TEST, TRAINING = Conditions(), Conditions(training=True)


class Failure(IntEnum):
    """Why an episode was thrown out."""

    NONE = 0
    NOT_FINITE = 1
    TUNNELLED = 2
    GAINED_ENERGY = 3


@dataclass(frozen=True)
class InputScale:
    """The (sensors,) mean and deviation by which a brain standardises its inputs."""

    mean: Floats
    deviation: Floats


@dataclass(frozen=True)
class Individual:
    """A genome, with the input scale under which it earned its fitness."""

    genome: NDArray[Any]
    scale: InputScale
    fitness: float
    generation: int

    def trials(self, seeds: Seeds, roles: int, conditions: Conditions) -> "Trials":
        """One episode for each seed, with this genome in every role."""
        cast = np.zeros((len(seeds), roles), np.intp)
        return Trials(self.genome[None], cast, seeds, conditions, self.scale)


@dataclass(frozen=True)
class Candidates:
    """What an optimiser wants evaluated. Genomes with the same `group` meet the same episodes."""

    genomes: Genomes
    groups: Indices


@dataclass(frozen=True)
class Trials:
    """Episodes to run. Trial `i` gives role `r` the genome in row `cast[i, r]`."""

    genomes: Genomes
    cast: Indices
    seeds: Seeds
    conditions: Conditions
    scale: InputScale

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, which: slice) -> Self:
        """Some of the trials, with only the span of genomes that they use."""
        cast = self.cast[which]
        first, genomes = cast.min(), self.genomes[: cast.max() + 1]
        return replace(self, genomes=genomes[first:], cast=cast - first, seeds=self.seeds[which])


@dataclass(frozen=True)
class Results:
    """The outcome of `Trials`. Every array starts with the axes (trials, roles)."""

    objectives: Doubles
    """(trials, roles, objectives), all maximised. The first is the fitness."""
    measures: Mapping[str, Doubles]
    steps: NDArray[np.int64]
    failures: NDArray[np.int8]
    """Values of `Failure`."""
    moments: Doubles
    """(trials, roles, 3, sensors): the count, sum and sum of squares of sampled observations."""

    @property
    def fitness(self) -> Doubles:
        """(trials,), averaged over roles."""
        return np.asarray(self.objectives[..., 0].mean(axis=1))

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([piece.objectives for piece in pieces]),
            {key: np.concatenate([p.measures[key] for p in pieces]) for key in pieces[0].measures},
            np.concatenate([piece.steps for piece in pieces]),
            np.concatenate([piece.failures for piece in pieces]),
            np.concatenate([piece.moments for piece in pieces]),
        )


@dataclass(frozen=True)
class Vitals:
    """What the audit watches in a world. Each array is (batch,)."""

    size_m: Floats
    """The length of the body, against which the other lengths are judged."""
    centre_m: Floats
    """(dimensions, batch): the horizontal position of the centre of mass."""
    energy_j: Floats
    weight_n: Floats
    penetration_m: Floats
    joint_gap_m: Floats


@dataclass(frozen=True)
class Picture:
    """One robot and its ground at one moment, in a form that any view can draw."""

    names: tuple[str, ...]
    outlines: Floats
    """(parts, corners, 2)"""
    joints: Floats
    """(joints, 2)"""
    touching: Flags
    """(parts,)"""
    ground: Floats
    """(points, 2): a line from left to right, which goes on level past its ends."""


@dataclass(frozen=True)
class Recording:
    """One episode, with a picture and the fitness so far for each control step."""

    pictures: Sequence[Picture]
    fitness: Sequence[float]
    step_s: float
