"""The parts of an experiment, and the objects that they build.

A part is a frozen table of settings with methods. It holds nothing that changes, so it can be
sent to a worker or written back as TOML. `bodybrain.testing` checks a part against its contract.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import WIDTH, Doubles, Flags, Floats, Indices, Seeds
from bodybrain.core.climber import Climber
from bodybrain.core.pictures import Picture
from bodybrain.core.records import (
    Candidates,
    Conditions,
    Genomes,
    Interface,
    Ports,
    State,
    Substrate,
    Vitals,
)
from bodybrain.core.settings import Count, Names, Settings


class Part(Settings, ABC):
    """Parts fit together when all that one of them `needs` is something another `provides`."""

    provides: ClassVar[frozenset[str]] = frozenset()
    needs: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def members(cls) -> Mapping[str, type[Self]]:
        """The parts of a family, which are named as `family/member`."""
        return {}

    @classmethod
    def member(cls, name: str, trusted: Sequence[Path] = ()) -> tuple[str, type[Self]] | None:
        """One of them, with its name as it is spelt."""
        found = (pair for pair in cls.members().items() if pair[0].lower() == name.lower())
        return next(found, None)


class Bodies(Protocol):
    """A batch of bodies of one family."""

    def __len__(self) -> int: ...

    def take(self, indices: Indices) -> Self: ...


class Brains(ABC):
    """A batch of brains in action. The batch is a multiple of 16."""

    @abstractmethod
    def act(self, observations: Floats, running: Flags) -> Floats:
        """Map (sensors, batch) to (motors, batch). Columns not `running` may be skipped.

        The next call may overwrite the result.
        """

    def reset(self, which: Flags) -> None:  # noqa: B027 - most brains have nothing to forget
        """Clear the memory of the brains marked in `which`."""

    def disturb(self, seeds: Seeds, conditions: Conditions) -> None:  # noqa: B027
        """Give each brain any fault that its episode is to have. This comes before the reset."""

    def activity(self) -> Floats:
        """(neurons, 16): what the controller's `neurons` last gave, in the last 16 brains."""
        return np.zeros((0, WIDTH), np.float32)

    def silence(self, neurons: Indices) -> None:
        """Hold at zero, in every brain, those of the controller's `neurons`."""
        raise NotImplementedError


class Controller(Part):
    """A kind of brain, which sizes itself from a body's ports."""

    provides: ClassVar[frozenset[str]] = frozenset({"real weights"})

    normalise: bool = True
    """Standardise each sensor by its mean and deviation over the run so far."""

    @abstractmethod
    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        """(count, genes) to start a search from."""

    @abstractmethod
    def brains(self, genes: Floats, ports: Ports) -> Brains:
        """Build a brain from each row of (batch, genes)."""

    @abstractmethod
    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        """One brain as a class that needs only `np`, and the lists and numbers to call it with.

        The class has `reset()` and `act(inputs)`. Its source is what `export` writes.
        """

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        """The names of the units that can be watched and silenced."""
        return ()

    def variation(self, ports: Ports) -> "Variation | None":
        """How the genes vary, if they are not real numbers that any noise may be added to."""
        return None

    def substrate(self, ports: Ports) -> Substrate:
        """Only a controller that provides "a substrate" has one."""
        raise NotImplementedError


class Variation(ABC):
    """All that an optimiser may do with genomes."""

    @abstractmethod
    def random(self, count: int, rng: Generator) -> Genomes:
        """Genomes to start from."""

    @abstractmethod
    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        """A mutated copy of each genome."""

    @abstractmethod
    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        """A child of each pair. Where it matters which is the fitter, that is the mother."""

    def metric(self, genomes: Genomes) -> Callable[[int, int], float]:
        """How unlike two of `genomes` are, by their rows."""
        scale = max(genomes.shape[1], 1) ** -0.5
        return lambda a, b: scale * float(np.linalg.norm(genomes[a] - genomes[b]))

    def same_body(self, parents: Genomes, children: Genomes) -> Flags:
        """Which children have their parent's body."""
        return np.ones(len(children), bool)

    def founders(self) -> Genomes | None:
        """Genomes that the user has asked to start from, in place of random ones."""
        return None

    def climber(self) -> Climber | None:
        return None


