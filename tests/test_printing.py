"""Solids to print: reloaded by trimesh, sliced by PrusaSlicer, and assembled in software."""

import io
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace
from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import bodybrain
from bodybrain import UserError
from bodybrain.engines.bullet import limbs as bullet_limbs
from bodybrain.fabrication import checks, kits, meshes
from bodybrain.fabrication.printability import UNPRINTABLE, Printability
from bodybrain.fabrication.printing import job_of, print_files
from bodybrain.fabrication.settings import Print
from bodybrain.fabrication.solids import Job, Part, from_mesh, mesh_of
from bodybrain.morphology.limbs import from_linkage
from bodybrain.morphology.linkage_plan import LinkagePlan
from bodybrain.morphology.voxels import Voxels
from bodybrain.runs.sources import PRESETS, load_config
from conftest import NEEDS_PYBULLET, stored, tiny_run

NEEDS_SLICER = pytest.mark.skipif(not shutil.which("prusa-slicer"), reason="no PrusaSlicer")
FAMILIES = [
    "voxel-walker",
    "xenobot",
    "cells",
    "golem",
    "passive-walker",
    "sims-swimmer",
    "navigation",
]


def load(data, form="stl"):
    return trimesh.load_mesh(io.BytesIO(data), form)


def voxel_mesh(codes, **changes):
    return load(print_files(Voxels(np.array([codes], np.int32)), "stl", Print(**changes), {})[0])


def drifted(preset, seed):
    genetics, rng = load_config(preset, {}).experiment.genetics, np.random.default_rng(seed)
    genome = genetics.random(1, rng)
    for _ in range(12):
        child = genetics.mutate(genome, rng)
        genome = genome if np.any(getattr(genetics.develop(child)[0], "defects", 0)) else child
    return genetics.develop(genome)[0]


@given(seed=st.integers(0, 999), solid=st.booleans())
@settings(max_examples=20)
def test_voxels_that_meet_anyhow_make_one_solid_of_their_volume(seed, solid):
    filled = np.random.default_rng(seed).random((4,) * (2 + solid)) < 0.45
    labels = ndimage.label(filled, np.ones((3,) * filled.ndim))[0]
    codes = labels == labels.max()
    mesh = voxel_mesh(codes, voxel_mm=8)
    assert mesh.is_volume
    assert sum(shell.volume > 0 for shell in mesh.split()) == 1
    assert mesh.volume == pytest.approx(512 * codes.sum(), rel=0.05)
    assert mesh.bounds[0, 2] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("codes", [np.eye(2), [[[1, 0], [0, 0]], [[0, 0], [0, 1]]]])
def test_an_edge_or_a_corner_gets_a_bridge_as_thick_as_a_wall(codes):
    mesh = voxel_mesh(codes)
    across = np.ptp(mesh.vertices, axis=0) > 15
    facing = (mesh.vertices[mesh.vertices[:, 0].argmin()] - mesh.centroid) * across
    (cut,) = trimesh.intersections.mesh_multiplane(mesh, mesh.bounds.mean(0), np.sign(facing), [0])[
        0
    ]
    assert np.ptp(cut.reshape(-1, 2), axis=0).min() > 0.8


def test_a_flat_body_is_not_mirrored():
    mesh = voxel_mesh([[1, 0], [1, 0], [1, 1]], depth=2)
    assert_allclose(mesh.extents, [20, 30, 20], atol=0.2)
    assert_allclose(mesh.center_mass - mesh.bounds[0], [7.5, 12.5, 10], atol=0.1)


def test_smoothing_keeps_the_volume_and_a_mould_leaves_room_for_it():
    codes = np.ones((3, 3, 4), int) * (np.indices((3, 3, 4)).sum(axis=0) < 6)
    smooth, mould = voxel_mesh(codes, smooth=True), voxel_mesh(codes, mould=True)
    assert smooth.volume == pytest.approx(1000 * codes.sum(), rel=0.05)
    assert smooth.area < 0.9 * voxel_mesh(codes).area
    assert mould.extents.prod() - mould.volume == pytest.approx(1000 * codes.sum(), rel=0.05)
    assert (mould.is_volume, mould.body_count, mould.euler_number) == (True, 1, 2)


