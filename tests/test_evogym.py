"""Evolution Gym's tasks: as Gymnasium environments, and beside the original."""

import json
import os
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.stats import spearmanr

from bodybrain import UserError
from bodybrain.engines.evogym import EvoGymEngine
from bodybrain.envs import sample_robot
from bodybrain.tasks.evogym.courses import COURSES
from conftest import NEEDS_EVOGYM

RECORDED = json.loads((Path(__file__).parent / "evogym_recorded.json").read_text())
"""From Evolution Gym 2.0.0, by `benchmarks/evogym_match.py record`."""
BODY = np.array([[3, 3, 3], [4, 0, 4]])


def make(task="Walker-v0", body=BODY, **keywords):
    return gymnasium.make(f"bodybrain.envs:bodybrain/{task}", body=body, **keywords)


def play(env, steps, phases=None):
    """The observations, the total reward, and whether it ended by itself."""
    phases = np.arange(env.action_space.shape[0]) if phases is None else np.array(phases)
    observations, total, ended = [env.reset(seed=0)[0]], 0, False
    for step in range(steps):
        observation, reward, ended, cut_short, _ = env.step(1.1 + 0.5 * np.sin(step / 4 + phases))
        observations.append(observation)
        total += reward
        if ended or cut_short:
            break
    return np.array(observations), total, ended


@pytest.mark.parametrize("task", COURSES)
def test_a_task_starts_as_the_original_does(task):
    recorded = RECORDED["starts"][task]
    env = make(task, recorded["body"])
    observations, total, _ = play(env, recorded["steps"], recorded["phases"])
    assert env.spec.max_episode_steps == recorded["limit"]
    assert observations[-1].shape == np.shape(recorded["observation"])
    if task not in ("Catcher-v0", "BidirectionalWalker-v0"):  # the original ignores its seed
        ours, theirs = observations[-1], np.array(recorded["observation"])
        # A body that is bent but upright has an angle of either sign.
        error = np.minimum(abs(ours - theirs), abs(ours + theirs - 2 * np.pi))
        # Speeds jump at each bounce, so they get a test of their own.
        speeds = sum(2 for group in COURSES[task].senses if group in "vu")
        assert np.sort(abs(error))[-1 - speeds] < 0.06
        assert np.median(abs(error)) < 0.005
        assert total == pytest.approx(recorded["reward"], abs=0.05, rel=0.15)


