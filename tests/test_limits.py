"""Every reader refuses a file that is too large, deep or wide, within a cap on memory and time."""

import base64
import io
import subprocess
import sys
import zipfile
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import bodybrain
from bodybrain.hardware import bitstream, blif, table_files
from bodybrain.morphology import evogym_files, responses, urdf, vxa
from bodybrain.runs.sources import load_config
from bodybrain.studies.plan import Plan

MOST_MB, MOST_CPU_S = 1000, 20
"""For one file, over what Python has before it."""
MB = 10**6


def npy(shape):
    file = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("arr_0.npy", data)
    return file.getvalue()


def voxels(side, layer):
    sizes = "".join(f"<{a}_Voxels>{n}</{a}_Voxels>" for a, n in zip("XYZ", side, strict=True))
    data = f'<Structure Compression="ZLIB">{sizes}<Data><Layer>{layer}</Layer></Data></Structure>'
    return f"<VXA><VXC>{data}</VXC></VXA>"


def founders(path):
    bodybrain.run("navigation", out=path.parent / "run", settings={"start.genomes": str(path)})


def configuration(path):
    load_config(path, {})


ENTITIES = '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><robot name="&c;"/>'
XML = [lambda: "<a>" * 700_000 + "</a>" * 700_000, lambda: "<a>" * 1_600_000, lambda: ENTITIES]
TOML = [
    lambda: "a = " + "[" * 200_000,
    lambda: "a = " + "{b = " * 40_000,
    lambda: "a." * 120_000 + "a = 1",
    lambda: "[" + "a." * 120_000 + "a]",
    lambda: "seed = " + "9" * 200_000,
]
SHEETS = [
    lambda size: "a\n" * (size // 2),
    lambda size: "," * (size // 3) + "a\n" + "," * (size // 3) + "1",
    lambda size: "a" + ",|" * (size // 5) + ",b\n1" + ",|" * (size // 5) + ",1",
    lambda size: "a,b\n" + "0,1\n" * (size // 4 - 3) + "0,2\n",
]
READERS = {
    "config.toml": (configuration, TOML),
    "study.toml": (lambda path: Plan.read(path, ()), [lambda: 'preset = "walker"\nseeds = 1e9']),
    "run.ini": (configuration, [lambda: "[EXP]\na = 1\n" + " b\n" * 6000, lambda: "a " * 9000]),
    "robot.urdf": (urdf.read_urdf, [*XML, lambda: "<robot>" + "<link/>" * 700_000 + "</robot>"]),
    "robot.vxa": (
        vxa.read_vxa,
        [
            *XML,
            lambda: voxels((10**5,) * 3, ""),
            lambda: voxels((2, 2, 1), base64.b64encode(zlib.compress(bytes(200 * MB))).decode()),
        ],
    ),
    "robot.npz": (
        evogym_files.read_npz,
        [lambda: zipped(npy((10**6, 10**6))), lambda: zipped(npy((5000, 5000)) + bytes(200 * MB))],
    ),
    "world.json": (evogym_files.read_world, [lambda: "[" * 4 * MB, lambda: "9" * 4 * MB]),
    "genomes.npy": (founders, [lambda: npy((10**6, 10**6)), lambda: zipped(bytes(200 * MB))]),
    "table.pla": (
        table_files.read_pla,
        [
            lambda: ".i 40\n.o 1\n",
            lambda: ".i 16\n.o 1\n" + ("-" * 16 + " 1\n") * 190_000,
            lambda: ".i 1\n.o 1\n.type fr\n" + "01\n" * 3_900_000 + "00\n",
        ],
    ),
    "table.plu": (table_files.read_plu, [lambda: ".i 5\n.o 1\n" + "0 0 0 0 0 0\n" * 190_000 + "1"]),
    "table.truth": (table_files.read_truth, [lambda: "0" * 2**23, lambda: "ab\n" * 190_000]),
    "table.csv": (
        table_files.read_csv,
        [partial(s, size) for s in SHEETS for size in (390_000, 12 * MB)],
    ),
    "sensor.csv": (responses.read_csv, [partial(sheet, 99_000) for sheet in SHEETS]),
    "start.blif": (
        blif.read_blif,
        [lambda: "".join(f".names n{n} n{(n + 1) % 9000}\n" for n in range(9000))],
    ),
    "pins.pcf": (lambda path: bitstream.Board(pins=path).constraints(["clk"]), []),
}


def refuse_all(folder):
    """In a process of its own, which the system stops if it passes a cap."""
    import resource

    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + MOST_MB * MB, resource.RLIM_INFINITY))
    for name, (read, makers) in READERS.items():
        for number, make in enumerate([*makers, None]):
            with (path := folder / name).open("wb") as file:
                if make is None:
                    file.truncate(10**10)
                else:
                    file.write(data.encode() if isinstance(data := make(), str) else data)
            spent = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
            print(f"{name}, case {number}, from {spent:.1f} s", flush=True)
            limits = int(spent) + MOST_CPU_S, resource.RLIM_INFINITY
            resource.setrlimit(resource.RLIMIT_CPU, limits)
            with pytest.raises(bodybrain.UserError) as refusal:
                read(path)
            assert len(str(refusal.value)) < 2000
            path.unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's limits")
def test_files_past_the_limits_are_refused_within_caps(tmp_path):
    done = subprocess.run([sys.executable, __file__, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-100:] + done.stderr[-2000:]


if __name__ == "__main__":
    refuse_all(Path(sys.argv[1]))
