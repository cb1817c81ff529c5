"""One small network, run in every voxel, whose copies talk to their neighbours.

After Medvet, Bartoli, De Lorenzo and Fidel (2020). No weight belongs to any one voxel, so the brain
still works when the body changes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.errors import UserError
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import tanh
from bodybrain.core.lanes import Lanes, aligned_zeros, any_lane, load, store, where
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count


class _Wiring(NamedTuple):
    common: Indices
    """The sensors that every voxel reads."""
    present: Indices
    own: Indices
    """(voxels, kinds): a voxel's other sensors."""
    neighbours: Indices
    """(voxels, sides), with the number of voxels where the grid ends."""


class Shared(Controller):
    """The same layer of tanh units in each voxel. It reads the voxel's own sensors, the task's, and
    what its neighbours said a step ago, and gives the voxel's command and what it says next."""

    normalise: bool = False
    """Standardise each sensor by its mean and deviation over the run so far."""

    units: Count = Field(8, ge=1, le=256)
    """Hidden units in each voxel."""

    channels: Count = Field(2, ge=0, le=16)
    """Numbers that a voxel says to its neighbours."""

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        """Strong enough, from the clock and to the outputs, that a random brain beats fully."""
        hidden, output = (rng.standard_normal((count, *s), np.float32) for s in self._shapes(ports))
        hidden *= hidden.shape[2] ** -0.5
        hidden[..., 1:3] *= 0.7 * hidden.shape[2] ** 0.5
        output *= 2 * output.shape[2] ** -0.5
        return np.hstack([weights.reshape(count, -1) for weights in (hidden, output)])

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Networks(genes, _wiring(ports), self.units, self.channels)

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        first, second = self._shapes(ports)
        hidden, output = np.split(genes, [np.prod(first)])
        wiring = {name: indices.tolist() for name, indices in _wiring(ports)._asdict().items()}
        weights = {
            "hidden": hidden.reshape(first).tolist(),
            "output": output.reshape(second).tolist(),
        }
        return Network, wiring | weights

    def _shapes(self, ports: Ports) -> tuple[tuple[int, int], tuple[int, int]]:
        """A unit's row is its bias, then the common sensors, the voxel's own, and the messages."""
        common, _, own, neighbours = _wiring(ports)
        inputs = 1 + len(common) + own.shape[1] + neighbours.shape[1] * self.channels
        return (self.units, inputs), (1 + self.channels, 1 + self.units)


def _wiring(ports: Ports) -> _Wiring:
    at: dict[tuple[float, ...], dict[str, int]] = {motor.position: {} for motor in ports.motors}
    common = []
    for number, sensor in enumerate(ports.sensors):
        if sensor.position in at:
            at[sensor.position][sensor.kind] = number
        else:
            common.append(number)
    if len(at) < max(len(ports.motors), 1) or not all("present" in own for own in at.values()):
        raise UserError(
            "The controller 'shared' needs voxels with sensors of their own. Use a voxel task, "
            "with task.voxel_sensors = true."
        )
    present = [own.pop("present") for own in at.values()]
    axes = [np.unique(axis, return_inverse=True)[1] for axis in np.array(list(at)).T]
    grid = np.full([axis.max() + 2 for axis in axes], len(at))  # the spare row is both ends
    grid[tuple(axes)] = np.arange(len(at))
    neighbours = [
        np.roll(grid, by, axis)[tuple(axes)] for axis in range(len(axes)) for by in (1, -1)
    ]
    own = [list(kinds.values()) for kinds in at.values()]
    tables = common, present, own, np.transpose(neighbours)
    return _Wiring(*(np.array(table, np.intp, order="C") for table in tables))


