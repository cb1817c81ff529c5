"""Letting what can be printed steer a search."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError
from bodybrain.core.settings import Count, Settings

UNPRINTABLE = -1e6
"""The fitness of a body that is only just past a limit."""

Trait = Literal["thinnest_mm", "motors", "torque_n_m"]


class Printability(Settings):
    """Limits on a body, scaled so that its longest part is `longest_mm`. One that is past any of
    them ranks below all that are not, by how far past it is."""

    longest_mm: float = Field(200.0, gt=0, le=100_000)
    """Of a limb or a bar, or of a whole body of voxels or cells."""

    thinnest_mm: float | None = Field(None, gt=0)
    """The least side of a limb, length of a bar, or width of a voxel or a cell."""

    motors: Count | None = Field(None, ge=0)
    """The most motors, actuators or muscles."""

    torque_n_m: float | None = Field(None, gt=0)
    """The most that a joint's motor may have, for the same gait in solid PLA at that size."""

    costs: tuple[Trait, ...] = Field((), max_length=3)
    """Those of the three that are further objectives. Thicker is better, and less of the others."""

    @property
    def wanted(self) -> list[str]:
        traits = "thinnest_mm", "motors", "torque_n_m"
        return [name for name in traits if name in self.costs or getattr(self, name) is not None]

    def traits(self, bodies: Any) -> dict[str, Doubles]:
        """(batch,) for each that is wanted."""
        if not self.wanted:
            return {}
        from bodybrain.fabrication.traits import traits_of  # imports every family of body

        found = traits_of(bodies, self.longest_mm)
        if missing := set(self.wanted) - found.keys():
            raise UserError(
                f"This kind of body has no {min(missing)}. Take it out of [printability]."
            )
        return {name: np.asarray(found[name], float) for name in self.wanted}

    def judged(self, fitness: Doubles, traits: dict[str, Doubles]) -> Doubles:
        excess = np.zeros(len(fitness))
        for name, values in traits.items():
            if (limit := getattr(self, name)) is not None:
                past = limit - values if name == "thinnest_mm" else values - limit
                excess += np.maximum(past, 0) / (limit or 1)
        return np.where(excess > 0, UNPRINTABLE * (1 + excess), fitness)

    def objectives(self, traits: dict[str, Doubles]) -> list[Doubles]:
        return [traits[name] * (1 if name == "thinnest_mm" else -1) for name in self.costs]

    @property
    def cost_names(self) -> tuple[str, ...]:
        return tuple(f"minus_{name}" if name == "thinnest_mm" else name for name in self.costs)