class Genetics(Variation):
    """An encoding, bound to a controller and a task."""

    @abstractmethod
    def develop(self, genomes: Genomes) -> tuple[Bodies, Floats]:
        """The bodies, and (count, genes) for the controller."""


class Encoding(Part):
    """How a genome varies, and how it develops into a body and a brain."""

    @abstractmethod
    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        """`ports_of(bodies)` gives the task's sensors and motors for a body."""


class Simulation(ABC):
    """An engine at work on a scene, whose state it updates in place."""

    @abstractmethod
    def reset(self, which: Flags) -> None:
        """Take up the scene as it now stands, for the episodes marked in `which`."""

    @abstractmethod
    def step(self, running: Flags) -> None:
        """Advance by one control step. Episodes that are not `running` stay exactly as they are."""


class Engine(Part):
    """Physics for one or more families of body."""

    gravity_m_s2: float | None = Field(None, ge=0, le=1000)
    """Downward acceleration. By default 9.81 for linkages, and else the task's own."""

    time_step_s: float | None = Field(None, ge=1e-7, le=0.05)
    """The longest physics step. A control step is split into equal steps no longer than this.
    By default 0.02 for linkages, 0.005 for limb trees, and the longest that is stable for springs.
    """

    friction: float | None = Field(None, ge=0, le=10)
    """For linkages, the Coulomb coefficient against the ground, by default 0.707. For other
    bodies, a factor on their materials' own friction."""

    @abstractmethod
    def simulate(self, scene: Any) -> Simulation:
        """`scene` is the record that the body's family defines, such as `LinkageScene`."""


class World(ABC):
    """A batch of episodes: a task at work on an engine.

    There is one column for each robot, and the roles of an episode lie side by side.
    """

    running: Flags
    steps: NDArray[np.int64]
    """Control steps since each column's reset."""
    failures: NDArray[np.int8]
    """Values of `Failure`. A failure ends its own episode and no other."""

    @abstractmethod
    def reset(self, seeds: Seeds, which: Flags) -> None:
        """Start a new episode in each column marked in `which`, from that column's seed."""

    @abstractmethod
    def observe(self) -> Floats:
        """(sensors, batch), C-contiguous."""

    @abstractmethod
    def step(self, actions: Floats) -> Floats:
        """Apply (motors, batch) and return (batch,) rewards, zero where nothing was running.

        The next step may overwrite the rewards, and what `observe` gave.
        """

    @abstractmethod
    def measures(self) -> dict[str, Floats]:
        """Named (batch,) figures about each episode so far."""

    def states(self) -> dict[str, Floats]:
        """Named (batch,) variables of the present state, for plots."""
        return {}

    def signal_name(self, number: int) -> str:
        return str(number)

    def costs(self) -> list[Floats]:
        """(batch,) for each of the task's `cost_names`."""
        return []

    @abstractmethod
    def vitals(self) -> Vitals: ...

    @abstractmethod
    def picture(self, column: int) -> Picture: ...

    def growth(self, column: int) -> list[Picture]:
        """The stages by which the body has grown since the last step, or before the first."""
        return []


