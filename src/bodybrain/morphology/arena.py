"""An arena as a user writes it. The origin is its lower left corner, seen from above."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.arrays import Doubles
from bodybrain.core.settings import Count, Settings, span

MOST_SEGMENTS = MOST_CYLINDERS = 1000
GRIP = 2.2
"""Between the centres of two robots that hold each other, in radii."""

Colour = Literal["black", "grey", "white", "red", "green", "blue", "yellow"]
Lamp = Literal["red", "green", "blue"]
RGB: dict[str, tuple[float, float, float]] = {
    "black": (0, 0, 0),
    "grey": (0.5, 0.5, 0.5),
    "white": (1, 1, 1),
    "red": (1, 0, 0),
    "green": (0, 1, 0),
    "blue": (0, 0, 1),
    "yellow": (1, 1, 0),
}

Coordinate = Annotated[float, Field(ge=-100, le=100)]
Place = Annotated[tuple[Coordinate, Coordinate], span]
Length = Annotated[float, Field(ge=0.001, le=100)]


class Thing(Settings):
    name: str = Field("", max_length=100)
    """By which a task finds it. Several things may share one."""

    cases: tuple[Annotated[Count, Field(ge=0, lt=1000)], ...] = ()
    """Each episode draws one of the cases that the arena's things list. This thing is there only in
    its own, or always if it lists none."""


class Wall(Thing):
    """An entry of `task.walls`: a line through some points."""

    points_m: tuple[tuple[Coordinate, Coordinate], ...] = Field(min_length=2)
    """Each is [x, y]."""

    solid: bool = False
    """Join the last point to the first. Nothing starts inside."""

    colour: Colour = "grey"
    """As a camera sees it."""

    height_m: Length = 10.0
    """A camera or a sonar sees over it."""

    shape: Literal["rectangle", "triangle"] = "rectangle"
    """Of each straight piece, as an eye sees it."""

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if self.solid and len(set(self.points_m)) < 3:
            raise ValueError("a solid wall needs three or more corners. Add points.")
        if len(set(self.points_m)) < 2:
            raise ValueError("a wall needs two different points.")
        return self

    @property
    def segments(self) -> list[tuple[float, float, float, float]]:
        """The start of each, and the way to its end."""
        ends = (*self.points_m[1:], *self.points_m[: self.solid])
        pairs = zip(self.points_m, ends, strict=False)
        return [(x, y, u - x, v - y) for (x, y), (u, v) in pairs if (x, y) != (u, v)]


class Placed(Thing):
    x_m: Place | None = None
    """A number, or [low, high] to draw it for each episode. By default, anywhere in the arena."""

    y_m: Place | None = None
    """Likewise."""


class Cylinder(Placed):
    """An entry of `task.cylinders`. It is put where it touches nothing. Only a gripper moves it."""

    count: Count = Field(1, ge=0, le=MOST_CYLINDERS)
    """How many there are."""

    radius_m: Length = 0.0125
    """Of each."""

    colour: Colour = "grey"
    """As a camera sees it."""

    height_m: Length = 10.0
    """A camera or a sonar sees over it."""


class Light(Placed):
    """An entry of `task.lights`. It hangs above the walls, so they cast no shadow."""

    half_m: Length = 0.2
    """At a distance d, a sensor that faces it reads 1 / (1 + (d / half_m) ^ 2)."""


class Patch(Placed):
    """An entry of `task.patches`: a mark on the floor. A later one lies on top of an earlier."""

    radius_m: float = Field(0.0, ge=0, le=100)
    """Of a disc."""

    size_m: tuple[Length, Length] | None = None
    """Of a rectangle, which `radius_m` widens and rounds."""

    colour: Colour = "black"
    """The ground sensor reads its brightness."""

    charges: bool = False
    """Whether it fills a battery."""

    beacon: Lamp | None = None
    """The colour of a lamp over its middle, which "sectors" see."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if not (self.radius_m or self.size_m):
            raise ValueError("the patch has no size. Give radius_m or size_m.")
        return self


