"""Settings by their dotted keys, as `--set` gives them, and the files that they name."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bodybrain.core.errors import UserError
from bodybrain.core.files import parse_toml, read_toml

Table = dict[str, Any]
Dotted = Mapping[str, Any]
"""Such as `{"engine.friction": 0.5}`."""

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
    return with_files(table, folder)


def with_files(table: Table, folder: Path) -> Table:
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
            with_files(stage, folder)
    return table
