"""Wheeled robots: their motion, sensors and arenas, against closed forms and Box2D."""

import re

import Box2D
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bodybrain import UserError, testing
from bodybrain.controllers.recurrent import Recurrent
from bodybrain.core.records import TEST, Failure
from bodybrain.core.seeds import episode_seeds
from bodybrain.engines.box2d import Box2DEngine
from bodybrain.engines.native import NativeEngine
from bodybrain.genomes.wheeled import WheeledRobot
from bodybrain.morphology.arena import RGB
from bodybrain.morphology.responses import read_csv
from bodybrain.runs.sources import load_config
from bodybrain.tasks.arena.cleaning import Cleaning
from bodybrain.tasks.arena.garbage import GarbageCollection
from bodybrain.tasks.arena.navigation import BatteryHoming, Navigation

ENGINES = pytest.mark.parametrize("engine", [NativeEngine(), Box2DEngine()], ids=["ours", "box2d"])
RADIUS = 0.0275


def at(x, y, heading=0):
    return {"x_m": x, "y_m": y, "heading_deg": heading}


def start(robot=None, engine=None, kind=Navigation, episodes=16, **arena):
    task = kind(**{"motor_noise": 0, "size_m": (2, 2)} | arena)
    bodies = WheeledRobot(**robot or {}).grow(np.zeros((episodes * task.robots, 0), np.float32))
    world = task.world(bodies, engine or NativeEngine(), TEST)
    world.reset(episode_seeds(episodes, 0, "test").repeat(task.robots), np.ones(len(bodies), bool))
    return world


def drive(world, *commands, steps=1):
    actions = np.array([np.broadcast_to(c, world.running.shape) for c in commands], np.float32)
    return sum(world.step(actions).copy() for _ in range(steps))


@ENGINES
@pytest.mark.parametrize(("left", "right"), [(1, 1), (0.3, 0.9), (0.5, -0.5), (-1, -0.999)])
def test_a_robot_follows_its_arc(engine, left, right):
    world = start(engine=engine, starts=[at(1, 1, 30)])
    drive(world, left, right, steps=40)
    speed, spin = 0.144 * (left + right) / 2, 0.144 * (right - left) / 0.053
    way = speed * (np.expm1(4j * spin) / (1j * spin) if spin else 4) * np.exp(1j * np.pi / 6)
    assert_allclose([world.x[0], world.y[0]], [1 + way.real, 1 + way.imag], atol=1e-4)
    assert_allclose(np.exp(1j * world.heading[0]), np.exp(1j * (np.pi / 6 + 4 * spin)), atol=1e-4)


def test_a_wheel_follows_its_command_with_its_lag():
    world = start({"lag_s": 0.4}, starts=[at(1, 1)])
    drive(world, 5, 5, steps=4)
    assert_allclose(world.scene.wheels_m_s, 0.144 * (1 - np.exp(-1)), rtol=1e-5)


@ENGINES
@given(speed=st.floats(0.1, 100), seed=st.integers(0, 99))
def test_no_robot_passes_through_a_wall_at_any_speed(engine, speed, seed):
    speed, rng = (
        min(speed, 100 if isinstance(engine, NativeEngine) else 3),
        np.random.default_rng(seed),
    )
    walls, starts = [{"points_m": [[0.3, 0], [0.3, 0.6]]}], [{"x_m": [0, 0.3]}]
    world = start({"top_speed_m_s": speed}, engine, size_m=(0.6, 0.6), walls=walls, starts=starts)
    for _ in range(4):
        drive(world, *rng.choice([-1, 1]) * rng.uniform(0.9, 1, (2, 16)), steps=2)
        assert np.all(np.abs(world.x - 0.15) < 0.15 - 0.97 * RADIUS)
        assert np.all(np.abs(world.y - 0.3) < 0.3 - 0.97 * RADIUS)


@ENGINES
def test_a_bump_is_felt_and_counted(engine):
    robot = {"sensors": [{"kind": "bumper"}]}
    world = start(robot, engine, starts=[at(1.9, 1)], cylinders=[{"x_m": 1.7, "y_m": 1}])
    drive(world, 1, 1, steps=4)
    assert (world.bumps[0], world.observe()[0, 0]) == (0, 0)
    drive(world, 1, 1, steps=4)
    assert (world.bumps[0], world.observe()[0, 0]) == (3, 1)
    drive(world, -1, -1, steps=30)
    assert 0 <= world.x[0] - (1.7 + 0.0125 + RADIUS) + 2e-4 < 0.0144


