"""A wheeled robot's ports, and the readings of its sensors."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.noise import Noise
from bodybrain.core.records import Port, Ports
from bodybrain.morphology.arena import RGB, Arena, Colour
from bodybrain.morphology.neighbours import HEADING, LIGHTS, RADIUS, TONE, Neighbours
from bodybrain.morphology.wheeled import Design, Sensor, Wheeled
from bodybrain.tasks.arena import company, gripper, sensing
from bodybrain.tasks.arena.layout import Layout

ROBOT_COLOUR: Colour = "red"
_MEANINGS = {
    "infrared": "0 with nothing near, and 1 with something close",
    "light": "0 in the dark, and 1 facing a lamp from close by",
    "sonar": "the distance from the body's edge, as a share of the range",
    **dict.fromkeys(("camera", "eye"), "the mean of this channel in its view, from 0 to 1"),
    "ground": "the floor's brightness from 0 to 1, or 1 over a floor of this colour",
    "bumper": "1 if the last step ran into something",
    "barrier": "1 while the gripper holds something",
    "battery": "the charge, from 0 to 1",
    "clock": "the share of the episode that is gone",
    "sectors": "how much of this channel is in the sector, from 0 to 1",
    "microphone": "the highest tone of any other robot in range, from 0 to 1",
    "flock": "a mean over the neighbours, of about -1 to 1",
    "pull": "how much faster it is moved along this bearing than its wheels drive it, from 0 to 2",
    "shade": "the distance from the middle of the arena, from 0 to 1 in a corner",
    "gradient": "0.5, and 10 times the rise of the shade from the middle of the body to its rim",
}
_CHANNELS = {"grey": sensing.GREY, "red": sensing.RED, "green": sensing.GREEN, "blue": sensing.BLUE}


def ports_of(bodies: Wheeled) -> Ports:
    radius, half_axle = float(bodies.radius_m[0]), float(bodies.axle_m[0]) / 2
    totals, seen, sensors = Counter[str](), Counter[str](), []
    for sensor, aims in zip(bodies.design.sensors, bodies.aims, strict=True):
        totals[sensor.kind] += aims.shape[1]
    for sensor, aims in zip(bodies.design.sensors, bodies.aims, strict=True):
        kind, bearings = sensor.kind, aims[0, :, 0].tolist()
        for label in sensor.labels:
            for number, bearing in enumerate(bearings, seen[kind]):
                name = f"{kind}{number if totals[kind] > 1 else ''}"
                name += f".{label}" * bool(label)
                place = radius * float(np.cos(bearing)), radius * float(np.sin(bearing))
                sensors.append(Port(name, place, _MEANINGS[kind]))
        seen[kind] += len(bearings)
    speed = f"the wheel's speed, from -1 to 1 times {bodies.top_speed_m_s[0]:.4g} m/s"
    motors = [Port("left", (0.0, half_axle), speed), Port("right", (0.0, -half_axle), speed)]
    design, front = bodies.design, (radius, 0.0)
    if design.inner_wheel is not None:
        speed = speed.replace("wheel's speed, from -1 to 1", "outer wheel's speed, as (a + 1) / 2")
        motors = [Port("speed", front, speed), Port("turn", front, "from -1, left, to 1, right")]
    motors += [
        Port(name, front, "acts above 0") for name in ("pick up", "release") * design.gripper
    ]
    for led in design.leds:
        name = f"{led.side} {led.colour} light".removeprefix("all ")
        motors.append(Port(name, (-radius, 0.0) if led.side == "rear" else front, "on above 0"))
    motors += [Port("tone", (0.0, 0.0), "others hear (a + 1) / 2")] * design.tone
    return Ports(tuple(sensors), tuple(motors))


def neighbourhood(arena: Arena, design: Design, stride_s: float, own: Floats) -> Neighbours:
    """All that a design can sense of other robots. A step is `stride_s` at top speed."""
    feel_m = design.keenest * design.responses[-1].reach_m
    jaws_m = (gripper.REACH + gripper.JAWS) * design.largest_m * design.gripper
    close_m = max(feel_m, jaws_m, 2.01 * design.fastest_m_s * stride_s)
    looking, across_m = [s for s in design.sensors if s.sight_m], 2.01 * design.largest_m
    sight_m = max((across_m + sensor.sight_m for sensor in looking), default=0)
    sided = any(led.side != "all" for led in design.leds)
    lasts = {"microphone": TONE, "flock": HEADING, "sectors": HEADING if sided else LIGHTS}
    rows = max((1 + lasts.get(sensor.kind, RADIUS) for sensor in looking), default=0)
    lit_only = all(s.kind == "sectors" and "robots" not in s.channels for s in looking)
    return Neighbours(
        arena.robots, own, arena.size_m, (across_m + close_m, sight_m), rows, lit_only
    )


class Senses:
    """`inner` gives the readings of the kinds that look at nothing, such as the battery's, from
    their bearings. `own` is as in `Neighbours`."""

    def __init__(
        self,
        bodies: Wheeled,
        arena: Arena,
        layout: Layout,
        own: Floats,
        neighbours: Neighbours,
        inner: Mapping[str, Callable[[Floats], NDArray[Any]]],
    ) -> None:
        self._design, self._arena, self._layout, self._inner = bodies.design, arena, layout, inner
        self._build = np.array([bodies.radius_m, bodies.sensitivity])
        self._own, self._neighbours = own, neighbours
        sensors = list(zip(bodies.design.sensors, bodies.aims, strict=True))
        ends = np.cumsum([len(sensor.labels) * aims.shape[1] for sensor, aims in sensors])
        self.readings = aligned_zeros((ends[-1], len(bodies)))
        self._parts = [
            (self._reader(sensor, aims.astype(float)), rows, sensor.noise)
            for (sensor, aims), rows in zip(sensors, np.split(self.readings, ends), strict=False)
        ]
        self.kinds = np.repeat([sensor.kind for sensor, _ in sensors], np.diff(ends, prepend=0))
        self._infrared = np.flatnonzero(self.kinds == "infrared")
        self._noise = Noise(np.zeros(len(bodies), np.uint64), "sensors")

    def restart(self, seeds: Seeds, which: Flags) -> None:
        kept = self.readings[:, ~which]
        self._noise.restart(seeds, which)
        self.read(which)
        self.readings[:, ~which] = kept

    def read(self, which: Flags) -> None:
        for reader, rows, noise in self._parts:
            reader(which[None], rows)
            self._noise.add_normal(rows, noise, which)

    def proximity(self) -> Floats:
        """The highest infrared reading, from 0 to 1."""
        return np.asarray(np.minimum(self.readings[self._infrared].max(axis=0, initial=0), 1))

    def _reader(self, sensor: Sensor, aims: Floats) -> Callable[[Flags, Floats], None]:
        if sensor.kind == "ground":
            under, shades = self._inner["ground"], self._shades(sensor)
            return lambda _, rows: np.copyto(rows, shades.take(under(aims), axis=1))
        if sensor.kind in self._inner:
            return lambda _, rows: np.copyto(rows, self._inner[sensor.kind](aims[0]), "unsafe")
        layout, near = self._layout, self._neighbours
        axes = np.array([np.cos(aims[0]), np.sin(aims[0])], np.float32)
        if sensor.kind in ("sectors", "microphone", "flock"):
            social = self._social(sensor, aims)
            return lambda *rest: social(self._own, near.in_sight, *rest)
        if sensor.kind == "infrared":
            fixed = *sensing.tabulate(self._design.responses), self._build, axes
            feel = partial(sensing.infrared, *fixed, layout.walls, layout.cylinders)
            return lambda *rest: feel(near.close, layout.pose, *rest)
        if sensor.kind in ("shade", "gradient"):
            halves = np.array(self._arena.size_m, np.float32)[:, None] / 2
            shade, rest = partial(sensing.shade, sensor.kind == "gradient"), (self._build, axes)
            return lambda *more: shade(halves * layout.scale, *rest, layout.pose, *more)
        if sensor.kind == "light":
            return partial(sensing.light, axes, self._layout.lights, self._layout.pose)
        channels = (
            [sensing.DISTANCE] if sensor.kind == "sonar" else map(_CHANNELS.get, sensor.channels)
        )
        optics = np.array(list(channels)), sensor.range_m, sensor.height_m, self._build
        tables = _rays(sensor, aims), self._looks(), np.zeros(self._layout.walls.shape[1], np.intp)
        view = partial(sensing.view, *optics, *tables, layout.walls, layout.cylinders)
        return lambda *rest: view(near.in_sight, layout.pose, *rest)

    def _shades(self, sensor: Sensor) -> Floats:
        """What each channel reads of the bare floor, and then of each patch."""
        colours = self._arena.floor, *(patch.colour for patch in self._arena.patches)
        rows = (
            [sum(RGB[c]) / 3 if own == "grey" else c == own for c in colours]
            for own in sensor.channels
        )
        return np.array(list(rows), np.float32)

    def _social(self, sensor: Sensor, aims: Floats) -> Callable[..., None]:
        if sensor.kind != "sectors":
            return partial(getattr(company, sensor.kind), sensor.range_m)
        channels = np.array([company.BITS[channel] for channel in sensor.channels])
        optics = np.array([sensor.range_m, aims[2, 0, 0], sensor.gain, sensor.graded], np.float32)
        beacons = np.array([company.BITS.get(p.beacon or "", 0) for p in self._arena.patches], "f")
        bearings = np.ascontiguousarray(aims[0], np.float32)
        return partial(company.sectors, channels, optics, bearings, beacons, self._layout.patches)

    def _looks(self) -> Floats:
        looks = [
            (wall.colour, wall.height_m, wall.shape == "triangle")
            for wall in self._arena.all_walls
            for _ in wall.segments
        ]
        looks += [(one.colour, one.height_m, False) for one in self._arena.each_cylinder]
        looks += [(ROBOT_COLOUR, 10.0, False)] * (self._arena.robots - 1)
        packed = [(np.dot(RGB[colour], (32, 8, 2)), *rest) for colour, *rest in looks]
        return np.array(packed, np.float32)


def _rays(sensor: Sensor, aims: Floats) -> Floats:
    """Through the middle of each cell of the sensor's grid."""
    across, up = (g.reshape(-1, 1) for g in np.meshgrid(*map(_middles, sensor.grid)))
    bearing, elevation, width = aims[:, :, None]
    bearings, slopes = bearing + width * across, np.tan(elevation + width * up)
    rays = np.array([np.cos(bearings), np.sin(bearings), slopes], np.float32)
    return np.ascontiguousarray(rays.reshape(3, -1, aims.shape[2]))


def _middles(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count - 0.5
