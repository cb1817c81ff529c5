"""A run's configuration: its parts, its budget, and how its champion is chosen."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from pydantic import Field

from bodybrain.core import registry
from bodybrain.core.errors import UserError, naming, suggest
from bodybrain.core.protocols import Engine, Optimiser, Part, Task
from bodybrain.core.schedule import Schedule
from bodybrain.core.settings import Count, Settings
from bodybrain.evaluation.experiment import Experiment
from bodybrain.evaluation.rollout import Rollout
from bodybrain.fabrication.printability import Printability
from bodybrain.runs.dotted import Table
from bodybrain.runs.sections import Budget, Choice, Start

MAX_GENES = 50_000_000
"""In a whole population. A generation is copied a few times over, at four bytes a gene."""
MAX_TRIALS = 1_000_000
"""In one generation."""


class Stage(NamedTuple):
    """An easier experiment, on which the population trains until the run's totals reach `until`."""

    until: Budget
    changes: Table
    experiment: Experiment


class _Top(Settings):
    seed: Count = Field(0, ge=0, lt=2**63)


SECTIONS: dict[str, type[Settings]] = {
    "budget": Budget,
    "champion": Choice,
    "start": Start,
    "printability": Printability,
}
TOP_KEYS = ("seed", *registry.PARTS, *SECTIONS, "stages")
STAGED = ("encoding", "task", "engine")
MAX_STAGES = 100


@dataclass(frozen=True)
class Config:
    """Validated, complete and self-contained."""

    seed: int
    names: Mapping[str, str]
    parts: Mapping[str, Part]
    budget: Budget
    champion: Choice
    start: Start
    printability: Printability
    stages: tuple[Stage, ...]
    """Those before the last, which is the experiment itself."""

    @classmethod
    def parse(cls, table: Table, trusted: Sequence[Path] = (), searching: bool = True) -> Self:
        """Raises `UserError`. Users' own parts may be imported from the `trusted` folders.

        Unless it is for `searching`, only its experiment need be sound.
        """
        check_tables(table)
        names, parts = {}, {}
        for kind in registry.PARTS:
            settings = dict(table.get(kind, {}))
            names[kind] = _name(table, kind, trusted)
            settings.pop("name", None)
            _check_urdf(names[kind], settings.get("body"))
            parts[kind] = registry.find(kind, names[kind], trusted).parse(settings, kind)
        config = cls(
            _Top.parse({"seed": table.get("seed", 0)}).seed,
            names,
            parts,
            Budget.parse(table.get("budget", {}), "budget"),
            Choice.parse(table.get("champion", {}), "champion"),
            Start.parse(table.get("start", {}), "start"),
            Printability.parse(table.get("printability", {}), "printability"),
            (),
        )
        config._check_fit()
        if not searching:
            return config
        config._check_size()
        config.schedule.check(config.experiment.task, config.experiment.controller, config.search)
        stages = enumerate(table.get("stages", ()), 1)
        return replace(config, stages=tuple(config._stage(*stage, trusted) for stage in stages))

    def check_inherits(self, source: "Config") -> None:
        """Refuse genomes from `source` if they would mean something else here."""
        ours, theirs = self.experiment, source.experiment
        for kind in ("encoding", "controller"):
            if self.names[kind] != source.names[kind]:
                raise UserError(
                    f"its {kind} is '{source.names[kind]}', not '{self.names[kind]}'. Use the same."
                )
        for what, there, here in (
            ("sensors", len(theirs.ports.sensors), len(ours.ports.sensors)),
            ("motors", len(theirs.ports.motors), len(ours.ports.motors)),
            ("genes", theirs.example.size, ours.example.size),
        ):
            if there != here:
                raise UserError(
                    f"its robot has {there} {what}, and this run's has {here}. Give both the "
                    "same controller, and as many sensors and motors."
                )

    def _stage(self, number: int, table: Table, trusted: Sequence[Path]) -> Stage:
        with naming(f"stage {number}"):
            changes = {key: value for key, value in table.items() if key != "until"}
            if stray := changes.keys() - STAGED:
                raise UserError(
                    f"'{min(stray)}' cannot be set. {suggest(min(stray), ('until', *STAGED))}"
                )
            if self.experiment.task.sides:
                raise UserError("a contest has no stages, since its opponents grow harder anyway.")
            if "until" not in table:
                raise UserError("there is no end. Add one, as in until.generations = 15.")
            config = self.parse(overlay(self.to_table(), changes, trusted), trusted)
            self.check_inherits(config)
            if config.experiment.cost_names != self.experiment.cost_names:
                raise UserError("the costs differ from the run's. Set task.costs once, for all.")
            return Stage(Budget.parse(table["until"], "until"), changes, config.experiment)

    @cached_property
    def rollout(self) -> Rollout:
        return Rollout(self.experiment, earlier=tuple(stage.experiment for stage in self.stages))

    @cached_property
    def experiment(self) -> Experiment:
        parts = {kind: cast(Any, self.parts[kind]) for kind in registry.OF_AN_EXPERIMENT}
        return Experiment(**parts, printability=self.printability)

    @property
    def search(self) -> Optimiser:
        return cast(Optimiser, self.parts["search"])

    @property
    def schedule(self) -> Schedule:
        return cast(Schedule, self.parts["schedule"])

    @property
    def sections(self) -> dict[str, Settings]:
        return {
            **self.parts,
            "budget": self.budget,
            "champion": self.champion,
            "start": self.start,
            "printability": self.printability,
        }

    def to_table(self) -> Table:
        """Every setting, defaults included."""
        table: Table = {"seed": self.seed}
        for key, section in self.sections.items():
            name = {"name": self.names[key]} if key in self.names else {}
            table[key] = name | section.model_dump(mode="json", exclude_none=True)
        if self.stages:
            ends = (stage.until.model_dump(exclude_none=True) for stage in self.stages)
            table["stages"] = [
                {"until": until, **stage.changes}
                for until, stage in zip(ends, self.stages, strict=True)
            ]
        return table

    def engines(self) -> dict[str, Engine]:
        """Every engine that fits, with this run's physical settings. Its own is first."""
        own = self.experiment.engine
        physics = {key: getattr(own, key) for key in Engine.model_fields}
        engines = {self.names["engine"]: own}
        for name, part in _installed("engine").items() if self.experiment.task.physical else ():
            if part is not type(own) and not _unmet({**self.parts, "engine": part}):
                engines[name] = cast(Engine, part(**physics))
        return engines

    def _check_fit(self) -> None:
        if self.printability.costs and "several objectives" not in self.search.provides:
            raise UserError('printability.costs needs search.name = "nsga2" or "afpo".')
        for kind, need in _unmet(self.parts):
            fits = [
                f'{other}.name = "{name}"'
                for other in registry.PARTS
                for name, part in _installed(other).items()
                if not _unmet({**self.parts, other: part})
            ]
            raise UserError(
                f"The {kind} '{self.names[kind]}' needs {need}, which no other part gives. "
                + (f"Any of these would fit: {', '.join(fits)}." if fits else "Choose other parts.")
            )

    def _check_size(self) -> None:
        genes, population = self.experiment.example.shape[1], self.search.population
        if genes * (held := max(self.search.capacity, 256)) > MAX_GENES:
            raise UserError(
                f"{held:,} genomes of {genes:,} genes are over the limit of "
                f"{MAX_GENES:,} genes in all. Lower search.population, or shrink the controller."
            )
        if population * self.experiment.task.episodes > MAX_TRIALS:
            raise UserError(
                f"search.population times task.episodes is over {MAX_TRIALS:,}. Lower either."
            )


