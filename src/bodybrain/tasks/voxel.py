"""The base of every task for voxel bodies, flat or solid."""

from typing import ClassVar, Literal

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.core.records import Port, Ports
from bodybrain.morphology.voxels import MUSCLES, Voxels, places
from bodybrain.tasks.springs import SpringTask

CODES = 4
SHAPE_GAIN = 2.0
PLACE_GAIN = 0.3
"""These bring a voxel's sensors to about 1."""


class VoxelTask(SpringTask):
    """Every voxel of the grid has a motor, so that all bodies on one grid have the same ports."""

    dimensions: ClassVar[int]

    voxel_sensors: bool = True
    """Whether each voxel senses its material, its shape and its place in the body."""

    costs: tuple[Literal["voxels", "muscles", "joins"], ...] = ()
    """Counts to keep low, each as an objective of its own, for "nsga2" or "afpo"."""

    @property
    def cost_names(self) -> tuple[str, ...]:
        return self.costs

    @property
    def muscle_codes(self) -> tuple[int, ...]:
        return MUSCLES

    def voxel_ports(self, bodies: Voxels, common: list[Port], command: str) -> Ports:
        """The clock, the `common` sensors, and then the voxels'. Positions are in voxels."""
        if len(bodies.grid) != self.dimensions:
            example = "[5, 5]" if self.dimensions == 2 else "[10, 10, 10]"
            raise UserError(
                f"This task is in {self.dimensions}D, but the body is in {len(bodies.grid)}D. "
                f"Give encoding.shape {self.dimensions} sides, as in {example}."
            )
        axes, corners = "xyz"[: self.dimensions], places(bodies.grid)
        kinds = {"present": "1 if the body has this voxel"}
        kinds |= {f"code{code}": f"1 if its code is {code}" for code in range(1, CODES + 1)}
        for a in axes:
            change = f"{SHAPE_GAIN:g} x the change in {a} of its mean edge along {{}}, in voxels"
            kinds |= {f"d{a}/d{b}": change.format(b) for b in axes}
            kinds[a] = f"{PLACE_GAIN:g} x its {a} from the centre of the body, in voxels"
        sensors = [*self.clock_ports, *common]
        motors = []
        centres = (corners - corners.max(axis=0) / 2).tolist()
        for index, centre in zip(np.ndindex(bodies.grid), map(tuple, centres), strict=True):
            name = f"voxel{'_'.join(map(str, index))}"
            motors.append(Port(f"{name}.motor", centre, command))
            if self.voxel_sensors:
                sensors += [Port(f"{name}.{k}", centre, meaning) for k, meaning in kinds.items()]
        return Ports(tuple(sensors), tuple(motors))