class Start(Placed):
    """An entry of `task.starts`. A robot is put where it touches nothing."""

    heading_deg: Annotated[tuple[float, float], span] = (-180.0, 180.0)
    """Anticlockwise from the x axis: a number, or [low, high]."""


class Crew(Settings):
    """The robots of an episode."""

    robots: Count = Field(1, ge=1, le=1000)
    """How many share the arena. They see and block each other, and each has its own score."""

    pivots: bool = False
    """Whether a robot that is blocked still turns on the spot. In Box2D it always does."""

    grip: Literal["none", "line", "ring"] = "none"
    """The shape in which they hold each other. Each chassis turns freely under its grip."""

    links: Literal["rigid", "loose"] = "rigid"
    """Whether that shape is kept, or only the distance between neighbours."""

    @model_validator(mode="after")
    def _check_grip(self) -> Self:
        if self.robots < (least := {"none": 1, "line": 2, "ring": 3}[self.grip]):
            raise ValueError(f"a {self.grip} takes {least} robots or more. Raise robots.")
        return self

    @property
    def loose_links(self) -> int:
        """Link n joins robot n to the next."""
        return (self.robots - (self.grip == "line")) * (
            self.links == "loose" and self.grip != "none"
        )

    @property
    def formation(self) -> Doubles:
        """Where gripped robots are from their middle, in radii, as complex numbers."""
        places = np.arange(self.robots) - (self.robots - 1) / 2
        if self.grip == "line":
            return GRIP * places
        turn = np.pi / self.robots
        return np.asarray(GRIP / (2 * np.sin(turn)) * np.exp(2j * turn * places))


class Arena(Crew):
    size_m: tuple[Length, Length] = (0.5, 0.5)
    """The width and depth of the box that encloses the arena."""

    stretch: float = Field(0.0, ge=0, le=0.5)
    """In each episode, all x and all y are scaled by two factors within this share of 1."""

    floor: Colour = "white"
    """The ground sensor reads its brightness."""

    box: Colour = "grey"
    """The colour of the enclosing walls."""

    walls: tuple[Wall, ...] = ()
    """As in { points_m = [[0.1, 0.1], [0.3, 0.1]] }."""

    cylinders: tuple[Cylinder, ...] = ()
    """As in { x_m = [0.1, 0.3], y_m = 0.2, radius_m = 0.0125 }."""

    lights: tuple[Light, ...] = Field((), max_length=100)
    """As in { x_m = 0.2, y_m = 0.2 }."""

    patches: tuple[Patch, ...] = Field((), max_length=100)
    """As in { x_m = 0.2, y_m = 0.2, radius_m = 0.08, colour = "black" }."""

    starts: tuple[Start, ...] = Field((Start(),), min_length=1, max_length=1000)
    """As in { x_m = [0.1, 0.2], y_m = 0.1, heading_deg = 90 }. The robots take them in turn."""

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if sum(len(wall.segments) for wall in self.walls) > MOST_SEGMENTS:
            raise ValueError(f"the walls have over {MOST_SEGMENTS:,} straight pieces. Use fewer.")
        if sum(cylinder.count for cylinder in self.cylinders) > MOST_CYLINDERS:
            raise ValueError(f"there are over {MOST_CYLINDERS:,} cylinders. Use fewer.")
        for case in range(self.case_count):
            if all(start.cases and case not in start.cases for start in self.starts):
                raise ValueError(f"case {case} has no start. Add it to the cases of one.")
        return self

    @property
    def case_count(self) -> int:
        things = (*self.walls, *self.cylinders, *self.lights, *self.patches, *self.starts)
        return 1 + max((case for thing in things for case in thing.cases), default=0)

    @property
    def all_walls(self) -> tuple[Wall, ...]:
        """The box, and then the user's."""
        width, depth = self.size_m
        corners = (0.0, 0.0), (width, 0.0), (width, depth), (0.0, depth), (0.0, 0.0)
        return Wall(points_m=corners, colour=self.box), *self.walls

    @property
    def each_cylinder(self) -> list[Cylinder]:
        return [cylinder for cylinder in self.cylinders for _ in range(cylinder.count)]
