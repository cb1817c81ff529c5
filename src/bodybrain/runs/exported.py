"""What an export is given, and what it makes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

SOLIDS = ("stl", "3mf")


@dataclass(frozen=True)
class Options:
    seed: np.uint64
    """Of the episode to record."""
    tables: Mapping[str, Any]
    """The format's own settings, such as "board"."""


@dataclass(frozen=True)
class Exported:
    data: bytes
    companions: Mapping[str, bytes] = field(default_factory=dict)
    """By what follows the main file's stem in their names."""
    note: str = ""
