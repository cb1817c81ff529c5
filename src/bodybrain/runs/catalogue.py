"""The presets: listing them, and writing one out to edit."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bodybrain.core.files import AnyPath, new_file, write_text
from bodybrain.runs.config import Config
from bodybrain.runs.describe import commented_toml
from bodybrain.runs.export import formats
from bodybrain.runs.sources import PRESETS, load_config, read_preset


def list() -> Sequence[dict[str, Any]]:
    """Each preset's name, summary, engines (its default first) and export formats."""
    presets = []
    for name in PRESETS:
        summary, table = read_preset(name)
        config = Config.parse(table)
        engines, forms = [*config.engines()], formats(config.experiment)
        presets.append({"name": name, "summary": summary, "engines": engines, "formats": forms})
    return presets


def init(
    preset: AnyPath,
    output: AnyPath | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
) -> str:
    """A preset, or a file of evorobotpy2's or our own, as TOML with every setting explained. It is
    also written to `output`, if that is given."""
    config, path = load_config(preset, settings or {}), Path(preset)
    summary = f"The experiment of {path.name}" if path.suffix else read_preset(str(preset))[0]
    text = commented_toml(summary, config)
    if output is not None:
        write_text(new_file(output, force), text)
    return text
