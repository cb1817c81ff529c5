"""A replay as a GIF or an MP4. Pillow draws and ffmpeg encodes, so no display is needed."""

import errno
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bodybrain.core.arrays import Doubles, Floats
from bodybrain.core.errors import BodyBrainError, UserError
from bodybrain.core.files import replacing
from bodybrain.core.records import Picture, Recording
from bodybrain.views.camera import ASPECT, Camera, follow, ground_level, torso_x
from bodybrain.views.palette import THEME, part_colour

OVERSAMPLE = 2  # Pillow does not smooth edges, so draw large and shrink


@dataclass(frozen=True)
class Format:
    width_px: int
    frames_per_s: int
    longest_s: float
    options: str


FORMATS = {
    # ffmpeg holds a whole GIF in memory to choose its colours.
    ".gif": Format(
        864, 25, 60, "-vf split[a][b];[a]palettegen=32[p];[b][p]paletteuse=dither=none -f gif"
    ),
    ".mp4": Format(
        1296, 50, np.inf, "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -f mp4"
    ),
}


def write_video(recording: Recording, path: Path) -> None:
    """Write the episode at its true speed, in the format that `path` ends with."""
    form, duration_s = FORMATS[path.suffix.lower()], len(recording.pictures) * recording.step_s
    if duration_s > form.longest_s:
        raise UserError(f"A {path.suffix} holds {form.longest_s:g} s at most. Use .mp4 or .html.")
    size = form.width_px, round(form.width_px / ASPECT)
    steps = np.arange(0, len(recording.pictures), 1 / (form.frames_per_s * recording.step_s))
    source = (
        f"-v error -f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {form.frames_per_s} -i -"
    )
    with replacing(path) as partial:
        command = [
            imageio_ffmpeg.get_ffmpeg_exe(),
            *source.split(),
            *form.options.split(),
            f"file:{partial}",
        ]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as encoder:
            assert encoder.stdin
            with suppress(BrokenPipeError):  # ffmpeg says why, below
                for frame in _frames(recording, steps.astype(int).tolist(), size):
                    encoder.stdin.write(frame.tobytes())
            complaint = encoder.communicate()[1].decode(errors="replace").strip()
        if "No space left" in complaint:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if encoder.returncode:
            raise BodyBrainError(f"ffmpeg could not write {path}: {complaint}")


def _frames(recording: Recording, steps: list[int], size: tuple[int, int]) -> Iterator[Image.Image]:
    camera = follow(recording)
    distance, font = (
        torso_x(recording) - camera.start_m,
        ImageFont.load_default(size[1] * OVERSAMPLE / 22),
    )
    for step in steps:
        image = Image.new("RGB", (size[0] * OVERSAMPLE, size[1] * OVERSAMPLE), THEME["sky"])
        draw = ImageDraw.Draw(image)
        draw.font = font
        _draw_scene(draw, image.size, recording.pictures[step], camera, camera.centres_m[step])
        caption = f"{step * recording.step_s:.1f} s     {distance[step]:.1f} m"
        draw.text((image.height / 25, image.height / 25), caption, THEME["ink"])
        yield image.reduce(OVERSAMPLE)


def _draw_scene(
    draw: ImageDraw.ImageDraw,
    size: tuple[int, int],
    picture: Picture,
    camera: Camera,
    centre: Doubles,
) -> None:
    scale, pen = size[0] / camera.width_m, max(1, size[1] // 280)

    def pixels(points: Floats | Doubles) -> list[float]:
        return list(((points - centre) * (scale, -scale) + np.divide(size, 2)).ravel().tolist())

    left, right = centre[0] - camera.width_m / 2, centre[0] + camera.width_m / 2
    x = np.clip([left, *picture.ground[:, 0], right], left, right)
    surface = pixels(np.stack([x, ground_level(picture, x)], axis=1))
    draw.polygon([*surface, *size, 0, size[1]], THEME["ground"])
    draw.line(surface, THEME["turf"], 2 * pen)
    first = np.ceil((left - camera.start_m) / camera.mark_m) - 1
    for mark in np.arange(
        first * camera.mark_m, right - camera.start_m + camera.mark_m, camera.mark_m
    ):
        at = mark + camera.start_m
        u, v = pixels(np.array([at, ground_level(picture, at)]))
        draw.line([u, v, u, v + 8 * pen], THEME["turf"], pen)
        draw.text((u, v + 10 * pen), f"{round(mark, 6) + 0:g} m", THEME["turf"], anchor="mt")

    for part in reversed(range(len(picture.outlines))):
        outline, colour = pixels(picture.outlines[part]), part_colour(part, picture.touching[part])
        draw.polygon(outline, colour)
        draw.line([*outline, *outline[:4]], colour, 2 * pen, "curve")  # or thin parts would vanish
    for joint in picture.joints:
        u, v = pixels(joint)
        draw.circle((u, v), 2.5 * pen, THEME["paper"], THEME["ink"], pen)
