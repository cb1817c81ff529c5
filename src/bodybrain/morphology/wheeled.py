"""Round robots on two wheels, and their sensors. Angles run anticlockwise from the heading."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.arrays import Floats, Indices
from bodybrain.core.settings import Count, Settings
from bodybrain.morphology.arena import Lamp
from bodybrain.morphology.responses import Response

MOST_RAYS = 4096

Degrees = Annotated[float, Field(ge=-360, le=360)]
Channel = Literal["grey", "red", "green", "blue", "robots", "black", "white"]
Kind = Literal[
    "infrared",
    "light",
    "sonar",
    "camera",
    "eye",
    "ground",
    "bumper",
    "barrier",
    "battery",
    "clock",
    "sectors",
    "microphone",
    "flock",
    "pull",
    "shade",
    "gradient",
]
_VIEWING = {"field_deg", "rays", "range_m", "height_m"}
_KEYS = {
    "infrared": {"bearings_deg", "evolves"},
    "light": {"bearings_deg", "evolves"},
    "sonar": {"bearings_deg", "evolves", *_VIEWING},
    "camera": {"bearings_deg", "pixels", "channels", *_VIEWING},
    "eye": {"bearings_deg", "evolves", "channels", *_VIEWING},
    "sectors": {"bearings_deg", "pixels", "channels", "field_deg", "range_m", "gain", "graded"},
    "ground": {"channels"},
    **dict.fromkeys(("microphone", "flock"), frozenset({"range_m"})),
    **dict.fromkeys(("pull", "gradient"), frozenset({"bearings_deg"})),
}
_FLOCK = tuple(f"{to} {axis}" for to in ("away", "heading", "middle") for axis in ("ahead", "left"))


class Sensor(Settings):
    """An entry of `encoding.sensors`: one or more sensors of a kind. Each reads from 0 to 1."""

    kind: Kind
    """"infrared" reads what is near, "light" the lamps, and "sonar" the distance as a share of its
    range. A "camera" is a line of pixels, and an "eye" the mean of a square patch of the view.
    "ground" is the floor's brightness. "bumper" is 1 after a collision, and "barrier" while the
    gripper holds something. "battery" is the charge, and "clock" the share of the episode gone.
    "sectors" see robots, their LEDs and beacons, over everything else. "microphone" is the highest
    tone in range. "flock" is three vectors: away from the neighbours, along their heading and to
    their middle. "pull" is the traction on the chassis from each bearing. "shade" rises from 0 in
    the middle of the arena to 1 in its corners, and "gradient" is how it rises along a bearing."""

    bearings_deg: tuple[Degrees, ...] | None = Field(None, min_length=1, max_length=64)
    """One for each sensor. By default the robot's own eight for infrared, and else one, ahead."""

    noise: float = Field(0.0, ge=0, le=1)
    """Deviation of the noise on each reading, in the test too."""

    evolves: bool = False
    """Whether the bearings evolve. An eye's elevation and size then do too."""

    field_deg: float = Field(30.0, gt=0, le=360)
    """The width of a sonar's cone, of a camera's view, or of the view in which an eye lies."""

    pixels: Count = Field(1, ge=1, le=1024)
    """In a camera or sectors, numbered from right to left."""

    rays: Count = Field(3, ge=1, le=32)
    """Across a sonar's cone or a pixel, and each way in an eye."""

    channels: tuple[Channel, ...] = Field(("grey",), min_length=1, max_length=4)
    """A reading for each. "grey" is the brightness. A colour is how far it exceeds the others.
    Sectors see lamps of a colour, or "robots". A ground sensor reads 1 over a floor of a colour."""

    gain: float = Field(1.0, gt=0, le=1e6)
    """A sector reads this times the share of it that is filled, up to 1."""

    graded: bool = False
    """A sector reads instead 1 for a thing on its axis, falling to 0 on its neighbour's."""

    range_m: float = Field(10.0, gt=0, le=100)
    """Anything farther is not seen."""

    height_m: float = Field(0.02, gt=0, le=10)
    """Above the floor."""

    @model_validator(mode="after")
    def _check_used(self) -> Self:
        for key, value in self:
            used = key in {"kind", "noise", *_KEYS.get(self.kind, ())}
            if not used and value != type(self).model_fields[key].default:
                raise ValueError(f"a sensor of kind '{self.kind}' has no {key}. Remove it.")
        own = {"sectors": ["robots"], "ground": ["grey", "black", "white"]}.get(self.kind, ["grey"])
        if len(set(self.channels)) < len(self.channels):
            raise ValueError("a channel is listed twice. Remove one.")
        for unseen in sorted({*self.channels} - {"red", "green", "blue", *own}):
            raise ValueError(f"a sensor of kind '{self.kind}' has no '{unseen}'. Set channels.")
        if self.kind == "eye" and self.field_deg > 120:
            raise ValueError("an eye's view is too wide. Set field_deg to 120 or less.")
        return self

    @property
    def labels(self) -> tuple[str, ...]:
        """Of the readings that each of these sensors gives."""
        if self.kind == "flock":
            return _FLOCK
        plain = self.channels == ("grey",) and self.kind not in ("camera", "eye")
        return ("",) if plain else self.channels

    @property
    def sight_m(self) -> float:
        """How far off it senses another robot. Infrared has a reach of its own."""
        return self.range_m * ("range_m" in _KEYS.get(self.kind, ()))

    @property
    def grid(self) -> tuple[int, int]:
        """The rays of one reading, across and up."""
        return self.rays * ("rays" in _KEYS.get(self.kind, ())), self.rays ** (self.kind == "eye")

    def aims(self, infrared_deg: tuple[float, ...]) -> Floats:
        """(3, sensors): the bearing, elevation and width of each, in radians, as it is built."""
        bearings = np.array(
            self.bearings_deg or (infrared_deg if self.kind == "infrared" else [0.0]), float
        )
        width = self.field_deg / (4 if self.kind == "eye" else self.pixels)
        bearings = np.add.outer(bearings, width * (np.arange(self.pixels) - (self.pixels - 1) / 2))
        rows = np.broadcast_arrays(bearings.ravel(), 0, width)
        return np.radians(rows, dtype=np.float32)


