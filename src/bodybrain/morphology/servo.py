"""The motor that a printed kit is built round."""

from typing import Annotated

from pydantic import Field

from bodybrain.core.settings import Settings

_Mm = Annotated[float, Field(ge=2, le=200)]


class Servo(Settings):
    """A hobby servo, by default the SG90. Its shaft is half its width from one end."""

    case_mm: tuple[_Mm, _Mm, _Mm] = (22.8, 12.2, 31.0)
    """Its length, its width, and its height to the top of its horn."""

    tabs_mm: tuple[_Mm, _Mm] = (28.0, 16.0)
    """How far apart the holes in its tabs are, and how high the tabs are above its base."""

    horn_mm: tuple[_Mm, _Mm] = (16.0, 7.0)
    """The reach of a one-armed horn from the shaft, and its width."""

    mass_g: float = Field(9.0, gt=0, le=10_000)
    """With its horn."""

    torque_n_m: float = Field(0.176, gt=0, le=1000)
    """At a stall."""

    speed_rad_s: float = Field(10.5, gt=0, le=1000)
    """With no load."""

    range_deg: float = Field(180.0, gt=0, le=3600)
    """How far it can turn."""
