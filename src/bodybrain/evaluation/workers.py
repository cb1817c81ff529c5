"""Sharing trials among processes. Who runs a trial never changes its result."""

import time

from bodybrain.core.arrays import WIDTH
from bodybrain.core.errors import BodyBrainError
from bodybrain.core.records import Results, Trials
from bodybrain.core.schedule import Evaluator
from bodybrain.evaluation.cluster import Cluster
from bodybrain.evaluation.executors import DIED, Executor, Function, Processes


def executor_for(function: Function, processes: int, scheduler: str | None) -> Executor:
    return Processes(function, processes) if scheduler is None else Cluster(function, scheduler)


class Workers:
    """An `Evaluator` that splits its trials among the slots of an executor, which runs `evaluator`.

    On one machine, this process takes a share too.
    """

    def __init__(self, evaluator: Evaluator, executor: Executor) -> None:
        self._evaluator, self._executor, self._others_cpu_s = evaluator, executor, 0.0

    def __call__(self, trials: Trials) -> Results:
        size = -(-len(trials) // (self._executor.slots + self._executor.local))
        size += -size % WIDTH if size > WIDTH or not self._executor.local else 0
        return Results.join(self._run([trials[i : i + size] for i in range(0, len(trials), size)]))

    def warm_up(self, trials: Trials) -> Results:
        """Load the kernels everywhere. This process goes first, so that only one compiles."""
        self._evaluator(trials)
        return self._run([trials] * (self._executor.slots + self._executor.local))[0]

    def cpu_seconds(self) -> float:
        """A clock that runs with the processor time of all the processes."""
        return time.process_time() + self._others_cpu_s

    def _run(self, shares: list[Trials]) -> list[Results]:
        own = int(self._executor.local)
        for key in range(own, len(shares)):
            self._executor.submit(key, shares[key])
        results = dict(enumerate(map(self._evaluator, shares[:own])))
        for _ in shares[own:]:
            key, outcome = self._executor.collect()
            if outcome.error:
                if outcome.error != DIED:
                    self._evaluator(shares[key])  # raises here, with the whole traceback
                raise BodyBrainError(outcome.error)
            results[key], self._others_cpu_s = (
                outcome.result,
                self._others_cpu_s + outcome.cpu_seconds,
            )
        return [results[key] for key in range(len(shares))]
