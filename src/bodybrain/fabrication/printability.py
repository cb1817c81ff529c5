"""Letting what can be printed steer a search."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError
from bodybrain.core.settings import Count, Settings
from bodybrain.morphology.limbs import LimbTrees
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.tissue import CELL_M, Tissues
from bodybrain.morphology.truss import Trusses
from bodybrain.morphology.voxels import MUSCLES, Voxels

UNPRINTABLE = -1e6
"""The fitness of a body that is only just past a limit."""
PLA_KG_M3 = 1240.0

Trait = Literal["thinnest_mm", "motors", "torque_n_m"]


class Printability(Settings):
    """Limits on a body, scaled so that its longest part is `longest_mm`. One that is past any of
    them ranks below all that are not, by how far past it is."""

    longest_mm: float = Field(200.0, gt=0, le=100_000)
    """Of a limb or a bar, or of a whole body of voxels or cells."""

    thinnest_mm: float | None = Field(None, gt=0)
    """The least side of a limb, length of a bar, or width of a voxel or a cell."""

    motors: Count | None = Field(None, ge=0)
    """The most motors, actuators or muscles."""

    torque_n_m: float | None = Field(None, gt=0)
    """The most that a joint's motor may have, for the same gait in solid PLA at that size."""

    costs: tuple[Trait, ...] = Field((), max_length=3)
    """Those of the three that are further objectives. Thicker is better, and less of the others."""

    @property
    def wanted(self) -> list[str]:
        traits = "thinnest_mm", "motors", "torque_n_m"
        return [name for name in traits if name in self.costs or getattr(self, name) is not None]

    def traits(self, bodies: Any) -> dict[str, Doubles]:
        """(batch,) for each that is wanted."""
        found = _traits(bodies, self.longest_mm) if self.wanted else {}
        if missing := set(self.wanted) - found.keys():
            raise UserError(
                f"This kind of body has no {min(missing)}. Take it out of [printability]."
            )
        return {name: np.asarray(found[name], float) for name in self.wanted}

    def judged(self, fitness: Doubles, traits: dict[str, Doubles]) -> Doubles:
        excess = np.zeros(len(fitness))
        for name, values in traits.items():
            if (limit := getattr(self, name)) is not None:
                past = limit - values if name == "thinnest_mm" else values - limit
                excess += np.maximum(past, 0) / (limit or 1)
        return np.where(excess > 0, UNPRINTABLE * (1 + excess), fitness)

    def objectives(self, traits: dict[str, Doubles]) -> list[Doubles]:
        return [traits[name] * (1 if name == "thinnest_mm" else -1) for name in self.costs]

    @property
    def cost_names(self) -> tuple[str, ...]:
        return tuple(f"minus_{name}" if name == "thinnest_mm" else name for name in self.costs)


def _traits(bodies: Any, longest_mm: float) -> dict[str, Any]:
    if isinstance(bodies, Linkage):
        present, length, thickness = bodies.present, bodies.length_m, bodies.thickness_m
        sides = np.where(present, [length, thickness, thickness], np.nan).T.astype(float)
        moving = present[1:] & (bodies.lower_rad < bodies.upper_rad)
        rows = zip(
            sides, bodies.mass_kg.T.astype(float), (bodies.torque_n_m * moving).T, strict=True
        )
        return _rigid(rows, longest_mm)
    if isinstance(bodies, LimbTrees):
        own = (
            (2 * t.shapes["half_m"], t.limbs["mass_kg"], t.hinges["torque_n_m"])
            for t in bodies.trees
        )
        return _rigid(own, longest_mm)
    if isinstance(bodies, Voxels):
        filled, axes = bodies.codes > 0, range(1, bodies.codes.ndim)
        spans = [filled.any(axis=tuple(set(axes) - {axis})).sum(axis=1) for axis in axes]
        muscles = bodies.counts(MUSCLES)["muscles"]
        return {"thinnest_mm": longest_mm / np.max(spans, axis=0), "motors": muscles}
    if isinstance(bodies, Tissues):
        body = bodies.stages[-1]
        cells = np.ptp(
            np.where(body.used[..., None], body.position_m, body.position_m[:, :1]), axis=1
        )
        return {
            "thinnest_mm": longest_mm / (1 + cells.max(axis=1) / CELL_M),
            "motors": _actuators(body),
        }
    if isinstance(bodies, Trusses):
        ends = bodies.position_m[np.arange(len(bodies))[:, None, None], bodies.ends].astype(float)
        lengths, present = (
            np.linalg.norm(ends[:, :, 0] - ends[:, :, 1], axis=2),
            bodies.stiffness > 0,
        )
        longest = lengths.max(axis=1, where=present, initial=1e-9)
        shortest = np.minimum(lengths.min(axis=1, where=present, initial=np.inf), longest)
        return {"thinnest_mm": longest_mm * shortest / longest, "motors": _actuators(bodies)}
    return {}


def _actuators(body: Trusses) -> Any:
    return np.count_nonzero(body.strokes.any(axis=2) & (body.stiffness > 0), axis=1)


def _rigid(bodies: Any, longest_mm: float) -> dict[str, Any]:
    """Each body is its parts' sides, their masses, and its joints' torques."""
    rows = []
    for sides, masses, torques in bodies:
        scale = longest_mm / 1000 / np.nanmax(sides)
        weight = PLA_KG_M3 * np.nansum(sides.prod(axis=1)) * scale**3 / masses.sum()
        rows.append(
            (
                1000 * scale * np.nanmin(sides),
                np.count_nonzero(torques),
                torques.max(initial=0) * weight * scale,
            )
        )
    return dict(zip(("thinnest_mm", "motors", "torque_n_m"), np.array(rows).T, strict=True))
