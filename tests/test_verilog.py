"""What leaves the lab, before tools that are not ours: PyRTL, Icarus Verilog, Yosys and nextpnr."""

import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pyrtl.importexport import _VerilogSanitizer

import bodybrain
from bodybrain import UserError
from bodybrain.hardware import verilog
from bodybrain.hardware.bitstream import HEADER_PINS, Board, run_tool
from bodybrain.hardware.blif import blif_text
from bodybrain.hardware.cgp import CGP
from bodybrain.hardware.design import Design, Waves
from bodybrain.hardware.fabric import Fabric
from bodybrain.hardware.netlist import GATES
from bodybrain.hardware.pins import Pins
from bodybrain.hardware.simulation import grouped, machine
from bodybrain.hardware.targets import all_rows
from bodybrain.hardware.thompson import Thompson
from conftest import NEEDS_ICARUS, shell, stored

PRESETS = ["circuit", "thompson", "circuit-navigation", "circuit-walker"]


def icarus(folder, *files, standard="-g2005"):
    subprocess.run(["iverilog", standard, "-o", "test", *files], cwd=folder, check=True)
    return subprocess.run(["vvp", "test"], cwd=folder, capture_output=True, text=True).stdout


def random_design(seed, names=None):
    """With waves from our kernel, which PyRTL must match."""
    rng, (inputs, outputs) = np.random.default_rng(seed), names or ("abc", "yz")
    genome = (CGP(gates=(*GATES, "lut4"), nodes=25), Fabric(rows=2, columns=2))[seed % 2]
    if seed % 50 == 49:
        genome, inputs = Thompson(), "ab"
    space = genome.space(len(inputs), len(outputs), None)
    while not (netlist := space.lower(space.variation.random(1, rng)).pruned()).flip_flops:
        pass
    bits, cleared = rng.integers(2, size=(1, 24, len(inputs))), np.arange(24)[None] % 16 == 0
    ours, theirs = (
        machine(netlist, grouped(netlist), simulator).run(bits, cleared * 1, np.ones(1, bool))[0]
        & 1
        for simulator in ("native", "pyrtl")
    )
    assert_array_equal(ours, theirs)
    waves = Waves(bits[0], ours[:, : len(outputs)], ours[:, len(outputs) :], cleared[0])
    return Design(netlist, Pins(list(inputs), list(outputs), [], [], []), waves)


@NEEDS_ICARUS
def test_three_simulators_agree_on_a_thousand_random_sequential_circuits(tmp_path):
    texts = []
    for seed in range(1000):
        design = random_design(seed)
        text = verilog.verilog_text(design, 12) + verilog.testbench_text(design)
        texts.append(
            re.sub(r"\b(circuit|testbench)\b", rf"\1_{seed}", text).replace("$finish;", "")
        )
    (tmp_path / "all.v").write_text("".join(texts))
    assert icarus(tmp_path, "all.v").splitlines() == ["PASS: 24 ticks"] * 1000


@NEEDS_ICARUS
@pytest.mark.parametrize("standard", ["-g2005", "-g2012"])
def test_any_name_is_harmless(tmp_path, standard):
    words = "logic bit int byte ref bool clk rst g0 q1 i1 o0 tmp3 core bb_got circuit step enable"
    odd = ["a b", "a_b", "a-b", "7up", "é", "\\", '$system("x")', "a); //", "/*", "`include", "_"]
    names = [*_VerilogSanitizer._verilog_reserved.split(), *words.split(), *odd]
    design = random_design(0, (names[::2], names[1::2]))
    (tmp_path / "all.v").write_text(
        verilog.verilog_text(design, 12) + verilog.testbench_text(design)
    )
    assert "PASS" in icarus(tmp_path, "all.v", standard=standard)
    assert len({*design.names[0], *design.names[1]}) == len(names)


@NEEDS_ICARUS
@pytest.mark.parametrize("preset", PRESETS)
def test_a_champions_testbench_passes_and_catches_a_wrong_output(tmp_path, preset):
    run = stored(preset, tmp_path)
    text = bodybrain.export(run, "verilog", tmp_path / "c.v").read_text()
    assert "PASS" in icarus(tmp_path, "c.v", "c_tb.v")
    assert next(c.passed for c in bodybrain.audit(run).checks if c.name == "other simulator")
    first = re.search(r"output (\w+);", text)[1]
    (tmp_path / "c.v").write_text(text.replace(f"assign {first} = ", f"assign {first} = ~"))
    assert "FAIL at tick 0" in icarus(tmp_path, "c.v", "c_tb.v")


def test_an_export_has_the_same_bytes_in_any_process(tmp_path):
    folder = stored("thompson", tmp_path).path
    for seed in "12":
        words = "export", folder, "--format", "verilog", "-o", tmp_path / f"{seed}.v"
        listed = shell(*words, env={"PYTHONHASHSEED": seed}).stdout.split()
        assert listed == [str(tmp_path / f"{seed}{end}") for end in (".v", "_tb.v", "_pins.txt")]
    assert (tmp_path / "1.v").read_bytes() == (tmp_path / "2.v").read_bytes()
    assert "DIVIDE = 6000;" in (tmp_path / "1.v").read_text()


