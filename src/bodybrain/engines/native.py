"""Our own engine."""

from typing import ClassVar

from pydantic import Field

from bodybrain.core.protocols import Engine, Simulation
from bodybrain.core.settings import Count
from bodybrain.engines.linkage.simulation import LinkageSimulation
from bodybrain.engines.poles import PoleSimulation
from bodybrain.engines.springs.simulation import SpringSimulation
from bodybrain.engines.wheels import WheelSimulation
from bodybrain.morphology.arena_scene import ArenaScene
from bodybrain.morphology.linkage_scene import LinkageScene
from bodybrain.morphology.poles import PoleScene
from bodybrain.morphology.springs import SpringScene


class NativeEngine(Engine):
    """Batched kernels that step sixteen robots in each instruction."""

    provides: ClassVar = frozenset(
        f"{family} physics"
        for family in ("linkage", "flat voxel", "solid voxel", "truss", "cell", "pole", "wheel")
    )

    passes: Count = Field(6, ge=3, le=1000)
    """For linkages: Newton passes over motors, limits and contacts in each step."""

    play_deg: float = Field(2.0, ge=0, le=2)
    """For linkages: how far a joint's stops give. Box2D's give 2 degrees at a step of 0.02 s, and
    next to nothing at 0.005 s."""

    def simulate(self, scene: LinkageScene | SpringScene | PoleScene | ArenaScene) -> Simulation:
        if isinstance(scene, ArenaScene):
            return WheelSimulation(self, scene)
        if isinstance(scene, PoleScene):
            return PoleSimulation(self, scene)
        if isinstance(scene, SpringScene):
            return SpringSimulation(self, scene)
        return LinkageSimulation(self, self.passes, self.play_deg, scene)
