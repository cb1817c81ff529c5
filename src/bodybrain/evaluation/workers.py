"""Sharing trials among processes. Who runs a trial never changes its result."""

import gc
import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor
from typing import Self

from loky import ProcessPoolExecutor

from bodybrain.core.arrays import WIDTH
from bodybrain.core.errors import BodyBrainError
from bodybrain.core.protocols import Evaluator
from bodybrain.core.records import Results, Trials

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


class Workers:
    """An `Evaluator` that splits its trials between this process and `count - 1` others."""

    def __init__(self, evaluator: Evaluator, count: int) -> None:
        self._evaluator, self._count = evaluator, count
        self._helper_cpu_s: dict[int, float] = {}
        # A pool for each, so that every helper gets exactly one share.
        self._helpers = [
            ProcessPoolExecutor(
                1, initializer=_start_helper, initargs=(os.getpid(),), env=_ONE_THREAD
            )
            for _ in range(count - 1)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for helper in self._helpers:
            helper.shutdown(kill_workers=True)

    def __call__(self, trials: Trials) -> Results:
        size = -(-len(trials) // self._count)
        size += -size % WIDTH if size > WIDTH else 0
        return Results.join(self._run([trials[i : i + size] for i in range(0, len(trials), size)]))

    def warm_up(self, trials: Trials) -> None:
        """Load the kernels everywhere. This process goes first, so that only one compiles."""
        self._evaluator(trials)
        self._run([trials] * self._count)

    def cpu_seconds(self) -> float:
        """A clock that runs with the processor time of all the processes."""
        return time.process_time() + sum(self._helper_cpu_s.values())

    def _run(self, shares: list[Trials]) -> list[Results]:
        try:
            futures = [
                helper.submit(_evaluate, self._evaluator, share)
                for helper, share in zip(self._helpers, shares[1:], strict=False)
            ]
            results = [self._evaluator(shares[0])]
            for number, future in enumerate(futures):
                result, self._helper_cpu_s[number] = future.result()
                results.append(result)
        except BrokenExecutor as error:
            raise BodyBrainError(
                "A worker process died. It may have been killed, or have run out of memory: "
                "if so, use fewer --workers."
            ) from error
        return results


def _evaluate(evaluator: Evaluator, trials: Trials) -> tuple[Results, float]:
    results = evaluator(trials)
    if not gc.get_freeze_count():
        gc.freeze()  # loky collects garbage every second, and would walk all of numba each time
    return results, time.process_time()


def _start_helper(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
