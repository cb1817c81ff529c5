"""A search between two rounds."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self, TypeVar
from zipfile import BadZipFile

import numpy as np

from bodybrain.controllers.normalise import first_moments, input_scale
from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError
from bodybrain.core.files import read_bytes
from bodybrain.core.forwarding import Seeded
from bodybrain.core.records import Genomes, Individual, State
from bodybrain.core.seeds import generator
from bodybrain.evaluation.experiment import Experiment
from bodybrain.runs.config import MAX_GENES, Config
from bodybrain.runs.pedigree import Ancestor, Pedigree
from bodybrain.runs.sections import Budget

MAX_LOG_ROWS = 4096
MAX_BESTS = 128
"""Past these, every second one is dropped, so a folder and a process stop growing."""


@dataclass(frozen=True)
class Founders:
    """Genomes to start from, the best first, and what they knew of their inputs."""

    genomes: Genomes
    moments: Doubles


def read_founders(path: Path, experiment: Experiment) -> Founders:
    """From a .npy file. Their inputs are taken to have been raw."""
    example = experiment.example
    try:
        genomes = np.load(io.BytesIO(read_bytes(path, 8 * MAX_GENES)), allow_pickle=False)
        genomes = np.atleast_2d(genomes).astype(example.dtype, casting="same_kind")
    except UserError:
        raise
    except (ValueError, TypeError, EOFError, OSError, MemoryError, BadZipFile) as error:
        raise UserError(f"{path} holds no genomes ({error}). Write it with numpy.save.") from None
    if genomes.shape[1:] != example.shape[1:] or not len(genomes) or not np.isfinite(genomes).all():
        raise UserError(
            f"{path} has the shape {genomes.shape}. A genome of this run is a row of "
            f"{example.size} finite numbers."
        )
    if "real vectors" not in experiment.encoding.provides or experiment.controller.variation(
        experiment.ports
    ):
        raise UserError("start.genomes is for vectors of real numbers. Use start.run for these.")
    if experiment.controller.normalise:
        raise UserError(
            "A running scale of the inputs would change what start.genomes do. Set "
            "controller.normalise = false."
        )
    return Founders(genomes, first_moments(len(experiment.ports.sensors)))


class Row(NamedTuple):
    """A row of the log. The counts and times are totals since the start."""

    generation: int = 0
    steps: int = 0
    evaluations: int = 0
    failures: int = 0
    """Episodes that blew up, or whose body had a defect."""
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    best: float = np.nan
    median: float = np.nan
    champion: float = np.nan


@dataclass(frozen=True)
class Search:
    """All that a search knows between two rounds. It is never changed, so any one can be saved."""

    optimiser: State
    moments: Doubles
    log: tuple[Row, ...] = ()
    bests: tuple[Individual, ...] = ()
    """The best of each generation."""
    champion: Individual | None = None
    tallies: Mapping[str, float] = field(default_factory=dict)
    """The sums of the task's `tallies`."""
    reasons: Mapping[str, int] = field(default_factory=dict)
    """Why episodes failed, and how many for each reason."""
    pedigree: Pedigree = field(default_factory=Pedigree)
    ancestry: tuple[Ancestor, ...] = ()
    """The champion's line, from its earliest ancestor to itself."""
    stage: int = 0

    @classmethod
    def start(cls, config: Config, founders: Founders | None = None) -> Self:
        first = config.stages[0].experiment if config.stages else config.experiment
        genomes = founders.genomes if founders else first.genetics.founders()
        variation = first.genetics if genomes is None else Seeded(first.genetics, genomes)
        rng = generator(config.seed, "start")
        state = config.schedule.start(config.search, variation, first.task, rng)
        return cls(state, founders.moments if founders else first_moments(len(first.ports.sensors)))

    @property
    def totals(self) -> Row:
        return self.log[-1] if self.log else Row()

    def favourite(self, config: Config) -> Individual:
        """The optimiser's favourite, with no fitness yet."""
        genome, *rival = config.schedule.favourites(config.search, self.optimiser)
        return Individual(genome, input_scale(self.moments), np.nan, self.totals.generation, *rival)

    def survivors(self, config: Config) -> Genomes:
        """What another stage or run goes on from."""
        return config.search.survivors_of(config.schedule.first(self.optimiser))

    def spent(self, config: Config, budget: Budget | None = None) -> float:
        """The share of the budget that is gone."""
        return (budget or config.budget).spent(
            {**self.totals._asdict(), "generations": self.totals.generation}
        )


Dated = TypeVar("Dated", bound=Row | Individual)


def thinned(kept: tuple[Dated, ...], latest: Dated, limit: int) -> tuple[Dated, ...]:
    """Add `latest`. Keep the first, the latest, and at most `limit` evenly spaced between them."""

    def stride(generation: int) -> int:
        return 1 << ((generation - 1) // limit).bit_length()

    now = stride(latest.generation)
    # Until the stride doubles, only the last one can be off it.
    settled = len(kept) - 1 if kept and stride(kept[-1].generation) == now else 0
    rest = (item for item in kept[settled:] if item.generation % now == 0 or item is kept[0])
    return (*kept[:settled], *rest, latest)