@ENGINES
def test_robots_in_a_crowd_never_overlap(engine):
    world, rng = start(engine=engine, robots=6, size_m=(0.25, 0.25)), np.random.default_rng(0)
    for _ in range(40):
        drive(world, *rng.uniform(-0.2, 1, (2, 96)))
        places = (world.x + 1j * world.y).reshape(16, 6)
        apart = np.abs(places[:, None] - places[..., None]) + np.eye(6)
        assert apart.min() > (1.9999 if isinstance(engine, NativeEngine) else 1.7) * RADIUS
    assert world.bumps.sum() > 100


def test_two_robots_that_meet_head_on_are_treated_alike_and_see_each_other():
    robot = {"sensors": [{"kind": "infrared"}, {"kind": "camera", "channels": ["red"]}]}
    world = start(robot, robots=2, starts=[at(0.9, 1), at(1.1, 1, 180)])
    drive(world, 1, 1, steps=12)
    assert_allclose(1 - world.x[0], world.x[1] - 1, atol=1e-6)
    assert_allclose(world.observe()[[2, 8], :2], 1)


def test_a_command_that_is_no_number_fails_its_own_episode():
    world = start()
    drive(world, np.where(np.arange(16) == 3, np.nan, 1), 1)
    assert_array_equal(world.failures, Failure.NOT_FINITE * (np.arange(16) == 3))
    assert np.isfinite(world.observe()).all()


def reading(gap_m, angle_deg, thing="wall", **robot):
    robot = {"sensors": [{"kind": "infrared", "bearings_deg": [20]}], **robot}
    x = 2 - RADIUS - gap_m if thing == "wall" else 1 - 0.0125 - RADIUS - gap_m
    arena = {"starts": [at(x, 1, -20 - angle_deg)], "cylinders": [{"x_m": 1, "y_m": 1}]}
    return start(robot, **arena).observe()[0, 0]


def test_infrared_matches_the_kheperas_measurements():
    """As evorobotpy2's tables give them."""
    gaps = np.array([13, 15, 19, 23, 25, 31, 35]) / 1000
    measured = {
        "wall": [1, 1, 0.9, 0.65, 0.43, 0.16, 0.06],
        "cylinder": [0.99, 0.91, 0.54, 0.26, 0.11, 0.01, 0],
    }
    for thing, values in measured.items():
        assert_allclose([reading(gap, 0, thing) for gap in gaps], values, atol=0.12)


@given(gap=st.floats(0.001, 0.06), angle=st.floats(-180, 180))
def test_infrared_follows_its_formula(gap, angle):
    expected = (29 / (max(1000 * gap, 5) + 10)) ** 4 * np.exp(-((angle / 30) ** 2)) * (gap < 0.045)
    if abs(gap - 0.045) > 1e-5:
        assert reading(gap, angle) == pytest.approx(min(expected, 1), abs=0.01)


def test_discrimination_senses_its_cylinder_10_mm_farther_off():
    shifted = load_config("discrimination", {}).experiment.encoding.cylinder_response
    for gap in (0.005, 0.012, 0.03):
        ours = reading(gap, 9, "cylinder", cylinder_response=shifted)
        assert ours == pytest.approx(reading(gap + 0.01, 9, "cylinder"), abs=0.003)


def test_sensitivity_stretches_the_reach():
    assert reading(0.09, 10, sensitivity=3) == pytest.approx(reading(0.03, 10), abs=1e-4)


CSV = "gap_mm,-40,0,40\n10,0.1,1,0.5\n30,0,0.6,0.25\n"


