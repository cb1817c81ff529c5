"""A run on disk, as Python objects."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bodybrain.core.arrays import Seeds
from bodybrain.core.errors import UserError
from bodybrain.core.records import Individual
from bodybrain.core.seeds import episode_seeds
from bodybrain.evaluation.robot import Robot
from bodybrain.evaluation.tournament import Tournament, master_tournament
from bodybrain.runs.config import Config, check_tables, overlay
from bodybrain.runs.dotted import Dotted, Table, nest
from bodybrain.runs.folder import MAP, SUMMARY, Folder
from bodybrain.runs.pedigree import Ancestor
from bodybrain.runs.search import Founders, Row, Search
from bodybrain.search.map_elites import Elites, MapElites

Choice = int | str | None
"""The champion, a generation's best by its number, "pareto:2", "cell:17" or "ancestor:0".
In a contest, a side's name is its champion, and "prey:40" its favourite in that generation."""


def world_changes(engine: str | None, settings: Dotted | None) -> Table:
    """As tables. Only the task and what simulates it can change once a robot is made."""
    changes = nest({**(settings or {}), **({"engine.name": engine} if engine else {})})
    check_tables(changes)
    simulated = changes.get("controller", {}).keys() == {"simulator"}
    if fixed := changes.keys() - {"task", "engine", "controller" if simulated else ""}:
        raise UserError(
            f"'{min(fixed)}' is settled once a robot has evolved. Set task.* or engine.*."
        )
    return changes


def fresh_seeds(purpose: str, episodes: int, seed: int) -> Seeds:
    if not 1 <= episodes <= 1_000_000:
        raise UserError(f"{episodes} episodes cannot be run. Ask for 1 to 1,000,000.")
    if seed < 0:
        raise UserError(f"The seed cannot be {seed}. Give 0 or more.")
    return episode_seeds(episodes, seed, purpose)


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
        individual: Choice = None,
        engine: str | None = None,
        settings: Dotted | None = None,
    ) -> Robot:
        """The champion or another individual, with any changes to its task or engine."""
        table = overlay(self.config.to_table(), world_changes(engine, settings), self.trusted)
        experiment = Config.parse(table, self.trusted, searching=False).experiment
        return Robot(experiment, self._individual(individual))

    @cached_property
    def front(self) -> list[tuple[Individual, list[float]]]:
        """The last generation's Pareto points, the fittest first, each with its costs."""
        search = self._search
        front = self.config.search.front(self.config.schedule.first(search.optimiser))
        if front is None:
            return []
        latest = search.favourite(self.config)
        return [
            (replace(latest, genome=genome, fitness=fitness), [-value for value in rest])
            for genome, (fitness, *rest) in zip(front[0], front[1].tolist(), strict=True)
        ]

    @cached_property
    def ancestry(self) -> tuple[Ancestor, ...]:
        """The champion's mother's line, from the earliest to the champion itself."""
        written = self.folder.ancestry()
        return self._search.ancestry if written is None else written

    @cached_property
    def elites(self) -> Elites | None:
        """The map of a search that keeps one."""
        search = self.config.search
        return search.elites(self._search.optimiser) if isinstance(search, MapElites) else None

    def elite(self, row: int) -> Individual:
        assert self.elites
        own = {"genome": self.elites.genomes[row], "fitness": float(self.elites.fitness[row])}
        return replace(self._search.favourite(self.config), **own)

    @cached_property
    def tournament(self) -> Tournament:
        """In a contest: how the favourites of all generations fare against each other."""
        seeds = self.seeds("tournament", self.config.experiment.task.bouts)
        return master_tournament(self.config.experiment, self._search.bests, seeds)

    def founders(self, take: str) -> Founders:
        """Its last population, or one individual, for another run to start from."""
        search, take = self._search, take.strip().lower()
        if take == "population":
            return Founders(search.survivors(self.config), search.moments)
        one = self._individual(None if take == "champion" else take)
        mean, deviation = one.scale.mean.astype(float), one.scale.deviation.astype(float)
        moments = search.moments[0] * np.array([mean**0, mean, mean**2 + deviation**2])
        return Founders(one.genome[None], moments)

    def seeds(self, purpose: str, episodes: int | None = None, seed: int | None = None) -> Seeds:
        """Episodes that the search never met."""
        count = self.config.champion.test_episodes if episodes is None else episodes
        return fresh_seeds(purpose, count, self.config.seed if seed is None else seed)

    @cached_property
    def _search(self) -> Search:
        search = self.folder.search()
        if search is None:
            raise UserError(
                f"{self.path} has no checkpoint. `bodybrain resume {self.path}` makes one."
            )
        return search

    def _individual(self, choice: Choice) -> Individual:
        sides = self.config.experiment.task.sides
        kind, _, rest = ("" if choice is None else str(choice)).strip().lower().partition(":")
        if choice is None or (kind in sides and not rest):
            one = self.champion.individual
        elif not re.fullmatch(r"-?\d{1,18}", number := rest or kind) or (
            rest and kind not in (*sides, "pareto", "ancestor", "cell")
        ):
            kinds = ", ".join(
                ["a generation", *sides, *(f"{side}:N" for side in sides), "pareto:N", "cell:N"]
            )
            raise UserError(f"'{choice}' is no individual. Give {kinds} or ancestor:N.")
        elif kind == "ancestor":
            if not 0 <= int(number) < len(self.ancestry):
                raise UserError(f"The run has no {choice}. It keeps {len(self.ancestry)}, from 0.")
            one = self.ancestry[int(number)].individual
        elif kind == "cell":
            cells = self.elites.cells.tolist() if self.elites else []
            if int(number) not in cells:
                raise UserError(
                    f'The run has no {choice}. A run of "map-elites" lists its own in {MAP}.'
                )
            one = self.elite(cells.index(int(number)))
        elif kind == "pareto":
            if not 0 <= int(number) < len(self.front):
                last = f"0 to {len(self.front) - 1}" if self.front else 'kept by "nsga2" and "afpo"'
                raise UserError(f"The run has no {choice}. Pareto points are {last}.")
            one = self.front[int(number)][0]
        else:
            one = self._best(int(number))
        if sides and one.rival is None:
            one = replace(one, rival=self.champion.individual.rival)
        return one.swapped() if kind in sides[1:] else one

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
