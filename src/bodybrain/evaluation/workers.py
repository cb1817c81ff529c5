"""Sharing trials among processes. Who runs a trial never changes its result."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, Self

import cloudpickle
import numpy as np
from loky.backend import get_context

from bodybrain.core.arrays import WIDTH
from bodybrain.core.errors import BodyBrainError
from bodybrain.core.protocols import Evaluator
from bodybrain.core.records import Results, Trials

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


class Workers:
    """An `Evaluator` that splits its trials between this process and `count - 1` helpers.

    A generation lasts some tens of milliseconds, so each helper has a plain pipe: a pool's queues
    and threads would take a tenth of that. Use it as a context manager.
    """

    def __init__(self, evaluator: Evaluator, count: int) -> None:
        self._evaluator, self._count = evaluator, count
        self._helpers: dict[Connection, Any] = {}
        self._helper_cpu_s: dict[Connection, float] = {}

    def __enter__(self) -> Self:
        _keep_freed_memory()
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        context = get_context("loky")
        for _ in range(self._count - 1):
            ours, theirs = context.Pipe()
            with theirs:
                helper = context.Process(
                    target=_serve, args=(theirs,), daemon=True, env=_ONE_THREAD
                )
                helper.start()
            self._helpers[ours] = helper
        with _watching():
            for pipe in self._helpers:
                # cloudpickle can send a task that was defined in a script or a notebook.
                pipe.send_bytes(cloudpickle.dumps(self._evaluator))
        return self

    def __exit__(self, *_: object) -> None:
        for pipe, helper in self._helpers.items():
            helper.terminate()
            helper.join()
            pipe.close()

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
        pipes = list(self._helpers)[: len(shares) - 1]
        with _watching():
            for pipe, share in zip(pipes, shares[1:], strict=True):
                pipe.send(share)
        results = [self._evaluator(shares[0])]
        for pipe, share in zip(pipes, shares[1:], strict=True):
            with _watching():
                result, self._helper_cpu_s[pipe] = pipe.recv()
            # A share that raised is run again here, where the user sees the whole traceback.
            results.append(result or self._evaluator(share))
        return results


@contextmanager
def _watching() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise BodyBrainError(
            "A worker process died. It may have been killed, or have run out of memory: "
            "if so, use fewer --workers."
        ) from error


def _serve(pipe: Connection) -> None:
    """A helper's life. It ends with its pipe, so none outlives a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    _keep_freed_memory()
    with suppress(EOFError, OSError):
        evaluator = pipe.recv()
        while True:
            trials, results = pipe.recv(), None
            with suppress(Exception):
                results = evaluator(trials)
            pipe.send((results, time.process_time()))


def _keep_freed_memory() -> None:
    """Once glibc has freed a large block, it stops handing smaller ones back to the system.

    Otherwise every generation would fault its arrays in again, page by page.
    """
    np.empty(30 << 20, np.uint8)
