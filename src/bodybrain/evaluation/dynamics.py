"""A brain on its own: what it settles into when its sensors are held still."""

import numpy as np

from bodybrain.core.arrays import WIDTH, Floats
from bodybrain.core.errors import index_of
from bodybrain.core.pictures import Traces
from bodybrain.evaluation.robot import Robot

VALUES = 200
"""At which the sensor is held."""
STIRRING_STEPS, SETTLING_STEPS, KEPT_STEPS = 20, 400, 32


def attractors(robot: Robot, traces: Traces, signal: str, sensor: str) -> tuple[Floats, Floats]:
    """Values of a sensor, over the range in `traces`, and (values, samples) of a neuron or a motor.

    The other sensors are held at their medians. For each value, sixteen copies of the brain are
    first stirred by readings from different moments of `traces`, to find rival attractors.
    """
    row = index_of(signal, [*traces.neurons, *traces.motors], "neuron or motor")
    swept = index_of(sensor, list(traces.sensors), "sensor")
    readings = np.array(list(traces.sensors.values())).reshape(len(traces.sensors), -1)
    readings = readings[:, np.isfinite(readings).all(axis=0)]
    held = np.linspace(readings[swept].min(), readings[swept].max(), VALUES, dtype=np.float32)
    still = np.median(readings, axis=1, keepdims=True).repeat(WIDTH, axis=1)
    starts = np.linspace(0, max(readings.shape[1] - STIRRING_STEPS, 0), WIDTH).astype(int)
    brains, everyone, visited = robot.brains(), np.ones(WIDTH, bool), []
    for still[swept] in held:
        brains.reset(everyone)
        for step in range(STIRRING_STEPS):
            brains.act(readings.take(starts + step, axis=1, mode="clip"), everyone)
        for step in range(SETTLING_STEPS + KEPT_STEPS):
            actions = brains.act(still, everyone)
            if step >= SETTLING_STEPS:
                visited.append(np.vstack([brains.activity(), actions])[row])
    return held, np.reshape(visited, (VALUES, -1))
