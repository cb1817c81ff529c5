"""Reading what a circuit must do, and making a first circuit for it."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bodybrain import UserError
from bodybrain.hardware import table_files
from bodybrain.hardware.blif import BLIF, blif_text, read_blif
from bodybrain.hardware.completeness import completed
from bodybrain.hardware.functions import from_function, from_traces
from bodybrain.hardware.goals import wrong_bits
from bodybrain.hardware.netlist import GATES
from bodybrain.hardware.synthesis import synthesise
from bodybrain.hardware.targets import FREE, Target, all_rows

ADDER = ("00010111", "01101001")
ADDER_ROWS = [(*f"{n:03b}", ADDER[0][n], ADDER[1][n]) for n in range(8)]


def read(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return getattr(table_files, f"read_{name.partition('.')[2]}")(folder / name)


def rows(form, end="\n"):
    return end.join(form.format(*row) for row in ADDER_ROWS) + end


def random_table(seed, inputs, outputs, free=0.0):
    rng = np.random.default_rng(seed)
    bits = rng.integers(2, size=(1 << inputs, outputs), dtype=np.uint8)
    bits[1:][rng.random(bits[1:].shape) < free] = FREE
    return Target.of([f"i{n}" for n in range(inputs)], [f"o{n}" for n in range(outputs)], bits)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pla", ".i 3\n.o 2\n.p 8\n" + rows("{}{}{} {}{}") + ".e\n"),
        (
            "a.pla",
            "\ufeffAn adder\r\n\r\n.I 3\r\n.O 2 # two\r\n" + rows("{} {}\t{}|{}\r\n{}# c", "\r\n"),
        ),
        (
            "a.pla",
            ".i 3\n.o 2\n11- 4~\n1-1 10\n211 1~\n001 01\n010 01\n100 31\n111 01\n.end\nnotes",
        ),
        ("a.plu", ".i 3\r\n.o 2\r\n.p 1\r\n240 204 170   232 150 \r\n.e\r\n"),
        ("a.plu", ".i 3\n.o 2\n170 204 240 232 150\n"),
        ("a.truth", "11101000\n10010110"),
        ("a.truth", "Full adder\r\n\r\n1110 1000\r\n1001 0110\r\n\r\n"),
        ("a.csv", "a,b,c,carry,sum\n" + rows("{},{},{},{},{}")),
        ("a.csv", rows("{},{},{},{},{}")),
        ("a.csv", "Adder\n\nA;B;C;;Carry;Sum\n" + rows("{};{};{};;{};{}", "\r\n;;;;;\r\n")),
        ("a.csv", "x y z | c s\n" + rows("{} {} {} | {} {}")),
        ("a.csv", "in\tOUT: total\n" + rows("{}{}{}\t{}{}")),
        (
            "a.csv",
            "a,b,c,d,e\n" + rows("{},{},{},{},{}").replace("0", "FALSE").replace("1", "True"),
        ),
    ],
)
def test_every_form_of_a_table_reads_alike(tmp_path, name, text):
    assert read(tmp_path, name, text).columns == ADDER


def test_the_order_of_the_inputs(tmp_path):
    """In each, the output is the first input."""
    files = {"a.pla": ".i 2\n.o 1\n1- 1", "a.plu": ".i 2\n.o 1\n12 10 12", "a.truth": "1010"}
    assert {read(tmp_path, name, text).columns for name, text in files.items()} == {("0011",)}


@pytest.mark.parametrize(
    ("kind", "column"), [("f", "0010"), ("fd", "0-10"), ("fr", "0-1-"), ("fdr", "0-1-")]
)
def test_what_a_pla_leaves_unsaid(tmp_path, kind, column):
    text = f".i 2\n.o 1\n.ilb p q\n.ob r\n.type {kind}\n00 0\n01 -\n10 1\n"
    table = read(tmp_path, "a.pla", text)
    assert (table.inputs, table.outputs, table.columns) == (("p", "q"), ("r",), (column,))


def test_a_partial_csv_has_dont_cares(tmp_path):
    table = read(tmp_path, "a.csv", "a,b,out:y,out:z\n0,x,1,-\n1,0,0,1\n")
    assert (table.outputs, table.columns) == (("y", "z"), ("110-", "--1-"))


def test_traces_from_a_file_and_from_python(tmp_path):
    text = "trace,x0,,y0\nA,1,,0\nb,0,,-\nA,1,,1\n"
    assert read(tmp_path, "a.csv", text) == from_traces([[(1, 0), (1, 1)], [(0, None)]])


def test_a_function_is_a_table():
    table = from_function(lambda a, b, c: {"carry": (a + b + c) // 2, "sum": a ^ b ^ c})
    assert (table.inputs, table.outputs, table.columns) == (tuple("abc"), ("carry", "sum"), ADDER)
    with pytest.raises(UserError, match=re.escape("For the inputs [0] there is {'y0': -1}")):
        from_function(lambda a: ~a)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.pla",
            ".i 2\n.o 1\n.type fr\n0- 1\n11 0\n-0 0",
            "line 6 contradicts line 4 about 'y0' for the inputs 00",
        ),
        ("a.pla", ".i 2\n.o 1\n00 1\n011 1\n", "row on line 4 does not have 2 inputs"),
        ("a.pla", ".i 2\n.o 1\n0 1\n01 1\n", "row on line 3 does not have 2 inputs"),
        ("a.pla", ".i 2\n.o 1\n0a 1\n", "line 3 has a symbol"),
        ("a.pla", "\n.i 17\n.o 1\n", "line 2 gives 17 inputs. There can be 1 to 16"),
        ("a.pla", ".i 2\n.o 1\n.ilb a\n", "line 3 names 1 inputs"),
        ("a.pla", ".i 2\n.o 1\n.mv 3\n", "line 3 has .mv"),
        ("a.pla", "00 1\n", "no line .i"),
        ("a.pla", ".i 2\n.o 1\n-- -\n", "no output is ever given"),
        ("a.plu", ".i 2\n.o 1\n12 10 8\n12 10 9\n", "line 4 contradicts line 3"),
        ("a.plu", ".i 2\n.o 1\n12 10\n", "line 3"),
        ("a.plu", ".i 2\n.o 1\n12 10 4294967296\n", "line 3 has a word"),
        ("a.truth", "1010\n101\n", "line 2 has 3 symbols"),
        ("a.truth", "10" * 65536, "line 1 gives 17 inputs"),
        ("a.csv", "a,y\n0,1\n1,0\n0,0\n", "line 4 contradicts line 2 about 'y'"),
        ("a.csv", "a,b,y\n0,0,1\n0,1\n", "Line 3"),
        ("a.csv", "a,b,y\n0,0,1\n0,2,1\n", "line 3 has the cell '2'"),
        ("a.csv", "ab,y\n00,1\n1,1\n", "line 3 has the cell '1'"),
        ("a.csv", "a,b,y\n0,0,1\n0,1,1\n", "which columns are outputs"),
        ("a.csv", "x,out:y\n" + "0" * 17 + ",1\n", "line 2 gives 17 inputs"),
        ("a.csv", "trace,x,y\n1,0,1\n", "which columns are outputs"),
        ("a.csv", "trace,x,out:y\n1,0,1\n2,0,0\n", "line 3 contradicts line 2"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, name, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(tmp_path, name, text)


PIECES = [".i 2", ".o 1", ".type", ".names a y", ".inputs a", ".outputs y", ".latch a y", "trace"]


@pytest.mark.parametrize("name", ["a.pla", "a.plu", "a.truth", "a.csv", "a.blif"])
@given(pieces=st.lists(st.sampled_from([*PIECES, "out:y", *"0011-x,, |\n\n\n\\"]), max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, name, pieces):
    folder, start = tmp_path_factory.getbasetemp(), ".i 2\n.o 1\n" * (".pl" in name)
    (folder / name).write_text("".join(pieces))
    try:
        read_blif(folder / name) if "blif" in name else read(folder, name, start + "".join(pieces))
    except UserError as error:
        assert name in str(error)  # noqa: PT017


def test_a_table_of_sixteen_inputs_is_kept_whole():
    bits = np.random.default_rng(0).integers(3, size=(65536, 4), dtype=np.uint8)
    table = Target.of(list("abcdefghijklmnop"), list("wxyz"), bits)
    assert_array_equal(Target.parse(table.model_dump()).bits[1], bits)
    with pytest.raises(UserError, match="too large and irregular"):
        random_table(0, 16, 40)
    with pytest.raises(UserError, match="4 columns"):
        Target.parse(table.model_dump() | {"inputs": list("abc")})


COMPLETE = ["nand", "nor", "andn", "orn", "mux", "lut4", "and xor", "or not", "and or xnor mux"]


@pytest.mark.parametrize("gates", COMPLETE)
@given(seed=st.integers(0, 999), inputs=st.integers(1, 7), free=st.sampled_from([0, 0.5]))
def test_synthesis_is_exact_and_uses_only_its_gates(gates, seed, inputs, free):
    table = random_table(seed, inputs, 3, free)
    netlist = synthesise(table, gates.split())
    assert wrong_bits(netlist, table.words())[0] == 0
    assert {cell.kind for cell in netlist.listing()} <= {*gates.replace("lut4", "lut").split()}


@pytest.mark.parametrize("gates", ["and", "or", "not", "and or", "xor", "xnor not", "and not"])
def test_a_gate_set_is_refused_for_just_the_tables_that_it_cannot_make(gates):
    """All that it can make of three inputs is found by brute force."""
    made, size = {0, 255, 0xF0, 0xCC, 0xAA}, 0
    while len(made) > size:
        size = len(made)
        for gate in map(GATES.get, gates.split()):
            made |= {gate.logic(*a) & 255 for a in itertools.product(made, repeat=gate.arity)}
    for value, care in itertools.product(range(0, 256, 2), (255, 0b10110110)):
        value ^= value >> 3 & 1
        bits = np.array([[value >> n & 1 if care >> n & 1 else FREE] for n in range(8)], np.uint8)
        table = Target.of("abc", "y", bits)
        if any(not (value ^ other) & care for other in made):
            assert wrong_bits(synthesise(table, gates.split()), table.words())[0] == 0
        else:
            with pytest.raises(UserError, match="No circuit of"):
                completed(table, gates.split())


ADDER_BLIF = """.model adder
.inputs c b \\
  a  # in another order