def test_a_table_of_measurements_is_interpolated(tmp_path):
    (tmp_path / "wall.csv").write_text(CSV)
    changes = {"encoding.wall_response": tmp_path / "wall.csv"}
    table = load_config("navigation", changes).experiment.encoding.wall_response
    cases = {(0.02, 0): 0.8, (0.01, 20): 0.75, (0.01, -20): 0.55, (0.02, 50): 0, (0.031, 0): 0}
    for place, expected in cases.items():
        assert reading(*place, wall_response=table) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffWall, in May\r\n\r\nGAP (mm);-40;0;40\r\n10;0,1;1;0,5\r\n;;;\r\n30;0;0,6;0,25",
        "# from the lab\ngap_cm\t40\t0\t-40\t\n3\t.25\t.6\t0\t\n1\t.5\t1\t.1\t\n",
        'gap_m, -40, 0, 40\r0.01, "0,1", 1, 0.5\r0.03, 0, 0.6, 0.25\r',
        ",gap_mm,\N{MINUS SIGN}40,0,40\n,10,0.1,1,0.5\n,30,0,0.6,0.25\n",
        "gap_mm   -40 0   40\n10       0.1 1   0.5\n30       0   0.6 0.25\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "clean.csv").write_text(CSV)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    assert read_csv(tmp_path / "saved.csv") == read_csv(tmp_path / "clean.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gap_mm", "distance", "gap_mm, gap_cm or gap_m"),
        ("0.6", "614", "full scale"),
        ("0.6", "high", "line 3"),
        ("0.6", "nan", "readings"),
        (",0.25", "", "Line 3"),
        ("30,", "10,", "none twice"),
        (CSV, "\n", "is empty"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, old, new, message):
    (tmp_path / "wall.csv").write_text(CSV.replace(old, new))
    with pytest.raises(UserError, match=message):
        read_csv(tmp_path / "wall.csv")


@given(st.text('gap_m0123.,;\t" \n-#e', max_size=60), st.integers(0, len(CSV)))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, text, cut):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(CSV[:cut] + text)
    try:
        assert read_csv(path).reach_m > 0
    except UserError as error:
        assert "any.csv" in str(error)  # noqa: PT017


def test_light_falls_with_distance_and_angle():
    robot = {"sensors": [{"kind": "light", "bearings_deg": [0, 60, 180]}]}
    world = start(robot, starts=[at(1, 1, 90)], lights=[{"x_m": 1, "y_m": 1.4}])
    assert_allclose(world.observe()[:, 0], [0.2, 0.1, 0], atol=1e-5)


def test_rays_agree_with_box2ds():
    view = {"rays": 1, "range_m": 0.9}
    bearings = np.arange(-168.75, 180, 22.5)
    sensors = [
        {"kind": "sonar", "bearings_deg": bearings.tolist(), **view},
        {"kind": "camera", "pixels": 16, "field_deg": 360, "channels": ["grey", "blue"], **view},
    ]
    walls = [{"points_m": [[0.5, 0.5], [1.5, 0.6], [1, 1.4]], "solid": True, "colour": "white"}]
    cylinders = [{"count": 5, "radius_m": 0.1, "colour": "blue"}]
    world = start({"sensors": sensors}, walls=walls, cylinders=cylinders)
    for column, (x, y, heading) in enumerate(world.layout.pose.T.tolist()):
        shapes = [
            (Box2D.b2EdgeShape(vertices=[(u, v), (u + du, v + dv)]), "white" if n > 3 else "grey")
            for n, (u, v, du, dv) in enumerate(world.layout.walls[..., column].T.tolist())
        ]
        for u, v, radius in world.layout.cylinders[..., column].T.tolist():
            shapes.append((Box2D.b2CircleShape(pos=(u, v), radius=radius), "blue"))
        for n, angle in enumerate(heading + np.radians(bearings)):
            end = x + 1j * y + (0.9 + RADIUS) * np.exp(1j * angle)
            ray = Box2D.b2RayCastInput(p1=(x, y), p2=(end.real, end.imag), maxFraction=1)
            hits, out, frame = [(1, "black")], Box2D.b2RayCastOutput(), Box2D.b2Transform()
            frame.SetIdentity()
            hits += [(out.fraction, c) for shape, c in shapes if shape.RayCast(out, ray, frame, 0)]
            share, colour = min(hits)
            expected = (
                (share * (0.9 + RADIUS) - RADIUS) / 0.9,
                np.mean(RGB[colour]),
                colour == "blue",
            )
            assert_allclose(world.observe()[n::16, column], expected, atol=2e-4)


def test_an_eye_sees_half_as_much_of_a_triangle():
    eye = {"kind": "eye", "field_deg": 80, "rays": 32, "height_m": 0.1}
    seen = []
    for shape in ("rectangle", "triangle"):
        poster = {"points_m": [[1.9, 0.9], [1.9, 1.1]], "height_m": 0.2, "shape": shape}
        arena = {"box": "black", "walls": [poster | {"colour": "white"}], "starts": [at(0.9, 1)]}
        seen.append(start({"sensors": [eye]}, **arena).observe()[0, 0])
    area = (2 * np.arctan(0.1) / np.radians(20)) ** 2
    assert_allclose(seen, [area, area / 2], rtol=0.06)


