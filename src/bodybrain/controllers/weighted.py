"""How a network's weights start."""

from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Floats
from bodybrain.core.protocols import Controller


class Weighted(Controller):
    first_weights: Literal["unit", "glorot", "uniform"] = "unit"
    """"unit" gives each neuron's weights a length of about 1. "glorot" gives them the variance
    2 / (inputs + neurons) of their layer, and "uniform" draws them within `weight_range`."""

    weight_range: float = Field(1.0, gt=0, le=1000)
    """For "uniform", either way."""

    def other_weights(self, shape: tuple[int, ...], rng: Generator) -> Floats:
        """(count, neurons, ..., inputs), if they are not to be "unit"."""
        if self.first_weights == "uniform":
            return rng.uniform(-self.weight_range, self.weight_range, shape).astype(np.float32)
        return rng.standard_normal(shape, np.float32) * np.float32(
            (2 / (shape[1] + shape[-1])) ** 0.5
        )
