"""A wheeled robot, whose sizes and sensors may evolve as a vector of reals."""

from collections.abc import Callable
from itertools import combinations
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Genomes, Ports
from bodybrain.core.settings import span
from bodybrain.genomes.variation import RealVectors, SeparateBrain
from bodybrain.morphology.responses import Response
from bodybrain.morphology.wheeled import MODELS, MOST_RAYS, Design, Led, Sensor, Wheeled

_Size = Annotated[float, Field(ge=0.001, le=10)]
_Lag = Annotated[float, Field(ge=0, le=100)]
Sizes = Annotated[tuple[_Size, _Size], span]
TRAITS = ("radius_m", "axle_m", "wheel_radius_m", "lag_s", "sensitivity")


class WheeledRobot(SeparateBrain):
    """The brain's genes, and then one for each size that is given as [low, high], and for each
    sensor that evolves."""

    provides: ClassVar[frozenset[str]] = frozenset({"wheeled bodies", "real vectors"})

    robot: Literal["khepera", "e-puck", "marxbot"] = "khepera"
    """Whatever is not set below is as on this robot."""

    sensors: tuple[Sensor, ...] = Field((Sensor(kind="infrared"),), min_length=1, max_length=32)
    """As in { kind = "light", bearings_deg = [45, -45], noise = 0.03 }."""

    gripper: bool = False
    """Add the motors "pick up" and "release"."""

    battery_s: float | None = Field(None, gt=0)
    """How long a charge lasts. A flat battery ends the episode."""

    leds: tuple[Led, ...] = ()
    """As in { colour = "blue", side = "front" }."""

    tone: bool = False
    """Add a motor whose command is a tone, which others' microphones hear."""

    inner_wheel: float | None = Field(None, ge=-1, le=1)
    """If given, the two motors are a forward speed and a turn. At a full turn, the inner wheel runs
    at this share of the outer one's speed."""

    radius_m: Sizes | None = None
    """Of the body. Like each of the next four, it is a number, or [low, high] to evolve."""

    axle_m: Sizes | None = None
    """Between the wheels. It is cut to the body's diameter."""

    wheel_radius_m: Sizes | None = None
    """A smaller wheel is slower."""

    lag_s: Annotated[tuple[_Lag, _Lag], span] = (0.0, 0.0)
    """The time constant with which a wheel follows its command."""

    sensitivity: Sizes = (1.0, 1.0)
    """A factor on the reach of the infrared sensors."""

    top_speed_m_s: float | None = Field(None, gt=0, le=1000)
    """Of the largest wheel."""

    evolve_body: bool = True
    """If false, each size is the middle of its range, and each sensor stays as it is built."""

    wall_response: Response | None = None
    """What an infrared sensor reads of a wall: a formula, or the path of a CSV table."""

    cylinder_response: Response | None = None
    """The same, of a cylinder."""

    robot_response: Response | None = None
    """The same, of another robot."""

    @model_validator(mode="after")
    def _check_sensors(self) -> Self:
        kinds, bearings = {sensor.kind for sensor in self.sensors}, MODELS[self.robot].infrared_deg
        if "barrier" in kinds and not self.gripper:
            raise ValueError("the barrier sensor needs a gripper. Set gripper = true.")
        if "battery" in kinds and not self.battery_s:
            raise ValueError("the battery sensor needs a battery. Set battery_s.")
        for one, other in combinations(self.leds, 2):
            if one.colour == other.colour and {one.side, other.side} != {"front", "rear"}:
                raise ValueError(f"two {one.colour} LEDs face the same way. Remove one.")
        if sum(s.aims(bearings).shape[1] * np.prod(s.grid) for s in self.sensors) > MOST_RAYS:
            raise ValueError(f"the sensors cast over {MOST_RAYS:,} rays. Lower pixels or rays.")
        return self

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        body = self.grow(np.zeros((1, 0), np.float32))
        free = sum(low < high for low, high in self._ranges().values())
        for sensor, aims in zip(self.sensors, body.aims, strict=True):
            free += sensor.evolves * aims.shape[1] * (3 if sensor.kind == "eye" else 1)

        def start(count: int, rng: Generator) -> Genomes:
            return rng.uniform(-1, 1, (count, free * self.evolve_body)).astype(np.float32)

        genes = RealVectors(start, self.mutation_size)
        return self.with_brain(genes, self.grow, controller, ports_of(body))

    def grow(self, genomes: Genomes) -> Wheeled:
        """A gene spans its range from -1 to 1, and then turns back, so none is ever stuck."""
        count, model, ranges = len(genomes), MODELS[self.robot], self._ranges()
        genes = iter(2 - np.abs((genomes.T + 1) % 4 - 2) - 1)

        def between(low: float, high: float) -> Any:
            gene = next(genes, 0) if low < high else 0
            return np.full(count, (low + high + gene * (high - low)) / 2, np.float32)

        traits = {name: between(*limits) for name, limits in ranges.items()}
        traits["axle_m"] = np.minimum(traits["axle_m"], 2 * traits["radius_m"])
        fastest, aims = self.top_speed_m_s or model.top_speed_m_s, []
        for sensor in self.sensors:
            aims.append(sensor.aims(model.infrared_deg)[..., None].repeat(count, axis=2))
            half = np.radians(sensor.field_deg / 2) if sensor.kind == "eye" else np.pi
            for aim in aims[-1].swapaxes(0, 1) if sensor.evolves and genomes.shape[1] else ():
                aim[0] += between(-half, half)
                if sensor.kind == "eye":
                    aim[1:] = between(-half, half), between(half / 20, half)
        own = self.wall_response, self.cylinder_response, self.robot_response
        responses = tuple(a or b for a, b in zip(own, model.responses, strict=True))
        fittings = self.gripper, self.battery_s, self.leds, self.tone, self.inner_wheel
        extremes = ranges["radius_m"][1], fastest, ranges["sensitivity"][1]
        design = Design(self.sensors, responses, *fittings, *extremes)
        speed = traits["wheel_radius_m"] * (fastest / ranges["wheel_radius_m"][1])
        return Wheeled(design, top_speed_m_s=speed, aims=tuple(aims), **traits)

    def _ranges(self) -> dict[str, tuple[float, float]]:
        model = MODELS[self.robot]
        return {name: getattr(self, name) or (getattr(model, name),) * 2 for name in TRAITS}
