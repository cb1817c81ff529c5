"""The run folder. Every file in it is replaced whole, so a crash at any moment leaves it usable."""

import hashlib
import json
import logging
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any, Self

import tomli_w

from bodybrain.core.errors import UserError, naming
from bodybrain.core.files import locked, read_json, read_toml, write_csv, write_text, writing
from bodybrain.core.records import Individual
from bodybrain.runs import storage
from bodybrain.runs.config import Config
from bodybrain.runs.dotted import Table
from bodybrain.runs.pedigree import Ancestor
from bodybrain.runs.search import Founders, Row, Search
from bodybrain.runs.sections import Budget

FORMAT = 1

CONFIG, VERSIONS, LOG, CHAMPION = "config.toml", "versions.json", "log.csv", "champion.npz"
CHECKPOINT, PREVIOUS = "checkpoint.npz", "checkpoint.previous.npz"
SUMMARY, AUDIT, REPLAY, REPORT = "summary.json", "audit.json", "replay.html", "report.html"
ANCESTRY, PARETO, MAP, FOUNDERS = "ancestry.npz", "pareto.csv", "map.csv", "founders.npz"
OUTPUTS = (SUMMARY, AUDIT, REPLAY, REPORT, ANCESTRY, PARETO, MAP)
"""Written once the search is over."""

_LIBRARIES = (
    "bodybrain",
    "numpy",
    "numba",
    "llvmlite",
    "scipy",
    "deap",
    "neat-python",
    "box2d",
    "ufal.pybox2d",
    "mujoco-core",
    "gymnasium",
    "networkx",
    "pybullet",
)

logger = logging.getLogger("bodybrain")


