"""A configuration as commented TOML. The comments are the settings' own docstrings."""

import inspect
import json
import textwrap
from typing import Any

from bodybrain.core import registry
from bodybrain.runs.config import Config


def commented_toml(summary: str, config: Config) -> str:
    lines = [*_comment(summary), "", "# One seed gives one result.", f"seed = {config.seed}"]
    table = config.to_table()
    for key, section in config.sections.items():
        lines += ["", "", f"[{key}]", *_comment(first_paragraph(type(section)))]
        if key in registry.PARTS:
            lines += _comment(f"Choose from {', '.join(registry.PARTS[key])}, or module:Class.")
            lines.append(f"name = {_literal(config.names[key])}")
        for name, field in type(section).model_fields.items():
            value = table[key].get(name)
            lines += ["", *_comment(field.description or "")]
            lines.append(f"# {name} =" if value is None else f"{name} = {_literal(value)}")
    return "\n".join(lines) + "\n"


def first_paragraph(documented: type) -> str:
    return " ".join((inspect.getdoc(documented) or "").split("\n\n")[0].split())


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 90, initial_indent="# ", subsequent_indent="# ")


def _literal(value: Any) -> str:
    return f"{value:_}" if type(value) is int and value > 99_999 else json.dumps(value)
