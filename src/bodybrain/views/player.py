"""A replay as one self-contained HTML page."""

from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bodybrain.core.pictures import Recording
from bodybrain.views import projection
from bodybrain.views.camera import follow, pace, robot_x, slowed
from bodybrain.views.pages import render
from bodybrain.views.palette import MATERIALS, fills

UNITS = 4000
"""Lengths are whole numbers, of which this many span the view."""
MOST_NUMBERS = 600_000
"""Past this, frames are left out, so that a page stays under about 5 MB."""
MOST_TRACES = 24
"""Of each kind."""
TRACE_POINTS = 1500


def player_data(recording: Recording) -> dict[str, Any]:
    """What the script in player.html draws."""
    recording = projection.heading_right(recording)
    camera, first = follow(recording), recording.pictures[0]

    def units(values: ArrayLike) -> Any:
        return np.rint(np.nan_to_num(values) * (UNITS / camera.width_m)).astype(int).tolist()

    # Corners that are always together are one point.
    weighted = (np.sqrt(2 + n) * p.outlines for n, p in enumerate(recording.pictures))
    sample = np.nan_to_num(sum(weighted, np.zeros(first.outlines.shape)))
    corners = sample.reshape(-1, sample.shape[2])
    _, kept, parts = np.unique(corners, axis=0, return_index=True, return_inverse=True)
    dimensions = first.outlines.shape[2]
    every = slice(None, None, 1 + len(recording.pictures) * len(kept) * dimensions // MOST_NUMBERS)
    pictures = recording.pictures[every]
    colours, painted = np.unique([fills(picture) for picture in pictures], return_inverse=True)
    used = {material for picture in pictures for material in set(picture.materials)}
    return {
        "step": recording.step_s * every.step,
        "slowed": slowed(recording),
        "pace": pace(recording),
        "aspect": camera.aspect,
        "width": UNITS,
        "unit": camera.width_m / UNITS,
        "start": units(camera.start_m),
        "mark": camera.mark_m,
        "centres": units(camera.centres_m[every]),
        "ground": units(first.ground),
        "scenery": [
            [units(outline), *paint]
            for outline, *paint in zip(*projection.scenery(first), strict=True)
        ],
        "trail": None if camera.trail_m is None else units(camera.trail_m[every]),
        "traces": _traces(recording, every),
        "parts": parts.reshape(first.outlines.shape[:2]).tolist(),
        "points": units([p.outlines.reshape(-1, dimensions)[kept] for p in pictures]),
        "joints": units([picture.joints for picture in pictures]),
        "colours": colours.tolist(),
        "fills": painted.reshape(len(pictures), -1).tolist(),
        "materials": {name: MATERIALS[name] for name in sorted(used & MATERIALS.keys())},
        "painted": bool(used),
        "muscles": first.actuation is not None,
        "others": first.others,
        "water": [int(picture.water) for picture in pictures],
        "growing": [int(picture.growing) for picture in pictures],
        "times": recording.times_s[every].round(4).tolist(),
        "orbit": [projection.AZIMUTH, projection.ELEVATION] if dimensions == 3 else None,
        "light": projection.LIGHT,
        "distance": units(robot_x(recording)[every] - camera.start_m),
        "fitness": np.round(recording.fitness[every], 3).tolist(),
    }


def _traces(recording: Recording, every: slice) -> list[dict[str, Any]]:
    """The sensors, neurons and motors that change, each from 0 to 99 over its own range."""
    if not (traces := recording.traces):
        return []
    steps, rows = np.rint(recording.times_s[every] / recording.step_s).astype(int), []
    steps = steps[:: 1 + len(steps) // TRACE_POINTS]
    for kind in ("sensors", "neurons", "motors"):
        signals = ((name, np.nan_to_num(a[:, 0])) for name, a in getattr(traces, kind).items())
        for name, values in islice(((name, a) for name, a in signals if np.ptp(a)), MOST_TRACES):
            low, high = float(values.min()), float(values.max())
            levels = np.rint(99 * (values[steps].astype(float) - low) / (high - low))
            span = f"{low:.2g} to {high:.2g}"
            rows.append(
                {"kind": kind, "name": name, "span": span, "levels": levels.astype(int).tolist()}
            )
    return rows


def replay_page(recording: Recording, title: str) -> str:
    return render("replay.html", title=title, replay=player_data(recording))
