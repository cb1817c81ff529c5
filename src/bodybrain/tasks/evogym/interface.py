"""Between Evolution Gym's observation and action for one body, and the ports of its grid."""

import numpy as np

from bodybrain.core.arrays import Indices
from bodybrain.core.records import Interface, Port, Ports
from bodybrain.morphology.evogym_materials import LEAST_ACTION, MOST_ACTION, VOXEL_M, point_order
from bodybrain.morphology.lattice import Lattice
from bodybrain.morphology.voxels import MUSCLES, Voxels
from bodybrain.tasks.evogym.courses import Course
from bodybrain.tasks.evogym.features import SENSES, SIGNED
from bodybrain.tasks.voxel import PLACE_GAIN, SHAPE_GAIN, VoxelTask


def muscles(body: Voxels) -> Indices:
    """The voxel that each entry of an action drives."""
    return np.flatnonzero(np.isin(body.flat[0], MUSCLES))


def interface(task: VoxelTask, course: Course, body: Voxels) -> Interface:
    lattice = Lattice(body)
    order = point_order(lattice.corners)
    corners = np.zeros((body.flat.shape[1], 4), int)
    corners[lattice.voxel] = order.argsort()[lattice.corners]
    sensors: list[Port] = []
    common, first = [], 0
    for group in course.senses:
        if group == "P":
            first, meaning = len(sensors), "m from the centre"
            sensors += [Port(f"point{n}.{a}", (), meaning) for a in "xy" for n in range(len(order))]
            continue
        for name in SENSES[group].features:
            common.append((len(sensors), SENSES[group].gain, name in SIGNED))
            sensors.append(Port(name, (), SENSES[group].meaning))
    meaning = f"the muscle's goal, from {LEAST_ACTION} to {MOST_ACTION} times its length"
    motors = tuple(Port(f"voxel{voxel}", (), meaning) for voxel in muscles(body))
    shown = slice(None if task.voxel_sensors else 0)
    parameters = {
        "cycle_steps": task.cycle_steps,
        "common": common,
        "x": (first + corners)[shown].tolist(),
        "points": len(order),
        "codes": body.flat[0, shown].tolist(),
        "muscles": muscles(body).tolist(),
        "gains": (SHAPE_GAIN, PLACE_GAIN, VOXEL_M),
    }
    return Interface(Ports(tuple(sensors), motors), Wiring, parameters)


class Wiring:
    """Turns Evolution Gym's observation into the brain's readings, and commands into its action."""

    def __init__(
        self,
        cycle_steps: int,
        common: list[tuple[int, float, bool]],
        x: list[list[int]],
        points: int,
        codes: list[int],
        muscles: list[int],
        gains: tuple[float, float, float],
    ) -> None:
        self.cycle_steps, self.common, self.muscles, self.gains = (
            cycle_steps,
            common,
            muscles,
            gains,
        )
        self.corners = np.reshape(x, (-1, 1, 4)).astype(int) + np.array([[0], [points]])
        self.codes = np.reshape(codes, (-1, 1))
        self.step = 0

    def reset(self) -> None:
        self.step = 0

    def readings(self, observation: np.ndarray) -> np.ndarray:
        turn = 2 * np.pi * self.step / self.cycle_steps
        self.step += 1
        common = [
            gain * (observation[index] - 2 * np.pi * (angle and observation[index] > np.pi))
            for index, gain, angle in self.common
        ]
        shape, place, voxel_m = self.gains
        # From four corners to the mean edge along x, that along y, and the middle.
        means = np.array([[-2, -2, 1], [2, -2, 1], [-2, 2, 1], [2, 2, 1]]) / (4 * voxel_m)
        own = (observation[self.corners] @ means - np.eye(2, 3)) * [shape, shape, place]
        voxels = np.hstack([self.codes > 0, self.codes == [1, 2, 3, 4], own.reshape(-1, 6)])
        return np.hstack([np.sin(turn), np.cos(turn), common, (voxels * (self.codes > 0)).ravel()])

    def action(self, commands: np.ndarray) -> np.ndarray:
        return np.asarray(1.1 + 0.5 * np.clip(commands[self.muscles], -1, 1))
