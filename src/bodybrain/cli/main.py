"""The commands. Nothing heavy is imported until one of them runs."""

import json
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import bodybrain
from bodybrain.core.errors import BodyBrainError, UserError

app = typer.Typer(
    help="A lab in which robots' bodies and brains evolve together.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # importing rich would double the time of --help
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Folder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Subject = Annotated[Path, Argument(metavar="DIR|FILE.vxa", help="A run, or a VoxCAD file.")]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
MaybeOutput = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="Default: a new folder in ./runs.")]
Force = Annotated[bool, Option("--force", help="Replace the file if it exists.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeat for more."),
]
Seed = Annotated[int | None, Option(metavar="N", help="The seed of all random draws.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Processes to use. Default: one for each core.")
]
EngineName = Annotated[str | None, Option(metavar="NAME", help="Another engine, such as box2d.")]
Individual = Annotated[
    str | None,
    Option(metavar="N|pareto:N|ancestor:N", help="Take generation N's best, or that other robot."),
]
Silence = Annotated[
    list[str] | None, Option(metavar="NAME", help="Hold a sensor, neuron or motor at zero.")
]
ImportFrom = Annotated[
    Path | None, Option(metavar="FOLDER", help="Trust this folder for parts named module:Class.")
]


@app.command("list")
def list_presets(as_json: AsJson = False) -> None:
    """List the presets."""
    presets = bodybrain.list()
    lines = _table({p["name"]: f"{p['summary']} ({', '.join(p['engines'])})" for p in presets})
    _show(presets, lines, as_json)


@app.command()
def init(
    preset: Annotated[str, Argument(metavar="PRESET")],
    output: MaybeOutput = None,
    force: Force = False,
) -> None:
    """Write a preset as commented TOML, to edit and run."""
    text = bodybrain.init(preset, output, force=force)
    print(f"Wrote {output}. Edit it, then: bodybrain run {output}" if output else text.rstrip())


@app.command()
def run(
    source: Annotated[str, Argument(metavar="PRESET|FILE")],
    out: Out = None,
    seed: Seed = None,
    workers: Workers = None,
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
    changes: Set = None,
    import_from: ImportFrom = None,
    as_json: AsJson = False,
) -> None:
    """Go on with a run, or extend it with --set budget.KEY=VALUE."""
    stored = bodybrain.load(folder, import_from=import_from)
    _show_run(bodybrain.resume(stored, workers=workers, settings=_parse(changes)), as_json)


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
    """Write the run's report as one HTML file."""
    print(bodybrain.report(bodybrain.load(folder, import_from=import_from), output, force=force))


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
    from bodybrain.runs.examine import export_all

    stored = source if source.is_file() else bodybrain.load(source, import_from=import_from)
    paths, note = export_all(stored, form, output, _parse(changes), individual, force)
    print(*paths, *[note] * bool(note), sep="\n")


def _subject(source: Path, import_from: Path | None) -> "bodybrain.Run | Path":
    from bodybrain.runs.examine import subject

    return subject(source, import_from)


def _parse(changes: list[str] | None) -> dict[str, Any]:
    from bodybrain.runs.sources import parse_setting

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
