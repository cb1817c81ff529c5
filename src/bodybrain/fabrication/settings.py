"""How to print."""

from typing import Annotated

from pydantic import Field

from bodybrain.core.settings import Settings
from bodybrain.morphology.servo import Servo

_Mm = Annotated[float, Field(ge=1, le=10_000)]
MARGIN_MM = 5.0
"""Kept free at the edges of the bed, and between two pieces."""


class Print(Settings):
    """For `export`, as `--set print.KEY=VALUE`."""

    bed_mm: tuple[_Mm, _Mm, _Mm] = (220.0, 220.0, 250.0)
    """The printer's width, depth and height."""

    scale: float | None = Field(None, ge=1e-4, le=1000)
    """Printed size over simulated size. By default life size, or the largest that fits the bed."""

    voxel_mm: float | None = Field(None, ge=0.1, le=1000)
    """The side of a voxel, or the width of a cell. By default 10, or the largest that fits the
    bed."""

    depth: float = Field(1.0, gt=0, le=1000)
    """Of a flat body of voxels or cells, in those widths."""

    smooth: bool = False
    """Round off a body of voxels or cells."""

    mould: bool = False
    """Print an open mould for that body instead, to cast it in silicone."""

    wall_mm: float = Field(0.8, ge=0.05, le=50)
    """The thinnest wall that the printer can make."""

    clearance_mm: float = Field(0.4, ge=0.05, le=2)
    """Between parts that must move, and round a servo."""

    ball_mm: float = Field(6.0, ge=3, le=100)
    """The diameter of a truss's balls. Its bars are half as thick."""

    actuator_mm: tuple[_Mm, _Mm] = (20.0, 5.0)
    """The length and the diameter of a truss's linear actuators. A short bar has a shorter seat."""

    servo: Servo = Servo()
    """For a kit."""

    density_kg_m3: float = Field(1240.0, ge=100, le=20_000)
    """Of the plastic. This is PLA's."""

    @property
    def room_mm(self) -> tuple[float, float, float]:
        width, depth, height = self.bed_mm
        return width - 2 * MARGIN_MM, depth - 2 * MARGIN_MM, height
