"""Episodes of voxel robots: what flat and solid ones have in common."""

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import kernel
from bodybrain.core.protocols import Engine
from bodybrain.core.records import Conditions
from bodybrain.morphology.springs import SpringScene
from bodybrain.morphology.voxels import Voxels
from bodybrain.tasks.springs import Drive, SpringWorld
from bodybrain.tasks.voxel import CODES, PLACE_GAIN, SHAPE_GAIN, VoxelTask


class VoxelWorld(SpringWorld):
    """The robot is the first object of the scene. `common` is how many sensors the task adds."""

    _task: VoxelTask

    def __init__(
        self,
        task: VoxelTask,
        bodies: Voxels,
        scene: SpringScene,
        engine: Engine,
        conditions: Conditions,
        common: int,
        drive: Drive,
    ) -> None:
        self._bodies, (batch, voxels) = bodies, bodies.flat.shape
        self._voxel_of_cell = np.flatnonzero(bodies.flat.any(axis=0))
        own = scene.net.cells.corners[:, : len(self._voxel_of_cell)]
        self.corners = np.full((batch, voxels, own.shape[2]), -1)
        """(batch, voxels, corners): the robot's points."""
        self.corners[:, self._voxel_of_cell] = own

        kinds = (1 + CODES + task.dimensions * (task.dimensions + 1)) * task.voxel_sensors
        sizes = own.max() + 1, common + kinds * voxels
        super().__init__(task, scene, engine, conditions, drive, *sizes, bodies.defects)
        self.common = self._observations[2 : 2 + common]
        self._local = self._observations[2 + common :].reshape(voxels, kinds, batch)
        if kinds:
            codes = bodies.flat.T[:, None]
            self._local[:, :1] = codes > 0
            self._local[:, 1 : 1 + CODES] = codes == np.arange(1, CODES + 1)[:, None]

    def measures(self) -> dict[str, Floats]:
        return self._bodies.counts(self._task.muscle_codes)

    def costs(self) -> list[Floats]:
        return [self.measures()[name] for name in self._task.costs]

    def actuation(self, column: int) -> Floats:
        """For each of the robot's cells, its command if it is a muscle."""
        muscle = np.isin(self._bodies.flat[column], self._task.muscle_codes)
        commands: Floats = self._actions[:, column] * muscle * (self.steps[column] > 0)
        return commands[self._voxel_of_cell]

    def sense(self, which: Flags) -> None:
        super().sense(which)
        if self._task.voxel_sensors:
            position, cell_m = self.scene.position_m, self.scene.setting.cell_m
            _sense(position, self.corners, cell_m, which, self.centre_m, self._local)


@kernel
def _sense(
    position: Floats,
    corners: Indices,
    cell_m: float,
    which: Flags,
    centre: Floats,
    local: Floats,
) -> None:
    """Find each voxel's deformation gradient and place."""
    dimensions, count = position.shape[2], corners.shape[2]
    shape_gain, place_gain = SHAPE_GAIN * 2 / (count * cell_m), PLACE_GAIN / cell_m
    for column in range(len(which)):
        if not which[column]:
            continue
        at = position[column]
        for voxel in range(corners.shape[1]):
            if corners[column, voxel, 0] < 0:
                continue
            for axis in range(dimensions):
                middle = x = y = z = np.float32(0)
                for corner in range(0, count, 4):
                    a = at[np.uint64(corners[column, voxel, corner]), axis]
                    b = at[np.uint64(corners[column, voxel, corner + 1]), axis]
                    c = at[np.uint64(corners[column, voxel, corner + 2]), axis]
                    d = at[np.uint64(corners[column, voxel, corner + 3]), axis]
                    x, y = x + (b - a) + (d - c), y + (c - a) + (d - b)
                    z, middle = a + b + c + d - z, middle + a + b + c + d
                row = 1 + CODES + axis * (dimensions + 1)
                local[voxel, row, column] = shape_gain * x - SHAPE_GAIN * (axis == 0)
                local[voxel, row + 1, column] = shape_gain * y - SHAPE_GAIN * (axis == 1)
                if dimensions == 3:
                    local[voxel, row + 2, column] = shape_gain * z - SHAPE_GAIN * (axis == 2)
                offset = middle / count - centre[axis, column]
                local[voxel, row + dimensions, column] = place_gain * offset
