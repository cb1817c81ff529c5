"""What bears on printing a body, at the scale at which its longest part has a given length."""

from typing import Any

import numpy as np

from bodybrain.morphology.limbs import LimbTrees
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.tissue import CELL_M, Tissues
from bodybrain.morphology.truss import Trusses
from bodybrain.morphology.voxels import MUSCLES, Voxels

PLA_KG_M3 = 1240.0


def traits_of(bodies: Any, longest_mm: float) -> dict[str, Any]:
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
