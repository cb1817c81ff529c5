"""A task as data: its terrain, what is sensed, what is paid for, and what ends an episode."""

import operator
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bodybrain.core.arrays import Flags, Floats
from bodybrain.morphology.evogym_materials import RIGID, SOFT
from bodybrain.morphology.voxel_plan import ObjectPlan, WorldPlan, rows_of
from bodybrain.morphology.voxels import FIXED
from bodybrain.tasks.evogym.features import ROWS

OBJECT = "package"
"""The name of the loose object that a task watches."""

_CODES = {"F": FIXED, "H": FIXED, "S": SOFT, "R": RIGID}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@cache
def condition(text: str) -> Callable[[Floats], Flags]:
    """Such as "x > 9.9", on a table of features."""
    feature, sign, value = text.split()
    row, compare, bound = ROWS[feature], _COMPARISONS[sign], float(value)
    return lambda features: compare(features[row], bound)


@dataclass(frozen=True)
class Term:
    """Pays for one of: a feature's `change`, its `motion` either way, or its `approach` `to`."""

    change: str = ""
    motion: str = ""
    approach: str = ""
    to: str | float = 0.0
    gain: float = 1.0
    when: tuple[str, ...] = ()

    def pay(self, before: Floats, now: Floats) -> Floats:
        row = ROWS[self.change or self.motion or self.approach]
        if not self.approach:
            pay = np.abs(now[row] - before[row]) if self.motion else now[row] - before[row]
        elif isinstance(self.to, str):
            pay = np.abs(before[row] - before[ROWS[self.to]]) - np.abs(
                now[row] - now[ROWS[self.to]]
            )
        else:
            pay = np.abs(before[row] - self.to) - np.abs(now[row] - self.to)
        for text in self.when:
            pay *= condition(text)(now)
        if self.gain != 1:
            pay *= self.gain
        return np.asarray(pay)


@dataclass(frozen=True)
class End:
    when: str
    bonus: float
    """An end that is not penalised is the finish."""


@dataclass(frozen=True)
class Course:
    steps: int
    start: tuple[int, int]
    """The column and row of the lower left corner of the robot's grid."""
    terrain: tuple[str, ...]
    senses: tuple[str, ...]
    """Groups of `features.SENSES`, and "P" for the points, in the order of the observation."""
    reward: tuple[Term, ...]
    ends: tuple[End, ...] = ()
    object: str = ""
    scatter: tuple[tuple[int, int], ...] = ()
    """The range, in x and y, by which each episode shifts all objects but the first."""

    @cached_property
    def world(self) -> WorldPlan:
        drawings = {f"terrain{number}": text for number, text in enumerate(self.terrain)}
        drawings |= {OBJECT: self.object} if self.object else {}
        return WorldPlan(objects=tuple(_drawn(*named) for named in drawings.items()))

    @cached_property
    def features(self) -> frozenset[str]:
        """The names that its rewards and ends use."""
        words = [term.change or term.motion or term.approach for term in self.reward]
        return frozenset(words + [end.when.split()[0] for end in self.ends])


def _drawn(name: str, text: str) -> ObjectPlan:
    def span(word: str) -> slice:
        first, _, last = word.partition("-")
        return slice(int(first), int(last or first) + 1)

    canvas, pen, column = np.zeros((100, 100), int), "F", 0
    for word in text.split():
        if word in _CODES:
            pen = word
        elif pen == "H":
            for height in word:
                canvas[: int(height), column], column = FIXED, column + 1
        else:
            columns, rows = word.split("/")
            canvas[span(rows), span(columns)] = _CODES[pen]
    (bottom, left), (top, right) = (f(np.argwhere(canvas), axis=0) for f in (np.min, np.max))
    grid = rows_of(canvas[bottom : top + 1, left : right + 1][::-1])
    return ObjectPlan(name=name, at=(int(left), int(bottom)), grid=grid)


def _course(reward: list[Any], ends: list[Any] | None = None, **table: Any) -> Course:
    terms, rules = (Term(**term) for term in reward), (End(**end) for end in ends or ())
    return Course(reward=tuple(terms), ends=tuple(rules), **table)


COURSES = {
    name: _course(**table)
    for name, table in tomllib.loads(Path(__file__).with_name("courses.toml").read_text()).items()
}
