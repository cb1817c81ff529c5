"""Counter-based random numbers: a draw depends on an episode's seed and on nothing else.

numpy's normals would take almost half of a walker's time, and could not be keyed by episode.
"""

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import WIDTH, Flags, Floats, Seeds
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import log2
from bodybrain.core.lanes import (
    Bits,
    Lanes,
    aligned_zeros,
    any_lane,
    load,
    sqrt,
    store,
    to_bits,
    to_float,
    where,
)
from bodybrain.core.seeds import purpose_key

Keys = NDArray[np.uint32]


class Noise:
    """One stream for each episode of a batch. The batch is a multiple of 16.

    Streams with another `purpose` are independent, so a new one disturbs no existing draw.
    """

    def __init__(self, seeds: Seeds, purpose: str) -> None:
        if len(seeds) % WIDTH:
            raise ValueError(f"a batch of {len(seeds)} seeds is not a multiple of {WIDTH}")
        self._purpose = np.uint64(purpose_key(purpose))
        self._keys: Keys = aligned_zeros((3, len(seeds)), np.uint32)  # two halves and a counter
        self._all = np.ones(len(seeds), bool)
        self.restart(seeds, self._all)

    def restart(self, seeds: Seeds, which: Flags) -> None:
        """Begin the streams marked in `which` again, from their entries in `seeds`."""
        key = _scramble(_scramble(seeds[which]) ^ self._purpose)
        self._keys[:, which] = key >> np.uint64(32), key & np.uint64(0xFFFFFFFF), 0 * key

    def uniform(self, rows: int) -> Floats:
        """The next (rows, batch) values, uniform on (-1, 1)."""
        values = aligned_zeros((rows, self._keys.shape[1]))
        _add(self._keys, self._all[None], values, 1.0, False)
        return values

    def add_normal(self, values: Floats, deviation: float, which: Flags | None = None) -> None:
        """Add Gaussian noise, in place, to a C-contiguous float32 array of (rows, batch).

        Columns outside `which` get none, and their streams do not move on.
        """
        if values.shape[1] != self._keys.shape[1]:
            raise ValueError(f"{self._keys.shape[1]} streams cannot fill {values.shape}")
        if deviation:
            _add(self._keys, (self._all if which is None else which)[None], values, deviation, True)


def gaussian(shape: tuple[int, ...], deviation: float, rng: np.random.Generator) -> Floats:
    """A large table of normal values, several times faster than `rng` would draw them."""
    rows, columns = shape
    seeds = rng.integers(2**64, size=columns + -columns % WIDTH, dtype=np.uint64)
    values = aligned_zeros((rows, len(seeds)))
    Noise(seeds, "table").add_normal(values, deviation)
    return values[:, :columns]


def _scramble(x: Seeds) -> Seeds:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)


@inline
def _uniform(high: Bits, low: Bits, counter: Bits) -> Lanes:
    x = counter * 0x9E3779B1 + high
    x = (x ^ x >> 16) * 0x7FEB352D ^ low
    x = (x ^ x >> 15) * 0x846CA68B
    x = (x ^ x >> 16) * 0x7FEB352D
    return to_float(x >> 8) * 2.0**-23 - (1 - 2.0**-24)


@inline
def _normal(u: Lanes) -> Lanes:
    """The inverse of the normal distribution, to 0.1%, out to 5.4 deviations."""
    s = sqrt(4 - log2((1 - u) * (1 + u))) - 2
    tail = -0.18010799 + s * (0.02624857 - s * 0.00084605)
    return u * (1.25389035 + s * (0.88778904 + s * (0.46564356 + s * tail)))


@kernel
def _add(keys: Keys, which: Flags, values: Floats, scale: float, normal: bool) -> None:
    for block in range(keys.shape[1] // WIDTH):
        live = load(which, 0, block)
        if not any_lane(live):
            continue
        high, low, counter = load(keys, 0, block), load(keys, 1, block), load(keys, 2, block)
        size = where(live, scale, 0.0)
        for row in range(len(values)):
            u = _uniform(high, low, counter + row)
            store(
                values, row, block, load(values, row, block) + size * (_normal(u) if normal else u)
            )
        store(keys, 2, block, counter + to_bits(where(live, len(values), 0)))
