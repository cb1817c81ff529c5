"""Laying parts on the bed."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from bodybrain.core.errors import UserError
from bodybrain.fabrication.settings import MARGIN_MM, Print
from bodybrain.fabrication.solids import Job, Part, mesh_of, overhang_mm2, union
from bodybrain.morphology.blocks import pose_of


def lay_out(job: Job, settings: Print) -> list[list[Part]]:
    """In rows, the deepest first, on as many plates as it takes. Each part stands on the bed."""
    room, plates = np.array(settings.room_mm), list[list[Part]]()
    parts = [_lying(part, settings) if job.turnable else part for part in job.parts]
    x, y, row = 0.0, np.inf, 0.0
    for part in sorted(parts, key=lambda part: -np.ptp(part.bounds[:, 1])):
        low, high = part.bounds
        if ((size := high - low) > room + 1e-6).any():
            raise UserError(
                f"The part '{part.name}' is {in_words(size)}, and the bed has room for "
                f"{in_words(room)}. Lower {job.grow}, or raise print.bed_mm."
            )
        if x + size[0] > room[0] + 1e-6:
            x, y = 0, y + row + MARGIN_MM
        if y + size[1] > room[1] + 1e-6:
            plates.append([])
            x = y = 0
        row = row if x else size[1]
        plates[-1].append(part.moved(pose_of([x, y, 0] - low)))
        x += size[0] + MARGIN_MM
    return [_centred(plate, settings) for plate in plates]


def in_words(size_mm: Sequence[float] | np.ndarray) -> str:
    return " x ".join(f"{side:.0f}" for side in size_mm) + " mm"


def _lying(part: Part, settings: Print) -> Part:
    """On whichever of its six sides fits, and is lowest, steadiest and in least need of support."""
    points, triangles = mesh_of(union(part.solids))

    def trouble(turn: np.ndarray) -> tuple[bool, float]:
        turned = points @ turn.T
        size, foot = np.ptp(turned, axis=0), turned[turned[:, 2] < turned[:, 2].min() + 0.01]
        tippy = np.ptp(foot[:, :2], axis=0).min() < 2
        effort = overhang_mm2(turned, triangles) + 150 * size[2] + 0.01 * size[1]
        return bool((size > settings.room_mm).any()), effort + 1000 * tippy

    pose = np.eye(4)
    pose[:3, :3] = min(Rotation.create_group("O").as_matrix().round(), key=trouble)
    return part.moved(pose)


def _centred(plate: list[Part], settings: Print) -> list[Part]:
    far = np.max([part.bounds[1] for part in plate], axis=0)
    return [part.moved(pose_of((settings.bed_mm - far) / 2 * [1, 1, 0])) for part in plate]
