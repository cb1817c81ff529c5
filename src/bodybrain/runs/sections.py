"""The tables of a configuration that are not parts."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, field_validator, model_validator

from bodybrain.core.settings import Count, Settings


class Budget(Settings):
    """When the search ends: after the generation in which the first of these is reached."""

    steps: Count | None = Field(None, ge=1)
    """Control steps, summed over all robots. 1e8 is valid."""

    generations: Count | None = Field(None, ge=1)
    """Generations."""

    evaluations: Count | None = Field(None, ge=1)
    """Genomes scored."""

    seconds: float | None = Field(None, gt=0)
    """Wall time of the search alone. A run that ends this way does not repeat exactly."""

    @model_validator(mode="after")
    def _check_given(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError(
                "the run would never end. Give steps, generations, evaluations or seconds."
            )
        return self

    def spent(self, used: Mapping[str, float]) -> float:
        """The share that is gone, of the limit that is nearest."""
        return max(used[key] / float(limit) for key, limit in self if limit is not None)


class Choice(Settings):
    """How the champion is chosen, and then tested."""

    every: Count = Field(20, ge=1)
    """Generations between two challenges to the champion by the optimiser's favourite."""

    episodes: Count = Field(32, ge=1, le=10_000)
    """Episodes in a challenge. They are the same all through the run, and never trained on."""

    test_episodes: Count = Field(30, ge=1, le=10_000)
    """Further episodes, without training's variation, on which the last champion is tested."""


class Start(Settings):
    """Another run, whose robots this one starts from. It must have the same kind of genome."""

    run: str | None = None
    """The path of its folder. By default the start is random."""

    genomes: str | None = None
    """In its place, the path of a .npy file that holds one genome, or a row for each of several."""

    take: str = "population"
    """Or "champion", or any other individual, as `--individual` names it. One is filled up to a
    population with its mutants."""

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if self.run is not None and self.genomes is not None:
            raise ValueError("a run starts from either `run` or `genomes`. Remove one.")
        return self

    @field_validator("take", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, int) else value