class Led(Settings):
    """An entry of `encoding.leds`: a lamp on the robot, and a motor that lights it above 0."""

    colour: Lamp
    """As "sectors" see it."""

    side: Literal["all", "front", "rear"] = "all"
    """From where it can be seen."""


class Model(NamedTuple):
    radius_m: float
    axle_m: float
    wheel_radius_m: float
    top_speed_m_s: float
    infrared_deg: tuple[float, ...]
    responses: tuple[Response, Response, Response]
    """To a wall, a cylinder and a robot."""


_INVERSE: dict[str, Any] = {"range_m": 0.045, "nearest_m": 0.005, "power": -4}
# Fits to the Khepera's measured tables. The e-puck has the same, for want of its own.
_WALL = Response(**_INVERSE, origin_m=-0.01, scale_m=0.029, half_deg=24.98)
_CYLINDER = Response(**_INVERSE, origin_m=-0.002, scale_m=0.018, half_deg=13.32)
_KHEPERA, _BLUNT = (_WALL, _CYLINDER, _WALL), Response(sharpness=4)

MODELS = {
    "khepera": Model(0.0275, 0.053, 0.008, 0.144, (-70, -42, -8, 16, 44, 74, 169, -167), _KHEPERA),
    "e-puck": Model(0.035, 0.055, 0.0205, 0.2, (-90, -49, -17, 17, 49, 90, 150, -150), _KHEPERA),
    "marxbot": Model(
        *(0.085, 0.104, 0.03, 0.36),
        (-113, -67, -23, 23, 67, 113, 157, -157),
        (Response(half_deg=70, sharpness=12), _BLUNT, _BLUNT),
    ),
}


@dataclass(frozen=True)
class Design:
    """What all the robots of a run have in common."""

    sensors: tuple[Sensor, ...]
    responses: tuple[Response, ...]
    gripper: bool
    battery_s: float | None
    leds: tuple[Led, ...]
    tone: bool
    inner_wheel: float | None
    largest_m: float
    fastest_m_s: float
    keenest: float
    """The most that evolution can make of the radius, the top speed and the sensitivity."""


@dataclass(frozen=True)
class Wheeled:
    """A batch of bodies. The batch is the last axis of each array."""

    design: Design
    radius_m: Floats
    axle_m: Floats
    wheel_radius_m: Floats
    top_speed_m_s: Floats
    lag_s: Floats
    sensitivity: Floats
    """A factor on the infrared sensors' reach."""
    aims: tuple[Floats, ...]
    """For each entry of the design's sensors, as `Sensor.aims` gives them."""

    def __len__(self) -> int:
        return len(self.radius_m)

    def take(self, indices: Indices) -> Self:
        traits: dict[str, Any] = {
            name: a[indices] for name, a in vars(self).items() if isinstance(a, np.ndarray)
        }
        return replace(self, **traits, aims=tuple(a[..., indices] for a in self.aims))