def _name(table: Table, kind: str, trusted: Sequence[Path]) -> str:
    given = str(table.get(kind, {}).get("name", registry.default(kind)))
    name = registry.spelling(kind, given, trusted)
    if kind != "encoding":
        return name
    return registry.encoding_for(
        name, registry.find("task", _name(table, "task", trusted), trusted)
    )


def _check_urdf(name: str, body: object) -> None:
    if (
        isinstance(body, dict)
        and "urdf" in body
        and not name.endswith("/limbs")
        and ":" not in name
    ):
        raise UserError(
            f"The encoding '{name}' cannot start from a URDF file. Use the preset balance-bot with "
            "your encoding.body, and choose what it must do with task.name, such as limb-walk."
        )


def _installed(kind: str) -> dict[str, type[Part]]:
    parts = {}
    for name in registry.PARTS[kind]:
        try:
            parts[name] = registry.find(kind, name)
        except registry.MissingLibraryError:
            continue
    return parts


def _unmet(parts: Mapping[str, Part | type[Part]]) -> list[tuple[str, str]]:
    provided = frozenset().union(*(part.provides for part in parts.values()))
    needs = {kind: set(part.needs) for kind, part in parts.items()}
    if isinstance(parts["task"], Task) and parts["task"].cost_names:
        needs["task"].add("several objectives")
    return [(kind, need) for kind in parts for need in sorted(needs[kind] - provided)]


def check_tables(table: Table) -> None:
    for key, value in table.items():
        if key not in TOP_KEYS:
            raise UserError(f"'{key}' is not a table of the configuration. {_place(key)}")
        if key == "stages":
            if not (isinstance(value, list) and all(isinstance(stage, dict) for stage in value)):
                raise UserError("'stages' is a list of tables. Start each with [[stages]].")
            if len(value) > MAX_STAGES:
                raise UserError(f"There are over {MAX_STAGES} stages. Use fewer.")
        elif key != "seed" and not isinstance(value, dict):
            example = f'{key}.name = "{value}"' if key in registry.PARTS else f"[{key}]"
            raise UserError(f"'{key}' is a table, not a value. Write it as in {example}.")


def _place(key: str) -> str:
    """Where a stray key belongs."""
    owners = [*SECTIONS.items()]
    owners += [(kind, part) for kind in registry.PARTS for part in _installed(kind).values()]
    homes = dict.fromkeys(f"'{kind}.{key}'" for kind, owner in owners if key in owner.model_fields)
    return f"Did you mean {' or '.join(homes)}?" if homes else suggest(key, (*TOP_KEYS, "preset"))


def overlay(base: Table, changes: Table, trusted: Sequence[Path] = ()) -> Table:
    """`base` with `changes` on top.

    A budget or a list of stages replaces the old one whole. A part under a new name keeps those
    of the old part's settings that it has too.
    """
    check_tables(base)
    check_tables(changes)
    table = copy.deepcopy(base)
    for key, change in changes.items():
        table[key] = change if key in ("seed", "budget", "stages") else table.get(key, {}) | change
    for kind in registry.PARTS:
        if any("name" in changes.get(key, {}) for key in (kind, "task")) and kind in base:
            was, now = (
                registry.find(kind, _name(t, kind, trusted), trusted) for t in (base, table)
            )
            # A key that neither part has stays, so that its misspelling is reported.
            dropped = (
                was.model_fields.keys() - now.model_fields.keys() - changes.get(kind, {}).keys()
            )
            table[kind] = {key: value for key, value in table[kind].items() if key not in dropped}
    return table
