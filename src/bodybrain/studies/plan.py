"""A study's file: its conditions and its seeds."""

import json
import math
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from bodybrain.core.errors import UserError, naming
from bodybrain.core.files import read_toml
from bodybrain.core.settings import Count, Settings
from bodybrain.runs.config import TOP_KEYS, Config
from bodybrain.runs.sources import load_config

MAX_CONDITIONS, MAX_SEEDS, MAX_NAME = 100, 1000, 200
Seed = Annotated[Count, Field(ge=0, lt=2**63)]


class StudyFile(Settings):
    """Any table of a run's configuration may stand beside these, for all the conditions."""

    preset: str | None = None
    """What the conditions change."""

    config: str | None = None
    """In its place, the path of a run's file."""

    seeds: tuple[Seed, ...] = Field(tuple(range(10)), min_length=1, max_length=MAX_SEEDS)
    """A list, or how many, from 0. Every condition has the same."""

    conditions: dict[str, dict[str, Any]] = Field({})
    """A table of settings under each name."""

    grid: dict[str, Any] = Field({})
    """A list of values for each key. Each condition is run with every combination."""

    @model_validator(mode="before")
    @classmethod
    def _count_seeds(cls, table: Any) -> Any:
        if type(count := table.get("seeds")) in (int, float):
            if count not in range(1, MAX_SEEDS + 1):
                raise ValueError(f"seeds cannot be {count}. Give 1 to {MAX_SEEDS:,}, or a list.")
            return table | {"seeds": list(range(int(count)))}
        return table

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.preset is None) == (self.config is None):
            raise ValueError('give either a preset, as in preset = "walker", or a config.')
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is listed twice, and would count twice. Remove one.")
        return self


@dataclass(frozen=True)
class Plan:
    title: str
    conditions: Mapping[str, Config]
    seeds: tuple[int, ...]
    trusted: tuple[Path, ...]

    @classmethod
    def read(cls, path: Path, trusted: Sequence[Path] = ()) -> Self:
        """Raises `UserError` if anything is wrong with any condition."""
        table = read_toml(path)
        shared = {k: table.pop(k) for k in list(table) if k.split(".")[0] in (*TOP_KEYS, "variant")}
        with naming(path):
            file = StudyFile.parse(table)
            changes = _crossed(file.conditions, dict(_dotted(file.grid)))
        trusted, conditions = (path.parent, *trusted, Path.cwd()), {}
        source = (
            str(file.preset)
            if file.config is None
            else path.parent / Path(file.config).expanduser()
        )
        for name, own in changes.items():
            with naming(f"{path}, condition '{name}'"):
                conditions[name] = _configured(
                    source, dict(_dotted(shared)), own, trusted, path.parent
                )
        return cls(path.stem, conditions, file.seeds, trusted)


def folder_name(condition: str) -> str:
    """Safe on any system, and different for names that differ."""
    plain = re.sub(r"[^a-z0-9]+", "-", condition.lower()).strip("-")[:40]
    return plain if plain == condition else f"{plain}_{zlib.crc32(condition.encode()):08x}"


def _configured(
    source: str | Path,
    shared: dict[str, Any],
    own: dict[str, Any],
    trusted: Sequence[Path],
    folder: Path,
) -> Config:
    if "seed" in shared | own:
        raise UserError("a study has no seed of its own. Give seeds, at the top of the file.")
    if any(key.startswith("budget.") for key in own):
        shared = {key: value for key, value in shared.items() if not key.startswith("budget.")}
    return load_config(source, shared | own, trusted, folder)


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A key may be quoted whole, or be written as tables."""
    for key, value in table.items():
        if isinstance(value, dict) and "." not in prefix + key:
            yield from _dotted(value, f"{key}.")
        else:
            yield prefix + key, value


def _crossed(conditions: Mapping[str, Any], grid: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    if not conditions and not grid:
        raise UserError("there is nothing to compare. Add a table such as [conditions.plain].")
    for key, values in grid.items():
        if not (isinstance(values, list) and values):
            raise UserError(f"the grid's {key} is no list. Write its values as in [1, 2].")
    if (count := max(len(conditions), 1) * math.prod(map(len, grid.values()))) > MAX_CONDITIONS:
        raise UserError(f"{count:,} conditions are over the limit of {MAX_CONDITIONS}. Split it.")
    crossed = {}
    for (name, own), values in product((conditions or {"": {}}).items(), product(*grid.values())):
        point, own = dict(zip(grid, values, strict=True)), dict(_dotted(own))
        shown = (v if isinstance(v, str) else json.dumps(v, default=str) for v in values)
        label = ", ".join(
            [name] * bool(name) + [f"{k}={v}" for k, v in zip(grid, shown, strict=True)]
        )
        if clash := own.keys() & point.keys():
            raise UserError(f"both the grid and '{name}' set {min(clash)}. Remove one.")
        if label in crossed:
            raise UserError(f"the grid gives '{label}' twice. Remove a value.")
        if not (0 < len(label) <= MAX_NAME and label.isprintable()):
            raise UserError(
                f"a name is one line of 1 to {MAX_NAME} characters, unlike {label!r:.60}."
            )
        crossed[label] = own | point
    return crossed
