"""The tutorials run as they are written, and the generated page is up to date."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import bodybrain
from bodybrain.runs.describe import reference_page
from conftest import shell

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def blocks(page, heading=""):
    text = (DOCS / page).read_text(encoding="utf-8")
    if heading:
        text = text.split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)


def follow(page, folder, heading="", **shorter):
    """Save each block that starts with a file's name, and run each command."""
    for language, text in blocks(page, heading):
        if language != "sh":
            (folder / text.split()[1]).write_text(text)
            continue
        for program, *words in map(shlex.split, text.splitlines()):
            if program == "python":
                subprocess.run([sys.executable, *words], cwd=folder, check=True)
            else:
                done = shell(*words, cwd=folder, **shorter if words[0] == "run" else {})
                assert done.returncode == 0, done.stderr


def test_co_evolving_a_walker(tmp_path):
    follow("tutorials.md", tmp_path, "Co-evolve a walker")
    run = bodybrain.load(tmp_path / "runs" / "walker")
    assert run.summary["steps"] > 1.5e7
    assert run.summary["measures"]["distance_m"] > 20
    assert run.folder.read_json("audit.json")["verdict"] == "holds"


def test_evolving_a_circuit(tmp_path):
    follow("tutorials.md", tmp_path, "Evolve a circuit")
    assert bodybrain.load(tmp_path / "runs" / "adder").summary["test_fitness"] == -5
    assert "module circuit(a, b, c, carry, sum);" in (tmp_path / "adder.v").read_text()


def test_printing_a_robot(tmp_path):
    follow("tutorials.md", tmp_path, "Print a robot", **{"budget.generations": 2})
    assert "8 servos" in (tmp_path / "robot_parts.txt").read_text()
    assert "brain_act(" in (tmp_path / "brain.c").read_text()
    assert (tmp_path / "robot_assembly.png").exists()


def test_a_study_of_your_own(tmp_path):
    follow("studies.md", tmp_path)
    summary = json.loads((tmp_path / "runs" / "noise" / "summary.json").read_text())
    assert len(summary["comparisons"]) == 1


def test_a_task_of_your_own(tmp_path):
    follow("own-task.md", tmp_path)
    run = tmp_path / "runs" / "jump"
    first_median = float((run / "log.csv").read_text().splitlines()[1].split(",")[7])
    assert len((tmp_path / "high_jump.py").read_text().splitlines()) < 40
    assert json.loads((run / "summary.json").read_text())["test_fitness"] > 5 * max(
        first_median, 10
    )
    assert json.loads((run / "audit.json").read_text())["verdict"] == "holds"


def test_a_body_of_your_own(tmp_path):
    follow("own-body.md", tmp_path)
    (tmp_path / "biped.toml").unlink()
    run = bodybrain.load(tmp_path / "runs" / "walker-1")
    assert run.champion.body.names[-1] == "back shin"
    assert run.summary["measures"]["distance_m"] > 10


def test_an_arena_of_your_own(tmp_path):
    follow("wheeled.md", tmp_path)
    assert bodybrain.load(tmp_path / "runs" / "lamp").summary["measures"]["ends_near"] > 0.7


def test_a_function_as_a_circuit(tmp_path):
    follow("circuits.md", tmp_path)
    assert bodybrain.load(tmp_path / "runs" / "vote").champion.act([1, 0, 1]) == 1


def test_the_python_example(tmp_path):
    (script,) = (text for language, text in blocks("commands.md") if language == "python")
    (tmp_path / "example.py").write_text(script)
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "walker.gif").exists()


def test_the_gymnasium_example():
    (script,) = (text for language, text in blocks("evogym.md") if language == "python")
    names = {}
    exec(script, names)
    assert names["observation"] in names["env"].observation_space


def test_the_vector_example():
    (script,) = (text for language, text in blocks("bridges.md") if language == "python")
    names = {}
    exec(script, names)
    assert names["observations"] in names["envs"].observation_space


def test_the_settings_reference_matches_the_code():
    fix = "regenerate it: python -m bodybrain.runs.describe > docs/settings.md"
    assert (DOCS / "settings.md").read_text(encoding="utf-8") == reference_page(), fix


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
