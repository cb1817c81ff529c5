"""URDF and MJCF: what we write loads elsewhere as it is, and what we cannot read is named."""

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from bodybrain import UserError
from bodybrain.core.records import Failure
from bodybrain.core.rotations import from_euler, to_euler
from bodybrain.genomes.graph import Graph, Graphs
from bodybrain.morphology.limb_geometry import poses
from bodybrain.morphology.limb_scene import Medium
from bodybrain.morphology.limbs import from_linkage
from bodybrain.morphology.linkage_plan import LinkagePlan
from bodybrain.morphology.mjcf import mjcf_text
from bodybrain.morphology.urdf import URDF, read_urdf
from bodybrain.morphology.urdf_writer import urdf_text
from bodybrain.runs.sources import PRESETS, load_config
from conftest import NEEDS_PYBULLET

TEXT = PRESETS["balance-bot"].with_suffix(".urdf").read_text()
BALANCE_BOT = URDF(urdf=TEXT)
LAND = Medium(0.0, 9.81, 1.0, 0.005)
SEEDS = st.integers(0, 2**32)


def creature(seed):
    """A sound body of four limbs at least, and a position with its hinges turned."""
    graphs, rng = Graphs(Graph()), np.random.default_rng(seed)
    while True:
        tree = Graph().tree(Graph().unfold(graphs.graph(graphs.view(graphs.random(1, rng))[0])))
        if tree.defect == Failure.NONE and len(tree.limbs) > 3:
            angles = rng.uniform(tree.hinges["lower_rad"], tree.hinges["upper_rad"])
            return tree, np.array([0, 0, 0, 1, 0, 0, 0, *angles])


def turns(quaternions):
    return Rotation.from_quat(quaternions, scalar_first=True).as_matrix()


def in_mujoco(text, tree, angles):
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    for name, angle in zip(tree.hinge_names, angles, strict=True):
        data.joint(name).qpos = angle
    mujoco.mj_kinematics(model, data)
    return model, data, [model.body(name).id for name in tree.names]


@pytest.mark.parametrize("form", ["urdf", "mjcf"])
@settings(max_examples=15)
@given(seed=SEEDS)
def test_mujoco_finds_the_same_poses_and_masses(form, seed):
    tree, position = creature(seed)
    whole = '<mujoco><compiler fusestatic="false"/></mujoco></robot>'
    text = urdf_text(tree).replace("</robot>", whole) if form == "urdf" else mjcf_text(tree, LAND)
    model, data, bodies = in_mujoco(text, tree, position[7:])
    assert_allclose(data.xpos[bodies], poses(tree, position)[:, :3], atol=1e-7)
    assert_allclose(turns(data.xquat[bodies]), turns(poses(tree, position)[:, 3:]), atol=1e-7)
    assert_allclose(model.body_mass[bodies], tree.limbs["mass_kg"], rtol=1e-8)
    assert model.body_mass.sum() == pytest.approx(tree.limbs["mass_kg"].sum(), abs=1e-4)
    moments = np.linalg.eigvalsh(tree.limbs["inertia_kg_m2"])
    assert_allclose(np.sort(model.body_inertia[bodies]), moments, rtol=1e-6)


@NEEDS_PYBULLET
@pytest.mark.parametrize("seed", range(5))
def test_pybullet_finds_the_same_poses_and_masses(seed, tmp_path):
    import pybullet

    tree, position = creature(seed)
    (tmp_path / "robot.urdf").write_text(urdf_text(tree))
    here = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
    body = pybullet.loadURDF(str(tmp_path / "robot.urdf"), **here)
    infos = [
        pybullet.getJointInfo(body, n, **here) for n in range(pybullet.getNumJoints(body, **here))
    ]
    joints, links = ({info[field].decode(): info[0] for info in infos} for field in (1, 12))
    for name, angle in zip(tree.hinge_names, position[7:], strict=True):
        pybullet.resetJointState(body, joints[name], angle, **here)
    numbers = [links[name] for name in tree.names[1:]]
    states = pybullet.getLinkStates(body, numbers, computeForwardKinematics=1, **here)
    masses = [pybullet.getDynamicsInfo(body, link, **here)[0] for link in (-1, *numbers)]
    pybullet.disconnect(**here)
    expected = poses(tree, position)[1:]
    assert_allclose([state[4] for state in states], expected[:, :3], atol=1e-5)
    found = Rotation.from_quat([state[5] for state in states]).as_matrix()
    assert_allclose(found, turns(expected[:, 3:]), atol=1e-5)
    assert_allclose(masses, tree.limbs["mass_kg"], rtol=1e-6)


@settings(max_examples=15)
@given(SEEDS)
def test_a_written_robot_reads_back(seed):
    tree, position = creature(seed)
    again = URDF(urdf=urdf_text(tree)).tree
    limbs = [again.names.index(name) for name in tree.names]
    assert again.hinge_names == tree.hinge_names
    assert_allclose(poses(again, position)[limbs, :3], poses(tree, position)[:, :3], atol=1e-7)
    assert_allclose(again.limbs["inertia_kg_m2"][limbs], tree.limbs["inertia_kg_m2"], atol=1e-8)
    assert_allclose(again.hinges["torque_n_m"], tree.hinges["torque_n_m"], rtol=1e-8)
    assert_allclose(again.shapes["half_m"], tree.shapes["half_m"], rtol=1e-8)


@given(st.floats(-3, 3), st.sampled_from([-np.pi / 2, -1, 0, 0.3, np.pi / 2]), st.floats(-3, 3))
def test_roll_pitch_and_yaw(roll, pitch, yaw):
    expected = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix()
    assert_allclose(turns(from_euler(roll, pitch, yaw)), expected, atol=1e-12)
    assert_allclose(
        turns(from_euler(*to_euler(from_euler(roll, pitch, yaw)))), expected, atol=1e-12
    )


