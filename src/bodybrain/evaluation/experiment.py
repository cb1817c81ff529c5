"""The parts that turn a genome into a score, joined together."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bodybrain.controllers.normalise import Normalised
from bodybrain.controllers.silenced import Silenced
from bodybrain.core.arrays import WIDTH, Floats
from bodybrain.core.protocols import Brains, Controller, Encoding, Engine, Genetics, Task
from bodybrain.core.records import Genomes, InputScale, Ports
from bodybrain.fabrication.printability import Printability

CACHED_GENES = 750_000
"""Every step reads all the genes of a batch. Many more than this come from slow memory."""
MOST_MOTORS = 16_384
"""In a batch. A body's memory grows with its motors: a solid voxel takes about 3 kB."""


@dataclass(frozen=True)
class Experiment:
    encoding: Encoding
    controller: Controller
    task: Task
    engine: Engine
    silent: tuple[str, ...] = ()
    """The names of sensors, neurons and motors that are held at zero."""
    printability: Printability = field(default_factory=Printability)

    @property
    def cost_names(self) -> tuple[str, ...]:
        return self.task.cost_names + self.printability.cost_names

    @cached_property
    def genetics(self) -> Genetics:
        return self.encoding.genetics(self.controller, self.task.ports)

    @cached_property
    def example(self) -> Genomes:
        """One genome, for the sizes of things."""
        return self.genetics.random(1, np.random.default_rng(0))

    @cached_property
    def ports(self) -> Ports:
        return self.task.ports(self.genetics.develop(self.example)[0])

    @cached_property
    def batch(self) -> int:
        """How many trials to run together."""
        genes = self.genetics.develop(self.example)[1].size
        cached = max(CACHED_GENES // max(genes, 1), 2 * WIDTH)
        fitting = MOST_MOTORS // max(len(self.ports.motors), 1)
        return max(min(cached, fitting, self.task.batch) // self.task.roles // WIDTH, 1) * WIDTH

    def brains(self, genes: Floats, scale: InputScale) -> Brains:
        brains = self.controller.brains(genes, self.ports)
        if self.controller.normalise:
            brains = Normalised(brains, scale, len(genes))
        if silent := self.silent + self.task.dead:
            brains = Silenced(brains, self.ports, self.controller.neurons(self.ports), silent)
        return brains
