"""A batch, for the engines that simulate one robot at a time."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bodybrain.core.arrays import Flags
from bodybrain.core.protocols import Simulation


class Stepper(Protocol):
    def step(self) -> None:
        """Advance by one control step, and write the state to the robot's column of the scene."""


class OneByOne(Simulation):
    def __init__(self, build: Callable[[int], Stepper]) -> None:
        """`build(column)` is called for each episode, so that none depends on an earlier one."""
        self._build = build
        self._robots: dict[int, Stepper] = {}

    def reset(self, which: Flags) -> None:
        for column in np.flatnonzero(which).tolist():
            self._robots[column] = self._build(column)

    def step(self, running: Flags) -> None:
        for column in np.flatnonzero(running).tolist():
            self._robots[column].step()
