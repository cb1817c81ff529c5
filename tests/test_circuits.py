"""Evolving circuits: for tables, for traces and for robots."""

import itertools
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bodybrain
from bodybrain import UserError
from bodybrain.core.records import TEST, TRAINING, Conditions, Trials
from bodybrain.core.seeds import episode_seeds, generator
from bodybrain.evaluation.circuits import netlist_of
from bodybrain.hardware import cgp
from bodybrain.hardware.functions import from_function, from_traces
from bodybrain.hardware.goals import fault_shares
from bodybrain.hardware.netlist import GATES, Builder
from bodybrain.hardware.simulation import grouped, machine
from bodybrain.hardware.thompson import Thompson, clock_step
from bodybrain.runs.search import Search
from bodybrain.runs.sources import load_config
from conftest import stored

QUICK = {"budget.generations": 5e5}
SEEDS = episode_seeds(2, 0, "test")


def multiply(a2, a1, a0, b2, b1, b0):
    product = (4 * a2 + 2 * a1 + a0) * (4 * b2 + 2 * b1 + b0)
    return [product >> bit & 1 for bit in range(6)]


def compare(a, b, c, d, e, f, g, h):
    return (a, b, c, d) > (e, f, g, h), None if a else b ^ h


def counter(inputs):
    """The count of ones so far, in three bits."""
    totals = np.cumsum(inputs) - inputs
    return [
        (x, [total >> bit & 1 for bit in range(3)]) for x, total in zip(inputs, totals, strict=True)
    ]


def detector(inputs):
    return [(x, inputs[max(n - 3, 0) : n + 1] == [1, 0, 1, 1]) for n, x in enumerate(inputs)]


def traces(machine, seed, count=64, ticks=24):
    return [
        machine(row)
        for row in np.random.default_rng(seed).integers(2, size=(count, ticks)).tolist()
    ]


def evolved(folder, table, settings=None, **options):
    return bodybrain.circuit(
        table, out=folder, settings=settings or QUICK, progress=False, **options
    )


def test_a_multiplier_evolves_and_multiplies(tmp_path):
    run = evolved(tmp_path, multiply, {"budget.steps": 1.5e8}, gates="and,or,nand,nor")
    for bits in itertools.product((0, 1), repeat=6):
        assert run.champion.act(bits).tolist() == multiply(*bits)
    cells, measures = netlist_of(run.champion).listing(), run.summary["measures"]
    assert {cell.kind for cell in cells} <= {"and", "or", "nand", "nor"}
    assert (measures["wrong_bits"], measures["gates"]) == (0, len(cells))
    assert run.summary["test_fitness"] == -len(cells) > -60
    assert run.folder.read_json("audit.json")["verdict"] == "holds"


@pytest.mark.parametrize(
    ("settings", "measure", "least"),
    [
        ({}, "gates", 5),
        ({"encoding.gates": "nand"}, "gates", 9),
        ({"encoding.gates": "lut4", "encoding.nodes": 20}, "gates", 2),
        ({"encoding.gates": "and,nor,andn,not", "task.minimise": "and_nodes"}, "and_nodes", 7),
        ({"task.minimise": "depth", "encoding.gates": "and,or,xor,mux"}, "depth", 2),
    ],
)
def test_a_full_adder_shrinks_to_its_known_least(tmp_path, settings, measure, least):
    run = evolved(tmp_path, lambda a, b, c: divmod(a + b + c, 2), QUICK | settings)
    assert (run.summary["measures"]["wrong_bits"], run.summary["measures"][measure]) == (0, least)


