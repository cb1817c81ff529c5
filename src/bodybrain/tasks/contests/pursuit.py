"""Two wheeled robots, of which one is after the other."""

from typing import Annotated, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.noise import Noise
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld

Share = Annotated[float, Field(gt=0, le=1)]
TOUCHING_M = 0.002
BEHIND = np.cos(np.pi / 4)


class Script(NamedTuple):
    """A member of the panel, which knows where everything is. It heads along a sum of vectors."""

    speed: float
    towards: float = 0.0
    """The weight of the way to the other robot. Below 0, it flees."""
    lead: float = 0.0
    """It aims this many of the other's radii ahead of it."""
    orbit: float = 0.0
    """The weight of going round the middle, anticlockwise."""
    ring: float = 0.0
    """If over 0, it is drawn to this share of the way from the middle to the nearest wall."""


EVADERS = (
    Script(0.5, orbit=1, ring=0.4),
    Script(1.0, orbit=-1, ring=0.7),
    Script(1.0, towards=-1, orbit=0.5, ring=0.6),
    Script(0.25, towards=-1, ring=0.5),
)
HUNTERS = (Script(1.0, 1), Script(1.0, 1, lead=3), Script(0.5, 1), Script(0.75, 1, ring=0.3))
FOLLOWERS = tuple(Script(speed, 1, lead=lead) for speed in (0.6, 1.0) for lead in (-5, -6.5))


class Pursuit(ArenaTask):
    needs: ClassVar = ArenaTask.needs | {"opponents"}
    provides: ClassVar = frozenset({"two sides"})
    panel: ClassVar[tuple[tuple[Script, ...], ...]]
    """For each side."""

    robots: Literal[2] = Field(2)
    """There are two."""

    pivots: bool = True
    """Whether a robot that is blocked still turns on the spot. In Box2D it always does."""

    speeds: tuple[Share, Share] = (1.0, 1.0)
    """Each side's top speed, as a share of the robot's."""


class PredatorAndPrey(Pursuit):
    """The prey scores the share of the episode for which it is free, and the predator the rest
    (Floreano and Nolfi, 1997)."""

    sides: ClassVar = ("predator", "prey")
    panel: ClassVar = (HUNTERS, EVADERS)

    blind_prey: bool = False
    """Whether the prey's cameras and sectors read nothing."""

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Hunt(self, bodies, engine, conditions)


class StayBehind(Pursuit):
    """A step pays 0.01 to the follower if it is behind the leader, facing it and heading its way,
    each to 45 degrees, and else to the leader. A collision ends the episode (Nolfi, 2021)."""

    sides: ClassVar = ("follower", "leader")
    panel: ClassVar = (FOLLOWERS, EVADERS)

    behind_m: tuple[float, float] = (0.34, 0.6)
    """The least and the most distance between their centres."""

    freezing: float = Field(0.01, ge=0, le=1)
    """The chance, in each step, that a robot's wheels stop."""

    thawing: float = Field(0.05, ge=0, le=1)
    """The chance, in each step, that they work again."""

    training_guidance: float = Field(0.002, ge=0, le=1)
    """During the search, a step also pays the follower up to this for being near the place behind.
    Against a leader that has learnt to put its back to a wall, it would forget how to follow."""

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Following(self, bodies, engine, conditions)


Settings = TypeVar("Settings", bound=Pursuit)


