"""The engine's settings, and the choice of a simulation for each family of body."""

from typing import ClassVar

from bodybrain.core.errors import UnavailableError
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
        try:
            import pybullet  # it prints a line as it loads
        except ImportError:
            raise UnavailableError(
                "PyBullet is not installed. Add it with: pip install 'bodybrain[pybullet]'"
            ) from None
        if isinstance(scene, LimbScene):
            return OneByOne(lambda column: LimbRobot(pybullet, self, scene, column))
        return OneByOne(lambda column: SpringRobot(pybullet, self, scene, column))
