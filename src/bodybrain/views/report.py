"""A run's report, as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bodybrain.core.records import Descent, Picture, Recording
from bodybrain.evaluation.audit import Audit
from bodybrain.views import figures
from bodybrain.views.pages import render
from bodybrain.views.player import player_data


@dataclass(frozen=True)
class Report:
    title: str
    log: Mapping[str, Sequence[float]]
    summary: Mapping[str, Any] | None
    """None while the search is unfinished."""
    poses: Sequence[tuple[str, Picture]]
    descent: Descent
    recording: Recording
    audit: Audit
    settings: str
    paths: Figure | None = None
    maps: Figure | None = None
    """These two are for a robot in an arena."""


def report_page(report: Report) -> str:
    test_fitness = report.summary["test_fitness"] if report.summary else None
    gait = report.recording.gait
    fixed = all(np.array_equal(pose.robot, gait.pictures[0].robot) for _, pose in report.poses)
    drawn = {
        "curve": figures.learning_curve(report.log, test_fitness),
        "bodies": None if fixed else figures.bodies(report.poses),
        "ancestry": figures.ancestry(report.descent) if report.descent.poses else None,
        "strobe": None if report.paths else figures.strobe(gait),
        "rhythm": figures.rhythm(gait),
        "paths": report.paths,
        "maps": report.maps,
    }
    svgs = {name: figure and figures.inline_svg(figure) for name, figure in drawn.items()}
    return render("report.html", **vars(report) | svgs, replay=player_data(report.recording))