@pytest.mark.parametrize(
    "preset", ["walker", "half-cheetah", "cells", "golem", "sims-walker", "body-plan"]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_random_body_is_sound_or_refused(preset, seed):
    try:
        first, companions, _ = print_files(drifted(preset, seed), "stl", Print(), {})
    except UserError as error:
        assert preset in ("golem", "sims-walker", "cells")
        assert re.search(r"print\.\w+|no robot", str(error))  # noqa: PT017
        return
    for data in [first, *(data for name, data in companions.items() if name.endswith(".stl"))]:
        mesh = load(data)
        assert all(shell.is_volume for shell in mesh.split(only_watertight=False))
        assert_allclose(mesh.bounds[0, 2], 0, atol=1e-3)
        assert (mesh.bounds[0] > -1e-3).all()
        assert (mesh.bounds[1] < [220, 220, 250]).all()


def slicer(*words):
    command = [
        "prusa-slicer",
        "--bed-shape",
        "0x0,220x0,220x220,0x220",
        "--max-print-height",
        "250",
    ]
    return subprocess.run(
        [*command, *map(str, words)], capture_output=True, text=True, check=True
    ).stdout


@NEEDS_SLICER
@pytest.mark.parametrize("preset", FAMILIES)
def test_prusaslicer_slices_each_family_with_no_repair(tmp_path, preset):
    path = bodybrain.export(stored(preset, tmp_path), "stl", tmp_path / "body.stl")
    found = slicer("--info", path)
    assert "manifold = yes" in found
    assert not re.search("_fixed|_removed|_reversed|degenerate|backwards|open_edges", found)
    quick = (
        "--layer-height",
        0.35,
        "--fill-density",
        "0%",
        "--support-material" if preset == "golem" else "--dont-arrange",
    )
    slicer("--export-gcode", *quick, "-o", tmp_path / "body.gcode", path)
    heights = re.findall(r"^;Z:(.*)", (tmp_path / "body.gcode").read_text(), re.MULTILINE)
    assert float(heights[-1]) == pytest.approx(load(path.read_bytes()).bounds[1, 2], abs=0.5)


@NEEDS_SLICER
def test_prusaslicer_prints_each_material_with_its_own_extruder(tmp_path):
    (tmp_path / "body.toml").write_text('grid = ["1333", "4..3"]')
    path = bodybrain.export(tmp_path / "body.toml", "3mf", tmp_path / "body.3mf")
    printer = (
        "--nozzle-diameter",
        "0.4,0.4,0.4",
        "--fill-density",
        "100%",
        "--fill-pattern",
        "rectilinear",
    )
    slicer("--export-gcode", *printer, "--skirts", 0, "-o", tmp_path / "body.gcode", path)
    used = re.search(r"filament used \[cm3\] = (.*)", (tmp_path / "body.gcode").read_text())[1]
    assert_allclose([float(cm3) for cm3 in used.split(",")], [1, 4, 1], rtol=0.1)


def test_a_users_names_stay_text_and_the_bytes_repeat(tmp_path):
    name = '<b a="&">'
    (tmp_path / "body.toml").write_text(f"part = [{{ name = '{name}' }}, {{ name = 'leg' }}]")
    files = [bodybrain.export(tmp_path / "body.toml", "3mf", tmp_path / f"{n}.3mf") for n in "ab"]
    model = ElementTree.fromstring(zipfile.ZipFile(files[0]).read("3D/3dmodel.model"))
    assert {part.get("name") for part in model.findall(".//{*}object")} == {name, "leg"}
    assert files[0].read_bytes() == files[1].read_bytes()


def test_a_truss_is_held_together_and_free_to_move(tmp_path):
    body = stored("golem", tmp_path).champion.body
    shells = load(print_files(body, "stl", Print(), {})[0]).split()
    solids = [
        from_mesh(shell.vertices, shell.faces) for shell in sorted(shells, key=lambda s: -s.scale)
    ]
    count = np.count_nonzero(body.stiffness)
    assert len(solids) == count + body.used.sum()
    gaps = np.array([a.min_gap(b, 1) for a, b in combinations(solids, 2)])
    assert (gaps.min() > 0.39, np.count_nonzero(gaps < 0.5)) == (True, 2 * count)
    for bar in solids[:count]:
        axis = np.linalg.svd(mesh_of(bar)[0] - mesh_of(bar)[0].mean(axis=0), full_matrices=False)[
            2
        ][0]
        # Moved either way, it pushes on one hub and pulls on the other.
        for way in (axis, -axis):
            assert sum((bar.translate(1.5 * way) ^ hub).volume() > 0 for hub in solids[count:]) == 2


@pytest.mark.parametrize("preset", ["sims-walker", "passive-walker", "printable-walker"])
def test_each_joint_of_a_kit_turns_through_its_range(tmp_path, preset):
    body = stored(preset, tmp_path).champion.body
    tree = from_linkage(body, 1) if preset == "passive-walker" else body.trees[0]
    kit = body.kits[0] if preset == "printable-walker" else kits.fitted_kit(tree, Print())[0]
    solids = [kits.printed_solid(piece) for piece in kit.pieces]
    assert_allclose(
        [piece.hinge[2:4] for piece in kit.pieces[1:]],
        tree.hinges[["lower_rad", "upper_rad"]].tolist(),
    )
    for piece, solid in zip(kit.pieces[1:], solids[1:], strict=True):
        for angle in np.linspace(*piece.hinge[2:4], 37):
            turn = piece.pose[:3, :3] @ Rotation.from_rotvec(angle * piece.hinge[1]).as_matrix()
            turned = solid.transform(np.c_[turn, 1000 * piece.pose[:3, 3]])
            assert (turned ^ solids[piece.parent]).is_empty()


def test_a_planar_kit_keeps_the_geometry_and_its_servo_fits():
    body = LinkagePlan.chain(4, 45).build()
    kit, scale = kits.fitted_kit(from_linkage(body, 1), Print())
    spans = [np.hypot(*(b - a)[[0, 2], 3]) for a, b in pairwise(kits.assembled(kit))]
    assert_allclose(spans[1:], 1000 * scale * body.length_m[1:-1, 0], rtol=1e-5)
    for piece in kit.pieces[:-1]:
        servo, solid = (
            kits._solid(piece.servos).translate(0.15 * piece.servos[0].pose[:3, 2]),
            kits.printed_solid(piece),
        )
        assert 0 < solid.min_gap(servo, 1) < 0.25


def test_the_servo_is_judged_at_the_kits_scale():
    body = LinkagePlan.chain(3, 45).build()
    notes = [
        " ".join(
            job_of(body, Print(scale=scale, bed_mm=[999] * 3), {f"{body.names[1]} joint": 4}).notes
        )
        for scale in (0.04, 0.25)
    ]
    assert "speed is NOT enough: it has 10.5 rad/s, and the gait takes up to 20." in notes[0]
    assert "speed is enough: it has 10.5 rad/s, and the gait takes up to 8." in notes[1]
    assert "torque is NOT enough" in notes[1]


def meshes_in_their_frames(plates, kit):
    """Each piece, as the files have it, turned back from how it lies on the bed."""
    shells = [shell for plate in plates for shell in load(plate.read_bytes()).split()]
    for piece in kit.pieces:
        wanted = trimesh.Trimesh(*mesh_of(kits.printed_solid(piece)))
        near = KDTree(wanted.vertices - wanted.center_mass)
        turned = (
            trimesh.Trimesh((shell.vertices - shell.center_mass) @ turn, shell.faces)
            for shell in shells
            if abs(shell.volume - wanted.volume) < 1
            for turn in Rotation.create_group("O").as_matrix()
        )
        found = next(mesh for mesh in turned if near.query(mesh.vertices)[0].max() < 0.05)
        yield found.apply_translation(wanted.center_mass)


@NEEDS_PYBULLET
def test_the_printable_walker_walks_in_pybullet_as_its_exported_meshes(tmp_path, monkeypatch):
    run = stored("printable-walker", tmp_path)
    bodybrain.export(run, "stl", tmp_path / "kit.stl")
    (kit,), (tree,) = run.champion.body.kits, run.champion.body.trees
    robot = ElementTree.fromstring(bullet_limbs.urdf_text(tree, visible=False))
    shapes = meshes_in_their_frames(tmp_path.glob("kit*.stl"), kit)
    for number, (link, piece, mesh) in enumerate(
        zip(robot.iter("link"), kit.pieces, shapes, strict=True)
    ):
        mass = 1240e-9 * mesh.volume + 0.009 * len(piece.servos)
        # The model counts twice where blocks overlap, and leaves out the smaller holes.
        assert 0 < tree.limbs["mass_kg"][number] - mass < 0.004 + 0.03 * mass
        link.find("inertial/mass").set("value", str(mass))
        # Bullet needs convex shapes, so the mesh is cut up. The servos stay as boxes.
        for n, (collision, block) in enumerate(
            zip(link.findall("collision"), piece.body + piece.fittings, strict=False)
        ):
            convex = (from_mesh(mesh.vertices, mesh.faces) ^ kits._solid([block])).hull()
            trimesh.Trimesh(*mesh_of(convex.scale([0.001] * 3))).export(
                path := tmp_path / f"{number}-{n}.obj"
            )
            collision.clear()
            ElementTree.SubElement(
                ElementTree.SubElement(collision, "geometry"), "mesh", filename=str(path)
            )
    monkeypatch.setattr(
        bullet_limbs, "urdf_text", lambda *_, **__: ElementTree.tostring(robot, "unicode")
    )
    found = bodybrain.evaluate(run, engine="pybullet", episodes=3)
    assert found["measures"]["distance_m"] > 0.6 * run.summary["measures"]["distance_m"] > 0.3


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        (
            "xenobot",
            {"print.voxel_mm": 200},
            "the bed has room for 210 x 210 x 250 mm. Lower print.voxel_mm",
        ),
        ("xenobot", {"print.voxel_mm": 0.2}, "Raise print.voxel_mm, or lower print.wall_mm"),
        ("xenobot", {"print.scale": 2}, "print.scale means nothing"),
        ("xenobot", {"print.voxelmm": 2}, "Did you mean 'voxel_mm'?"),
        ("golem", {"print.clearance_mm": 1.5}, "fall out of its socket. Raise print.ball_mm"),
        ("sims-walker", {"print.scale": 3}, "The part 'limb"),
        ("double-pole", {}, "holds a body to print"),
    ],
)
def test_what_cannot_be_printed_is_refused_and_leaves_no_file(tmp_path, preset, changes, message):
    with pytest.raises(UserError, match=re.escape(message)):
        bodybrain.export(stored(preset, tmp_path), "3mf", tmp_path / "body.3mf", settings=changes)
    assert not list(tmp_path.glob("body*"))