@pytest.mark.parametrize(
    ("task", "least"),
    [("Walker-v0", 0.9), ("BridgeWalker-v0", 0.75), ("Carrier-v0", 0.5), ("UpStepper-v0", 0.75)],
)
def test_rewards_rank_as_the_originals_do(task, least):
    """Whether a box falls is chaotic. On thirty robots, the last bits move that figure by 0.1."""
    robots = RECORDED["rewards"][task]
    ours = [play(make(task, robot["body"]), 300, robot["phases"])[1] for robot in robots]
    assert spearmanr(ours, [robot["reward"] for robot in robots])[0] > least


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("task", ["Walker-v0", "Catcher-v0", "BidirectionalWalker-v0"])
def test_gymnasiums_own_checks(task):
    check_env(make(task).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(("task", "robot", "box"), [("Carrier-v0", 0, 4), ("Catcher-v0", 2, 4)])
def test_speeds_are_where_the_original_has_them(task, robot, box):
    env = make(task, start=(9, 30))
    env.reset()
    falling = env.step(np.ones(5))[0]
    for at in (robot, box):
        assert falling[at : at + 2] == pytest.approx([0, -110 * 0.003], abs=0.01)


def test_seeds_move_the_catchers_box_over_its_whole_range():
    env = make("Catcher-v0")
    places = np.array([env.reset(seed=seed)[0][:2] for seed in range(300)]).round(4)
    assert [len(np.unique(axis)) for axis in places.T] == [11, 6]


def test_the_walker_is_paid_for_closing_on_its_goal():
    observations, total, _ = play(make("BidirectionalWalker-v0"), 50)
    (index, goal, gap), first_gap = observations[-1, -3:], observations[0, -1]
    assert (index, 2 <= goal < 5) == (0, True)
    assert total == pytest.approx(abs(first_gap) - abs(gap), abs=1e-5)


def test_the_area_is_that_of_the_convex_hull():
    observations, total, _ = play(make("AreaMaximizer-v0", sample_robot((5, 5), 1)[0]), 20)
    first, last = (ConvexHull(row.reshape(2, -1).T).volume for row in observations[[0, -1]])
    assert total == pytest.approx(10 * (last - first), abs=1e-4)


def test_the_finish_pays_its_bonus_and_gives_the_time():
    env = make(start=(98, 1))
    env.reset()
    _, reward, ended, _, info = env.step(np.ones(5))
    assert (reward, ended, info) == (pytest.approx(1, abs=1e-3), True, {"finish_time_s": 0.003})


def test_a_fall_ends_the_episode():
    _, total, ended = play(make("GapJumper-v0", start=(21, 6)), 200)
    assert (total, ended) == (pytest.approx(-3, abs=0.1), True)


def test_an_action_that_is_not_finite_ends_the_episode():
    env = make().unwrapped
    env.reset()
    observation, reward, ended, *_ = env.step(np.full(5, np.nan))
    assert (np.isfinite(observation).all(), reward, ended) == (True, -3, True)


def test_one_voxel_is_a_robot():
    assert play(make(body=[[3]], connections=np.zeros((2, 0))), 50)[0].shape == (51, 10)


def test_voxels_that_are_not_joined_keep_their_own_points():
    env = make(body=[[3, 3], [3, 3]], connections=[[0, 0, 1], [1, 2, 3]])
    assert env.observation_space.shape == (2 + 2 * 10,)


def test_a_frame_shows_the_robot():
    env = make(render_mode="rgb_array")
    env.reset()
    assert (env.render() == (0xEE, 0x77, 0x33)).all(axis=2).sum() > 1000


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([[3, 0, 1], [3, 0, 0]], "disconnected: the voxel at row 0, column 2"),
        ([[3, 0], [0, 3]], "disconnected"),
        ([[1, 2]], "no muscle"),
        ([[0]], "no voxels"),
        ([[3, 7]], "row 0, column 1 has the unknown code 7"),
        ([[3.5]], "unknown code 3.5"),
        ([3, 3], "two or three sides"),
        (np.full((2, 2, 2), 3), "in 2D"),
        (np.full((70, 70), 3), "over the limit"),
        (np.full((10, 10), 3), "inside 'package', at column 3"),
    ],
)
def test_a_bad_body_is_refused(body, message):
    with pytest.raises(UserError, match=message):
        make("Carrier-v0", body)


@pytest.mark.parametrize("side", [1, 5, 30, 64])
def test_sampled_robots_are_valid_and_large(side):
    body, connections = sample_robot((side, side), seed=side)
    assert ndimage.label(body)[1] == 1
    assert np.count_nonzero(body) > side**2 / 3
    make(body=body, connections=connections).reset()


@NEEDS_EVOGYM
@pytest.mark.parametrize("task", ["Carrier-v0", "BridgeWalker-v0", "Traverser-v0"])
def test_the_second_engine_is_the_original(task):
    """Our sensors and rewards on its physics give what its own environment does."""
    observations, total, _ = play(make(task, engine=EvoGymEngine()), 20)
    assert total == pytest.approx(play(make(task), 20)[1], abs=0.02)
    if task != "Traverser-v0":  # where the original reads uninitialised memory
        job = {"task": task, "body": BODY.tolist(), "phases": list(range(5)), "steps": 20}
        peer = Path(__file__).parents[1] / "benchmarks" / "evogym_peer.py"
        command = [os.environ["BODYBRAIN_EVOGYM_PYTHON"], peer]
        done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
        theirs = json.loads(done.stdout)
        assert total == pytest.approx(theirs["reward"], abs=1e-3)
        np.testing.assert_allclose(observations[-1], theirs["observation"], atol=0.05)
