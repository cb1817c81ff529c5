"""What can be done with a run's robots: evaluate, audit, replay, report and export.

Each function takes a `Run` or the path of its folder. `individual` picks a generation's best in
place of the champion, and `force` lets an existing file be replaced.
"""

from pathlib import Path
from typing import Any

import tomli_w

from bodybrain.core.errors import UserError, suggest
from bodybrain.core.files import AnyPath, new_file, write_text
from bodybrain.evaluation import audit as auditing
from bodybrain.evaluation.robot import Robot
from bodybrain.runs.export import FORMATS
from bodybrain.runs.folder import REPORT, Folder
from bodybrain.runs.stored import Dotted, Run


def load(run: Run | AnyPath, *, import_from: AnyPath | None = None) -> Run:
    """Open a run folder. That runs no code from it.

    If it names parts of the user's own that are not installed, `import_from` is their folder.
    """
    if isinstance(run, Run):
        return run
    trusted = () if import_from is None else (Path(import_from),)
    return Run(Folder.open(Path(run), trusted), trusted)


def evaluate(
    run: Run | AnyPath,
    *,
    engine: str | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    settings: Dotted | None = None,
    individual: int | None = None,
) -> dict[str, Any]:
    """Mean fitness and measures on episodes that the search never met. By default, the test's."""
    run = load(run)
    robot, seeds = run.robot(individual, engine, settings), run.seeds("test", episodes, seed)
    results = robot.play(seeds)
    return {
        "engine": engine or (settings or {}).get("engine.name", run.config.names["engine"]),
        "episodes": len(seeds),
        "fitness": float(results.fitness.mean()),
        "measures": {name: float(values.mean()) for name, values in results.measures.items()},
        "failures": int(results.failures.any(axis=1).sum()),
    }


def audit(run: Run | AnyPath, *, individual: int | None = None) -> auditing.Audit:
    """Ask whether the robot is real. See `Audit.verdict` and `Audit.checks`."""
    run = load(run)
    others = list(run.config.engines().items())[1:]
    seeds = run.seeds("audit", auditing.EPISODES)
    return auditing.audit(run.robot(individual), seeds, others[0] if others else None)


def replay(
    run: Run | AnyPath,
    output: AnyPath,
    *,
    engine: str | None = None,
    individual: int | None = None,
    force: bool = False,
) -> Path:
    """Write the first test episode as .gif, .mp4 or .html."""
    from bodybrain.views import player, video  # slow to import, and most commands draw nothing

    run, path, suffix = load(run), new_file(output, force), Path(output).suffix.lower()
    if suffix not in (*video.FORMATS, ".html"):
        raise UserError(
            f"A replay cannot be saved as '{path.name}'. End the name with .gif, .mp4 or .html."
        )
    recording = run.robot(individual, engine).record(run.seeds("test")[0])
    if suffix == ".html":
        who = "the champion" if individual is None else f"the best of generation {individual}"
        title = f"{_title(run)}: {who}, on {engine or run.config.names['engine']}"
        write_text(path, player.replay_page(recording, title))
    else:
        video.write_video(recording, path)
    return path


def report(run: Run | AnyPath, output: AnyPath | None = None, *, force: bool = False) -> Path:
    """Write the report, by default to report.html in the run's folder."""
    run = load(run)
    path = run.path / REPORT if output is None else new_file(output, force)
    write_report(run, audit(run), path)
    return path


def write_report(run: Run, findings: auditing.Audit, path: Path) -> None:
    from bodybrain.views.report import Report, report_page  # imports matplotlib

    seed, experiment = run.seeds("test")[0], run.config.experiment
    poses = [
        (f"generation {best.generation}: {best.fitness:.0f}", Robot(experiment, best).pose(seed))
        for best in run.lineup(7)
    ]
    recording = run.champion.record(seed)
    poses.append((f"champion: {run.champion.individual.fitness:.0f}", recording.pictures[0]))
    summary = run.summary if run.finished else None
    settings = tomli_w.dumps(run.folder.table)
    write_text(
        path,
        report_page(Report(_title(run), run.log, summary, poses, recording, findings, settings)),
    )


def export(
    run: Run | AnyPath,
    format: str,
    output: AnyPath,
    *,
    settings: Dotted | None = None,
    individual: int | None = None,
    force: bool = False,
) -> Path:
    """Write the robot in a form that leaves the lab. "python" is its brain, in plain numpy."""
    if format.lower() not in FORMATS:
        raise UserError(f"There is no format named '{format}'. {suggest(format, FORMATS)}")
    run, path = load(run), new_file(output, force)
    write_text(path, FORMATS[format.lower()](run.robot(individual, settings=settings)))
    return path


def _title(run: Run) -> str:
    return f"{run.config.names['task']}, seed {run.config.seed}"