@pytest.mark.parametrize("wanted", [counter, detector])
def test_a_sequential_circuit_is_right_on_traces_that_it_never_saw(tmp_path, wanted):
    run = evolved(tmp_path, traces(wanted, 0), {"budget.generations": 3e6})
    unseen = from_traces(traces(wanted, 1, count=100, ticks=200)).model_dump()
    assert bodybrain.evaluate(run, settings={"task.table": unseen})["measures"]["wrong_bits"] == 0
    assert 2 <= run.summary["measures"]["flip_flops"] <= 4


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"search.population": 5, "search.temperature": 0},
        {"search.population": 3, "search.temperature": 2, "encoding.start": "synthesis"},
        {"task.minimise": "depth", "encoding.gates": "nand,mux,not", "encoding.start": "synthesis"},
        {"task.minimise": "and_nodes", "encoding.start": "synthesis"},
        {"encoding.gates": "lut4,xor"},
        {"task.table": from_traces(traces(detector, 0, count=70, ticks=6)).model_dump()},
    ],
)
def test_fused_generations_equal_ask_and_tell(settings, monkeypatch):
    monkeypatch.setattr(cgp._Rows, "generations", lambda *_: 512)
    table = {"task.table": from_function(compare).model_dump(), "encoding.nodes": 120}
    config = load_config("circuit", table | settings)
    method, genetics, search = config.search, config.experiment.genetics, Search.start(config)
    scale, counted = search.favourite(config).scale, []

    def evaluate(candidates):
        cast, seeds = (
            np.arange(len(candidates.genomes))[:, None],
            candidates.groups.astype(np.uint64),
        )
        counted.append(candidates.evaluations)
        return config.rollout(Trials(candidates.genomes, cast, seeds, TEST, scale)).objectives[:, 0]

    fused = method.advance(search.optimiser, genetics, evaluate, generator(0, "round"))
    rng = generator(0, "round")
    state = search.optimiser | {
        "children": method._children(search.optimiser["parent"], genetics, rng)
    }
    for _ in range(512):
        candidates = method.ask(state, rng)
        state = method.tell(state, candidates.genomes, evaluate(candidates), genetics, rng)
    for key in ("parent", "best", "best_fitness"):
        assert_array_equal(fused[key], state[key])
    assert 100 < counted[0] < 512 * (method.population - 1)


def test_a_pause_changes_nothing(tmp_path):
    whole = evolved(tmp_path / "whole", compare, {"budget.steps": 6e7})
    paused = evolved(tmp_path / "paused", compare, {"budget.steps": 2e7})
    paused = bodybrain.resume(paused.path, settings={"budget.steps": 6e7}, progress=False)
    for key in ("champion_hash", "evaluations", "generations"):
        assert paused.summary[key] == whole.summary[key]


def test_a_large_table_starts_exact_from_its_synthesis(tmp_path):
    names = ",".join(f"x{n}" for n in range(16))
    table = eval(f"lambda {names}: [sum([{names}]) >> bit & 1 for bit in range(5)]")
    run = evolved(tmp_path, table, {"encoding.start": "synthesis", "budget.generations": 1})
    assert run.summary["measures"]["wrong_bits"] == 0
    assert bodybrain.load(tmp_path).champion.act([1] * 11 + [0] * 5).tolist() == [1, 1, 0, 1, 0]


def test_a_run_starts_from_an_exported_circuit(tmp_path):
    first = evolved(tmp_path / "first", compare)
    blif = bodybrain.export(first, "blif", tmp_path / "first.blif")
    config = load_config(
        "circuit", {"task.table": first.config.to_table()["task"]["table"], "encoding.body": blif}
    )
    start = Search.start(config).favourite(config).trials(SEEDS[:1], 1, TEST)
    assert config.rollout(start).fitness[0] == first.summary["test_fitness"]


def test_a_fabric_evolves_for_a_table(tmp_path):
    settings = {"encoding.name": "fabric", "encoding.rows": 2, "encoding.columns": 2}
    settings |= {"search.population": 32, "budget.generations": 150, "champion.every": 20}
    run = evolved(tmp_path, lambda a, b, c: divmod(a + b + c, 2), settings)
    assert run.summary["measures"]["wrong_bits"] == netlist_of(run.champion).flip_flops == 0


def test_an_inexact_circuit_is_said_to_be_so_and_is_not_exported(tmp_path, cli, caplog):
    rows = itertools.product((0, 1), repeat=6)
    lines = (",".join(map(str, [*bits, *multiply(*bits)])) for bits in rows)
    (tmp_path / "table.csv").write_text("\n".join(lines))
    out, sets = tmp_path / "out", {"encoding.nodes": 5, "budget.generations": 1}
    code, printed, _ = cli("circuit", tmp_path / "table.csv", "--out", out, "--json", **sets)
    assert (code, "NOT EXACT" in caplog.text) == (0, True)
    assert json.loads(printed)["measures"]["wrong_bits"] > 0
    assert bodybrain.audit(out).verdict == "fragile"
    assert all(
        "is not exact" in (out / page).read_text() for page in ("report.html", "replay.html")
    )
    for form in ("verilog", "blif", "bitstream", "python", "vcd"):
        with pytest.raises(UserError, match="not exact"):
            bodybrain.export(out, form, tmp_path / "circuit")
    assert not list(tmp_path.glob("circuit*"))


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("circuit", {"encoding.gates": "and,or"}, "No circuit of and, or can give the output 'p2'"),
        ("circuit", {"encoding.gates": "and,nad"}, "'nand'"),
        ("circuit", {"encoding.start": "synthesis", "encoding.nodes": 3}, "needs encoding.nodes"),
        ("circuit", {"task.table": "table.xlsx"}, "End its name with .pla"),
        ("circuit", {"search.name": "cma-es"}, "real"),
        ("circuit", {"controller.name": "lstm"}, 'controller.name = "netlist"'),
        ("navigation", {"controller.name": "thompson"}, "needs 8 and 2"),
        ("thompson", {"controller.sensors": ["sonr"]}, "They are: sonar0, sonar1"),
        ("thompson", {"controller.ticks": 10}, "a pulse must fit"),
    ],
)
def test_mistakes_are_named_before_a_folder_is_made(tmp_path, preset, settings, message):
    with pytest.raises(UserError, match=re.escape(message)):
        bodybrain.run(preset, out=tmp_path / "out", settings=settings, progress=False)
    assert not (tmp_path / "out").exists()