class _Pursuit(ArenaWorld[Settings]):
    def prepare(self) -> None:
        self.first = np.arange(len(self.x)) % 2 == 0
        self._shares = np.resize(np.array(self.task.speeds, np.float32), len(self.x))

    def begin(self, which: Flags) -> None:
        if (role := self.conditions.scripted) is not None:
            panel, drawn = np.array(self.task.panel[role]), Noise(self.seeds, "panel").uniform(1)
            self._scripts = panel[((drawn[0, role::2] + 1.0) / 2.00001 * len(panel)).astype(int)].T

    def steer(self, commands: Floats, live: Flags) -> None:
        if (role := self.conditions.scripted) is not None:
            commands[:, role::2] = self._scripted(role)
        np.multiply(commands.clip(-1, 1), self._shares, out=commands)

    def _scripted(self, role: int) -> Floats:
        (speed, towards, lead, orbit, ring), size_m = self._scripts, self.task.size_m
        places, headings = self.x + 1j * self.y, np.exp(1j * self.heading)
        ours, theirs = slice(role, None, 2), slice(1 - role, None, 2)
        goal = places[theirs] + lead * self.bodies.radius_m[theirs] * headings[theirs]
        outward = (places[ours] - complex(*size_m) / 2) / (min(size_m) / 2)
        way = towards * _unit(goal - places[ours])
        way += _unit(outward) * (1j * orbit + 4 * (ring - np.abs(outward)) * (ring > 0))
        turn = (np.angle(way / headings[ours]) / (np.pi / 2)).clip(-1, 1)
        # One that makes for a place behind the other slows as it arrives.
        near = np.abs(goal - places[ours]) / (2 * self.bodies.radius_m[ours])
        ahead = (1 - np.abs(turn)) * np.where(lead < 0, near.clip(0, 1), 1)
        return np.asarray(speed * np.array([ahead - turn / 2, ahead + turn / 2]), np.float32)

    def apart(self) -> tuple[Floats, Floats, Floats]:
        """For each episode: the way from the first robot to the second, and its length."""
        dx, dy = self.x[1::2] - self.x[::2], self.y[1::2] - self.y[::2]
        return dx, dy, np.sqrt(dx * dx + dy * dy)

    def either_bumped(self) -> Flags:
        return np.asarray(self.bumped[::2] | self.bumped[1::2])


def _unit(vectors: NDArray[np.complex128]) -> NDArray[np.complex128]:
    return np.asarray(vectors / (np.abs(vectors) + 1e-9))


class _Hunt(_Pursuit[PredatorAndPrey]):
    def prepare(self) -> None:
        super().prepare()
        self._caught, radius_m = self.record(None, bool), self.bodies.radius_m
        seeing = np.isin(self.senses.kinds, ("camera", "eye", "sectors")) & self.task.blind_prey
        self._eyes, self._touching_m = np.flatnonzero(seeing), radius_m[::2] + radius_m[1::2]
        strides_m = self.bodies.top_speed_m_s * self._shares * self.task.control_step_s
        self._strides_m = strides_m[::2] + strides_m[1::2]

    def observe(self) -> Floats:
        self.senses.readings[self._eyes, 1::2] = 0
        return super().observe()

    def pay(self) -> Floats:
        # The native engine stops a robot short of what it would have run into.
        gap_m = self.apart()[2] - self._touching_m
        caught = (gap_m < TOUCHING_M + self._strides_m * self.either_bumped()).repeat(2)
        caught &= self.running
        self._caught |= caught
        self.running &= ~caught
        share = np.float32(1 / self.task.steps)
        return np.where(self.first, caught * (1 - share * self.steps), share)

    def measures(self) -> dict[str, Floats]:
        return super().measures() | {"caught": self._caught.astype(np.float32)}


class _Following(_Pursuit[StayBehind]):
    def prepare(self) -> None:
        super().prepare()
        self._frozen, self._followed = self.record(None, bool), self.record()
        self._luck = Noise(self.seeds, "freezing")

    def begin(self, which: Flags) -> None:
        super().begin(which)
        self._luck.restart(self.seeds, which)

    def steer(self, commands: Floats, live: Flags) -> None:
        super().steer(commands, live)
        chance = np.where(self._frozen, self.task.thawing, self.task.freezing)
        self._frozen ^= self._luck.uniform(1)[0] < 2 * chance - 1
        commands *= ~self._frozen

    def pay(self) -> Floats:
        (dx, dy, distance_m), (least_m, most_m) = self.apart(), self.task.behind_m
        ours, theirs = self.heading[::2], self.heading[1::2]
        behind = (distance_m > least_m) & (distance_m < most_m) & (np.cos(ours - theirs) > BEHIND)
        behind &= dx * np.cos(ours) + dy * np.sin(ours) > BEHIND * distance_m
        self._followed += behind.repeat(2) & self.running
        self.running &= ~self.either_bumped().repeat(2)
        pay = np.float32(0.01) * (behind.repeat(2) == self.first)
        if self.conditions.training:
            back_m = (least_m + most_m) / 2
            off = np.square(dx / back_m - np.cos(theirs)) + np.square(dy / back_m - np.sin(theirs))
            pay[::2] += self.task.training_guidance / (1 + off)
        return np.asarray(pay)

    def measures(self) -> dict[str, Floats]:
        return super().measures() | {"time_behind": self._followed / np.maximum(self.steps, 1)}
