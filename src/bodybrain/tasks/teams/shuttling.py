"""Going to and fro between two patches: as a stream, or as a pair that changes places."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.teams.team import TeamTask, TeamWorld


class PathFormation(TeamTask):
    """A robot is paid 1 as it enters a patch named "disc", unless that was its last (Sperati,
    Trianni and Nolfi, 2011)."""

    activities: ClassVar = ("searching", "from the first disc", "from another")

    def check(self, bodies: Wheeled) -> None:
        self.patches_named("disc", 2)
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Shuttling(self, bodies, engine, conditions)


class Swapping(PathFormation):
    """Two robots are both paid 1 when they are first on different patches named "disc" at once,
    and again each time that they have changed places (de Greeff and Nolfi, 2010)."""

    pays_jointly: ClassVar = True
    activities: ClassVar = ("outside", "on the first disc", "on another")

    robots: Literal[2] = Field(2)
    """There are two."""

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Swapping(self, bodies, engine, conditions)


class _Shuttling(TeamWorld[PathFormation]):
    def prepare(self) -> None:
        named = self.task.patches_named("disc")
        self._numbers = named * named.cumsum()
        self._last, self._arrivals = self.record(2, np.intp)

    def under(self) -> Indices:
        """The number of the disc, from 1, or else 0."""
        return np.asarray(self._numbers.take(self.patch.astype(np.intp)))

    def arriving(self, disc: Indices) -> Flags:
        return np.asarray((disc > 0) & (disc != self._last))

    def pay(self) -> Flags:
        arrived = self.arriving(disc := self.under()) & self.running
        np.copyto(self._last, disc, where=arrived)
        self._arrivals += arrived
        return arrived

    def activity(self) -> Indices:
        return np.asarray(np.minimum(self._last, 2))

    def measures(self) -> dict[str, Floats]:
        return super().measures() | {"crossings": (self._arrivals - 1).clip(0).astype(np.float32)}


class _Swapping(_Shuttling):
    def arriving(self, disc: Indices) -> Flags:
        new = super().arriving(disc)
        return np.asarray(new[::2] & new[1::2] & (disc[::2] != disc[1::2])).repeat(2)

    def activity(self) -> Indices:
        return np.minimum(self.under(), 2)