@dataclass(frozen=True)
class Folder:
    path: Path
    config: Config
    table: Table
    """config.toml as it is written, which a later release may complete with new defaults."""

    @classmethod
    def create(
        cls, path: Path | None, name: str, config: Config, founders: Founders | None = None
    ) -> Self:
        """Start a run in `path`, or in a new folder under ./runs that is named after `name`."""
        path = path or _claim(Path("runs"), name)
        folder = cls(path, config, config.to_table())
        with locked(path):
            cls.check_vacant(path)
            folder.write_json(VERSIONS, _versions(config))
            if founders:
                storage.write(path / FOUNDERS, vars(founders), folder._fingerprint)
            write_text(path / CONFIG, tomli_w.dumps(folder.table))  # from here on it is a run
        return folder

    @classmethod
    def open(cls, path: Path, trusted: Sequence[Path] = ()) -> Self:
        if not (path / CONFIG).is_file():
            raise UserError(f"{path} is not a run folder: it has no {CONFIG}. Check the path.")
        written = read_json(path / VERSIONS, "Restore it, or copy it from another run.")
        if written.get("format") != FORMAT:
            raise UserError(
                f"{path} has format {written.get('format')}, and this release reads format "
                f"{FORMAT}. Upgrade bodybrain."
            )
        table = read_toml(path / CONFIG)
        with naming(path / CONFIG):
            return cls(path, Config.parse(table, trusted), table)

    def with_budget(self, budget: Budget) -> Self:
        table = self.table | {"budget": budget.model_dump(exclude_none=True)}
        write_text(self.path / CONFIG, tomli_w.dumps(table))
        return replace(self, config=replace(self.config, budget=budget), table=table)

    def check_resumable(self) -> None:
        """Scores under two versions of a task must not be mixed in one search."""
        then, now = self.read_json(VERSIONS).get("task"), self.config.experiment.task.version
        if then != now:
            raise UserError(
                f"{self.path} was evolved on version {then} of its task, which is now at version "
                f"{now} and scores differently. Start a new run from its {CONFIG}."
            )

    def save(self, search: Search) -> None:
        """Write a checkpoint, and keep the one before in case the disk damages this one."""
        arrays = storage.pack_search(search)
        storage.write(self.path / CHECKPOINT, arrays, self._fingerprint, self.path / PREVIOUS)
        self.publish(search)

    def publish(self, search: Search) -> None:
        """Write the parts of a search that people read: the log and the champion."""
        self.write_csv(LOG, Row._fields, search.log)
        if search.champion:
            arrays = storage.pack_individuals([search.champion])
            storage.write(self.path / CHAMPION, arrays, self._fingerprint)

    def search(self) -> Search | None:
        """The latest checkpoint that is whole, or None if there has not been one."""
        damage: list[str] = []
        for path in (self.path / CHECKPOINT, self.path / PREVIOUS):
            try:
                if path.exists():
                    search = storage.read(path, storage.unpack_search, self._fingerprint)
                    if damage:
                        logger.warning("%s Using the checkpoint before it.", damage[0])
                    return search
            except storage.DamagedError as error:
                damage.append(str(error))
        if damage:
            raise UserError(
                f"{' '.join(damage)} Restore a checkpoint from a copy. Or delete the damaged ones, "
                "and `bodybrain resume` repeats the search from its seed."
            )
        return None

    def founders(self) -> Founders | None:
        """What the run started from, so that it does not need the other run again."""
        if self.config.start.run is None and self.config.start.genomes is None:
            return None
        return storage.read(
            self.path / FOUNDERS, lambda a: Founders(a["genomes"], a["moments"]), self._fingerprint
        )

    def champion(self) -> Individual:
        fix = f"`bodybrain resume {self.path}` writes it."
        if not (self.path / CHAMPION).exists():
            raise UserError(f"{self.path} has no {CHAMPION}. {fix}")
        try:
            return storage.read(
                self.path / CHAMPION, lambda a: storage.unpack_individuals(a)[0], self._fingerprint
            )
        except storage.DamagedError as error:
            raise UserError(f"{error} {fix}") from error

    def write_ancestry(self, search: Search) -> None:
        """The closing challenge may have crowned a champion that the checkpoint does not know."""
        storage.write(
            self.path / ANCESTRY, storage.pack_ancestors(search.ancestry), self._fingerprint
        )

    def ancestry(self) -> tuple[Ancestor, ...] | None:
        if not (self.path / ANCESTRY).exists():
            return None
        try:
            return storage.read(self.path / ANCESTRY, storage.unpack_ancestors, self._fingerprint)
        except storage.DamagedError as error:
            raise UserError(f"{error} `bodybrain resume {self.path}` writes it.") from error

    def discard_outputs(self) -> None:
        """They describe a champion that a longer search is about to replace."""
        with writing(self.path):
            for name in OUTPUTS:
                (self.path / name).unlink(missing_ok=True)

    def read_json(self, name: str) -> dict[str, Any]:
        return read_json(self.path / name, f"`bodybrain resume {self.path}` writes it.")

    def write_json(self, name: str, value: dict[str, Any]) -> None:
        write_text(self.path / name, json.dumps(value, indent=2) + "\n")

    def write_csv(self, name: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        short = ([float(f"{v:.6g}") if isinstance(v, float) else v for v in row] for row in rows)
        write_csv(self.path / name, header, short)

    @property
    def _fingerprint(self) -> str:
        settings = {key: value for key, value in self.table.items() if key != "budget"}
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

    @staticmethod
    def check_vacant(path: Path) -> None:
        if path.is_file():
            raise UserError(f"{path} is a file. Give --out a folder.")
        if (path / CONFIG).exists() and (path / VERSIONS).exists():
            raise UserError(
                f"{path} already holds a run. Go on with `bodybrain resume {path}`, "
                "or choose another --out."
            )
        # A lock file with these alone is a start that was killed at once.
        ours = (VERSIONS, FOUNDERS) if (path / ".lock").exists() else ()
        for name in (CONFIG, VERSIONS, LOG, CHAMPION, CHECKPOINT, PREVIOUS, FOUNDERS, *OUTPUTS):
            if name not in ours and (path / name).exists():
                raise UserError(f"A run would overwrite {path / name}. Choose another --out.")


def _claim(parent: Path, name: str) -> Path:
    with writing(parent):
        parent.mkdir(exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (path := parent / f"{name}-{number}").mkdir()
                break
    return path


def _versions(config: Config) -> dict[str, Any]:
    libraries = {}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            libraries[name] = metadata.version(name)
    return {
        "format": FORMAT,
        "task": config.experiment.task.version,
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "libraries": libraries,
    }