def test_the_checks_catch_planted_faults():
    cube, job, plain = kits.Manifold.cube([10] * 3), Job([], "print.scale"), Print()
    faults = {
        "in 2 pieces": [cube + cube.translate([20, 0, 0])],
        "walls of 0.3 mm": [cube - cube.scale([0.94, 0.94, 2]).translate([0.3, 0.3, 0.3])],
        "0.1 mm apart": [cube, cube.translate([10.1, 0, 0])],
    }
    for message, solids in faults.items():
        with pytest.raises(UserError, match=message):
            checks.check_part(Part("cube", solids), job, plain)
    mesh, plate = meshes.reloaded(meshes.stl_bytes([cube]), "stl"), [Part("cube", [cube])]
    checks.check_file(mesh, plate, "stl", job, plain)
    holed, lifted = mesh.submesh([range(11)])[0], mesh.copy().apply_translation([0, 0, 1])
    for message, found in {"not watertight": holed, "not on the bed": lifted}.items():
        with pytest.raises(UserError, match=message):
            checks.check_file(found, plate, "stl", job, plain)


def test_a_kit_from_the_command_line(tmp_path, cli):
    urdf, out = PRESETS["balance-bot"].with_suffix(".urdf"), tmp_path / "bot.stl"
    code, printed, _ = cli("export", urdf, "--format", "stl", "-o", out)
    listed = [line for line in printed.splitlines() if line.startswith(str(tmp_path))]
    assert (code, sorted(listed)) == (0, sorted(map(str, tmp_path.iterdir())))
    assert {"bot_preview.png", "bot_assembly.png", "bot_parts.txt"} < {
        p.name for p in tmp_path.iterdir()
    }
    assert all(word in printed for word in ("weighs", "overhangs", "2 servos", "torque is"))


