"""A replay as a GIF or an MP4. ffmpeg encodes it."""

import errno
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageOps

from bodybrain.core.errors import BodyBrainError, UserError
from bodybrain.core.files import replacing
from bodybrain.core.pictures import Recording
from bodybrain.views.camera import Camera, follow, pace, robot_x, slowed
from bodybrain.views.frames import frame
from bodybrain.views.projection import heading_right


@dataclass(frozen=True)
class Format:
    width_px: int
    frames_per_s: int
    """At most."""
    longest_s: float
    options: str


FORMATS = {
    # ffmpeg holds a whole GIF in memory to choose its colours.
    ".gif": Format(
        864, 25, 60, "-vf split[a][b];[a]palettegen=64[p];[b][p]paletteuse=dither=none -f gif"
    ),
    ".mp4": Format(
        1296, 50, np.inf, "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -f mp4"
    ),
}


def write_video(recording: Recording, path: Path) -> None:
    """Write the episode in the format that `path` ends with."""
    form, step_s = FORMATS[path.suffix.lower()], recording.step_s * slowed(recording)
    if len(recording.pictures) * step_s > form.longest_s:
        raise UserError(f"A {path.suffix} holds {form.longest_s:g} s at most. Use .mp4 or .html.")
    recording = heading_right(recording)
    camera = follow(recording)
    size = form.width_px, round(form.width_px / camera.aspect)
    stride = max(1 / (form.frames_per_s * step_s), 1)  # no picture is drawn twice
    steps, rate = np.arange(0, len(recording.pictures), stride), 1 / (stride * step_s)
    source = f"-v error -f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {rate:.6g} -i -"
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
                for image in _frames(recording, camera, steps.astype(int).tolist(), size):
                    encoder.stdin.write(image.tobytes())
            complaint = encoder.communicate()[1].decode(errors="replace").strip()
        if "No space left" in complaint:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if encoder.returncode:
            raise BodyBrainError(f"ffmpeg could not write {path}: {complaint}")


def _frames(
    recording: Recording, camera: Camera, steps: list[int], size: tuple[int, int]
) -> Iterator[Image.Image]:
    distance = robot_x(recording) - camera.start_m
    digits = max(1, 1 - int(np.floor(np.log10(camera.mark_m))))
    times_s = recording.times_s
    for step in steps:
        picture = recording.pictures[step]
        if picture.image is not None:
            yield ImageOps.pad(Image.fromarray(picture.image), size, color="white")
            continue
        caption = f"{times_s[step]:.{2 if slowed(recording) > 1 else 1}f} s"
        caption += f"     {distance[step]:z.{digits}f} m" * (not picture.overhead)
        caption += f"     {pace(recording)}"
        yield frame(picture, camera, step, size, "growing" if picture.growing else caption)