def test_noise_has_its_deviation_and_only_where_it_is_asked_for():
    sensors = [{"kind": "ground", "noise": 0.05}, {"kind": "ground"}, {"kind": "clock"}]
    world = start({"sensors": sensors}, episodes=2048, floor="grey", motor_noise=0.1, steps=4)
    drive(world, 0, 0)
    assert_allclose(world.observe().mean(axis=1), [0.5, 0.5, 0.25], atol=0.004)
    assert_allclose(world.observe().std(axis=1), [0.05, 0, 0], atol=0.002)
    assert_allclose(world.speeds.std(axis=1), 0.1, rtol=0.05)


def test_a_battery_runs_flat_unless_it_is_charged():
    robot = {"battery_s": 2, "sensors": [{"kind": k} for k in ("infrared", "ground", "battery")]}
    charger = {"x_m": 1.3, "y_m": 1, "size_m": [0.2, 0.5], "charges": True}
    world = start(robot, kind=BatteryHoming, starts=[at(1, 1)], patches=[charger])
    speeds = np.where(np.arange(16) == 0, 1, 0)
    pay = drive(world, speeds, speeds, steps=13)
    assert_allclose([pay[0], *world.observe()[-2:, 0]], [13, 1, 0.35], rtol=1e-5)
    assert drive(world, speeds, speeds, steps=10)[0] == 0
    assert_allclose(world.observe()[-2:, 0], [0, 1])
    assert (*world.running[:2], *world.steps[:2]) == (True, False, 23, 20)
    measures = world.measures()
    assert_allclose([measures["recharges"][0], measures["charge_on_arrival"][0]], [1, 0.35], 1e-5)


@ENGINES
def test_a_gripper_carries_a_cylinder_out(engine):
    robot = {"gripper": True, "sensors": [{"kind": "barrier"}]}
    arena = {"starts": [at(1.7, 1)], "cylinders": [{"x_m": 1.8, "y_m": 1}]}
    world = start(robot, engine, GarbageCollection, **arena)
    assert drive(world, 0, 0, 1, 0)[0] == 0  # out of reach
    assert drive(world, 1, 1, 1, 0, steps=3)[0] == pytest.approx(0.1)
    assert drive(world, 1, 1, 0, 0, steps=6)[0] == 0
    assert (world.observe()[0, 0], world.bumps[0]) == (1, 0)
    assert drive(world, 0, 0, 0, 1)[0] == world.observe()[0, 0] == 0
    assert world.layout.cylinders[0, 0, 0] == pytest.approx(world.x[0] + 2.1 * RADIUS)
    assert drive(world, 0, 0, 1, 0)[0] == 0  # a second lift pays nothing
    drive(world, 1, 1, 0, 0, steps=7)
    assert drive(world, 0, 0, 0, 1)[0] == 0  # it would lie in the wall
    assert drive(world, 1, 1, 0, 1, steps=2)[0] == pytest.approx(1)
    assert world.measures()["carried_out"][0] == 1


def test_navigation_pays_its_three_terms_and_counts_laps():
    world = start(starts=[at(1, 1 - 0.053 * 4.5)], steps=200, smoothing_s=0)
    assert drive(world, 0.8, 1, steps=200)[0] == pytest.approx(0.9 * (1 - 0.1**0.5), rel=1e-4)
    laps = 20 * 0.9 * 0.144 / (2 * np.pi * 0.053 * 4.5)
    assert world.measures()["laps_without_a_bump"][0] == pytest.approx(laps, rel=1e-3)


def test_shaking_on_the_spot_earns_little():
    world = start(starts=[at(1, 1)], steps=100)
    assert sum(drive(world, sign, sign)[0] for sign in [1, -1] * 50) < 0.06


def test_cleaning_counts_the_cells_that_are_floor():
    block = {"points_m": [[0, 1], [2, 1], [2, 2], [0, 2]], "solid": True}
    world = start(kind=Cleaning, walls=[block], starts=[at(0.1, 0.5)])
    assert drive(world, 1, 1, steps=80)[0] == pytest.approx(7 / 50)
    assert world.measures()["area_cleaned"][0] == pytest.approx(7 / 50)