def test_the_shares_of_wrong_bits_under_faults():
    """The output is a AND b, twice over, joined by an OR."""
    builder, table = Builder(2), from_function(lambda a, b: a & b)
    copies = builder.add(GATES["and"].table, 2, 3), builder.add(GATES["and"].table, 3, 2)
    netlist = builder.finish([builder.add(GATES["or"].table, *copies)])
    shares = fault_shares(netlist, table.words(), np.arange(6))
    assert_array_equal(shares, [0, 0.75, 0, 0.75, 0.25, 0.75])


def test_evolution_can_minimise_the_harm_of_faults(tmp_path):
    settings = {"task.minimise": "faults", "encoding.start": "synthesis", "encoding.nodes": 30}
    settings |= {"search.population": 16, "search.temperature": 0, "budget.generations": 60}
    run = evolved(tmp_path, lambda a, b, c: a + b + c > 1, settings | {"champion.every": 20})
    netlist, words = netlist_of(run.champion), run.config.experiment.task.table.words()
    harm = fault_shares(netlist, words, np.arange(2 * netlist.cells.shape[1])).sum()
    assert run.summary["test_fitness"] == pytest.approx(-harm)
    assert run.summary["test_fitness"] > run.log["median"][0]


def test_faults_come_only_when_they_are_asked_for(tmp_path):
    robot, seeds = stored("thompson", tmp_path).champion, episode_seeds(128, 0, "test")
    controller = robot.experiment.controller.model_copy(update={"training_faults": 0.5})
    exposed = replace(robot, experiment=replace(robot.experiment, controller=controller))
    assert_array_equal(exposed.play(seeds).fitness, robot.play(seeds).fitness)
    harmed = exposed.play(seeds, TRAINING).fitness != robot.play(seeds, TRAINING).fitness
    always = robot.play(seeds, Conditions(faults=1)).fitness != robot.play(seeds).fitness
    assert 0.3 < harmed.mean() / always.mean() < 0.7


@pytest.mark.parametrize("seed", range(6))
def test_thompsons_machine_does_as_he_described(seed):
    rng, space = np.random.default_rng(seed), Thompson().space(2, 2, None)
    genome = space.variation.random(1, rng).astype(int)
    ram, latched, (step,) = (
        genome[0, :32].reshape(2, 16),
        genome[0, 32:38],
        clock_step(genome[:, 38:]),
    )
    sonars, lines, expected = rng.integers(2, size=(3000, 2)), np.zeros(6, int), []
    for tick, echoes in enumerate(sonars):
        expected.append(lines[4:])
        word, edge = (
            ram[:, lines[:4] @ [1, 2, 4, 8]],
            (tick + 1) * step // 1024 > tick * step // 1024,
        )
        lines = np.where(edge | (latched == 0), [*echoes, *word, *word], lines)
    netlist = space.lower(genome)
    sunk = machine(netlist, grouped(netlist)).run(
        sonars[None], np.zeros((1, 3000), int), np.ones(1, bool)
    )
    assert_array_equal(sunk[0, :, :2] & 1, expected)


def test_the_evolved_clock_spans_its_range_in_order():
    numbers = np.arange(1 << 16)
    steps = clock_step((numbers ^ numbers >> 1)[:, None] >> np.arange(16)[::-1] & 1)
    assert (steps[0], steps[1 << 15], steps[-1], np.diff(steps).min()) == (1, 32, 1023, 0)


@pytest.mark.parametrize("preset", ["thompson", "circuit-navigation", "circuit-walker"])
def test_with_pyrtl_in_the_loop_a_champion_traces_the_same_path(tmp_path, preset):
    run, paths = stored(preset, tmp_path), []
    for simulator in ("native", "pyrtl"):
        paths.append([])
        robot = run.robot(settings={"controller.simulator": simulator})
        robot.play(
            SEEDS[:1], watch=lambda world, _: paths[-1].append(world.vitals().centre_m[:, 0])
        )
    assert_array_equal(*paths)
    assert np.ptp(paths[0], axis=0).max() > (15 if "walker" in preset else 0.3)
