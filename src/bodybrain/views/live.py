"""Pictures as they happen: as arrays, or in a window."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.pictures import Picture, Recording
from bodybrain.views.camera import Camera, follow
from bodybrain.views.frames import frame
from bodybrain.views.projection import flat

SIZE = 1200, 600
ZOOM = 8
"""The width of the view, in robots."""


class Viewer:
    def __init__(self) -> None:
        self._first: Camera | None = None
        self._shown: Any = None

    def frame(self, picture: Picture) -> NDArray[np.uint8]:
        """(height, width, 3), centred on the robot or on its arena."""
        if picture.overhead:
            camera = follow(Recording([picture], [0.0], 1.0))
            return np.array(frame(picture, camera, 0, (SIZE[0], round(SIZE[0] / camera.aspect))))
        points = flat(picture.robot).reshape(-1, 2).astype(float)
        centre = points.mean(axis=0, keepdims=True)
        self._first = self._first or Camera(
            centre, ZOOM * np.ptp(points, axis=0).max(), centre[0, 0]
        )
        camera = Camera(centre, self._first.width_m, self._first.start_m)
        return np.array(frame(picture, camera, 0, SIZE))

    def show(self, picture: Picture) -> None:
        from matplotlib import pyplot  # it looks for a display

        if self._shown is None:
            figure = pyplot.figure("bodybrain", (SIZE[0] / 100, SIZE[1] / 100), 100)
            self._shown = figure.figimage(self.frame(picture))
            pyplot.show(block=False)
        self._shown.set_data(self.frame(picture))
        self._shown.figure.canvas.draw_idle()
        self._shown.figure.canvas.flush_events()

    def close(self) -> None:
        if self._shown is not None:
            from matplotlib import pyplot

            pyplot.close(self._shown.figure)
            self._shown = None
