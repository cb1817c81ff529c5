"""Expression trees (Koza, 1992), varied by DEAP.

A tree is a row of (code, number) in prefix order, padded with zeros. The number is a constant's
value, or which sensor is read.
"""

import random
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from deap import gp
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Doubles, Flags, Floats
from bodybrain.core.jit import kernel
from bodybrain.core.protocols import Brains, Controller, Variation
from bodybrain.core.records import Genomes, Ports
from bodybrain.core.seeds import seeded_globals
from bodybrain.core.settings import Count

ARITIES = {
    "add": 2,
    "subtract": 2,
    "multiply": 2,
    "and": 2,
    "or": 2,
    "greater": 2,
    "not": 1,
    "if": 3,
}
CODES = ("", "constant", "sensor", *ARITIES)
CONSTANT, SENSOR, ADD = 1, 2, 3
LARGEST = 1000.0
"""Of any value. A chain of products would otherwise overflow."""


class Trees(Controller):
    """An expression for each motor, of sensors and constants. What is over zero counts as true, so
    "and" is the lesser of two values, "or" the greater, and "not" the negative."""

    provides: ClassVar = frozenset()

    normalise: bool = False
    """Standardise each sensor by its mean and deviation over the run so far."""

    most_depth: Count = Field(6, ge=2, le=50)
    """A child that is deeper than this, or has over `most_nodes`, stays as its parent was."""

    most_nodes: Count = Field(63, ge=13, le=10_000)
    """In one tree."""

    def variation(self, ports: Ports) -> "Forests":
        return Forests(self, len(ports.sensors), len(ports.motors))

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        return self.variation(ports).random(count, rng)

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Running(np.ascontiguousarray(genes).reshape(len(genes), len(ports.motors), -1, 2))

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        def nested(nodes: Any) -> list[Any]:
            code, number = next(nodes)
            name = CODES[int(code)]
            if name in ARITIES:
                return [name, *(nested(nodes) for _ in range(ARITIES[name]))]
            return [name, int(number) if code == SENSOR else number]

        rows = genes.reshape(len(ports.motors), -1, 2).tolist()
        return Expressions, {"trees": [nested(iter(row)) for row in rows]}


class Expressions:
    """Each tree is a list of an operation and its operands."""

    def __init__(self, trees: list[list[object]]) -> None:
        self.trees = trees

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        return np.array([self.value(inputs, *tree) for tree in self.trees])

    def value(self, inputs: np.ndarray, name: "Any", *operands: "Any") -> float:
        if name in ("constant", "sensor"):
            return float(inputs[operands[0]] if name == "sensor" else operands[0])
        a, b, c, *_ = *(self.value(inputs, *operand) for operand in operands), 0, 0
        values = {"add": a + b, "subtract": a - b, "multiply": a * b, "not": -a}
        values |= {"and": min(a, b), "or": max(a, b), "greater": 1 if a > b else -1}
        return float(np.clip(values.get(name, b if a > 0 else c), -1000, 1000))


