"""Where a configuration comes from: a preset or a file, and settings given on top."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bodybrain.core.errors import UserError, naming, suggest
from bodybrain.core.files import AnyPath, read_toml
from bodybrain.runs.config import Config, overlay
from bodybrain.runs.dotted import Table, nest, with_files
from bodybrain.runs.evorobotpy import read_ini

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}


def read_preset(name: str, variant: object = None) -> tuple[str, Table]:
    """A preset's one-line summary, and its tables, with those of one of its variants on top."""
    if name.lower() not in PRESETS:
        raise UserError(f"There is no preset or file named '{name}'. {suggest(name, PRESETS)}")
    path = PRESETS[name.lower()]
    table = with_files(read_toml(path), path.parent)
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
        table = with_files(read_toml(path), path.parent)
        if "preset" in table:
            preset = read_preset(str(table.pop("preset")), variant or table.get("variant"))[1]
            table = overlay(preset, {k: v for k, v in table.items() if k != "variant"}, trusted)
        elif variant:
            raise UserError(f"Only a preset has variants. Name one in {path}, as preset = ...")
    return Config.parse(overlay(table, changes, trusted), trusted)
