"""Flat bodies of cells that travel on land or in water, or first in one and then in the other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions, Failure, Ports, Vitals
from bodybrain.core.settings import Count
from bodybrain.morphology.tissue import CELL_M, Tissues
from bodybrain.morphology.truss import Bars
from bodybrain.tasks.springs import Drive
from bodybrain.tasks.truss import TravelTask, TravelWorld

RADIUS_M = 0.4 * CELL_M
"""As a cell is drawn, so that its springs show."""
_RING = np.exp(2j * np.pi * np.arange(10) / 10).view(float).reshape(-1, 2)


class TissueTask(TravelTask):
    """A flat body of cells and springs travels to the right.

    With metamorphosis, the larva has its steps in the other medium first. The fitness is then the
    geometric mean of the two distances, so that neither can be given up.
    """

    needs: ClassVar = frozenset({"cell bodies", "cell physics"})

    medium: Literal["land", "water"] = "land"
    """Where the body lives. In water it has no weight, and there is no floor."""

    cycle_steps: Count = Field(16, ge=2, le=100_000)
    """Control steps in a cycle of the clock, which a brain reads as a sine and a cosine."""

    training_action_noise: float = Field(0.0, ge=0, le=10)
    """Deviation of the noise on each motor command during the search."""

    spring_kg: float = Field(0.1, ge=1e-6, le=1e4)
    """The mass that each spring brings to its two cells."""

    stiffness_n_m: float = Field(1000.0, gt=0, le=1e9)
    """Of a spring."""

    damping_s: float = Field(0.006, ge=1e-5, le=10)
    """A spring's damping over its stiffness."""

    friction: float = Field(0.7, ge=0, le=100)
    """The Coulomb coefficient against the floor."""

    water_kg_m2: float = Field(20.0, gt=0, le=100)
    """An outer spring that advances at v meets this times v squared on each metre of its length."""

    def ports(self, bodies: Tissues) -> Ports:
        return self.ports_of(*bodies.stages)

    def world(self, bodies: Tissues, engine: Engine, conditions: Conditions) -> World:
        count = len(bodies.stages)
        lives = [_Life(self, bodies, stage, engine, conditions) for stage in range(count)]
        return lives[0] if count == 1 else _Metamorphosis(*lives)


