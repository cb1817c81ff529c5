"""Searches and individuals as npz files. Nothing in them is pickled, so reading runs no code."""

import zipfile
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.errors import UserError
from bodybrain.core.files import replacing
from bodybrain.core.records import Individual, InputScale, nested, within
from bodybrain.runs.pedigree import NOBODY, Ancestor, Birth, Pedigree
from bodybrain.runs.search import Row, Search

Arrays = dict[str, NDArray[Any]]
Stored = TypeVar("Stored")

_LOG = np.dtype(list(Row.__annotations__.items()))
_BIRTH = np.dtype([("mother", np.uint64), ("crossed", bool)])


class DamagedError(UserError):
    """A file of a run folder cannot be read."""


def write(path: Path, arrays: Arrays, fingerprint: str, backup: Path | None = None) -> None:
    with replacing(path, backup) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, fingerprint=fingerprint, **arrays)


def read(path: Path, unpack: Callable[[Arrays], Stored], fingerprint: str) -> Stored:
    """Raises `DamagedError`, or `UserError` if the file was made under other settings."""
    try:
        with zipfile.ZipFile(path) as archive:
            # We never compress, so this also stops a small file from filling the memory.
            if sum(entry.file_size for entry in archive.infolist()) > path.stat().st_size:
                raise ValueError("it unpacks to more than its size")
        with np.load(path, allow_pickle=False) as members:
            arrays = dict(members)
        stored, found = unpack(arrays), str(arrays["fingerprint"])
    except (
        *(OSError, EOFError, ValueError, LookupError, TypeError, RuntimeError, MemoryError),
        *(zipfile.BadZipFile, zlib.error),
    ) as error:
        raise DamagedError(f"{path} is damaged ({error}).") from error
    if found != fingerprint:
        raise UserError(
            f"{path} was made under other settings than config.toml now holds. Undo the edit to "
            "config.toml. To try other settings, run a copy of that file, or use `evaluate --set`."
        )
    return stored


def pack_individuals(individuals: Sequence[Individual]) -> Arrays:
    return {
        "genome": np.array([one.genome for one in individuals]),
        "input_mean": np.array([one.scale.mean for one in individuals]),
        "input_deviation": np.array([one.scale.deviation for one in individuals]),
        "fitness": np.array([one.fitness for one in individuals]),
        "generation": np.array([one.generation for one in individuals]),
        "rival": np.array([one.rival for one in individuals if one.rival is not None]),
    }


def unpack_individuals(arrays: Arrays) -> tuple[Individual, ...]:
    names = "genome", "input_mean", "input_deviation", "fitness", "generation"
    rivals = iter(arrays.get("rival", ()))
    return tuple(
        Individual(genome, InputScale(*scale), float(fitness), int(generation), next(rivals, None))
        for genome, *scale, fitness, generation in zip(*(arrays[n] for n in names), strict=True)
    )


def pack_ancestors(ancestors: Sequence[Ancestor]) -> Arrays:
    births = np.array([ancestor.birth for ancestor in ancestors], _BIRTH)
    return {**pack_individuals([ancestor.individual for ancestor in ancestors]), "birth": births}


def unpack_ancestors(arrays: Arrays) -> tuple[Ancestor, ...]:
    if not arrays:
        return ()
    births = map(Birth._make, arrays["birth"].tolist())
    return tuple(map(Ancestor, unpack_individuals(arrays), births))


def pack_search(search: Search) -> Arrays:
    pedigree = search.pedigree
    groups = {
        "reasons": {name: np.array(count) for name, count in search.reasons.items()},
        "ancestry": pack_ancestors(search.ancestry),
        "ancestors": pack_ancestors(list(pedigree.ancestors.values())),
        "pedigree": {
            "ancestors": np.array(list(pedigree.ancestors), np.uint64),
            "unborn": np.array(list(pedigree.births), np.uint64),
            "births": np.array(list(pedigree.births.values()), _BIRTH),
            "favourite": np.array(pedigree.favourite, np.uint64),
        },
        "optimiser": search.optimiser,
        "tallies": {name: np.array(total) for name, total in search.tallies.items()},
        "bests": pack_individuals(search.bests),
        "champion": pack_individuals([search.champion] if search.champion else []),
    }
    arrays = {key: a for name, group in groups.items() for key, a in nested(name, group).items()}
    log, stage = np.array(list(search.log), _LOG), np.array(search.stage)
    return {**arrays, "moments": search.moments, "log": log, "stage": stage}


def unpack_search(arrays: Arrays) -> Search:
    group = partial(within, state=arrays)
    known = {name: a.tolist() for name, a in group("pedigree").items()}
    ancestors = unpack_ancestors(group("ancestors"))
    return Search(
        reasons={name: int(count) for name, count in group("reasons").items()},
        ancestry=unpack_ancestors(group("ancestry")),
        pedigree=Pedigree(
            dict(zip(known.get("ancestors", ()), ancestors, strict=True)),
            dict(
                zip(known.get("unborn", ()), map(Birth._make, known.get("births", ())), strict=True)
            ),
            known.get("favourite", NOBODY),
        ),
        optimiser=group("optimiser"),
        tallies={name: float(total) for name, total in group("tallies").items()},
        moments=arrays["moments"],
        stage=int(arrays.get("stage", 0)),
        log=tuple(Row(*row) for row in arrays["log"].tolist()),
        bests=unpack_individuals(group("bests")),
        champion=next(iter(unpack_individuals(group("champion"))), None),
    )
