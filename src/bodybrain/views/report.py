"""A run's report, as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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


def report_page(report: Report) -> str:
    test_fitness = report.summary["test_fitness"] if report.summary else None
    return render(
        "report.html",
        **vars(report),
        replay=player_data(report.recording),
        curve=figures.learning_curve(report.log, test_fitness),
        bodies=figures.bodies(report.poses),
        strobe=figures.strobe(report.recording.gait),
        rhythm=figures.rhythm(report.recording.gait),
        ancestry=figures.ancestry(report.descent) if report.descent.poses else "",
    )
