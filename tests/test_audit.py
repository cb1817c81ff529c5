"""The audit passes a real champion, and sees through planted bugs."""

from dataclasses import replace

import numpy as np
import pytest

import bodybrain
from bodybrain.core.protocols import Simulation
from bodybrain.engines.box2d import Box2DEngine
from bodybrain.engines.native import NativeEngine
from bodybrain.evaluation.audit import audit
from conftest import tiny_run


def conveyor(scene, running):
    scene.state.x[:, running] += 0.05


def updraught(scene, running):
    scene.state.vy[:, running] += 0.25


def soft_ground(scene, running):
    scene.state.y[:, running] -= 0.06 * scene.state.touching[:, running].max(axis=0)


def loose_joint(scene, running):
    scene.state.x[-1, running] -= 1.5


def explosion(scene, running):
    scene.state.vx[:, running & (scene.state.x[0] > 15)] = np.inf


class Buggy(NativeEngine):
    bug: str = "conveyor"

    def simulate(self, scene):
        sound, bug = super().simulate(scene), globals()[self.bug]

        class Planted(Simulation):
            def reset(self, which):
                sound.reset(which)

            def step(self, running):
                sound.step(running)
                bug(scene, running)

        return Planted()


def failed(found):
    return {check.name for check in found.checks if check.passed is False}


def test_a_short_run_gives_a_champion_that_holds(walker):
    found = walker.folder.read_json("audit.json")
    assert walker.summary["measures"]["distance_m"] > 20
    assert found["verdict"] == "holds"
    assert [check["passed"] for check in found["checks"]] == [True] * 12


@pytest.mark.parametrize(
    ("bug", "check"),
    [
        ("conveyor", "motors off: travel"),
        ("updraught", "motors off: energy"),
        ("soft_ground", "penetration"),
        ("loose_joint", "joint gap"),
        ("explosion", "no blow-ups"),
    ],
)
def test_a_planted_bug_is_an_exploit(walker, bug, check):
    found = audit(
        walker.champion.on(Buggy(bug=bug, gravity_m_s2=10)), walker.seeds("audit", 4), None
    )
    assert check in failed(found)
    assert found.verdict == "exploit"


def test_a_champion_evolved_on_a_buggy_engine_is_exposed_by_another(tmp_path):
    run = tiny_run(tmp_path, **{"engine.name": "test_audit:Buggy", "task.steps": 200})
    found = bodybrain.audit(run)
    assert run.summary["test_fitness"] > 30
    assert "other engine" in failed(found)
    assert found.verdict == "exploit"


def test_toppling_is_not_travel(tmp_path):
    upright = [
        {"name": "top", "angle_deg": 80, "density_kg_m2": 50},
        {"name": "base", "angle_deg": -100, "along": -1},
    ]
    stick = [part | {"length_m": 2, "thickness_m": 0.02, "limits_deg": [0, 0]} for part in upright]
    run = tiny_run(
        tmp_path,
        **{"encoding.body": {"part": stick}, "encoding.evolve_body": False, "task.steps": 200},
    )
    (travel,) = (check for check in bodybrain.audit(run).checks if "travel" in check.name)
    assert float(travel.detail.split()[1]) > 2  # over half its length
    assert travel.passed


def test_without_a_second_engine_it_is_unchecked(walker):
    found = audit(walker.champion, walker.seeds("audit", 8), None)
    assert found.verdict == "unchecked"
    assert [check.name for check in found.checks if check.passed is None] == ["other engine"]


def test_a_lucky_champion_is_fragile(walker):
    champion = walker.champion
    lucky = replace(
        champion, individual=replace(champion.individual, fitness=10 * champion.individual.fitness)
    )
    found = audit(lucky, walker.seeds("audit", 4), ("box2d", Box2DEngine(gravity_m_s2=10)))
    assert failed(found) == {"fresh episodes"}
    assert found.verdict == "fragile"


def test_a_gait_that_needs_the_long_time_step_is_an_exploit(walker):
    class WeakAtShortSteps(NativeEngine):
        def simulate(self, scene):
            strong = scene.time_step_factor == 1
            return super().simulate(
                scene if strong else replace(scene, motor_torque_n_m=0 * scene.motor_torque_n_m)
            )

    found = audit(
        walker.champion.on(WeakAtShortSteps(gravity_m_s2=10)), walker.seeds("audit", 4), None
    )
    assert failed(found) == {"half time step"}
    assert found.verdict == "exploit"
