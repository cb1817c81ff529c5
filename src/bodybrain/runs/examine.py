"""What can be done with a run's robots: evaluate, audit, replay, plot and report.

Each function takes a `Run` or the path of its folder, and `evaluate` and `replay` also that of a
.vxa file. `individual` picks a generation's best, a Pareto point or an ancestor in place of the
champion, and `force` lets an existing file be replaced.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import tomli_w

from bodybrain.core import registry
from bodybrain.core.arrays import WIDTH, Seeds
from bodybrain.core.errors import UserError
from bodybrain.core.files import AnyPath, new_file, write_text
from bodybrain.core.pictures import Descent
from bodybrain.evaluation import audit as auditing
from bodybrain.evaluation.circuits import design_of, has_circuit, wrong_bits_of
from bodybrain.evaluation.findings import Audit
from bodybrain.evaluation.robot import Robot
from bodybrain.evaluation.teams import watch_team
from bodybrain.runs.dotted import Dotted
from bodybrain.runs.folder import Folder
from bodybrain.runs.stored import Choice, Run, fresh_seeds, world_changes

if TYPE_CHECKING:
    from bodybrain.views.report import Embodied


def load(run: Run | AnyPath, *, import_from: AnyPath | None = None) -> Run:
    """Open a run folder. That runs no code from it.

    If it names parts of the user's own that are not installed, `import_from` is their folder.
    """
    if isinstance(run, Run):
        return run
    return opened(Path(run), () if import_from is None else (Path(import_from),))


def opened(path: Path, trusted: tuple[Path, ...]) -> Run:
    return Run(Folder.open(path, trusted), trusted)


def subject(source: AnyPath, import_from: AnyPath | None = None) -> Run | Path:
    """A .vxa file's path as it is, or else the run at that path."""
    path = Path(source)
    is_file = path.suffix.lower() == ".vxa" and not path.is_dir()
    return path if is_file else load(path, import_from=import_from)


class _Trial(NamedTuple):
    robot: Robot
    seeds: Seeds
    engine: str
    title: str


def _trial(
    source: Run | AnyPath,
    individual: Choice,
    engine: str | None,
    settings: Dotted | None = None,
    episodes: int | None = None,
    seed: int | None = None,
) -> _Trial:
    run = source if isinstance(source, Run) else subject(source)
    engine = engine or (settings or {}).get("engine.name")
    if isinstance(run, Run):
        robot, seeds = run.robot(individual, engine, settings), run.seeds("test", episodes, seed)
        who = "the champion" if individual is None else f"individual {individual}"
        return _Trial(robot, seeds, engine or run.config.names["engine"], f"{_title(run)}: {who}")
    from bodybrain.runs.voxcad import vxa_robot  # imports scipy

    if individual is not None:
        raise UserError(f"{run} holds one robot. Leave out --individual.")
    seeds = fresh_seeds("test", 1 if episodes is None else episodes, seed or 0)
    robot = vxa_robot(run, world_changes(engine, settings))
    return _Trial(robot, seeds, engine or registry.default("engine"), run.name)


def evaluate(
    run: Run | AnyPath,
    *,
    engine: str | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    settings: Dotted | None = None,
    individual: Choice = None,
    silence: str | Sequence[str] = (),
) -> dict[str, Any]:
    """Mean fitness and measures on episodes that the search never met. By default, the test's.

    `silence` names sensors, neurons and motors to hold at zero.
    """
    robot, seeds, engine, _ = _trial(run, individual, engine, settings, episodes, seed)
    robot = robot.without(*_listed(silence))
    results, team = robot.play(seeds), watch_team(robot, seeds)
    measures = {name: float(values.mean()) for name, values in results.measures.items()}
    return {
        "engine": engine,
        "episodes": len(seeds),
        "fitness": float(results.fitness.mean()),
        "measures": measures | (team.measures if team else {}),
        "failures": int(results.failures.any(axis=1).sum()),
    }


