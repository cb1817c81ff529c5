"""Our own engine."""

from typing import ClassVar

from pydantic import Field

from bodybrain.core.protocols import Engine, Simulation
from bodybrain.core.settings import Count
from bodybrain.engines.linkage.simulation import LinkageSimulation
from bodybrain.morphology.linkage_scene import LinkageScene


class NativeEngine(Engine):
    """Batched kernels that step sixteen robots in each instruction."""

    provides: ClassVar = frozenset({"linkage physics"})

    passes: Count = Field(6, ge=3, le=1000)
    """Newton passes over motors, limits and contacts in each step."""

    def simulate(self, scene: LinkageScene) -> Simulation:
        return LinkageSimulation(self, self.passes, scene)