class Forests(Variation):
    """A mutation changes one tree: it regrows a branch, swaps an operation or nudges a constant.
    Crossover swaps branches between the parents' trees for one motor."""

    def __init__(self, settings: Trees, sensors: int, motors: int) -> None:
        self._settings, self._sensors, self._motors = settings, sensors, motors

    def random(self, count: int, rng: Generator) -> Genomes:
        grow = partial(gp.genHalfAndHalf, self._primitives(), 1, 2)
        with seeded_globals(rng):
            rows = [self._row(grow()) for _ in range(count * self._motors)]
        return np.array(rows, np.float32).reshape(
            count, self._motors * self._settings.most_nodes * 2
        )

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        primitives = self._primitives()

        def mutant(tree: Any, _: Any) -> Any:
            constants = [n for n, node in enumerate(tree) if isinstance(_value(node), float)]
            if (draw := random.random()) < 0.4 and constants:
                place = random.choice(constants)
                tree[place] = _leaf(random.gauss(tree[place].value, 0.2))
                return tree
            if draw < 0.6:
                return gp.mutNodeReplacement(tree, primitives)[0]
            return gp.mutUniform(tree, partial(gp.genGrow, min_=0, max_=2), primitives)[0]

        return self._varied(genomes, genomes, mutant, rng)

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        return self._varied(mothers, fathers, lambda *trees: gp.cxOnePoint(*trees)[0], rng)

    def metric(self, genomes: Genomes) -> Callable[[int, int], float]:
        return lambda a, b: float(np.count_nonzero(genomes[a] != genomes[b]) / self._motors)

    def _varied(
        self, mothers: Genomes, fathers: Genomes, vary: Callable[[Any, Any], Any], rng: Generator
    ) -> Genomes:
        limits, shape = self._settings, (len(mothers), self._motors, self._settings.most_nodes, 2)
        children, others = mothers.reshape(shape).copy(), fathers.reshape(shape)
        with seeded_globals(rng):
            for row, motor in enumerate(rng.integers(self._motors, size=len(children))):
                tree = vary(_tree(children[row, motor]), _tree(others[row, motor]))
                if len(tree) <= limits.most_nodes and tree.height <= limits.most_depth:
                    children[row, motor] = self._row(tree)
        return children.reshape(mothers.shape)

    def _primitives(self) -> Any:
        """Half the leaves are sensors, and half are constants that are yet to be drawn."""
        primitives = gp.PrimitiveSet("motor", 0)
        for name, arity in ARITIES.items():
            primitives.addPrimitive(None, arity, name)
        for sensor in range(self._sensors):
            primitives.addTerminal(sensor)
            primitives.addTerminal(None)
        return primitives

    def _row(self, tree: Iterable[Any]) -> Floats:
        row = np.zeros((self._settings.most_nodes, 2), np.float32)
        for place, node in enumerate(tree):
            if node.arity:
                row[place, 0] = CODES.index(node.name)
            elif isinstance(node.value, int):
                row[place] = SENSOR, node.value
            else:
                row[place] = CONSTANT, random.uniform(-1, 1) if node.value is None else node.value
        return row


_OPERATIONS = {
    name: gp.Primitive(name, [object] * arity, object) for name, arity in ARITIES.items()
}


def _leaf(value: float | None) -> Any:
    return gp.Terminal(value, False, object)


def _value(node: Any) -> Any:
    return None if node.arity else node.value


def _tree(row: Floats) -> Any:
    return gp.PrimitiveTree(
        _OPERATIONS[CODES[int(code)]] if code >= ADD else _leaf(int(n) if code == SENSOR else n)
        for code, n in row[row[:, 0] > 0].tolist()
    )


class _Running(Brains):
    def __init__(self, trees: Floats) -> None:
        self._trees, self._sizes = trees, np.count_nonzero(trees[..., 0], axis=2)
        self._stack = np.zeros(trees.shape[2] + 3)
        self._actions = np.zeros(trees.shape[1::-1], np.float32)

    def act(self, observations: Floats, running: Flags) -> Floats:
        _evaluate(self._trees, self._sizes, observations, running, self._stack, self._actions)
        return self._actions


@kernel
def _evaluate(
    trees: Floats, sizes: Any, inputs: Floats, running: Flags, stack: Doubles, actions: Floats
) -> None:
    """From the last node to the first, so that each finds its operands on top of the stack."""
    for column in range(len(running)):
        for motor in range(len(actions) * running[column]):
            tree, top = trees[column, motor], 2
            for node in range(sizes[column, motor] - 1, -1, -1):
                code, a, b, c = int(tree[node, 0]), stack[top], stack[top - 1], stack[top - 2]
                if code < ADD:
                    top += 1
                    stack[top] = (
                        inputs[int(tree[node, 1]), column] if code == SENSOR else tree[node, 1]
                    )
                    continue
                values = (a + b, a - b, a * b, min(a, b), max(a, b))
                logic = (1.0 if a > b else -1.0, -a, b if a > 0 else c)
                top -= (1, 1, 1, 1, 1, 1, 0, 2)[code - ADD]
                stack[top] = min(max((values + logic)[code - ADD], -LARGEST), LARGEST)
            actions[motor, column] = stack[top]
