"""A run on disk, as Python objects."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bodybrain.core.arrays import Seeds
from bodybrain.core.errors import UserError
from bodybrain.core.records import Individual
from bodybrain.core.seeds import episode_seeds
from bodybrain.evaluation.robot import Robot
from bodybrain.runs.config import Config, overlay
from bodybrain.runs.evolution import Row, Search
from bodybrain.runs.folder import SUMMARY, Folder
from bodybrain.runs.sources import nest

Dotted = Mapping[str, Any]
"""Settings by their dotted keys, such as `{"engine.friction": 0.5}`."""


@dataclass(frozen=True)
class Run:
    """A run folder, opened. Files are read when they are first needed."""

    folder: Folder
    trusted: tuple[Path, ...] = ()

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def config(self) -> Config:
        return self.folder.config

    @property
    def summary(self) -> dict[str, Any]:
        return self.folder.read_json(SUMMARY)

    @cached_property
    def champion(self) -> Robot:
        return Robot(self.config.experiment, self.folder.champion())

    @property
    def finished(self) -> bool:
        return (self.path / SUMMARY).exists()

    @property
    def log(self) -> dict[str, list[float]]:
        """The columns of log.csv."""
        *rows, last = self._search.log
        if self.finished:  # the closing challenge comes after the last checkpoint
            summary = self.summary
            last = last._replace(
                steps=summary["steps"],
                failures=summary["failures"],
                champion=summary["best_fitness"],
            )
        return dict(zip(Row._fields, map(list, zip(*rows, last, strict=True)), strict=True))

    def robot(
        self,
        individual: int | None = None,
        engine: str | None = None,
        settings: Dotted | None = None,
    ) -> Robot:
        """The champion or a generation's best, with any changes to its task or engine."""
        changes = nest({**(settings or {}), **({"engine.name": engine} if engine else {})})
        table = overlay(self.config.to_table(), changes, self.trusted)
        if fixed := changes.keys() - {"task", "engine"}:
            raise UserError(
                f"'{min(fixed)}' is settled once a robot has evolved. Set task.* or engine.*."
            )
        experiment = Config.parse(table, self.trusted).experiment
        return Robot(
            experiment, self.champion.individual if individual is None else self._best(individual)
        )

    def seeds(self, purpose: str, episodes: int | None = None, seed: int | None = None) -> Seeds:
        """Episodes that the search never met."""
        count = self.config.champion.test_episodes if episodes is None else episodes
        if not 1 <= count <= 1_000_000:
            raise UserError(f"{count} episodes cannot be run. Ask for 1 to 1,000,000.")
        if seed is not None and seed < 0:
            raise UserError(f"The seed cannot be {seed}. Give 0 or more.")
        return episode_seeds(count, self.config.seed if seed is None else seed, purpose)

    @cached_property
    def _search(self) -> Search:
        search = self.folder.search()
        if search is None:
            raise UserError(
                f"{self.path} has no checkpoint. `bodybrain resume {self.path}` makes one."
            )
        return search

    def _best(self, generation: int) -> Individual:
        nearest = min(self._search.bests, key=lambda best: abs(best.generation - generation))
        if nearest.generation != generation:
            raise UserError(
                f"The run holds no generation {generation}. The nearest is {nearest.generation}."
            )
        return nearest

    def lineup(self, count: int) -> list[Individual]:
        """Up to `count` generations' bests, closer together early on, when change is fastest."""
        bests = self._search.bests
        return [
            bests[i]
            for i in np.unique(
                (np.linspace(0, 1, count) ** 2 * (len(bests) - 1)).round().astype(int)
            )
        ]
