"""A brain as one C99 file. A controller's form in C is a template named for its module."""

import re
import textwrap
from typing import Any

import jinja2
import numpy as np

from bodybrain.controllers.normalise import LIMIT
from bodybrain.core.arrays import Floats
from bodybrain.core.protocols import Controller
from bodybrain.core.records import InputScale, Ports


def has_c_form(controller: Controller) -> bool:
    """A user's own class may have changed the equations, so only ours have one."""
    package, _, module = type(controller).__module__.rpartition(".")
    return package == "bodybrain.controllers" and f"{module}.c" in _TEMPLATES.list_templates()


def c_source(
    controller: Controller, genes: Floats, ports: Ports, scale: InputScale, step_s: float
) -> str:
    own = {"sensors": ports.sensors, "motors": ports.motors, "step_s": step_s, "limit": LIMIT}
    return _TEMPLATES.get_template("brain.c").render(
        controller.portable(genes, ports)[1] | own,
        network=type(controller).__module__.rpartition(".")[2] + ".c",
        scale=scale if controller.normalise else None,
    )


def _real(value: float) -> str:
    return f"{np.float32(value)!s}f"


def _text(value: str) -> str:
    """A string literal in which nothing has a meaning of its own, trigraphs included."""
    escaped = re.sub(rb"[^\w .,:;()+=/-]", lambda match: b"\\%03o" % match[0][0], value.encode())
    return f'"{escaped.decode()}"'


def _table(name: str, values: Any, kind: str = "float") -> str:
    def nested(part: Any) -> str:
        if np.ndim(part):
            return "{" + ", ".join(map(nested, part)) + "}"
        return _real(part) if kind == "float" else str(part)

    array = np.asarray(values)
    head = f"static const {kind} {name}{''.join(f'[{side}]' for side in array.shape)} = "
    return "\n".join(
        textwrap.wrap(
            head + nested(array) + ";", 100, subsequent_indent="    ", break_on_hyphens=False
        )
    )


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bodybrain.fabrication"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"real": _real, "text": _text}
_TEMPLATES.globals["table"] = _table
