import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

import bodybrain
from bodybrain.core.registry import PARTS

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

TINY = {
    "search.population": 16,
    "task.steps": 40,
    "budget.generations": 3,
    "champion.episodes": 4,
    "champion.test_episodes": 4,
}
"""A run that takes a moment."""
CLIMBERS = [name for name in PARTS["search"] if name not in ("novelty", "map-elites")]
"""The searches that need nothing but fitness. test_diversity.py has the others."""

NEEDS_EVOGYM = pytest.mark.skipif(
    not os.environ.get("BODYBRAIN_EVOGYM_PYTHON"), reason="BODYBRAIN_EVOGYM_PYTHON is not set"
)
NEEDS_ICARUS = pytest.mark.skipif(not shutil.which("iverilog"), reason="iverilog is not installed")
NEEDS_PYBULLET = pytest.mark.skipif(not find_spec("pybullet"), reason="PyBullet is not installed")


def command(*words, **settings):
    sets = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return [sys.executable, "-m", "bodybrain", *map(str, words), *sets]


def shell(*words, cwd=None, env=None, **settings):
    """Run the command line in a process of its own."""
    environment = os.environ | (env or {})
    return subprocess.run(
        command(*words, **settings),
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )


def tiny_run(out, workers=1, seed=None, preset="walker", **settings):
    return bodybrain.run(
        preset, out=out, seed=seed, workers=workers, settings=TINY | settings, progress=False
    )


def stored(preset, folder):
    """A copy of a run from tests/stored."""
    source = Path(__file__).parent / "stored" / f"format-1-{preset}"
    return bodybrain.load(shutil.copytree(source, folder / preset))


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process. Gives the exit code, stdout and stderr."""
    from bodybrain.cli.main import main

    def call(*words, **settings):
        monkeypatch.setattr(sys, "argv", command(*words, **settings)[2:])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def walker(tmp_path_factory):
    """A champion that really walks, from a short run of the preset. Tests must not change it."""
    out, settings = tmp_path_factory.mktemp("walker"), {"budget.steps": 8e6}
    return bodybrain.run("walker", out=out, settings=settings, progress=False)
