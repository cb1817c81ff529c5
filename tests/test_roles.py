"""A task with two robots and no physics goes through the same rollout and the same loop."""

import time

import numpy as np

from bodybrain import Noise, testing
from bodybrain.core.protocols import Task, World
from bodybrain.core.records import Port, Ports
from bodybrain.evaluation.rollout import Rollout
from bodybrain.runs.evolution import evolve
from bodybrain.runs.search import Search
from bodybrain.runs.sources import load_config


class Rendezvous(Task):
    """Two points on a line, each paid for being near the other."""

    roles = 2

    def ports(self, bodies):
        return Ports((Port("offset"),), (Port("speed"),))

    def world(self, bodies, engine, conditions):
        return Line(len(bodies))


class Line(World):
    vitals = picture = None

    def __init__(self, batch):
        self.x, self.steps = np.zeros(batch, np.float32), np.zeros(batch, int)
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)

    def reset(self, seeds, which):
        places = Noise(seeds, "start").uniform(2)[:, ::2].T.ravel()
        self.x[which], self.steps[which], self.running[which] = places[which], 0, True

    def observe(self):
        return (self.x.reshape(-1, 2)[:, ::-1].ravel() - self.x)[None]

    def step(self, actions):
        self.x += 0.1 * actions[0] * self.running
        rewards = -abs(self.observe()[0]) * self.running
        self.steps += self.running
        self.running &= self.steps < 20
        return rewards

    def measures(self):
        return {"gap": abs(self.observe()[0])}


def test_it_keeps_the_contract():
    testing.check_task(Rendezvous())


def test_a_team_of_clones_evolves():
    settings = {
        "task.name": "test_roles:Rendezvous",
        "search.population": 20,
        "budget.generations": 40,
    }
    config = load_config("walker", settings)
    first, *_, last = evolve(
        config, Search.start(config), Rollout(config.experiment), time.process_time
    )
    assert first.totals.steps == (20 + 32) * 2 * 20  # counted for each robot
    assert last.champion.fitness > 0.2 * first.champion.fitness  # both are costs
