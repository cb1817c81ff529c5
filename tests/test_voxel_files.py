"""Other tools' files: read as people save them, written so that they read back, or refused."""

import base64
import json
import re
import zlib

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bodybrain
from bodybrain import UserError
from bodybrain.envs import load_robot, sample_robot
from bodybrain.morphology.evogym_files import npz_bytes, read_npz, read_world
from bodybrain.morphology.voxel_plan import VoxelPlan
from bodybrain.morphology.vxa import read_vxa
from bodybrain.morphology.vxa_writer import vxa_bytes
from conftest import tiny_run

VXA = """<?xml version="1.0" encoding="ISO-8859-1"?>
<VXA Version="1.0">
<Simulator>
  <Damping><BondDampingZ>1</BondDampingZ><SlowDampingZ>1e-005</SlowDampingZ></Damping>
  <Collisions><SelfColEnabled>1</SelfColEnabled></Collisions>
  <Features><FluidDampEnabled>0</FluidDampEnabled></Features>
  <StopCondition>
    <StopConditionType>3</StopConditionType><StopConditionValue>4</StopConditionValue>
  </StopCondition>
</Simulator>
<Environment>
  <Fixed_Regions><NumFixed>0</NumFixed></Fixed_Regions>
  <Gravity><GravEnabled>1</GravEnabled><GravAcc>-9.81</GravAcc><FloorEnabled>1</FloorEnabled></Gravity>
  <Thermal><TempEnabled>1</TempEnabled><TempAmp>35</TempAmp><TempBase>25</TempBase>
    <VaryTempEnabled>1</VaryTempEnabled><TempPeriod>0.025</TempPeriod></Thermal>
</Environment>
<VXC><Lattice><Lattice_Dim>0.001</Lattice_Dim></Lattice>
  <Palette>
    <Material ID="1"><Mechanical><MatModel>0</MatModel><Elastic_Mod>1e+007</Elastic_Mod>
      <Density>1e+006</Density><CTE>0.01</CTE><uStatic>1</uStatic><uDynamic>0.5</uDynamic>
    </Mechanical></Material>
    <Material ID="7"><Mechanical><Elastic_Mod>5e+007</Elastic_Mod><Density>1e+006</Density>
    </Mechanical></Material>
  </Palette>
  <Structure Compression="ASCII_READABLE">
    <X_Voxels>3</X_Voxels><Y_Voxels>2</Y_Voxels><Z_Voxels>2</Z_Voxels>
    <Data><Layer><![CDATA[117110]]></Layer><Layer><![CDATA[100000]]></Layer></Data>
  </Structure>
</VXC></VXA>
"""
CODES = [[[1, 1, 2], [1, 1, 0]], [[1, 0, 0], [0, 0, 0]]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def saved(folder, name, data):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / name


def with_trait(tag, *layers):
    table = "".join(f"<Layer><![CDATA[{layer}]]></Layer>" for layer in layers)
    return VXA.replace("</Data>", f"</Data><{tag}>{table}</{tag}>")


def packed(match):
    raw = bytes(int(digit) for digit in match[1])
    return f"CDATA[{base64.b64encode(zlib.compress(raw)).decode()}]"


@pytest.mark.parametrize(
    "text",
    [
        VXA,
        "\n" + VXA.replace("\n", "\r\n"),
        VXA.replace("<![CDATA[", "\n  ").replace("]]>", "\n"),
        VXA.replace("<TempAmp>35</TempAmp>", "<TempAmplitude>10</TempAmplitude><Own>x</Own>"),
        re.sub(r"CDATA\[(\d+)\]", packed, VXA.replace("ASCII_READABLE", "ZLIB")),
    ],
)
def test_a_vxa_file_is_read(folder, text):
    vxa = read_vxa(saved(folder, "robot.vxa", text))
    assert vxa.body.codes[0].tolist() == CODES
    assert [(m.modulus_pa, m.swell) for m in vxa.materials] == [(1e7, 0.1), (5e7, 0)]
    assert (vxa.voxel_m, vxa.period_s, vxa.duration_s) == (0.001, 0.025, 0.1)


def test_each_voxel_may_have_its_own_phase_and_stiffness(folder):
    path = saved(folder, "a.vxa", with_trait("PhaseOffset", "0, .5, 0, -0.25, 0, 0, ", "1," * 6))
    assert read_vxa(path).phases[:7].tolist() == [0, 0.5, 0, -0.25, 0, 0, 1]
    vxa = read_vxa(saved(folder, "b.vxa", with_trait("Stiffness", "1,2,3,4,5,0", "6,0,0,0,0,0")))
    moduli = [vxa.materials[code - 1].modulus_pa for code in vxa.body.flat[0] if code]
    assert moduli == [1, 2, 3, 4, 5, 6]
    again = read_vxa(saved(folder, "c.vxa", vxa_bytes(read_vxa(path))))
    assert (again.phases.tolist(), again.materials) == (
        read_vxa(path).phases.tolist(),
        read_vxa(path).materials,
    )


def test_evaluate_takes_a_vxa_file(cli, folder):
    code, out, _ = cli("evaluate", saved(folder, "robot.VXA", VXA), "--json")
    measures = json.loads(out)["measures"]
    assert (code, measures["voxels"], measures["muscles"], measures["voxel_cycles"]) == (
        0,
        6,
        5,
        24,
    )
    still = saved(folder, "still.vxa", VXA.replace("<CTE>0.01", "<CTE>0"))
    assert bodybrain.evaluate(still)["measures"]["distance_m"] < 1e-6 < measures["distance_m"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VXA[:900], "cut short.*line"),
        (VXA + " " * 10**7, "over the limit"),
        (VXA.replace("<X_Voxels>3", "<X_Voxels>99999"), "over the limit"),
        (VXA.replace("<VXA", '<!DOCTYPE a [<!ENTITY b "c">]><VXA'), "DOCTYPE"),
        (VXA.replace("117110", "117130"), "x = 1, y = 1, z = 0 has the unknown code 3"),
        (VXA.replace("100000", "000001"), "disconnected: the voxel at x = 2, y = 1, z = 1"),
        (VXA.replace("100000", "10000"), "layer z = 1 of Data"),
        (VXA.replace("<Z_Voxels>2", "<Z_Voxels>3"), "2 layers, but Z_Voxels is 3"),
        (VXA.replace("ASCII_READABLE", "ZLIB"), "damaged"),
        (VXA.replace("0.025", "0,025"), "TempPeriod is '0,025'"),
        (VXA.replace("1e+007", "-1"), "Material 1: modulus_pa"),
        (VXA.replace("<NumFixed>0", "<NumFixed>1"), r"boundary condition \(NumFixed"),
        (VXA.replace("<FluidDampEnabled>0", "<FluidDampEnabled>1"), "FluidDampEnabled"),
        (VXA.replace("<MatModel>0", "<MatModel>2"), "not linear"),
        (VXA.replace("Type>3", "Type>4"), "StopConditionType"),
        (VXA.replace("5e+007", "1e+013").replace("Value>4", "Value>400"), "would take over"),
        (with_trait("FinalVoxelSize", "1", "1"), "FinalVoxelSize"),
        (with_trait("PhaseOffset", "0,0,0,0,0,nan", "0,0,0,0,0,0"), "z = 0 of PhaseOffset"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_vxa_file_is_refused(folder, text, message):
    with pytest.raises(UserError, match=message):
        bodybrain.evaluate(saved(folder, "bad.vxa", text))


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 99))
def test_a_robot_survives_a_trip_through_npz(folder, rows, columns, seed):
    body, connections = sample_robot((rows, columns), seed)
    path = saved(folder, "robot.npz", npz_bytes(VoxelPlan.of(body).build()))
    np.testing.assert_equal(load_robot(path), (body, connections))