.outputs sum carry
.names t c sum
01 1
10 1
.names a b c carry
00- 0
0-0 0
-00 0
.names a b t
10 1
01 1
.end
"""


@pytest.mark.parametrize("gates", ["nand", "and or xor", "lut4"])
def test_a_blif_file_becomes_a_circuit_of_any_gates(gates):
    table = Target(inputs=tuple("abc"), outputs=("carry", "sum"), columns=ADDER)
    netlist = BLIF(blif=ADDER_BLIF).netlist(table.inputs, table.outputs, gates.split())
    assert wrong_bits(netlist, table.words())[0] == 0
    assert gates != "lut4" or netlist.cells.shape[1] == 3


@given(seed=st.integers(0, 999), gates=st.sampled_from(["andn", "mux", "nor xor"]))
def test_blif_goes_out_and_comes_back(seed, gates):
    table = random_table(seed, 4, 3)
    netlist = synthesise(table, gates.split())
    text = blif_text(netlist, table.inputs, table.outputs)
    back = BLIF(blif=text).netlist(table.inputs, table.outputs, gates.split())
    assert wrong_bits(back, table.words())[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a b t", "a sum t", "loop with no latch"),
        ("a b t", "a d t", "nothing drives 'd'"),
        ("a b t", "a b sum", "line 12 drives 'sum' a second time"),
        ("-00 0", "-00 1", "line 11 must end as"),
        ("-00 0", "-0 0", "line 11 does not fit"),
        (".end", ".subckt x", "line 15 has .subckt"),
        (".end", ".latch t q 1", "must start at 0"),
    ],
)
def test_a_bad_blif_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "a.blif").write_text(ADDER_BLIF.replace(old, new))
    with pytest.raises(UserError, match=message):
        read_blif(tmp_path / "a.blif")


def test_words_hold_each_row_that_matters_once():
    table = random_table(1, 7, 1, free=0.3)
    words, column = table.words(), table.bits[1][:, 0]
    lanes = [a[..., None] >> np.arange(64) & 1 for a in (words.inputs, words.wanted, words.care)]
    inputs, wanted, care = (a.swapaxes(1, 2).reshape(-1, a.shape[1]) for a in lanes)
    found = sorted(map(tuple, np.hstack([inputs, wanted])[care[:, 0] > 0].tolist()))
    assert found == list(map(tuple, np.c_[all_rows(7), column][column != FREE].tolist()))
