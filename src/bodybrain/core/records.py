"""The records that pass between parts. Units are SI, and the batch comes last unless stated."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Doubles, Floats, Indices, Seeds

Genomes: TypeAlias = NDArray[Any]
"""(count, genes). An encoding whose genomes vary in length pads them to its cap."""

State: TypeAlias = Mapping[str, NDArray[Any]]
"""Named arrays, which a checkpoint stores as they are."""


def nested(name: str, state: State) -> dict[str, NDArray[Any]]:
    """`state` as a group of a larger one."""
    return {f"{name}/{key}": array for key, array in state.items()}


def within(name: str, state: State) -> dict[str, NDArray[Any]]:
    """The group that was `nested` under that name."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): a for key, a in state.items() if key.startswith(prefix)}


@dataclass(frozen=True)
class Port:
    """A sensor or a motor, and where it sits on the body as built."""

    name: str
    position: tuple[float, ...] = ()
    meaning: str = ""
    """What the number is, with its unit."""

    @property
    def kind(self) -> str:
        """What is left of a name such as "knee.angle" without its part."""
        return self.name.partition(".")[2] if self.position else self.name


@dataclass(frozen=True)
class Ports:
    """What a brain reads and drives, in the order of the rows of observations and actions."""

    sensors: tuple[Port, ...]
    motors: tuple[Port, ...]

    def places(self) -> tuple[Floats, Floats]:
        """(ports, dimensions) for sensors and for motors, scaled to lie from -1 to 1."""
        centre = (0.0,) * max(len(port.position) for port in self.motors)
        places = np.array([port.position or centre for port in self.sensors + self.motors])
        places = (places / (np.abs(places).max() or 1)).astype(np.float32)
        return places[: len(self.sensors)], places[len(self.sensors) :]


class PlainWiring:
    """The observation is the brain's readings, and its commands are the action."""

    def reset(self) -> None:
        """There is no memory to clear."""

    def readings(self, observation: np.ndarray) -> np.ndarray:
        return observation

    def action(self, commands: np.ndarray) -> np.ndarray:
        return commands


@dataclass(frozen=True)
class Interface:
    """One robot's observation and action outside the lab, and how they reach its brain's ports."""

    ports: Ports
    adapter: type = PlainWiring
    """A class with the methods of `PlainWiring`, which needs only `np`."""
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Substrate:
    """Where each of a brain's genes acts, for HyperNEAT to paint. Arrays start with the gene."""

    sources: Floats
    targets: Floats
    """(genes, dimensions), from -1 to 1."""
    kinds: Indices
    """Genes of one kind come from one output of the CPPN. Kind 0 is a bias, and needs no link."""
    gains: Floats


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
    faults: float = 0.0
    """The chance that a circuit has a stuck-at fault."""
    assistance: float = 0.0
    """The share of a task's assisting force that acts."""
    filmed: bool = False
    """Whether a world that can make images of its own is to put them in its pictures."""
    scripted: int | None = None
    """In a contest, the role that the task fills from its own fixed panel of opponents."""


TEST, TRAINING = Conditions(), Conditions(training=True)


class Failure(IntEnum):
    """Why an episode was thrown out."""

    NONE = 0
    NOT_FINITE = 1
    TUNNELLED = 2
    GAINED_ENERGY = 3
    EMPTY = 4
    OVERLAPPING = 5
    DISCONNECTED = 6
    """The last three are defects of a body as it grew. Such a body is never simulated."""

    @classmethod
    def count(cls, failures: NDArray[np.int8]) -> dict[str, int]:
        """How often each reason occurs, by its name in plain words."""
        counts = np.bincount(failures.ravel())
        names = (cls(kind).name.lower().replace("_", " ") for kind in range(len(counts)))
        return {name: int(n) for name, n in zip(names, counts, strict=True) if n and name != "none"}


Defects: TypeAlias = NDArray[np.int8]
"""(batch,) values of `Failure`, for bodies."""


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
    rival: NDArray[Any] | None = None
    """In a contest, the other side's genome of the same generation."""
    role: int = 0
    """In a contest, its own side."""

    def trials(
        self, seeds: Seeds, roles: int, conditions: Conditions, panel: bool = True
    ) -> "Trials":
        """One episode for each seed, with this genome in every role. In a contest it meets the
        task's `panel`, or else its rival."""
        genomes, cast = self.genome[None], np.zeros((len(seeds), roles), np.intp)
        if self.rival is not None and panel:
            conditions = replace(conditions, scripted=1 - self.role)
        elif self.rival is not None:
            genomes, cast[:, 1 - self.role] = np.array([self.genome, self.rival]), 1
        return Trials(genomes, cast, seeds, conditions, self.scale)

    def own(self, results: "Results") -> "Results":
        """Without its opponents'."""
        return results if self.rival is None else results.each(lambda a: a[:, [self.role]])

    def swapped(self) -> Self:
        """Its rival, whose fitness is not known."""
        assert self.rival is not None
        other: Any = {"genome": self.rival, "rival": self.genome, "role": 1 - self.role}
        return replace(self, **other, fitness=np.nan)


@dataclass(frozen=True)
class Candidates:
    """What an optimiser wants evaluated. Genomes with the same `group` meet the same episodes."""

    genomes: Genomes
    groups: Indices
    generations: int = 1
    evaluations: int = 0
    steps: int = 0
    """An optimiser that has fused generations says how many these end, and what it simulated.
    A second population's candidates end no generation."""


@dataclass(frozen=True)
class Trials:
    """Episodes to run. Trial `i` gives role `r` the genome in row `cast[i, r]`."""

    genomes: Genomes
    cast: Indices
    seeds: Seeds
    conditions: Conditions
    scale: InputScale
    stage: int = -1
    """Which of the run's stages they are for. The last is the experiment proper."""

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, which: slice) -> Self:
        """Some of the trials, with only the genomes that they use."""
        rows, cast = np.unique(self.cast[which], return_inverse=True)
        whole = rows[-1] - rows[0] + 1 == len(rows)  # a span needs no copy
        genomes = self.genomes[rows[0] : rows[-1] + 1] if whole else self.genomes[rows]
        return replace(self, genomes=genomes, cast=cast, seeds=self.seeds[which])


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
    """(trials, roles, 3, sensors): the count, sum and sum of squares of sampled observations.
    For a brain that is not normalised, one column of zeros stands for all the sensors."""

    @property
    def fitness(self) -> Doubles:
        """(trials,), averaged over roles."""
        return np.asarray(self.objectives[..., 0].mean(axis=1))

    def each(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        measures = {name: change(values) for name, values in self.measures.items()}
        arrays = {name: change(a) for name, a in vars(self).items() if name != "measures"}
        return type(self)(measures=measures, **arrays)

    def regrouped(self, robots: Indices) -> Self:
        """With the axes of `robots`, in which role `r` of trial `i` is `i * roles + r`."""
        return self.each(lambda a: a.reshape(-1, *a.shape[2:])[robots])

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
    energy_j: Floats | None
    weight_n: Floats | None
    """Both None for a body that has no inertia."""
    penetration_m: Floats | None
    """None for a body that can touch nothing."""
    joint_gap_m: Floats | None = None
    """None for a body that has no joints."""