def test_printability_as_a_limit_and_as_an_objective(tmp_path):
    body = replace(LinkagePlan.chain(3, 45).build(), thickness_m=np.float32([[0.1], [0.2], [0.2]]))
    limits = Printability(thinnest_mm=1000, motors=1)
    traits = limits.traits(body)
    assert_allclose(
        [traits["thinnest_mm"], traits["motors"]], [[20 / body.length_m.max()], [2]], 1e-5
    )
    assert limits.judged(np.ones(1), traits) < 2 * UNPRINTABLE

    changes = {
        "task.steps": 20,
        "search.population": 32,
        "budget.generations": 25,
        "champion.every": 5,
    }
    changes |= {"search.name": "sss", "printability.motors": 4}
    assert (
        tiny_run(tmp_path / "a", preset="voxel-walker", **changes).summary["measures"]["motors"]
        <= 4
    )
    changes = {"search.name": "nsga2", "printability.costs": ["torque_n_m", "thinnest_mm"]}
    front = (tiny_run(tmp_path / "b", **changes).path / "pareto.csv").read_text()
    assert front.startswith("individual,fitness,torque_n_m,minus_thinnest_mm\npareto:0")
    with pytest.raises(UserError, match="has no motors"):
        tiny_run(tmp_path / "c", preset="navigation", **{"printability.motors": 1})
