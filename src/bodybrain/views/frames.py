"""One picture as an image. Pillow draws it, so no display is needed."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bodybrain.core.arrays import Doubles, Floats
from bodybrain.core.pictures import Picture
from bodybrain.views import projection
from bodybrain.views.camera import Camera, ground_level
from bodybrain.views.palette import THEME

OVERSAMPLE = 2  # Pillow does not smooth edges, so draw large and shrink


def frame(
    picture: Picture, camera: Camera, step: int, size: tuple[int, int], caption: str = ""
) -> Image.Image:
    backdrop = THEME["water" if picture.water else "sky"]
    image = Image.new("RGB", (size[0] * OVERSAMPLE, size[1] * OVERSAMPLE), backdrop)
    canvas = _Canvas(image, camera, camera.centres_m[step])
    if picture.water:
        canvas.water()
    elif camera.trail_m is not None:
        canvas.paint(projection.scenery(picture), 1)
        canvas.draw.line(
            canvas.pixels(camera.trail_m[: max(step, 1) + 1]), THEME["limb"], canvas.pen
        )
    elif not projection.is_solid(picture):
        canvas.paint(projection.scenery(picture), 1)
        canvas.ground(picture)
    elif len(picture.ground):
        canvas.floor(picture)
    canvas.paint(projection.polygons(picture), 1 if picture.materials else 2)
    for joint in picture.joints:
        u, v = canvas.pixels(joint)
        canvas.draw.circle((u, v), 2.5 * canvas.pen, THEME["paper"], THEME["ink"], canvas.pen)
    canvas.draw.text((image.height / 25, image.height / 25), caption, THEME["ink"])
    return image.reduce(OVERSAMPLE)


@cache
def _font(size: float) -> Any:
    return ImageFont.load_default(size)


class _Canvas:
    def __init__(self, image: Image.Image, camera: Camera, centre: Doubles) -> None:
        self._size, self._camera, self._centre = image.size, camera, centre
        self.draw, self.pen = ImageDraw.Draw(image), max(1, image.height // 280)
        self.draw.font = _font(image.height / 22)

    def pixels(self, points: Floats | Doubles) -> Any:
        """The x and y of each point in turn, for each polygon if there are several."""
        scale = self._size[0] / self._camera.width_m
        pixels = (points - self._centre) * (scale, -scale) + np.divide(self._size, 2)
        return pixels.reshape(*points.shape[:-2], int(np.prod(points.shape[-2:]))).tolist()

    def paint(self, polygons: projection.Polygons, weight: int) -> None:
        near = (
            np.abs(polygons.outlines - self._centre).min(axis=1).max(axis=1) < self._camera.width_m
        )
        for outline, fill, edge, seen in zip(
            self.pixels(polygons.outlines), *polygons[1:], near, strict=True
        ):
            if seen:  # the edge keeps thin parts from vanishing
                self.draw.polygon(outline, fill)
                joint = "curve" if weight > 1 else None
                self.draw.line([*outline, *outline[:4]], edge, weight * self.pen, joint)

    def ground(self, picture: Picture) -> None:
        left, right = self._centre[0] + np.array([-0.5, 0.5]) * self._camera.width_m
        x = np.clip([left, *picture.ground[:, 0], right], left, right)
        surface = self.pixels(np.stack([x, ground_level(picture, x)], axis=1))
        depth = max(self._size[1], *surface[1::2])
        self.draw.polygon([*surface, self._size[0], depth, 0, depth], THEME["ground"])
        self.draw.line(surface, THEME["turf"], 2 * self.pen)
        for mark in self._marks(self._centre[0] - self._camera.start_m):
            at = mark + self._camera.start_m
            u, v = self.pixels(np.array([at, ground_level(picture, at)]))
            self.draw.line([u, v, u, v + 8 * self.pen], THEME["turf"], self.pen)
            label = f"{round(mark, 6) + 0:g} m"
            self.draw.text((u, v + 10 * self.pen), label, THEME["turf"], anchor="mt")

    def water(self) -> None:
        """Specks that stay where they are, to show the robot's motion."""
        specks = np.stack(np.meshgrid(*(self._marks(at, 0.5) for at in self._centre)), axis=2)
        for speck in self.pixels(specks.reshape(-1, 1, 2)):
            self.draw.circle(speck, 1.5 * self.pen, THEME["speck"])

    def floor(self, picture: Picture) -> None:
        """A grid, whose squares are half a mark wide."""
        self.draw.rectangle((0, 0, *self._size), "#ece7dc")
        xs, ys = (self._marks(middle, 0.5) for middle in picture.robot.mean(axis=(0, 1))[:2])
        lines = [[(x, ys[0], 0), (x, ys[-1], 0)] for x in xs]
        lines += [[(xs[0], y, 0), (xs[-1], y, 0)] for y in ys]
        for line in self.pixels(projection.flat(np.array(lines))):
            self.draw.line(line, "#c9c0ad", self.pen)

    def _marks(self, middle_m: float, share: float = 1) -> Doubles:
        spacing = share * self._camera.mark_m
        reach = int(self._camera.width_m / spacing) + 1
        return spacing * (np.arange(-reach, reach + 1.0) + round(middle_m / spacing))
