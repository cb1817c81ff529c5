"""Configuration files, body files and settings: what is read, and what is refused."""

import tomllib
from typing import ClassVar

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import bodybrain
from bodybrain import UserError
from bodybrain.core.files import MAX_TOML_BYTES, parse_toml
from bodybrain.genomes.direct import Direct
from bodybrain.runs.config import Config
from bodybrain.runs.dotted import parse_setting
from bodybrain.runs.sources import load_config

CLEAN = """\
preset = "walker"
seed = 3

[search]
name = "ga"
population = 64
selection = "proportional"
[budget]
steps = 1e6
"""
WALKER = load_config("walker", {}).to_table()
KEYS = [f"{table}.{key}" for table in WALKER if table != "seed" for key in WALKER[table]]


def load(folder, data):
    (folder / "run.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_config(folder / "run.toml", {})


def test_init_writes_the_preset_with_every_setting_explained(tmp_path):
    text = bodybrain.init("walker")
    assert load(tmp_path, text).to_table() == tomllib.loads(text) == WALKER
    assert "# Adam's step.\nstep_size" in text


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.upper(),
        "\n\n" + CLEAN.replace("\n", " \t\n\n").rstrip(),
        CLEAN.replace("1e6", "1_000_000").replace("64", '"64"'),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, saved):
    assert load(tmp_path, saved).to_table() == load(tmp_path, CLEAN).to_table()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.replace("= 64", "64"), "line 6"),
        (CLEAN + 'note = "open', "line 10"),
        ("My walker\n" + CLEAN, "line 1"),
        (CLEAN.encode("utf-16"), "Save it again as UTF-8"),
        (CLEAN + "STEPS = 5", "'STEPS' twice"),
        (CLEAN.replace("[search]", "[serach]"), "Did you mean 'search'"),
        ("population = 5\n" + CLEAN, "Did you mean 'search.population'"),
        ('task = "walker"\n', 'task.name = "walker"'),
        ("", "never end"),
        ("a = " + "[" * 5000 + "]" * 5000, "limit of 16"),
        ("#" * (MAX_TOML_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, data, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, data)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"search.populaton": 8}, "search.populaton is not a setting. Did you mean 'population'"),
        ({"search.name": "cmaes"}, "Did you mean 'cma-es'"),
        ({"search.population": 1}, "search.population cannot be 1. It should be greater"),
        ({"search.population": 7.5}, "valid integer"),
        ({"search.population": True}, "cannot be true or false"),
        ({"search.population": 100_000}, "over the limit"),
        ({"search.sigma": float("nan")}, "search.sigma cannot be nan"),
        ({"controller.hidden": 8}, "square brackets"),
        ({"budget.steps": -1}, "budget.steps cannot be -1"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"encoding.evolve_body": False, "encoding.joint_range_deg": 0}, "cannot move"),
        ({"encoding.body": "missing.toml"}, "Cannot read missing.toml"),
        ({"search.name": "ga", "search.elite": 256}, "Set it below 256"),
        ({"search": 1, "search.population": 8}, "clashes"),
        ({"task.name": "no_such_module:Task"}, "--import-from"),
        ({"task.name": "os:system"}, "no task class named 'system'"),
        ({"task.name": "unittest.__main__:x"}, "not a module's name"),
        ({"task.name": "bodybrain.tasks.linkage:LinkageTask"}, "these methods: reward"),
    ],
)
def test_a_bad_setting_is_refused_with_its_fix(settings, message):
    with pytest.raises(UserError, match=message):
        load_config("walker", settings)


class Opaque(Direct):
    provides: ClassVar = frozenset({"linkage bodies"})


def test_parts_that_do_not_fit_are_refused_with_those_that_would():
    with pytest.raises(
        UserError, match=r'needs real vectors.*search\.name = "sss", search\.name = "ga", search'
    ):
        load_config("walker", {"encoding.name": "test_config:Opaque"})


def test_a_new_budget_replaces_the_whole_of_the_old():
    assert load_config("walker", {"budget.generations": 2}).to_table()["budget"] == {
        "generations": 2
    }


def test_a_misspelt_key_is_reported_even_when_its_part_is_replaced(tmp_path):
    (tmp_path / "run.toml").write_text(CLEAN.replace("population", "populaton"))
    with pytest.raises(UserError, match="Did you mean 'population'"):
        load_config(tmp_path / "run.toml", {"search.name": "sss"})


def test_another_part_keeps_the_settings_that_it_shares():
    table = load_config("walker", {"engine.name": "box2d", "search.name": "sss"}).to_table()
    assert table["engine"]["gravity_m_s2"] == 10
    assert table["search"] == {"name": "sss", "population": WALKER["search"]["population"]}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([{"name": "a"}], "two parts at least"),
        ([{"name": "a"}, {"name": "a"}], "two parts are named 'a'"),
        ([{"name": "torso"}, {"name": "b", "parent": "torzo"}], "Did you mean 'torso'"),
        ([{"name": "a", "parent": "b"}, {"name": "b"}], "first part has no parent"),
        ([{"name": "a"}, {"name": "b", "lenght_m": 1}], r"part\[2\].lenght_m .* 'length_m'"),
        ([{"name": "a"}, {"name": "b", "length_m": 0}], r"part\[2\].length_m cannot be 0"),
        ([{"name": "a"}, {"name": "b", "limits_deg": [9, -9]}], r"Write \[-9, 9\]"),
        ([{"name": "a"}, {}], r"part\[2\].name is missing"),
        ([{"name": f"p{i}"} for i in range(201)], "at most 200"),
    ],
)
def test_a_bad_body_is_refused_by_part(parts, message):
    with pytest.raises(UserError, match=message):
        load_config("walker", {"encoding.body": {"part": parts}})


def test_a_body_file_is_found_beside_the_configuration_and_survives_saving(tmp_path):
    (tmp_path / "body.toml").write_text(
        '[[part]]\nname = "Head"\n[[part]]\nNAME = "Tail"\nparent = "HEAD"'
    )
    config = load(tmp_path, CLEAN + '[encoding]\nbody = "body.toml"\n')
    assert config.experiment.ports.motors[0].name == "Tail.motor"
    assert Config.parse(tomllib.loads(tomli_w.dumps(config.to_table()))).parts == config.parts


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a=1e8", 1e8),
        ("A = False", False),
        ("a=[5, 5]", [5, 5]),
        ("a=box2d", "box2d"),
        ("a=x=y", "x=y"),
        ("a=1\nb=2", "1\nb=2"),
    ],
)
def test_a_value_on_the_command_line_is_toml_or_text(text, value):
    assert parse_setting(text) == ("a", value)


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("key", ["seed", "task", *KEYS])
@given(value=VALUES)
def test_any_value_is_refused_or_survives_saving(key, value):
    try:
        table = load_config("walker", {key: value}).to_table()
    except UserError:
        return
    assert Config.parse(parse_toml(tomli_w.dumps(table), "test")).to_table() == table


@given(st.text("ab=[]{}.,\"'#\n\r 1", max_size=30))
def test_any_text_is_refused_or_read_as_tomllib_reads_it(text):
    try:
        table = parse_toml(text, "test")
    except UserError as error:
        assert "line" in str(error)  # noqa: PT017 - either outcome is allowed
    else:
        assert table == tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
