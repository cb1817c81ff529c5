"""Robots among robots: neighbours, signals, grips and team tasks, against plain geometry."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from bodybrain import UserError
from bodybrain.evaluation.teams import information
from bodybrain.morphology.neighbours import CLOSE, IN_SIGHT, Neighbours
from bodybrain.runs.sources import load_config
from bodybrain.tasks.teams.flocking import Flocking
from bodybrain.tasks.teams.food import FoodAndPoison
from bodybrain.tasks.teams.foraging import Foraging
from bodybrain.tasks.teams.shuttling import PathFormation, Swapping
from test_wheels import ENGINES, RADIUS, at, drive, start


@given(
    robots=st.integers(2, 300),
    reaches=st.tuples(st.floats(0.01, 1), st.floats(0, 4)),
    seed=st.integers(0, 99),
)
def test_the_grid_finds_the_neighbours_that_all_pairs_would(robots, reaches, seed):
    own = np.random.default_rng(seed).uniform(-0.1, 3.2, (6, 16 * robots)).astype(np.float32)
    near = Neighbours(robots, own, (3, 2), reaches, 6)
    near.find(np.ones(16 * robots, bool))
    near.find(np.arange(16 * robots) >= 14 * robots)
    assert not near.counts[:, : 14 * robots].any()
    last = own[:, -robots:]
    squares = np.square(last[:2, None] - last[:2, :, None]).sum(axis=0) + 99 * np.eye(robots)
    for kind, table in ((CLOSE, near.close), (IN_SIGHT, near.in_sight)):
        assert not table[1:, table[0] > 100].any(), "an unused place keeps something of the last"
        for role, row in enumerate(squares):
            found = table[..., role - robots]
            found, expected = found[:, found[0] < 100], last[: len(table), row < reaches[kind] ** 2]
            assert_array_equal(*(a[:, np.argsort(a[0])] for a in (found, expected)))


@ENGINES
def test_a_crowd_never_overlaps(engine):
    world, rng = start(engine=engine, robots=40, size_m=(0.6, 0.6)), np.random.default_rng(0)
    world.running[40:] = False
    for _ in range(12):
        drive(world, *rng.uniform(0.2, 1, (2, 640)), steps=4)
        assert pdist(world.layout.pose[:2, :40].T).min() > 1.94 * RADIUS
    assert world.bumps[:40].mean() > 10


@pytest.mark.parametrize(("pivots", "turned"), [(False, 0), (True, 0.1 * 0.144 * 0.5 / 0.053)])
def test_a_blocked_robot_pivots_if_it_may(pivots, turned):
    world = start(starts=[at(2 - RADIUS - 0.001, 1)], pivots=pivots)
    drive(world, 0.5, 1)
    assert_allclose(world.layout.pose[:, 0], [2 - RADIUS - 0.001, 1, turned], atol=1e-6)


@pytest.mark.parametrize(
    ("inner", "commands", "wheels"),
    [(-1, (1, -1), (-1, 1)), (0, (0, 0.5), (0.5, 0.25)), (-1, (-1, 0.3), (0, 0))],
)
def test_speed_and_turn(inner, commands, wheels):
    world = start({"inner_wheel": inner}, starts=[at(1, 1)])
    drive(world, *commands)
    assert_allclose(world.speeds[:, 0], wheels)


LIT = {
    "leds": [{"colour": "blue", "side": "front"}, {"colour": "red", "side": "rear"}],
    "tone": True,
    "sensors": [
        {"kind": "sectors", "field_deg": 360, "pixels": 4, "channels": ["red", "blue", "robots"]},
        {"kind": "microphone", "range_m": 0.5},
    ],
}


@given(bearing=st.floats(-180, 180), facing=st.floats(-180, 180), distance=st.floats(0.2, 0.9))
def test_sectors_see_the_side_that_faces_them(bearing, facing, distance):
    way = distance * np.exp(1j * np.radians(bearing + 20))
    starts = [at(1, 1, 20), at(1 + way.real, 1 + way.imag, bearing + 20 + facing)]
    world = start(LIT, robots=2, starts=starts)
    drive(world, 0, 0, 1, 1, 0.2)
    *sectors, heard = world.observe()[:, 0]
    red, blue, robots = np.reshape(sectors, (3, 4))
    half = np.degrees(np.arctan(RADIUS / distance))
    rays = (bearing + half * np.linspace(-1, 1, 4000) + 180) % 360
    assert_allclose(robots, np.histogram(rays, 4, (0, 360))[0] / 4000 * 2 * half / 90, atol=2e-4)
    if abs(abs(facing) - 90) > 0.1:
        assert_array_equal([red, blue], np.outer([abs(facing) < 90, abs(facing) > 90], robots))
    if abs(distance - 0.5) > 1e-4:
        assert heard == pytest.approx(0.6 * (distance < 0.5))


def test_muting_silences_robots_and_not_beacons():
    beacon = {"x_m": 1.5, "y_m": 1.5, "radius_m": 0.1, "beacon": "red"}
    world = start(LIT, robots=2, starts=[at(1, 1), at(0.8, 0.8)], patches=[beacon], muted=True)
    drive(world, 0, 0, 1, 1, 1)
    seen = np.flatnonzero(world.observe()[:, 0]).tolist()
    assert seen == [2, 8]  # the beacon ahead on the left, and the robot's body behind on the right


def test_graded_sectors_share_a_direction():
    eyes = {
        "kind": "sectors",
        "field_deg": 360,
        "pixels": 8,
        "channels": ["robots"],
        "graded": True,
    }
    world = start({"sensors": [eyes]}, robots=2, starts=[at(1, 1, -33.75), at(1.5, 1)])
    assert_allclose(world.observe()[:, 0], [0, 0, 0, 0, 0.75, 0.25, 0, 0], atol=1e-4)


def test_the_flock_sensor_gives_the_means_of_its_neighbours():
    world = start({"sensors": [{"kind": "flock", "range_m": 0.6}]}, robots=30)
    x, y, heading = world.layout.pose[:, :30].astype(float)
    ways = (x + 1j * y - x[0] - 1j * y[0])[1:] / 0.6
    near = abs(ways) < 1
    vectors = -0.1 / ways[near].conj(), np.exp(1j * heading[1:][near]), ways[near]
    expected = np.mean(vectors, axis=1) / np.exp(1j * heading[0])
    assert near.sum() > 2
    assert_allclose(world.observe()[:, 0], expected.view(float), atol=1e-5)


def test_the_shade_rises_towards_the_corners():
    sensors = [{"kind": "shade"}, {"kind": "gradient", "bearings_deg": [0, 180]}]
    world = start({"sensors": sensors}, starts=[at(1.5, 1.5, 45)])
    rise = 10 * 0.9 * RADIUS / np.sqrt(2)
    assert_allclose(world.observe()[:, 0], [0.5, 0.5 + rise, 0.5 - rise], atol=1e-5)


@ENGINES
@pytest.mark.parametrize("links", ["rigid", "loose"])
@pytest.mark.parametrize("grip", ["line", "ring"])
def test_a_gripped_group_moves_at_the_mean_of_its_wheels(engine, grip, links):
    robot = {"sensors": [{"kind": "pull", "bearings_deg": [0, 90, 180, -90]}]}
    world = start(robot, engine, robots=5, grip=grip, links=links, starts=[at(1, 1)])
    before, heading = world.x[:5] + 1j * world.y[:5], np.exp(1j * world.heading[:5])
    drive(world, 1, 1, steps=5)
    after = world.x[:5] + 1j * world.y[:5]
    assert abs((after - before).mean() - 0.5 * 0.144 * heading.mean()) < 0.002
    assert_allclose(abs(np.diff(after)), 2.2 * RADIUS, rtol=0.02)
    bent = abs(abs(after[2:] - after[:-2]) / abs(before[2:] - before[:-2]) - 1).max()
    assert (bent > 0.02) == (links == "loose")
    ahead, left, behind, right = world.observe()[:, :5]
    pulls = (ahead - behind + 1j * (left - right)) * heading
    assert abs(pulls.sum()) < 0.05 < abs(pulls).mean()  # action and reaction


def test_a_group_stops_whole_at_a_wall():
    world = start(robots=3, grip="line", starts=[at(1.8, 1, 90)])
    world.heading[:] = 0
    drive(world, 1, 1, steps=30)
    assert world.bumped.all()
    assert_allclose(world.x, 2 - RADIUS - 0.0072, atol=0.0073)


DISCS = [{"name": "disc", "x_m": x, "y_m": 1, "radius_m": 0.2} for x in (0.5, 1.5)]


def test_only_a_change_of_disc_pays():
    world = start(kind=PathFormation, robots=1, patches=DISCS, starts=[at(1, 1)])
    legs = [(1, 30), (-1, 20), (1, 20), (-1, 60), (1, 60)]
    assert [drive(world, way, way, steps=steps)[0] for way, steps in legs] == [1, 0, 0, 1, 1]
    assert world.measures()["crossings"][0] == 2


def test_a_pair_is_paid_once_both_have_changed_places():
    world = start(kind=Swapping, patches=DISCS, starts=[at(0.5, 1.1), at(1.5, 0.9, 180)])
    one, other = np.arange(32) % 2 == 0, np.arange(32) % 2 == 1
    pay = [drive(world, way, way, steps=70)[:2] for way in (0, one, other, 0)]
    assert_array_equal(pay, [[1, 1], [0, 0], [1, 1], [0, 0]])


def test_food_pays_and_poison_costs():
    patches = [disc | {"name": name} for disc, name in zip(DISCS, ("food", "poison"), strict=True)]
    starts = [at(0.5, 1), at(1.5, 1), at(1, 1)]
    world = start(kind=FoodAndPoison, robots=3, steps=10, patches=patches, starts=starts)
    assert_allclose(drive(world, 0, 0, steps=12)[:3], [1, -1, 0], atol=1e-6)


def test_a_forager_is_paid_in_the_nest_for_what_it_found_while_charged():
    nest = {"x_m": 0.25, "y_m": 1.05, "radius_m": 0.2, "charges": True}
    arena = {"robots": 2, "patches": [nest], "starts": [at(0.35, 1.05), at(0.15, 1.05)]}
    world, first = start({"battery_s": 2.5}, kind=Foraging, **arena), np.arange(32) % 2 == 0
    # The battery lasts to x = 0.80, so it finds the cells from 0.3 to 0.8, and two are in the nest.
    assert drive(world, first, first, steps=70)[0] == 2
    assert world.activity()[0] == 2
    assert drive(world, -1.0 * first, -1.0 * first, steps=70)[0] == 3
    assert world.measures()["items_brought"][0] == 5 + 1


def test_order_is_one_for_a_parade_and_zero_for_a_parting():
    for heading, order in ((0, 1), (180, 0)):
        world = start(kind=Flocking, robots=2, steps=9, starts=[at(1, 1), at(1, 1.09, heading)])
        assert drive(world, 1, 1, steps=9)[0] == pytest.approx(order, abs=1e-4)
        assert world.measures()["flocks"][0] == 2 - order


@pytest.mark.parametrize(
    ("counts", "bits"),
    [([[5, 0], [0, 5]], 1), ([[1, 3], [2, 6]], 0), ([[89, 11], [11, 89]], 0.5), ([[7], [2]], 0)],
)
def test_information_is_that_of_a_binary_channel(counts, bits):
    assert information(np.array(counts, float)) == pytest.approx(bits, abs=1e-3)


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("food-poison", {"task.robots": 900}, "no room for robot"),
        ("swarm-bots", {"task.robots": 70}, "a line of 70 robots"),
        ("swarm-bots", {"task.robots": 2, "task.grip": "ring"}, "takes 3 robots"),
        ("signalling", {"task.robots": 3}, "task.robots cannot be 3"),
        ("path-formation", {"task.patches": []}, 'named "disc"'),
        ("collective-foraging", {"task.patches": []}, "needs a nest"),
        ("boids", {"encoding.sensors": [{"kind": "infrared"}]}, "must sense its flock"),
        ("boids", {"encoding.sensors": [{"kind": "sectors"}]}, "Set channels"),
        ("food-poison", {"encoding.leds": [{"colour": "red"}] * 2}, "face the same way"),
    ],
)
def test_refusals(preset, changes, message):
    with pytest.raises(UserError, match=message):
        load_config(preset, changes)
