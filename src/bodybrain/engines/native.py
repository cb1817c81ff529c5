"""Our own engine."""

from typing import ClassVar

from pydantic import Field

from bodybrain.core.protocols import Engine, Simulation
from bodybrain.core.settings import Count
from bodybrain.engines.linkage.simulation import LinkageSimulation
from bodybrain.engines.springs.simulation import SpringSimulation
from bodybrain.morphology.linkage_scene import LinkageScene
from bodybrain.morphology.springs import SpringScene


class NativeEngine(Engine):
    """Batched kernels that step sixteen robots in each instruction."""

    provides: ClassVar = frozenset({"linkage physics", "flat voxel physics", "solid voxel physics"})

    passes: Count = Field(6, ge=3, le=1000)
    """For linkages: Newton passes over motors, limits and contacts in each step."""

    def simulate(self, scene: LinkageScene | SpringScene) -> Simulation:
        if isinstance(scene, SpringScene):
            return SpringSimulation(self, scene)
        return LinkageSimulation(self, self.passes, scene)
