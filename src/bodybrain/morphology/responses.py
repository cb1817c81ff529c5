"""What an infrared sensor reads of a thing, by its gap and its angle: a formula, or a table."""

import re
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError, naming
from bodybrain.core.settings import Settings
from bodybrain.core.sheets import read_sheet

MAX_BYTES = 100_000
_UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001}

Reading = Annotated[float, Field(ge=0, le=1)]


class Response(Settings):
    """With the gap g between two surfaces, and the thing at an angle a off the sensor's bearing,
    the formula is abs((g - origin_m) / scale_m) ^ power x 0.5 ^ (abs(a / half_deg) ^ sharpness).
    A table takes its place if there is one."""

    range_m: float = Field(0.1, gt=0, le=100)
    """Past this gap the formula gives zero."""

    nearest_m: float = Field(0.0, ge=0, le=100)
    """A smaller gap reads as this one."""

    origin_m: float = Field(0.1, ge=-100, le=100)
    """The gap at which the formula would be zero, or infinite."""

    scale_m: float = Field(0.1, ge=1e-6, le=100)
    """How far from that gap it gives 1."""

    power: float = Field(2.0, ge=-20, le=20)
    """Below zero for an inverse law."""

    half_deg: float = Field(30.0, ge=1, le=180)
    """The angle at which the reading is halved."""

    sharpness: float = Field(2.0, gt=0, le=50)
    """2 gives a Gaussian, and more gives a flatter top."""

    gaps_m: tuple[Annotated[float, Field(ge=0, le=100)], ...] = ()
    """Of the table's rows, rising. Past the last, the reading is zero."""

    angles_deg: tuple[Annotated[float, Field(ge=-180, le=180)], ...] = ()
    """Of its columns, rising and anticlockwise. If none is below zero, they serve both sides."""

    readings: tuple[tuple[Reading, ...], ...] = ()
    """A row for each gap, from 0 to 1."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.gaps_m or self.angles_deg or self.readings):
            if self.power < 0 and self.nearest_m <= self.origin_m <= self.range_m:
                raise ValueError("the formula is infinite within its range. Lower origin_m.")
            return self
        for name, values in (("gaps", self.gaps_m), ("angles", self.angles_deg)):
            if len(values) < 2 or np.diff(values).min() <= 0:
                raise ValueError(f"a table needs two or more {name}, rising, and none twice.")
        if [len(row) for row in self.readings] != [len(self.angles_deg)] * len(self.gaps_m):
            raise ValueError("readings needs a row for each gap, with a number for each angle.")
        return self

    @property
    def reach_m(self) -> float:
        return self.gaps_m[-1] if self.gaps_m else self.range_m

    def sample(self, gaps_m: Doubles, angles_deg: Doubles) -> Doubles:
        """(gaps, angles), for gaps within reach. A formula is not yet capped at 1."""
        if not self.readings:
            gaps_m = np.maximum(gaps_m, self.nearest_m)
            head_on = np.abs((gaps_m - self.origin_m) / self.scale_m) ** self.power
            aside = 0.5 ** (np.abs(angles_deg / self.half_deg) ** self.sharpness)
            return np.minimum(np.outer(head_on, aside), 100)
        angles_deg = angles_deg if self.angles_deg[0] < 0 else np.abs(angles_deg)
        rows = np.array([np.interp(angles_deg, self.angles_deg, r, 0, 0) for r in self.readings])
        return np.array([np.interp(gaps_m, self.gaps_m, column) for column in rows.T]).T


def read_csv(path: Path) -> Response:
    """The header is `gap_mm` and the angles in degrees. Each row is a gap and its readings."""
    (_, (corner, *_)), *_ = rows = read_sheet(path, MAX_BYTES)
    with naming(path):
        if not (unit := re.fullmatch(r"gap[ _(\[]+([cm]?m)[)\]]?", corner.lower())):
            raise UserError(
                f"the header starts with '{corner[:40]}'. Start it with gap_mm, gap_cm or gap_m, "
                "and then give the angles in degrees."
            )
        rows[0].cells[0] = "0"
        numbers = []
        for line, cells in rows:
            try:
                numbers.append([float(cell) for cell in cells])
            except ValueError as error:
                raise UserError(f"line {line} has a cell that is no number: {error}.") from None
        table = np.array(numbers)
        gaps, angles, readings = table[1:, 0] * _UNITS_M[unit[1]], table[0, 1:], table[1:, 1:]
        if readings.max(initial=0) > 1:
            raise UserError("a reading is over 1. Divide them all by the sensor's full scale.")
        readings = readings[gaps.argsort()][:, angles.argsort()]
        columns = {"gaps_m": np.sort(gaps), "angles_deg": np.sort(angles), "readings": readings}
        return Response.parse({name: values.tolist() for name, values in columns.items()})