@pytest.mark.parametrize("preset", ["half-cheetah", "passive-walker"])
def test_an_exported_linkage_stands_as_it_was_built(preset):
    genetics, rng = load_config(preset, {}).experiment.genetics, np.random.default_rng(0)
    body = genetics.develop(genetics.random(1, rng) + np.float32(0.5))[0]
    angles, tree = body.upper_rad, from_linkage(body, 0.7)
    model, data, parts = in_mujoco(mjcf_text(tree, LAND), tree, angles[angles > body.lower_rad])
    x, y, _ = body.pose(angles)
    assert_allclose(data.xipos[parts] - data.xipos[1], np.hstack([x, 0 * x, y]), atol=1e-5)
    assert_allclose(model.body_mass[parts], body.mass_kg[:, 0], rtol=1e-6)


def test_names_stay_text():
    names = ["world", '<a b="c">&', "it's é"]
    tree = from_linkage(LinkagePlan(part=[{"name": name} for name in names]).build(), 0.7)
    model = mujoco.MjModel.from_xml_string(mjcf_text(tree, LAND))
    assert [model.body(n).name for n in (1, 2, 3)] == ["world_", *names[1:]]
    assert URDF(urdf=urdf_text(tree)).tree.names == ("world_", *names[1:])


def test_the_balance_bot_reads_as_it_does_in_mujoco():
    tree = BALANCE_BOT.tree
    free = '<mujoco><compiler fusestatic="false"/></mujoco></robot>'
    model, data, bodies = in_mujoco(TEXT.replace("</robot>", free), tree, [0.3, 1.1])
    assert_allclose(
        data.xquat[bodies], poses(tree, np.array([0, 0, 0, 1, 0, 0, 0, 0.3, 1.1]))[:, 3:]
    )
    assert_allclose(model.body_mass[bodies], [0.8, 0.1, 0.1])
    assert_allclose(tree.shapes["half_m"], [[0.1, 0.025, 0.2], *[[0.1, 0.1, 0.01]] * 2])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<box size="0.2 0.05 0.4"/>', '<mesh filename="a.stl"/>', "'torso' has <mesh>"),
        ('"continuous"', '"prismatic"', "'left axle' has the type 'prismatic'"),
        ('"continuous"', '"floating"', "the type 'floating'"),
        ('"continuous"', '"revolute"', "no room between its limits"),
        ("<axis ", '<mimic joint="a"/><axis ', "has <mimic>"),
        ("<axis ", '<dynamics friction="0.1"/><axis ', "dry friction"),
        ("<collision>", "<contact><stiffness/></contact><collision>", "has <stiffness>"),
        ("<link ", '<x:macro xmlns:x="http://ros.org/xacro"/><link ', "with xacro first"),
        ('"0.8"', '"${mass}"', "with xacro first"),
        ('"0.8"', '"0,8"', "a point in decimals"),
        ('"0.8"', '"nan"', 'value="nan"'),
        ('"torso"', '"world"', "a fixed base"),
        ('<child link="right', '<child link="left', "a closed loop"),
        ('<child link="right wheel', '<child link="right weel', "Did you mean 'right wheel'"),
        ("</robot>", '<link name="spare"/></robot>', "'spare' does not hang"),
        ('izz="0.001"', 'izz="0.1"', "an inertia that no solid has"),
        ('<mass value="0.1"/>', '<mass value="0"/>', "moves, but has no mass"),
        ('xyz="1 0 0"', 'xyz="0 0 0"', "an axis of no length"),
        ("</robot>", "", "cut short"),
        ("<robot ", "<!DOCTYPE robot><robot ", "DOCTYPE"),
        ("</robot>", "".join(f'<link name="{n}"/>' for n in range(98)) + "</robot>", "2 to 100"),
    ],
    ids=lambda text: text[:24],
)
def test_what_cannot_be_simulated_is_refused_by_name(tmp_path, old, new, message):
    (tmp_path / "robot.urdf").write_text(TEXT.replace(old, new))
    with pytest.raises(UserError) as refusal:
        read_urdf(tmp_path / "robot.urdf")
    assert message in str(refusal.value)
    assert "robot.urdf" in str(refusal.value)


@given(st.data())
def test_a_damaged_file_is_read_or_refused(data):
    at = data.draw(st.integers(0, len(TEXT)))
    text = (
        TEXT[:at]
        + data.draw(st.text('0-.e "<>/', max_size=3))
        + TEXT[at + data.draw(st.integers(0, 40)) :]
    )
    try:
        tree = URDF.parse({"urdf": text}).tree
    except UserError:
        return
    assert np.isfinite(poses(tree)).all()


def test_looks_are_passed_over_and_a_bare_joint_gets_the_settings_motor(tmp_path):
    text = TEXT.replace('<limit effort="0.5" velocity="24.6"/>', "")
    looks = '<visual><geometry><mesh filename="a.dae"/></geometry></visual><collision>'
    (tmp_path / "Robot.URDF").write_text(text.replace("<collision>", looks), encoding="utf-8-sig")
    changes = {"encoding.body": tmp_path / "Robot.URDF", "encoding.torque_n_m": 3}
    experiment = load_config("balance-bot", changes).experiment
    (tree,) = experiment.genetics.develop(experiment.example)[0].trees
    assert tree.hinges[["torque_n_m", "speed_rad_s"]].tolist() == [(3, 10)] * 2