def test_starts_fill_the_free_floor_evenly():
    ell = [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]
    world = start(episodes=4096, walls=[{"points_m": ell, "solid": True}], cylinders=[{"count": 3}])
    for values in (world.x, world.y):
        assert_allclose(np.quantile(values, [0, 0.5, 1]), [1 + RADIUS, 1.5, 2 - RADIUS], atol=0.02)
    assert world.layout.cylinders[:2].min() > 1
    assert not world.vitals().penetration_m.any()


def test_each_episode_has_the_things_of_one_case():
    lights = [{"x_m": 0.5 * case, "y_m": 1, "cases": [case]} for case in range(3)]
    starts = [at(0.3, 0.3) | {"cases": [0, 1]}, at(1.3, 0.3) | {"cases": [2]}]
    world = start(episodes=1024, lights=lights, starts=starts)
    present = world.layout.lights[0] < 10
    assert_array_equal(present.sum(axis=0), 1)
    assert_allclose(present.mean(axis=1), 1 / 3, atol=0.05)
    assert_allclose(world.x, 0.3 + present[2])


@ENGINES
def test_a_team_keeps_the_contract(engine):
    sensors = [{"kind": kind, "noise": 0.1} for kind in ("infrared", "sonar", "barrier")]
    task = GarbageCollection(robots=3, steps=25, cylinders=[{"count": 8}], size_m=(0.4, 0.4))
    robot = WheeledRobot(sensors=sensors, gripper=True, radius_m=(0.02, 0.04), lag_s=(0, 0.2))
    testing.check_task(task, encoding=robot, controller=Recurrent(), engine=engine)


@given(st.lists(st.floats(-50, 50, width=32), min_size=9, max_size=9))
def test_any_genes_give_a_body_within_its_ranges(genes):
    body = load_config("body-plan", {}).experiment.encoding.grow(np.array([genes], np.float32))
    assert 0.0249 < body.radius_m[0] < 0.1501
    assert 0.0199 < body.axle_m[0] <= 2 * body.radius_m[0]
    assert body.top_speed_m_s[0] == pytest.approx(7.5 * body.wheel_radius_m[0])


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("navigation", {"task.starts": [at(0.4, 0.2)]}, "robot 1 starts inside a wall"),
        ("navigation", {"task.starts": [at(0.01, 0.2)]}, "robot 1 starts inside a wall"),
        ("navigation", {"task.starts": [at(40, 20)]}, "starts outside the arena"),
        ("navigation", {"encoding.robot": "marxbot"}, "no room for robot 1, of radius 0.085"),
        ("discrimination", {"task.robots": 9}, "no room for robot"),
        ("body-plan", {"task.size_m": [0.5, 0.5]}, "no room for cylinder"),
        ("discrimination", {"task.target": "targit"}, "Did you mean 'target'?"),
        ("discrimination", {"task.cylinders": []}, "Give that name to a thing"),
        ("navigation", {"controller.name": "braitenberg"}, "needs 'light' sensing"),
        ("walker", {"controller.name": "braitenberg"}, "needs wheeled bodies"),
        ("navigation", {"controller.name": "modular", "controller.switch": "barrier"}, "no sensor"),
        ("navigation", {"controller.name": "convolutional", "controller.over": "camera"}, "camera"),
        ("navigation", {"task.name": "garbage-collection"}, "encoding.gripper"),
        ("navigation", {"task.name": "battery-homing"}, "encoding.battery_s"),
        ("navigation", {"task.name": "maze"}, "no goal"),
        ("navigation", {"encoding.sensors": [{"kind": "ground", "pixels": 3}]}, "has no pixels"),
        ("navigation", {"encoding.sensors": [{"kind": "barrier"}]}, "needs a gripper"),
        ("navigation", {"encoding.radius_m": [0.03, 0.02]}, "runs backwards"),
        ("navigation", {"task.walls": [{"point": [[0, 0]]}]}, "Did you mean 'points_m'?"),
        ("navigation", {"task.cylinders": [{"count": 600}] * 2}, "over 1,000 cylinders"),
        ("cleaning", {"task.cell_m": 0.001}, "Raise cell_m"),
    ],
)
def test_mistakes_are_named(preset, settings, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load_config(preset, settings)
