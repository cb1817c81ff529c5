"""Where to look in each frame of a replay, and how fast to play it."""

import math
from dataclasses import dataclass

import numpy as np

from bodybrain.core.arrays import Doubles
from bodybrain.core.pictures import Picture, Recording
from bodybrain.views.projection import flat, is_solid

ASPECT = 2.4
SMOOTHING_S = 0.6
SHORTEST_STEP_S = 0.015
"""A replay is slowed until a control step lasts about this long, or its gait would be a blur."""
LONGEST_ROAM_S = 30


@dataclass(frozen=True)
class Camera:
    centres_m: Doubles
    """(frames, 2)"""
    width_m: float
    start_m: float
    """The x from which distances are marked."""
    aspect: float = ASPECT
    trail_m: Doubles | None = None
    """(frames, 2): the robot's path, where it is seen from above."""

    @property
    def mark_m(self) -> float:
        """The spacing of those marks."""
        marks = 10.0 ** np.floor(np.log10(self.width_m / 3)) * np.array([1, 2, 5])
        return float(marks[marks <= self.width_m / 3][-1])


def slowed(recording: Recording) -> float:
    """How many times slower than life a replay runs. One of minutes in an arena is hurried."""
    if recording.pictures[0].overhead:
        return 1 / math.ceil(len(recording.pictures) * recording.step_s / LONGEST_ROAM_S)
    return max(1, round(SHORTEST_STEP_S / recording.step_s))


def pace(recording: Recording) -> str:
    """The same in words, if it is not at life's pace."""
    times = slowed(recording)
    return (
        ""
        if times == 1
        else f"slowed {times:g} times"
        if times > 1
        else f"sped up {1 / times:g} times"
    )


def ground_level(picture: Picture, x: Doubles | float) -> Doubles:
    return np.asarray(np.interp(x, picture.ground[:, 0], picture.ground[:, 1]))


def robot_x(recording: Recording) -> Doubles:
    """Of a linkage's torso, or of the middle of a body that has none."""
    parts = slice(None if recording.pictures[0].materials else 1)
    return np.array([picture.robot[parts, :, 0].mean() for picture in recording.pictures], float)


def follow(recording: Recording) -> Camera:
    """Glide after the robot at one zoom, with all of it and the ground under it in view.

    An arena is seen whole.
    """
    first = recording.pictures[0]
    if first.overhead:
        (width, depth), count = first.overhead.size_m, len(recording.pictures)
        trail = np.array([picture.robot[-1].mean(axis=0) for picture in recording.pictures], float)
        centres = np.tile([width / 2, 0.54 * depth], (count, 1))
        return Camera(centres, max(1.2 * width, 1.25 * 1.5 * depth), 0, 1.5, trail)
    points = np.array([flat(picture.robot).reshape(-1, 2) for picture in recording.pictures])
    low, high = points.min(axis=1), points.max(axis=1)
    if first.scenery is not None:  # room for what it stands on, and for what it carries
        room = np.median(high[:, 1] - low[:, 1])
        low[:, 1], high[:, 1] = low[:, 1] - 0.15 * room, high[:, 1] + 0.5 * room
    elif not is_solid(first):
        dry = ~np.array([picture.water for picture in recording.pictures])
        low[dry, 1] = np.minimum(low[dry, 1], ground_level(first, (low + high)[dry, 0] / 2))
    aim = np.stack([(low + high)[:, 0] / 2, low[:, 1]], axis=1)

    reach = max(1, round(SMOOTHING_S / (recording.step_s * slowed(recording))))
    window = np.hanning(2 * reach + 3)[1:-1]
    padded = np.pad(aim, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    path = np.stack(
        [np.convolve(axis, window / window.sum(), "valid") for axis in padded.T], axis=1
    )

    # The ground runs a fifth of the way up the frame.
    needed = max(
        2.6 * np.abs(np.stack([low, high])[..., 0] - path[:, 0]).max(),
        ASPECT * (high[:, 1] - path[:, 1]).max() / 0.72,
        ASPECT * (path[:, 1] - low[:, 1]).max() / (0.18 if first.materials else 0.12),
    )
    path[:, 1] += 0.3 * needed / ASPECT
    return Camera(path, float(needed), float(robot_x(recording.gait)[0]))
