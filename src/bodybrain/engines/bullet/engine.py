"""The engine's settings, and the choice of a simulation for each family of body."""

from typing import ClassVar

from bodybrain.core.errors import needing
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.engines.bullet.limbs import LimbRobot
from bodybrain.engines.bullet.springs import SpringRobot
from bodybrain.engines.one_by_one import OneByOne
from bodybrain.morphology.limb_scene import LimbScene
from bodybrain.morphology.springs import SpringScene


class BulletEngine(Engine):
    """PyBullet, one robot at a time. The audit's second opinion on solid voxels, trusses and limb
    trees."""

    provides: ClassVar = frozenset({"solid voxel physics", "truss physics", "limb physics"})

    def simulate(self, scene: SpringScene | LimbScene) -> Simulation:
        with needing("pybullet", "The engine PyBullet"):
            import pybullet  # it prints a line as it loads
        if isinstance(scene, LimbScene):
            return OneByOne(lambda column: LimbRobot(pybullet, self, scene, column))
        return OneByOne(lambda column: SpringRobot(pybullet, self, scene, column))