def test_npz_as_people_save_it(folder):
    body, path = np.array([[3.0, 1], [4, 2]]), folder / "own.npz"
    np.savez_compressed(path, body)
    assert read_npz(path) == VoxelPlan(grid=("31", "42"))
    np.savez(path, connections=np.array([[0.0, 1, 2, 3], [1, 0, 0, 1]]), structure=body)
    assert read_npz(path).cuts == ((2, 3),)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([[[3, 3]], np.zeros((2, 0))], "disconnected"),
        ([[[3, 3]], [[0], [5]]], "joins voxels 0 and 5"),
        ([[[3, 3]], [0, 1, 2]], "connections are"),
        ([[3, 3]], "rows and columns"),
        ([[["3"]]], "numbers"),
        ([np.array([[3, None]])], "not a robot"),
        ([np.zeros((2000, 2000))], "over the limit"),
        ([], "0 arrays"),
    ],
)
def test_a_bad_npz_file_is_refused(folder, arrays, message):
    np.savez_compressed(folder / "bad.npz", *arrays)
    with pytest.raises(UserError, match=f"bad.npz.*{message}"):
        read_npz(folder / "bad.npz")


def row(first, types):
    indices = list(range(first, first + len(types)))
    joined = {str(i): [j for j in (i - 1, i + 1) if j in indices] for i in indices}
    return {"indices": indices, "types": types, "neighbors": joined}