class _Life(TravelWorld):
    """One stage of a life."""

    def __init__(
        self, task: TissueTask, bodies: Tissues, stage: int, engine: Engine, conditions: Conditions
    ) -> None:
        self._wet = (task.medium == "water") == (stage == len(bodies.stages) - 1)
        bars = Bars(task.spring_kg, task.stiffness_n_m, task.damping_s, 0.0, task.friction)
        setting = task.setting(bars, CELL_M, task.water_kg_m2 * self._wet)
        # At the start a command would otherwise jump to wherever its sine is.
        drive = Drive(slew=2 * np.pi / task.cycle_steps)
        super().__init__(task, bodies.stages[stage], bars, setting, drive, engine, conditions)
        self._tissues, self._stage = bodies, stage

    def travelled(self, offset_m: Floats) -> Floats:
        return np.asarray(offset_m[0])

    def measures(self) -> dict[str, Floats]:
        return super().measures() | {"cells": self.bodies.used.sum(axis=1).astype(np.float32)}

    def picture(self, column: int) -> Picture:
        body, position = self.bodies.take(np.array([column])), self.scene.position_m[column]
        strokes = np.zeros(len(position), np.float32)
        np.maximum.at(strokes, body.ends[0].ravel(), body.strokes[0].ravel())
        used = body.used[0]
        actuation = np.where(strokes > 0, self.scene.commands[column], np.nan)[used]
        return self._drawn(position[used], actuation, self.bars(column)[0])

    def growth(self, column: int) -> list[Picture]:
        if self.steps[column]:
            return []
        shift = self.scene.position_m[column, 0] - self.bodies.position_m[column, 0]
        frames = self._tissues.regrow(self._tissues.genomes[column], self._stage)
        pictures = []
        for cells in frames:
            at, springs = CELL_M * cells + shift, np.zeros((0, 2, 2), np.float32)
            at[:, 1] -= 0 if self._wet else at[:, 1].min(initial=0)
            pictures.append(replace(self._drawn(at, np.nan * at[:, 0], springs), growing=True))
        return pictures

    def _drawn(self, cells: Floats, actuation: Floats, springs: Floats) -> Picture:
        """A replay needs the same parts in every picture, so the spare ones lie under the last."""
        most = self.bodies.position_m.shape[1]
        if not len(cells):
            cells, actuation = np.zeros((1, 2), np.float32), np.full(1, np.nan, np.float32)
        cells, actuation = (a[np.minimum(np.arange(most), len(a) - 1)] for a in (cells, actuation))
        lines = np.tile(cells[-1], (self.bodies.ends.shape[1], 2, 1))
        lines[: len(springs)] = springs
        outlines = [cells[:, None] + RADIUS_M * _RING, lines.repeat(len(_RING) // 2, axis=1)]
        looks = np.where(np.isnan(actuation), "soft", "muscle").tolist()
        return Picture(
            names=(),
            outlines=np.concatenate(outlines, dtype=np.float32),
            joints=np.zeros((0, 2), np.float32),
            touching=np.zeros(most + len(lines), bool),
            ground=np.array([[0, -RADIUS_M], [1, -RADIUS_M]], np.float32),
            materials=(*looks, *["spring"] * len(lines)),
            actuation=np.pad(np.nan_to_num(actuation), (0, len(lines))),
            water=self._wet,
        )


class _Metamorphosis(World):
    """The larva's episode, and then the adult's, which starts where the larva's ended."""

    def __init__(self, larva: _Life, adult: _Life) -> None:
        self._larva, self._adult, batch = larva, adult, len(larva.running)
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)
        self.steps, self._fitness = np.zeros(batch, np.int64), np.zeros(batch, np.float32)
        self._seeds, self._grown = np.zeros(batch, np.uint64), np.zeros(batch, bool)

    def reset(self, seeds: Seeds, which: Flags) -> None:
        self._seeds[which], self._grown[which], self._fitness[which] = seeds[which], False, 0
        for life in (self._larva, self._adult):
            life.reset(seeds, which)
        self._larva.running[which] &= self._adult.running[which]
        self._adult.running[which] = False
        self._gather()

    def observe(self) -> Floats:
        return np.where(self._grown, self._adult.observe(), self._larva.observe())

    def step(self, actions: Floats) -> Floats:
        larva, adult, young = self._larva, self._adult, self._larva.running.copy()
        for life, own in zip((larva, adult), np.split(actions, 2), strict=True):
            if life.running.any():
                life.step(own)
        if (changing := young & ~larva.running & (larva.failures == Failure.NONE)).any():
            adult.reset(self._seeds, changing)
            self._grown |= changing
        self._gather()
        mean = np.sqrt(np.maximum(larva.distance_m, 0) * np.maximum(adult.distance_m, 0))
        before, self._fitness = self._fitness, np.where(self.failures, self._fitness, mean)
        return self._fitness - before

    def measures(self) -> dict[str, Floats]:
        young = {f"larva_{name}": values for name, values in self._larva.measures().items()}
        return self._adult.measures() | young

    def vitals(self) -> Vitals:
        """The adult's go on from the larva's last."""
        larva, adult = self._larva.vitals(), self._adult.vitals()
        scene, net = self._adult.scene, self._adult.scene.net
        built = replace(
            scene, position_m=net.points.position_m, velocity_m_s=0 * scene.velocity_m_s
        )
        start_x = (net.points.mass_kg * built.position_m[..., 0]).sum(1) / net.points.mass_kg.sum(1)
        energy_j, weight_n = np.array([(v.energy_j, v.weight_n) for v in (larva, adult)]).swapaxes(
            0, 1
        )
        return Vitals(
            np.maximum(larva.size_m, adult.size_m),
            larva.centre_m + adult.centre_m - start_x,
            energy_j.sum(axis=0) - built.energy_j(self._adult.engine),
            weight_n.max(axis=0),
            np.maximum(self._larva.scene.penetration_m, scene.penetration_m),
        )

    def picture(self, column: int) -> Picture:
        return self._placed([self._now(column).picture(column)], column)[0]

    def growth(self, column: int) -> list[Picture]:
        return self._placed(self._now(column).growth(column), column)

    def _now(self, column: int) -> _Life:
        return self._adult if self._grown[column] else self._larva

    def _placed(self, pictures: Sequence[Picture], column: int) -> list[Picture]:
        """The adult's pictures move to where the larva ended, and ease down to its own height."""
        if not self._grown[column]:
            return list(pictures)
        x, y = self._larva.centre_m[:, column]
        heights = np.linspace(0, y, len(pictures))[::-1]
        return [
            replace(
                picture,
                outlines=picture.outlines + np.array([x, height], np.float32),
                water=bool(picture.water or height),
            )
            for picture, height in zip(pictures, heights, strict=True)
        ]

    def _gather(self) -> None:
        larva, adult = self._larva, self._adult
        self.running[:], self.steps[:] = larva.running | adult.running, larva.steps + adult.steps
        self.failures[:] = np.where(larva.failures, larva.failures, adult.failures)
