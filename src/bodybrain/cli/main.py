"""The commands. Nothing heavy is imported until one of them runs."""

import json
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import bodybrain
from bodybrain.cli.options import (
    AsJson,
    EngineName,
    Folder,
    Force,
    ImportFrom,
    Individual,
    MaybeOutput,
    Out,
    Output,
    Scheduler,
    Seed,
    Set,
    Silence,
    Subject,
    Workers,
)
from bodybrain.core.errors import BodyBrainError, UserError

app = typer.Typer(
    help="A lab in which robots' bodies and brains evolve together.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # importing rich would double the time of --help
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command("list")
def list_presets(as_json: AsJson = False) -> None:
    """List the presets."""
    presets = bodybrain.list()
    lines = _table({p["name"]: f"{p['summary']} ({', '.join(p['engines'])})" for p in presets})
    _show(presets, lines, as_json)


@app.command()
def init(
    preset: Annotated[str, Argument(metavar="PRESET|FILE.ini")],
    output: MaybeOutput = None,
    changes: Set = None,
    force: Force = False,
) -> None:
    """Write a preset, or an experiment of evorobotpy2's, as commented TOML, to edit and run."""
    text = bodybrain.init(preset, output, settings=_parse(changes), force=force)
    print(f"Wrote {output}. Edit it, then: bodybrain run {output}" if output else text.rstrip())


@app.command()
def run(
    source: Annotated[str, Argument(metavar="PRESET|FILE")],
    out: Out = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    changes: Set = None,
    import_from: ImportFrom = None,
    as_json: AsJson = False,
) -> None:
    """Evolve, then test, audit, replay and report the champion."""
    done = bodybrain.run(
        source,
        out=out,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        settings=_parse(changes),
        import_from=import_from,
    )
    _show_run(done, as_json)


@app.command()
def circuit(
    table: Annotated[Path, Argument(metavar="TABLE", help="A .pla, .plu, .truth or .csv file.")],
    gates: Annotated[
        str | None, Option(metavar="and,or,...", help="Default: all those of two inputs.")
    ] = None,
    out: Out = None,
    seed: Seed = None,
    workers: Workers = None,
    changes: Set = None,
    import_from: ImportFrom = None,
    as_json: AsJson = False,
) -> None:
    """Evolve an exact circuit for a truth table, and then shrink it."""
    options: dict[str, Any] = {
        "out": out,
        "seed": seed,
        "workers": workers,
        "import_from": import_from,
    }
    _show_run(bodybrain.circuit(table, gates=gates, settings=_parse(changes), **options), as_json)


@app.command()
def resume(
    folder: Folder,
    workers: Workers = None,
    scheduler: Scheduler = None,
    changes: Set = None,
    import_from: ImportFrom = None,
    as_json: AsJson = False,
) -> None:
    """Go on with a run, or extend it with --set budget.KEY=VALUE."""
    stored = bodybrain.load(folder, import_from=import_from)
    done = bodybrain.resume(stored, workers=workers, scheduler=scheduler, settings=_parse(changes))
    _show_run(done, as_json)


@app.command()
def study(
    file: Annotated[Path, Argument(metavar="FILE")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: ./runs/NAME.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    import_from: ImportFrom = None,
    as_json: AsJson = False,
) -> None:
    """Run conditions on many seeds, and compare them. Run again, it does what is missing."""
    done = bodybrain.study(
        file, out=out, workers=workers, scheduler=scheduler, import_from=import_from
    )
    summary, rows = done.summary, {}
    for own in summary["conditions"]:
        median = f"median {own['median']:.4g}" if own["n"] else "no result"
        interval = " ({:.4g} to {:.4g})".format(*own["interval"]) if own["interval"] else ""
        rows[own["name"]] = f"{median}{interval} from {own['n']} of {len(done.seeds)} seeds"
    tests = (pair for pair in summary["comparisons"] if pair["p"] is not None)
    lines = ["{a} against {b}: p = {p:.2g}, effect {effect:+.2f}".format(**pair) for pair in tests]
    lines += ["The conditions have unequal budgets."] * (not summary["equal_budgets"])
    _show(
        summary, ["Test fitness:", *_table(rows), *lines, str(done.path / "report.html")], as_json
    )
    for (name, seed), reason in list(done.failures.items())[:1]:
        raise BodyBrainError(
            f"{len(done.failures)} runs failed, and are left out. The same command tries them "
            f"again. The first is '{name}', seed {seed}: {reason}"
        )


@app.command()
def adapt(
    folder: Folder,
    trials: Annotated[int, Option(metavar="N", help="The most episodes to spend.")] = 20,
    engine: EngineName = None,
    seed: Seed = None,
    changes: Set = None,
    import_from: ImportFrom = None,
    as_json: AsJson = False,
) -> None:
    """Find a cell of a run's map that works after damage, such as --set task.dead=NAME."""
    stored = bodybrain.load(folder, import_from=import_from)
    found = bodybrain.adapt(
        stored, settings=_parse(changes), engine=engine, trials=trials, seed=seed
    )
    lines = ["Trials:", *_table({one["individual"]: one["fitness"] for one in found["trials"]})]
    result = (
        "In the test, {individual} scores {fitness:.4g}, and the champion {champion_fitness:.4g}."
    )
    _show(found, [*lines, result.format(**found)], as_json)


@app.command()
def evaluate(
    source: Subject,
    engine: EngineName = None,
    episodes: Annotated[int | None, Option(metavar="N", help="Default: as in the test.")] = None,
    seed: Seed = None,
    changes: Set = None,
    individual: Individual = None,
    import_from: ImportFrom = None,
    silence: Silence = None,
    as_json: AsJson = False,
) -> None:
    """Score the champion on fresh episodes."""
    scores = bodybrain.evaluate(
        _subject(source, import_from),
        engine=engine,
        episodes=episodes,
        seed=seed,
        settings=_parse(changes),
        individual=individual,
        silence=silence or (),
    )
    lines = [
        "Means of {episodes} episodes on {engine}, of which {failures} failed:".format(**scores)
    ]
    _show(scores, lines + _table({"fitness": scores["fitness"], **scores["measures"]}), as_json)


@app.command()
def audit(
    folder: Folder,
    individual: Individual = None,
    import_from: ImportFrom = None,
    as_json: AsJson = False,
) -> None:
    """Check that the champion is real, and no artefact of its simulator."""
    found = bodybrain.audit(bodybrain.load(folder, import_from=import_from), individual=individual)
    lines = _table({check.name: f"{check.outcome:12}{check.detail}" for check in found.checks})
    _show(found.to_json(), [*lines, f"Verdict: {found.verdict}"], as_json)


@app.command()
def replay(
    source: Subject,
    output: Output,
    engine: EngineName = None,
    individual: Individual = None,
    import_from: ImportFrom = None,
    force: Force = False,
) -> None:
    """Write an episode as .gif, .mp4 or .html."""
    stored = _subject(source, import_from)
    print(bodybrain.replay(stored, output, engine=engine, individual=individual, force=force))


@app.command()
def plot(
    folder: Folder,
    kind: Annotated[str, Argument(metavar="paths|map|phase|bifurcation")],
    output: Output,
    of: Annotated[
        list[str] | None, Option(metavar="NAME", help="A sensor, neuron, motor or variable.")
    ] = None,
    episodes: Annotated[int | None, Option(metavar="N", help="Up to 16.")] = None,
    engine: EngineName = None,
    changes: Set = None,
    individual: Individual = None,
    import_from: ImportFrom = None,
    silence: Silence = None,
    force: Force = False,
) -> None:
    """Draw where the champion goes, or what its brain does, as .svg, .png or .pdf."""
    written = bodybrain.plot(
        bodybrain.load(folder, import_from=import_from),
        kind,
        output,
        of=of or (),
        episodes=episodes,
        engine=engine,
        settings=_parse(changes),
        individual=individual,
        silence=silence or (),
        force=force,
    )
    print(written)


@app.command()
def report(
    folder: Folder, output: MaybeOutput = None, import_from: ImportFrom = None, force: Force = False
) -> None:
    """Write the report of a run or a study as one HTML file."""
    print(bodybrain.report(folder, output, import_from=import_from, force=force))


@app.command()
def export(
    source: Annotated[Path, Argument(metavar="DIR|BODYFILE", help="A run, or a body to print.")],
    form: Annotated[
        str,
        Option(
            "--format",
            metavar="FORMAT",
            help="stl, 3mf, c, python, npz, vxa, urdf, mjcf, verilog, blif, bitstream or vcd.",
        ),
    ],
    output: Output,
    changes: Set = None,
    individual: Individual = None,
    import_from: ImportFrom = None,
    force: Force = False,
) -> None:
    """Write the champion in a form that leaves the lab."""
    from bodybrain.runs.exporting import export_all

    stored = source if source.is_file() else bodybrain.load(source, import_from=import_from)
    paths, note = export_all(stored, form, output, _parse(changes), individual, force)
    print(*paths, *[note] * bool(note), sep="\n")


def _subject(source: Path, import_from: Path | None) -> "bodybrain.Run | Path":
    from bodybrain.runs.examine import subject

    return subject(source, import_from)


def _parse(changes: list[str] | None) -> dict[str, Any]:
    from bodybrain.runs.dotted import parse_setting

    return dict(map(parse_setting, changes or ()))


def _table(rows: dict[str, Any]) -> list[str]:
    width = max(map(len, rows))
    return [f"  {k:{width}}  {f'{v:.5g}' if isinstance(v, float) else v}" for k, v in rows.items()]


def _show(value: Any, lines: list[str], as_json: bool) -> None:
    print(json.dumps(value, indent=2) if as_json else "\n".join(lines))


def _show_run(done: "bodybrain.Run", as_json: bool) -> None:
    from bodybrain.runs.folder import AUDIT, REPLAY, REPORT

    summary = done.summary
    rows = {"test fitness": summary["test_fitness"], **summary["measures"]}
    rows |= {
        "audit": done.folder.read_json(AUDIT)["verdict"],
        "replay": done.path / REPLAY,
        "report": done.path / REPORT,
    }
    heading = "{generations:,} generations, {steps:,} steps, {cpu_seconds:.0f} CPU seconds"
    _show(
        {"folder": str(done.path), **summary},
        [f"{done.path}: {heading.format(**summary)}", *_table(rows)],
        as_json,
    )


def main() -> None:
    # A scheduler's SIGTERM gets a checkpoint, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="bodybrain")
    except BodyBrainError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