class Network:
    """A layer of tanh units in each voxel. The first output is its command, and the rest are heard
    by its neighbours at the next step."""

    def __init__(self, **tables: list[list[float]]) -> None:
        self.tables = {name: np.array(table) for name, table in tables.items()}
        self.reset()

    def reset(self) -> None:
        self.said = np.zeros((len(self.tables["own"]) + 1, len(self.tables["output"]) - 1))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        t, ones = self.tables, np.ones((len(self.said) - 1, 1))
        heard = self.said[t["neighbours"]].reshape(len(ones), -1)
        seen = np.hstack([ones, ones * inputs[t["common"]], inputs[t["own"]], heard])
        outputs = np.tanh(np.hstack([ones, np.tanh(seen @ t["hidden"].T)]) @ t["output"].T)
        outputs *= inputs[t["present"], None] > 0
        self.said[:-1] = outputs[:, 1:]
        return np.asarray(outputs[:, 0])


class _Networks(Brains):
    def __init__(self, genes: Floats, wiring: _Wiring, hidden: int, channels: int) -> None:
        blocks, voxels = len(genes) // WIDTH, len(wiring.own)
        self._wiring, self._hidden, self._channels = wiring, hidden, channels
        self._genes = aligned_zeros((blocks, genes.shape[1], WIDTH))
        self._genes[:] = genes.reshape(blocks, WIDTH, -1).swapaxes(1, 2)
        self._heard, self._said = aligned_zeros((2, (voxels + 1) * channels, len(genes)))
        inputs = wiring.own.shape[1] + wiring.neighbours.shape[1] * channels
        self._units = aligned_zeros((2 * hidden + inputs, WIDTH))
        self._actions = aligned_zeros((voxels, len(genes)))

    def act(self, observations: Floats, running: Flags) -> Floats:
        self._heard, self._said = self._said, self._heard
        _think(
            self._genes,
            self._wiring,
            self._hidden,
            self._channels,
            observations,
            running[None],
            self._heard,
            self._said,
            self._units,
            self._actions,
        )
        return self._actions

    def reset(self, which: Flags) -> None:
        self._heard[:, which] = self._said[:, which] = 0


@inline
def _weigh(drive: Lanes, genes: Floats, gene: int, units: Floats, first: int, end: int) -> Lanes:
    for unit in range(first, end):
        drive += load(genes, gene + unit - first, 0) * load(units, unit, 0)
    return drive


@kernel
def _think(
    genes: Floats,
    wiring: _Wiring,
    hidden: int,
    channels: int,
    observations: Floats,
    running: Flags,
    heard: Floats,
    said: Floats,
    units: Floats,
    actions: Floats,
) -> None:
    """`units` holds the common part of each unit's drive, the units, and one voxel's inputs."""
    common, inputs = len(wiring.common), 2 * hidden
    width = 1 + common + len(units) - inputs
    for block in range(len(genes)):
        if not any_lane(load(running, 0, block)):
            continue
        own = genes[block]
        for unit in range(hidden):
            drive = load(own, unit * width, 0)
            for sensor in range(common):
                reading = load(observations, wiring.common[sensor], block)
                drive += load(own, unit * width + 1 + sensor, 0) * reading
            store(units, unit, 0, drive)
        for voxel in range(len(wiring.own)):
            row = inputs
            for sensor in wiring.own[voxel]:
                store(units, row, 0, load(observations, sensor, block))
                row += 1
            for neighbour in wiring.neighbours[voxel]:
                for channel in range(channels):
                    store(units, row, 0, load(heard, neighbour * channels + channel, block))
                    row += 1
            for unit in range(hidden):
                gene = unit * width + 1 + common
                drive = _weigh(load(units, unit, 0), own, gene, units, inputs, len(units))
                store(units, hidden + unit, 0, tanh(drive))
            present = load(observations, wiring.present[voxel], block) > 0
            for output in range(1 + channels):
                gene = hidden * width + output * (1 + hidden)
                drive = _weigh(load(own, gene, 0), own, gene + 1, units, hidden, inputs)
                value = where(present, tanh(drive), 0)
                if output:
                    store(said, voxel * channels + output - 1, block, value)
                else:
                    store(actions, voxel, block, value)