class Task(Part):
    """What a robot senses, what it is paid for, and when its episode ends."""

    version: ClassVar[int] = 1
    """Raised by any change that moves scores, and stored with each run."""
    roles: ClassVar[int] = 1
    """Robots in each episode."""
    sides: ClassVar[tuple[str, ...]] = ()
    """In a contest, the names of its two roles."""
    symmetric: ClassVar[bool] = False
    """Whether they have the same job."""
    bouts: ClassVar[int] = 10
    """How many it takes to compare two of its robots, in a master tournament."""
    pays_jointly: ClassVar[bool] = False
    """Whether all the robots of a team always get the same score."""
    activities: ClassVar[tuple[str, ...]] = ()
    """What a robot of a team may be doing. Its world's `states` then give the number of each one's
    "activity", and of its "signal" if it has any."""
    physical: ClassVar[bool] = True
    """Whether there is any physics, for an engine to simulate and the audit to check."""
    foreign: ClassVar[bool] = False
    """Whether it has physics of its own, which the audit cannot reach."""
    embodied: ClassVar[bool] = True
    """Whether there is a robot to draw."""
    disturbances: ClassVar[Mapping[str, str]] = {"friction": "friction", "mass": "mass"}
    """What the audit changes by a tenth, and the factor of `Conditions` that does it."""
    failure_fitness: ClassVar[float] = 0.0
    """What a failed episode counts for in a mean. In a search, it ranks below all others."""
    needs_motors: ClassVar[bool] = True
    """Whether the audit should fault a robot that travels with its motors off."""
    starts_loaded: ClassVar[bool] = False
    """Whether contacts start with energy in them, which the first step sets free."""
    shaped: ClassVar[bool] = False
    """Whether training pays for more than the test does, so that their scores cannot be
    compared."""
    quasi_static: ClassVar[bool] = False
    """Whether the audit should fault a gait that is lost at half the speed."""
    batch: ClassVar[int] = 256
    """The most robots that are worth running together."""
    tallies: ClassVar[tuple[str, ...]] = ()
    """Measures that are also summed over the whole search."""

    episodes: Count = Field(1, ge=1, le=10_000)
    """Episodes over which each genome's fitness is averaged during the search."""

    control_step_s: float = Field(0.02, ge=1e-4, le=1)
    """Time between two decisions of the brain."""

    dead: Names = ()
    """The names of sensors and motors that are broken. They read zero, or get the command zero."""

    @property
    def horizon(self) -> int:
        """The most steps in an episode."""
        return int(getattr(self, "steps", 1))

    @property
    def cost_names(self) -> tuple[str, ...]:
        """Further objectives, to be kept low."""
        return ()

    @property
    def varies(self) -> bool:
        """Whether a test episode depends on its seed."""
        return True

    def interface(self, body: Any) -> Interface:
        """A task that another tool has too gives that tool's observation and action here."""
        return Interface(self.ports(body))

    @abstractmethod
    def ports(self, bodies: Any) -> Ports:
        """The ports of the first body. All in a batch have the same names, in the same order."""

    @abstractmethod
    def world(self, bodies: Any, engine: Engine, conditions: Conditions) -> World:
        """A world with a column for each body, and nothing running yet."""


class Optimiser(Part):
    """A search method. Its state is plain arrays, so saving the state is the checkpoint.

    Objectives are (count, objectives) and maximised. A genome that failed has minus infinity.
    """

    population: Count = Field(256, ge=2, le=100_000)
    """Genomes evaluated in each generation."""

    @property
    def capacity(self) -> int:
        """The most genomes that it holds."""
        return self.population

    @property
    def measures(self) -> tuple[str, ...]:
        """Those of the task's that it is told too, as columns after the objectives."""
        return ()

    @abstractmethod
    def start(self, variation: Variation, rng: Generator) -> State: ...

    @abstractmethod
    def ask(self, state: State, rng: Generator) -> Candidates: ...

    @abstractmethod
    def tell(
        self,
        state: State,
        genomes: Genomes,
        objectives: Doubles,
        variation: Variation,
        rng: Generator,
    ) -> State:
        """The next state. Neither `state` nor `genomes` is changed."""

    @abstractmethod
    def favourite(self, state: State) -> NDArray[Any]:
        """The one genome that the search would now put forward as its champion."""

    def survivors_of(self, state: State) -> Genomes:
        """What a search that goes on from this one starts with, the favourite first."""
        return self.favourite(state)[None]

    def front(self, state: State) -> tuple[Genomes, Doubles] | None:
        """The genomes that no other beats on every objective, and those, the fittest first."""
        return None

    def advance(
        self,
        state: State,
        variation: Variation,
        evaluate: Callable[[Candidates], Doubles],
        rng: Generator,
    ) -> State:
        """One round. A method whose evaluations are very cheap may fuse many generations here."""
        candidates = self.ask(state, rng)
        return self.tell(state, candidates.genomes, evaluate(candidates), variation, rng)
