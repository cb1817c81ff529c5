"""Height-field ground."""

import numpy as np
from numpy.typing import ArrayLike

from bodybrain.core.arrays import WIDTH, Floats
from bodybrain.core.errors import UserError
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import clamp
from bodybrain.core.lanes import Lanes, floor, gather_pair, load, minimum, store, where


class Ground:
    """A height field for each episode. It starts at x = 0, and goes on level past both ends."""

    def __init__(self, spacing_m: float, heights_m: ArrayLike) -> None:
        """`heights_m` is (batch, points). Raises `UserError` for a slope over 45 degrees."""
        self.spacing_m = float(spacing_m)
        self.heights_m: Floats = np.array(heights_m, np.float32, order="C")
        shape = self.heights_m.shape
        if len(shape) != 2 or shape[0] % WIDTH or shape[1] < 2:
            raise UserError(
                f"A ground cannot have the shape {shape}. Give each seed a row of two heights or "
                "more."
            )
        # Past this, a box could hit the ground with a face other than its lowest.
        if not np.abs(np.diff(self.heights_m)).max() < self.spacing_m:
            raise UserError(
                "A ground's slopes must stay under 45 degrees. Lower its steps, or widen its "
                "spacing."
            )

    @property
    def x_m(self) -> Floats:
        return np.arange(self.heights_m.shape[1], dtype=np.float32) * np.float32(self.spacing_m)

    def height_at(self, x: Floats) -> Floats:
        """The height under each of the (..., batch) positions."""
        heights = np.array(x, np.float32, order="C").reshape(-1, len(self.heights_m))
        _look_up(self.heights_m, self.spacing_m, heights)
        return heights.reshape(x.shape)

    def highest(self, x: Floats) -> Floats:
        """(batch,): the top of the ground over the span of each column of (positions, batch)."""
        between = (x.min(axis=0)[:, None] < self.x_m) & (self.x_m < x.max(axis=0)[:, None])
        crests = np.where(between, self.heights_m, -np.inf).max(axis=1)
        return np.asarray(np.maximum(crests, self.height_at(x).max(axis=0)))


@inline
def ground_under(heights: Floats, block: int, spacing: float, x: Lanes) -> tuple[Lanes, Lanes]:
    """The height and the slope at `x`."""
    last = heights.shape[1] - 1
    position = x * (1 / spacing)
    inside = clamp(position, 0.0, last)
    cell = minimum(floor(inside), last - 1)
    left, right = gather_pair(heights, block, cell)
    rise = right - left
    slope = where(abs(inside - position) > 0, 0.0, rise * (1 / spacing))
    return left + rise * (inside - cell), slope


@kernel
def _look_up(heights: Floats, spacing: float, values: Floats) -> None:
    for row in range(len(values)):
        for block in range(values.shape[1] // WIDTH):
            store(
                values,
                row,
                block,
                ground_under(heights, block, spacing, load(values, row, block))[0],
            )
