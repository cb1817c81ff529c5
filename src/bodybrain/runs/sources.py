"""Where a configuration comes from: a preset or a file, and settings given on top."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bodybrain.core.errors import UserError, naming, suggest
from bodybrain.core.files import AnyPath, parse_toml, read_toml
from bodybrain.runs.config import Config, Table, overlay
from bodybrain.runs.evorobotpy import read_ini

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}

FILE_SETTINGS = {
    ("encoding", "body"): {
        ".npz": "morphology.evogym_files:read_npz",
        ".json": "morphology.evogym_files:read_world_robot",
        ".vxa": "morphology.vxa:read_plan",
        ".urdf": "morphology.urdf:read_urdf",
        ".blif": "hardware.blif:read_blif",
    },
    ("task", "table"): {
        **{f".{form}": f"hardware.table_files:read_{form}" for form in ("pla", "plu", "truth")},
        **dict.fromkeys((".csv", ".tsv", ".txt"), "hardware.table_files:read_csv"),
    },
    ("task", "terrain"): {".json": "morphology.evogym_files:read_world"},
    **{
        ("encoding", f"{thing}_response"): dict.fromkeys(
            (".csv", ".tsv", ".txt"), "morphology.responses:read_csv"
        )
        for thing in ("wall", "cylinder", "robot")
    },
}
"""Settings that may name a file, and the readers of those that are not TOML. The
contents replace the name, so a run stands alone."""


def read_preset(name: str, variant: object = None) -> tuple[str, Table]:
    """A preset's one-line summary, and its tables, with those of one of its variants on top."""
    if name.lower() not in PRESETS:
        raise UserError(f"There is no preset or file named '{name}'. {suggest(name, PRESETS)}")
    path = PRESETS[name.lower()]
    table = _with_files(read_toml(path), path.parent)
    summary, variants = table.pop("summary"), table.pop("variants", {})
    if variant is None:
        return summary, table
    if str(variant).lower() not in variants:
        fix = suggest(str(variant), variants) if variants else "Leave it out."
        raise UserError(f"The preset '{name}' has no variant '{variant}'. {fix}")
    return summary, overlay(table, variants[str(variant).lower()])


def load_config(
    source: AnyPath,
    settings: Mapping[str, Any],
    trusted: Sequence[Path] = (),
    folder: Path = Path(),
) -> Config:
    """The configuration in a preset or a file, with dotted `settings` on top. Paths in those start
    from `folder`."""
    path, trusted = Path(source), [*trusted, Path.cwd()]
    changes = nest(settings, folder)
    variant = changes.pop("variant", None)
    if not path.suffix and not path.is_file():
        table = read_preset(str(source), variant)[1]
    elif path.suffix.lower() == ".ini":
        trusted.insert(0, path.parent)
        name, meant = read_ini(path)
        with naming(path):
            table = load_config(name, meant, trusted).to_table()
    else:
        trusted.insert(0, path.parent)
        table = _with_files(read_toml(path), path.parent)
        if "preset" in table:
            preset = read_preset(str(table.pop("preset")), variant or table.get("variant"))[1]
            table = overlay(preset, {k: v for k, v in table.items() if k != "variant"}, trusted)
        elif variant:
            raise UserError(f"Only a preset has variants. Name one in {path}, as preset = ...")
    return Config.parse(overlay(table, changes, trusted), trusted)


def parse_setting(text: str) -> tuple[str, Any]:
    """Split KEY=VALUE. The value is TOML, or else plain text."""
    key, equals, value = (piece.strip() for piece in text.partition("="))
    if not (key and equals):
        raise UserError(f"'{text}' is not KEY=VALUE. Write it as in --set search.population=64.")
    literal = value.lower() if value.lower() in ("true", "false") else value
    try:
        (parsed,) = parse_toml(f"value = {literal}", key).values()
    except ValueError:
        return key.lower(), value
    return key.lower(), parsed


def nest(settings: Mapping[str, Any], folder: Path = Path()) -> Table:
    """Turn `{"search.population": 64}` into tables."""
    table: Table = {}
    for dotted, value in settings.items():
        *parents, key = dotted.strip().lower().split(".")
        inner = table
        for parent in parents:
            inner = inner.setdefault(parent, {})
            if not isinstance(inner, dict):
                raise UserError(
                    f"'{dotted}' clashes with the value given for '{parent}'. Remove one."
                )
        inner[key] = value
    return _with_files(table, folder)


def _with_files(table: Table, folder: Path) -> Table:
    for (section, key), readers in FILE_SETTINGS.items():
        settings = table.get(section)
        if isinstance(settings, dict) and isinstance(settings.get(key), str | Path):
            path = folder / Path(settings[key]).expanduser()
            if reader := readers.get(path.suffix.lower()):
                plan = resolve_name(f"bodybrain.{reader}")(path)
                settings[key] = plan.model_dump(exclude_none=True)
            elif key not in ("body", "terrain") and path.suffix.lower() != ".toml":
                raise UserError(
                    f"{path} is of no kind that {section}.{key} reads. End its name with "
                    f"{', '.join(readers)}."
                )
            else:
                settings[key] = read_toml(path)
    for key in ("run", "genomes"):
        if isinstance(start := table.get("start"), dict) and isinstance(start.get(key), str | Path):
            start[key] = str((folder / Path(start[key]).expanduser()).absolute())
    for stage in stages if isinstance(stages := table.get("stages"), list) else ():
        if isinstance(stage, dict):
            _with_files(stage, folder)
    return table
