"""Standardising a brain's inputs by their running mean and deviation."""

import numpy as np

from bodybrain.core.arrays import WIDTH, Doubles, Flags, Floats
from bodybrain.core.forwarding import Wrapped
from bodybrain.core.jit import kernel
from bodybrain.core.lanes import aligned_zeros, load, maximum, minimum, store
from bodybrain.core.protocols import Brains
from bodybrain.core.records import InputScale

LIMIT = 5.0
"""Standardised inputs are clipped to this many deviations."""
LEAST_VARIANCE = 0.01
"""Keeps a sensor that has hardly moved from being amplified without bound."""


def first_moments(sensors: int) -> Doubles:
    """(3, sensors): a count, sum and sum of squares that give mean 0 and deviation 1, weakly."""
    return np.repeat([[0.01], [0.0], [0.01]], sensors, axis=1)


def input_scale(moments: Doubles) -> InputScale:
    count, total, squares = moments
    mean = total / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, LEAST_VARIANCE))
    return InputScale(mean.astype(np.float32), deviation.astype(np.float32))


class Normalised(Wrapped):
    """Any brains, behind a scale that all of them share."""

    def __init__(self, brains: Brains, scale: InputScale, batch: int) -> None:
        super().__init__(brains)
        self._mean, self._gain = scale.mean, 1 / scale.deviation
        self._inputs = aligned_zeros((len(scale.mean), batch))

    def act(self, observations: Floats, running: Flags) -> Floats:
        _standardise(observations, self._mean, self._gain, self._inputs)
        return self._brains.act(self._inputs, running)


@kernel
def _standardise(observations: Floats, mean: Floats, gain: Floats, inputs: Floats) -> None:
    for sensor in range(len(mean)):
        for block in range(inputs.shape[1] // WIDTH):
            value = (load(observations, sensor, block) - mean[sensor]) * gain[sensor]
            # In this order a NaN gets through, and then fails its episode.
            store(inputs, sensor, block, minimum(LIMIT, maximum(-LIMIT, value)))
