"""The presets: listing them, and writing one out to edit."""

from collections.abc import Sequence
from typing import Any

from bodybrain.core.files import AnyPath, new_file, write_text
from bodybrain.runs.config import Config
from bodybrain.runs.describe import commented_toml
from bodybrain.runs.export import formats
from bodybrain.runs.sources import PRESETS, read_preset


def list() -> Sequence[dict[str, Any]]:
    """Each preset's name, summary, engines (its default first) and export formats."""
    presets = []
    for name in PRESETS:
        summary, table = read_preset(name)
        config = Config.parse(table)
        engines, forms = [*config.engines()], formats(config.experiment)
        presets.append({"name": name, "summary": summary, "engines": engines, "formats": forms})
    return presets


def init(preset: str, output: AnyPath | None = None, *, force: bool = False) -> str:
    """The preset as TOML with every setting explained, also written to `output` if given."""
    summary, table = read_preset(preset)
    text = commented_toml(summary, Config.parse(table))
    if output is not None:
        write_text(new_file(output, force), text)
    return text