def world(**changes):
    objects = {"shelf": row(40, [5] * 20), "me": row(63, [3, 4]), "crate": row(83, [2, 2])}
    return json.dumps({"grid_width": 20, "grid_height": 6, "objects": objects | changes})


def test_a_world_of_your_own_is_stored_with_the_run(tmp_path):
    path = saved(tmp_path, "world.json", "\ufeff" + world())
    own = {"task.name": "EvoGym/carrier-v0", "task.terrain": path, "encoding.body": path}
    tiny_run(tmp_path / "run", preset="voxel-walker", **own | {"encoding.evolve_body": False})
    env = gymnasium.make("bodybrain/Carrier-v0", body=load_robot(path)[0], terrain=path)
    assert env.reset()[0][2:4] == pytest.approx([0, 0.1], abs=1e-6)
    path.unlink()
    run = bodybrain.load(tmp_path / "run")
    picture = run.champion.pose(0)
    assert np.asarray(run.champion.body).tolist() == [[3, 4]]
    assert picture.robot.min(axis=(0, 1)) == pytest.approx([0.3, 0.3])
    assert (len(picture.scenery), picture.others) == (20, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (world()[:99], "cut short"),
        ("[" * 99999, "not JSON"),
        ('{"grid_width": 3}', "grid_height"),
        (world(crate=row(83, [2, 9])), "'crate'.*y = 4, x = 4 has the unknown type 9"),
        (world(crate=row(64, [2])), "'me'.*already part of 'crate'"),
        (world(crate=row(500, [2])), "outside the grid"),
        (world(crate=row(83, [3])), "'crate', 'me' all have muscles"),
        (world(crate=row(83, [2]) | {"neighbors": {"83": [7]}}), "index 7"),
        (world(far=row(0, [5]) | {"indices": [0, 10**9], "types": [5, 5]}), "outside"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_world_is_refused(folder, text, message):
    with pytest.raises(UserError, match=message):
        read_world(saved(folder, "bad.json", text))


@given(st.data())
def test_a_damaged_file_is_read_or_refused(folder, data):
    robot = npz_bytes(VoxelPlan(grid=("31", "42")).build())
    for read, whole in (
        (read_vxa, VXA.encode()),
        (read_world, world().encode()),
        (read_npz, robot),
    ):
        at = data.draw(st.integers(0, len(whole) - 1))
        with pytest.raises(UserError):
            read(saved(folder, "cut", whole[: min(at, len(whole) - 2)]))
        letter = data.draw(st.sampled_from([b"", b"0", b"9", b"-", b'"', b"\xff"]))
        try:
            read(saved(folder, "changed", whole[:at] + letter + whole[at + 1 :]))
        except UserError as error:
            assert "changed" in str(error)  # noqa: PT017 - either outcome is right