def audit(run: Run | AnyPath, *, individual: Choice = None) -> Audit:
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
    individual: Choice = None,
    force: bool = False,
) -> Path:
    """Write the first test episode as .gif, .mp4 or .html."""
    from bodybrain.views import player, video  # slow to import, and most commands draw nothing

    path, suffix = new_file(output, force), Path(output).suffix.lower()
    if suffix not in (*video.FORMATS, ".html"):
        raise UserError(
            f"A replay cannot be saved as '{path.name}'. End the name with .gif, .mp4 or .html."
        )
    robot, seeds, engine, title = _trial(run, individual, engine)
    if suffix != ".html":
        video.write_video(robot.record(seeds[0], filmed=True), path)
    elif robot.experiment.task.embodied:
        write_text(path, player.replay_page(robot.record(seeds[0]), f"{title}, on {engine}"))
    else:
        from bodybrain.views.report import circuit_page

        write_text(path, circuit_page(design_of(robot, seeds[0]), wrong_bits_of(robot), title))
    return path


def plot(
    run: Run | AnyPath,
    kind: str,
    output: AnyPath,
    *,
    of: str | Sequence[str] = (),
    episodes: int | None = None,
    engine: str | None = None,
    settings: Dotted | None = None,
    individual: Choice = None,
    silence: str | Sequence[str] = (),
    force: bool = False,
) -> Path:
    """Draw "paths", a "map", a "phase" portrait or a "bifurcation" diagram, as .svg, .png or .pdf.

    `of` names the signals: sensors, neurons, motors, or the task's own variables.
    """
    from bodybrain.runs.plots import write_plot  # imports matplotlib

    path, usual = new_file(output, force), 8 if kind.lower() == "paths" else WIDTH
    count = usual if episodes is None else episodes
    robot, seeds, *_ = _trial(run, individual, engine, settings, count)
    write_plot(kind, robot.without(*_listed(silence)), seeds, _listed(of), path)
    return path


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def write_report(run: Run, findings: Audit, path: Path, replay_path: Path | None = None) -> None:
    """With `replay_path`, also the champion's replay, from the same recording."""
    from bodybrain.views.player import replay_page
    from bodybrain.views.report import Report, report_page  # imports matplotlib

    champion, seed = run.champion, run.seeds("test")[0]
    summary, settings = run.summary if run.finished else None, tomli_w.dumps(run.folder.table)
    robot = _embodied(run) if champion.experiment.task.embodied else None
    if replay_path and robot:
        title = f"{_title(run)}: the champion, on {run.config.names['engine']}"
        write_text(replay_path, replay_page(robot.recording, title))
    elif replay_path:
        replay(run, replay_path, force=True)
    design = design_of(champion, seed) if has_circuit(champion.experiment) else None
    circuit = design, wrong_bits_of(champion)
    report = Report(_title(run), run.log, summary, findings, settings, robot, *circuit)
    write_text(path, report_page(report))


def _embodied(run: Run) -> "Embodied":
    from bodybrain.runs import plots
    from bodybrain.views.report import Embodied

    seeds, champion = run.seeds("test", WIDTH), run.champion
    poses = [
        (
            f"generation {best.generation}: {best.fitness:.3g}",
            Robot(champion.experiment, best).pose(seeds[0]),
        )
        for best in run.lineup(7)
    ]
    recording = champion.record(seeds[0])
    poses.append((f"champion: {champion.individual.fitness:.3g}", recording.gait.pictures[0]))
    tournament = run.tournament if champion.experiment.task.sides else None
    robot = Embodied(poses, _descent(run), recording, watch_team(champion, seeds), tournament)
    if run.elites:
        robot = replace(robot, elites=plots.elites(champion, run.elites, seeds[0]))
    if recording.pictures[0].overhead:
        return replace(
            robot, paths=plots.paths(champion, seeds[:8]), maps=plots.maps(champion, seeds)
        )
    return robot


def _descent(run: Run) -> Descent:
    """Up to eight ancestors are drawn: the first, the last, and those that gained most."""
    line, seed = [ancestor.individual for ancestor in run.ancestry], run.seeds("test")[0]
    fitness = np.array([one.fitness for one in line])
    gained = np.diff(np.maximum.accumulate(fitness), prepend=fitness[:1])
    # Half by gain and half by time, so that neither a leap nor a long drift is missed.
    progress = gained.cumsum() / (gained.sum() or 1) + np.linspace(0, 1, len(line))
    shown = np.searchsorted(progress, np.linspace(0, progress.max(initial=0), 8 * bool(line)))
    return Descent(
        [one.generation for one in line],
        fitness.tolist(),
        [ancestor.birth.crossed for ancestor in run.ancestry],
        {n: Robot(run.config.experiment, line[n]).pose(seed) for n in shown.tolist()},
    )


def _title(run: Run) -> str:
    return f"{run.config.names['task']}, seed {run.config.seed}"
