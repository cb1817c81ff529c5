"""Brains as C, compiled and run beside the Python ones."""

import ctypes
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bodybrain
from bodybrain import UserError
from bodybrain.core.records import Port
from bodybrain.fabrication.firmware import c_source
from conftest import stored, tiny_run

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


def compiled(path):
    flags = "-std=c99 -Wall -Wextra -pedantic -Werror -O2 -shared -fPIC"
    subprocess.run(["gcc", *flags.split(), path, "-o", path.with_suffix(".so"), "-lm"], check=True)
    return ctypes.CDLL(path.with_suffix(".so"))


def check(run, folder):
    """Over a recorded episode, twice, with a reset between."""
    brain, traces = (
        compiled(bodybrain.export(run, "c", folder / "brain.c")),
        run.champion.trace(run.seeds("test", 1)),
    )
    readings, expected = (np.hstack(list(own.values())) for own in (traces.sensors, traces.motors))
    assert np.ptp(expected, axis=0).max() > 1e-3
    for _ in range(2):
        commands = np.zeros_like(expected)
        brain.brain_reset()
        for sensors, motors in zip(readings, commands, strict=True):
            brain.brain_act(sensors.ctypes, motors.ctypes)
        assert_allclose(commands, expected, atol=1e-4)


@pytest.mark.parametrize(
    "preset",
    [
        "navigation",
        "battery-homing",
        "discrimination",
        "t-maze",
        "printable-walker",
        "cells",
        "voxel-walker",
        "voxel-hyperneat",
    ],
)
def test_a_champion(tmp_path, preset):
    check(stored(preset, tmp_path), tmp_path)


def test_the_walker(tmp_path, walker):
    check(walker, tmp_path)


@pytest.mark.parametrize(
    "changes",
    [
        {"name": "feedforward", "hidden": []},
        {"name": "feedforward", "hidden": [5, 1, 3]},
        {"name": "recurrent", "loops": "all"},
        {"name": "recurrent", "activation": "sigmoid"},
        {"name": "ctrnn"},
        {"name": "cpg"},
        {"name": "neat"},
    ],
)
def test_other_controllers(tmp_path, changes):
    changes = {f"controller.{key}": value for key, value in changes.items()}
    check(
        tiny_run(
            tmp_path, preset="cleaning", **changes, **{"search.name": "ga", "task.steps": 1000}
        ),
        tmp_path,
    )


def test_a_users_names_stay_text(tmp_path):
    robot, name = stored("navigation", tmp_path).champion, 'a"; */ ??/\\ \n#include <é>7'
    ports = replace(robot.ports, motors=(Port(name), robot.ports.motors[1]))
    source = c_source(
        robot.experiment.controller, robot.brain_genes, ports, robot.individual.scale, 0.1
    )
    (tmp_path / "brain.c").write_text(source)
    assert (
        ctypes.c_char_p.in_dll(compiled(tmp_path / "brain.c"), "brain_motors").value.decode()
        == name
    )


def test_a_controller_that_has_no_c_form_is_refused(tmp_path):
    with pytest.raises(UserError, match="ctrnn, lstm, cpg"):
        bodybrain.export(stored("garbage-collection", tmp_path), "c", tmp_path / "brain.c")