def test_a_companion_is_not_overwritten_unasked(tmp_path):
    (tmp_path / "c_tb.v").write_text("mine")
    with pytest.raises(UserError, match=r"c_tb\.v"):
        bodybrain.export(stored("circuit", tmp_path), "verilog", tmp_path / "c.v")
    assert [(path.name, path.read_text()) for path in tmp_path.glob("*.v")] == [("c_tb.v", "mine")]


@pytest.mark.parametrize(
    ("form", "planted"), [("verilog", (" & ", " | ")), ("blif", ("\n11 1", "\n10 1"))]
)
def test_yosys_proves_a_circuit_equal_to_its_table(tmp_path, form, planted):
    path = bodybrain.export(stored("circuit", tmp_path), form, tmp_path / f"circuit.{form}")
    text = path.read_text()
    assert "a1 a0 b1 b0" in text.replace(",", "")
    (tmp_path / "gold.v").write_text(
        "module gold(input a1, a0, b1, b0, output p3, p2, p1, p0);"
        "assign {p3, p2, p1, p0} = {a1, a0} * {b1, b0}; endmodule"
    )
    script = f"read_verilog gold.v; read_{form} {path.name}; miter -equiv -flatten gold circuit m; "
    script += "sat -verify -prove trigger 0 m"
    assert "SUCCESS" in run_tool(tmp_path, "yosys", "-p", script)
    path.write_text(text.replace(*planted, 1))
    with pytest.raises(UserError, match="proof did fail"):
        run_tool(tmp_path, "yosys", "-p", script)


@NEEDS_ICARUS
def test_a_sequential_blif_file_does_the_same_through_yosys(tmp_path):
    for seed in (0, 1, 49):
        design = random_design(seed)
        waves = Waves(*(a[:16] for a in list(vars(design.waves).values())[:4]))
        bench = verilog.testbench_text(
            replace(design, waves=replace(waves, cleared=waves.cleared & False))
        )
        ports = ", ".join(
            f".{name}({name})" for name in ("clk", *design.names[0], *design.names[1])
        )
        (tmp_path / "tb.v").write_text(re.sub(r"core\(.*\)", f"core({ports})", bench))
        (tmp_path / "c.blif").write_text(blif_text(design.netlist, *design.names))
        run_tool(tmp_path, "yosys", "-p", "read_blif c.blif; write_verilog c.v")
        assert "PASS" in icarus(tmp_path, "c.v", "tb.v")


def test_a_bitstream_for_an_evolved_controller(tmp_path, cli):
    folder, out = stored("thompson", tmp_path).path, tmp_path / "brain.bin"
    code, printed, _ = cli("export", folder, "--format", "bitstream", "-o", out)
    report = json.loads((tmp_path / "brain_report.json").read_text())
    assert (code, f"{report['luts']} LUTs" in printed) == (0, True)
    assert 20 < report["luts"] < 200
    assert report["top_clock_mhz"] > 12
    # The preamble of every iCE40 bitstream, and the size of one for the HX8K.
    assert (b"\x7e\xaa\x99\x7e" in out.read_bytes()[:64], out.stat().st_size // 1000) == (True, 135)

    ports = "clk 21", "rst 78", "sonar0 79", "sonar1 80", "left 81", "right 87", "step 88", "led 99"
    (tmp_path / "mine.pcf").write_text("".join(f"SET_IO {port} # mine\r\n" for port in ports))
    board = {"board.device": "hx1k", "board.package": "TQ144", "board.pins": tmp_path / "mine.pcf"}
    small = bodybrain.export(folder, "bitstream", tmp_path / "small.bin", settings=board)
    assert small.stat().st_size // 1000 == 32


def test_a_board_that_will_not_do_is_refused(tmp_path):
    assert len(set(HEADER_PINS.split())) == 82
    with pytest.raises(UserError, match=r"needs board\.pins"):
        Board(device="up5k").constraints(["a"])
    with pytest.raises(UserError, match="83 ports"):
        Board().constraints([f"p{n}" for n in range(83)])
    (tmp_path / "mine.pcf").write_text("set_io a 1\n")
    with pytest.raises(UserError, match="no pin for b, c"):
        Board(pins=tmp_path / "mine.pcf").constraints(["a", "b", "c"])


def test_a_vcd_file_holds_the_table(tmp_path):
    text = bodybrain.export(stored("circuit", tmp_path), "vcd", tmp_path / "c.vcd").read_text()
    codes, now, rows = re.findall(r"\$var wire 1 (\S+)", text), {}, []
    for line in text.partition("#0\n")[2].split():
        rows += [[int(now[code]) for code in codes]] * line.startswith("#") if len(now) == 8 else []
        now |= {} if line.startswith("#") else {line[1:]: line[0]}
    assert_array_equal(np.array(rows)[:, :4], all_rows(4))
    assert_array_equal(np.array(rows)[:, 4:] @ [8, 4, 2, 1], np.outer(range(4), range(4)).ravel())
