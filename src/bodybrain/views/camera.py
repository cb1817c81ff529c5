"""Where to look in each frame of a replay."""

from dataclasses import dataclass

import numpy as np

from bodybrain.core.arrays import Doubles
from bodybrain.core.records import Picture, Recording

ASPECT = 2.4
SMOOTHING_S = 0.6


@dataclass(frozen=True)
class Camera:
    centres_m: Doubles
    """(frames, 2)"""
    width_m: float
    start_m: float
    """The x from which distances are marked."""
    mark_m: float
    """The spacing of those marks."""


def ground_level(picture: Picture, x: Doubles | float) -> Doubles:
    return np.asarray(np.interp(x, picture.ground[:, 0], picture.ground[:, 1]))


def torso_x(recording: Recording) -> Doubles:
    return np.array([picture.outlines[0, :, 0].mean() for picture in recording.pictures], float)


def follow(recording: Recording) -> Camera:
    """Glide after the robot at one zoom, with all of it and the ground under it in view."""
    points = np.array([picture.outlines.reshape(-1, 2) for picture in recording.pictures], float)
    low, high = points.min(axis=1), points.max(axis=1)
    low[:, 1] = np.minimum(low[:, 1], ground_level(recording.pictures[0], (low + high)[:, 0] / 2))
    aim = np.stack([(low + high)[:, 0] / 2, low[:, 1]], axis=1)

    reach = max(1, round(SMOOTHING_S / recording.step_s))
    window = np.hanning(2 * reach + 3)[1:-1]
    padded = np.pad(aim, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    path = np.stack(
        [np.convolve(axis, window / window.sum(), "valid") for axis in padded.T], axis=1
    )

    # The ground runs a fifth of the way up the frame.
    needed = max(
        2.6 * np.abs(np.stack([low, high])[..., 0] - path[:, 0]).max(),
        ASPECT * (high[:, 1] - path[:, 1]).max() / 0.72,
        ASPECT * (path[:, 1] - low[:, 1]).max() / 0.12,
    )
    path[:, 1] += 0.3 * needed / ASPECT
    marks = 10.0 ** np.floor(np.log10(needed / 3)) * np.array([1, 2, 5])
    return Camera(
        path, float(needed), float(torso_x(recording)[0]), float(marks[marks <= needed / 3][-1])
    )
