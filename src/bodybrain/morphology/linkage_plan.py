"""Linkages as people describe them: in a small TOML file, or as a chain of equal segments."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.arrays import Floats
from bodybrain.core.errors import suggest
from bodybrain.core.settings import Settings
from bodybrain.morphology.linkage import Linkage

MAX_PARTS = 200

_Fraction = Annotated[float, Field(ge=-1, le=1)]
_Limit = Annotated[float, Field(ge=-180, le=180)]


class PartPlan(Settings):
    """One box. Each part but the first hangs by its rear end from a motorised joint."""

    name: str = Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f]*$")
    """Names the part's sensors and motor."""

    parent: str | None = None
    """The part that it is joined to, listed above it. The default is the one just above."""

    twin: str | None = None
    """A part listed above, whose genes this one shares, so that the two change alike."""

    length_m: float = Field(0.8, ge=0.01, le=20)
    """From rear to tip."""

    thickness_m: float = Field(0.2, ge=0.01, le=20)
    """From side to side."""

    density_kg_m2: float = Field(5.0, ge=0.01, le=1e5)
    """Mass for each square metre of the box."""

    angle_deg: float = Field(0.0, ge=-360, le=360)
    """Where its tip points in the world as built: 0 is forward, 90 up, -90 down."""

    along: _Fraction = 1.0
    """Where the joint sits on the parent: -1 at its rear, 0 in the middle, 1 at its tip."""

    across: _Fraction = 0.0
    """Likewise from the parent's right side (-1) to its left (1)."""

    limits_deg: tuple[_Limit, _Limit] = (-45.0, 45.0)
    """How far the joint turns from the pose as built, anticlockwise. Equal limits lock it."""

    torque_n_m: float = Field(90.0, ge=0, le=1e6)
    """The motor's greatest torque. 0 makes the joint passive."""

    speed_rad_s: float = Field(5.0, gt=0, le=50)
    """The speed that the motor aims for."""

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        low, high = self.limits_deg
        if low > high:
            raise ValueError(f"limits_deg has the upper limit first. Write [{high:g}, {low:g}].")
        return self


class LinkagePlan(Settings):
    """A body file: a `[[part]]` table for each box, the torso first."""

    part: tuple[PartPlan, ...] = Field(max_length=MAX_PARTS)
    """The boxes."""

    @model_validator(mode="after")
    def _check_tree(self) -> Self:
        if len(self.part) < 2:
            raise ValueError("a body needs two parts at least. Add a [[part]] table.")
        above: list[str] = []
        for part in self.part:
            if part.name.lower() in map(str.lower, above):
                raise ValueError(f"two parts are named '{part.name}'. Rename one.")
            for role, other in (("parent", part.parent), ("twin", part.twin)):
                if other is not None and other.lower() not in map(str.lower, above):
                    fix = suggest(other, above) if above else f"The first part has no {role}."
                    raise ValueError(
                        f"'{other}', the {role} of '{part.name}', is not listed above it. {fix}"
                    )
            if part.twin is not None and part.twin.lower() == above[0].lower():
                raise ValueError(f"the first part has no joint, so '{part.name}' cannot twin it.")
            above.append(part.name)
        return self

    @classmethod
    def chain(cls, segments: int, range_deg: float) -> Self:
        """A straight chain that trails behind its torso. `segments` includes the torso."""
        trailing = (
            PartPlan(
                name=f"segment{number}",
                angle_deg=180,
                along=-1 if number == 1 else 1,
                limits_deg=(-range_deg, range_deg),
            )
            for number in range(1, segments)
        )
        return cls(part=(PartPlan(name="torso"), *trailing))

    @property
    def twins(self) -> list[tuple[int, int]]:
        """The numbers of each part that has a twin, and of that twin."""
        names = [part.name.lower() for part in self.part]
        return [(n, names.index(p.twin.lower())) for n, p in enumerate(self.part) if p.twin]

    def build(self) -> Linkage:
        """The body, as a batch of one."""
        names, jointed = tuple(part.name for part in self.part), self.part[1:]

        def column(key: str, parts: tuple[PartPlan, ...]) -> Floats:
            return np.array([getattr(part, key) for part in parts], np.float32)[..., None]

        rows = {name.lower(): row for row, name in enumerate(names)}
        limits = np.radians(column("limits_deg", jointed))
        return Linkage(
            names=names,
            parents=tuple(rows[(p.parent or names[j]).lower()] for j, p in enumerate(jointed)),
            length_m=column("length_m", self.part),
            thickness_m=column("thickness_m", self.part),
            density_kg_m2=column("density_kg_m2", self.part),
            angle_rad=np.radians(column("angle_deg", self.part)),
            along=column("along", jointed),
            across=column("across", jointed),
            lower_rad=limits[:, 0].copy(),
            upper_rad=limits[:, 1].copy(),
            torque_n_m=column("torque_n_m", jointed),
            speed_rad_s=column("speed_rad_s", jointed),
        )
