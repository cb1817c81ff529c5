"""Bodies that stay as they are, while their brains evolve."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.protocols import Bodies, Controller, Encoding, Genetics
from bodybrain.core.records import Ports
from bodybrain.genomes.variation import Grown, brain_variation
from bodybrain.morphology.limbs import LimbTrees
from bodybrain.morphology.poles import BuiltIn
from bodybrain.morphology.urdf import URDF


class BrainAlone(Encoding):
    """The brain's genes alone, for a task that has its body built in."""

    provides: ClassVar[frozenset[str]] = frozenset({"built-in bodies", "real vectors"})

    evolve_body: bool = False
    """Such a body is fixed."""

    mutation_size: float = Field(0.02, gt=0, le=100)
    """Deviation of the noise that a mutation adds to each gene. The two ES have their own."""

    @model_validator(mode="after")
    def _check_fixed(self) -> Self:
        if self.evolve_body:
            raise ValueError("this body cannot evolve. Set evolve_body = false.")
        return self

    def build(self) -> Bodies:
        """The body, as a batch of one."""
        return BuiltIn(1)

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        body = self.build()
        brain = brain_variation(controller, ports_of(body), self.mutation_size)
        return Grown(brain, lambda genes: (body.take(np.zeros(len(genes), np.intp)), genes))


class FixedLimbs(BrainAlone):
    """The brain's genes alone, for a body from a URDF file. Its limbs do not touch each other."""

    provides: ClassVar = frozenset({"limb bodies", "real vectors"})

    body: URDF
    """The path of the file."""

    torque_n_m: float = Field(1.0, ge=0, le=1e6)
    """The torque of a joint whose <limit> gives neither an effort nor a velocity."""

    speed_rad_s: float = Field(10.0, gt=0, le=1000)
    """The speed of a joint whose <limit> gives no velocity."""

    def build(self) -> LimbTrees:
        hinges = self.body.tree.hinges.copy()
        unset = hinges["speed_rad_s"] == 0
        hinges["torque_n_m"][unset & (hinges["torque_n_m"] == 0)] = self.torque_n_m
        hinges["speed_rad_s"][unset] = self.speed_rad_s
        tree = replace(self.body.tree, hinges=hinges)
        return LimbTrees((tree,), tree.names, tree.hinge_names)
