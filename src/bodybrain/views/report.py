"""A run's report, as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bodybrain.core.pictures import Descent, Picture, Recording
from bodybrain.evaluation.findings import Audit
from bodybrain.evaluation.teams import Conduct
from bodybrain.evaluation.tournament import Tournament
from bodybrain.hardware.design import Design
from bodybrain.views import circuit, figures, many
from bodybrain.views.pages import render
from bodybrain.views.player import player_data


@dataclass(frozen=True)
class Embodied:
    """What there is to show of a robot that has a body."""

    poses: Sequence[tuple[str, Picture]]
    descent: Descent
    recording: Recording
    team: Conduct | None
    tournament: Tournament | None
    elites: Figure | None = None
    paths: Figure | None = None
    maps: Figure | None = None
    """These two are for one in an arena."""


@dataclass(frozen=True)
class Report:
    title: str
    log: Mapping[str, Sequence[float]]
    summary: Mapping[str, Any] | None
    """None while the search is unfinished."""
    audit: Audit
    settings: str
    robot: Embodied | None
    design: Design | None
    """If there is a circuit."""
    wrong_bits: int


def report_page(report: Report) -> str:
    robot, test_fitness = report.robot, report.summary["test_fitness"] if report.summary else None
    return render(
        "report.html",
        **vars(report),
        curve=figures.inline_svg(figures.learning_curve(report.log, test_fitness)),
        drawn=robot and _svgs(_robot_figures(robot)),
        replay=robot and player_data(robot.recording),
        circuit=report.design
        and _circuit(report.design, report.wrong_bits, robot.recording if robot else None),
    )


def circuit_page(design: Design, wrong_bits: int, title: str) -> str:
    """Takes the place of a replay, for a circuit that drives nothing."""
    return render(
        "replay.html", title=title, replay=None, circuit=_circuit(design, wrong_bits, None)
    )


def _robot_figures(robot: Embodied) -> dict[str, Figure | None]:
    gait = robot.recording.gait
    fixed = all(np.array_equal(pose.robot, gait.pictures[0].robot) for _, pose in robot.poses)
    return {
        "bodies": None if fixed else figures.bodies(robot.poses),
        "ancestry": figures.ancestry(robot.descent) if robot.descent.poses else None,
        "strobe": None if robot.paths else figures.strobe(gait),
        "rhythm": figures.rhythm(gait),
        "paths": robot.paths,
        "maps": robot.maps,
        "elites": robot.elites,
        "team": many.activities(robot.team) if robot.team else None,
        "tournament": many.tournament(robot.tournament) if robot.tournament else None,
    }


def _circuit(design: Design, wrong_bits: int, recording: Recording | None) -> dict[str, Any]:
    drawn = {
        "schematic": circuit.schematic(design) if circuit.fits_on_a_page(design) else None,
        "waveforms": circuit.waveforms(design, recording and recording.gait),
    }
    return {**_svgs(drawn), "wrong_bits": wrong_bits}


def _svgs(drawn: Mapping[str, Figure | None]) -> dict[str, str]:
    return {name: figures.inline_svg(figure) if figure else "" for name, figure in drawn.items()}
