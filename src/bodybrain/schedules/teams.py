"""Teams and their levels of selection (Floreano, Mitri, Magnenat and Keller, 2007)."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Controller, Optimiser, Task
from bodybrain.core.records import Candidates
from bodybrain.core.schedule import Referee
from bodybrain.schedules.plain import Plain


class Teams(Plain):
    """Teams of clones or of different genomes, selected by group or by individual."""

    genomes: Literal["mixed", "clones"] = "mixed"
    """"mixed" deals the population into new teams for each episode."""

    selection: Literal["group", "individual"] = "group"
    """Whether a robot gets its team's mean score, or its own."""

    def check(self, task: Task, controller: Controller, search: Optimiser) -> None:
        if task.roles == 1:
            raise UserError('One robot is no team. Raise task.robots, or use the schedule "plain".')
        if self.selection == "individual" and self.genomes == "clones":
            raise UserError(
                "Individual selection has nothing to choose between in a team of clones. Set "
                'schedule.genomes = "mixed", or schedule.selection = "group".'
            )
        if self.selection == "individual" and task.pays_jointly:
            raise UserError(
                "This task pays the whole team alike, so no robot has a score of its own. Set "
                'schedule.selection = "group".'
            )
        if self.genomes == "mixed" and (
            search.population % task.roles or search.population == task.roles
        ):
            fitting = max(round(search.population / task.roles), 2) * task.roles
            raise UserError(
                f"{search.population} genomes do not make two or more whole teams of {task.roles}. "
                f"Set search.population to a multiple, such as {fitting}."
            )

    def evaluate(self, referee: Referee, rng: Generator, candidates: Candidates) -> Doubles:
        if self.genomes == "clones":
            return super().evaluate(referee, rng, candidates)
        count, task = len(candidates.genomes), referee.task
        if count % task.roles:
            raise UserError(f"The search offers {count} genomes, for teams of {task.roles}.")
        places = rng.permuted(np.tile(np.arange(count), (task.episodes, 1)), axis=1)
        # All the teams of a deal meet one episode, so that luck does not set them apart.
        seeds = referee.seeds(candidates, task.episodes)[0].repeat(count // task.roles)
        results = referee.play(candidates.genomes, places.reshape(-1, task.roles), seeds)
        if self.selection == "group":
            shared = results.objectives.mean(axis=1, keepdims=True).repeat(task.roles, axis=1)
            results = replace(results, objectives=shared)
        own = places.ravel().argsort(kind="stable").reshape(count, task.episodes)
        return referee.record(candidates, results.regrouped(own))
