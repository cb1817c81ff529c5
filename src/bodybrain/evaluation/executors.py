"""Calling one function on many jobs, in other processes."""

import os
import signal
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, Self, cast

import cloudpickle
import numpy as np
from loky.backend import get_context

from bodybrain.core.errors import BodyBrainError

Function = Callable[[Any], Any]

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
DIED = (
    "A worker process died. It may have been killed, or have run out of memory: "
    "if so, use fewer --workers."
)


class Outcome(NamedTuple):
    result: Any
    error: str = ""
    cpu_seconds: float = 0.0


def attempt(function: Function, job: Any) -> Outcome:
    began = time.process_time()
    try:
        return Outcome(function(job), "", time.process_time() - began)
    except BodyBrainError as error:
        return Outcome(None, str(error))
    except Exception:
        return Outcome(None, traceback.format_exc())


class Executor(ABC):
    """Use it as a context manager."""

    local: bool
    """Whether the jobs run on this machine, and see its files."""

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many jobs run at once."""

    @abstractmethod
    def submit(self, key: int, job: Any) -> None: ...

    @abstractmethod
    def collect(self) -> tuple[int, Outcome]:
        """Wait for any job to end."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Processes(Executor):
    """A generation lasts some tens of milliseconds, so each helper has a plain pipe: a pool's
    queues and threads would take a tenth of that. A helper that dies fails its own job alone."""

    local = True

    def __init__(self, function: Function, count: int) -> None:
        keep_freed_memory()
        # cloudpickle can send a task that was defined in a script or a notebook.
        self._function, self._count = cloudpickle.dumps(function), count
        self._helpers: dict[Connection, Any] = {}
        self._busy: dict[Connection, int] = {}
        self._waiting: deque[tuple[int, Any]] = deque()

    @property
    def slots(self) -> int:
        return self._count

    def submit(self, key: int, job: Any) -> None:
        self._waiting.append((key, job))
        self._dispatch()

    def collect(self) -> tuple[int, Outcome]:
        pipe = cast(Connection, wait(self._busy)[0])
        key = self._busy.pop(pipe)
        try:
            outcome = pipe.recv()
        except (EOFError, OSError):
            outcome = Outcome(None, DIED)
            self._dismiss(pipe)
        self._dispatch()
        return key, outcome

    def close(self) -> None:
        for pipe in list(self._helpers):
            self._dismiss(pipe)

    def _dispatch(self) -> None:
        if self._waiting and len(self._busy) < self._count:
            pipe = next((p for p in self._helpers if p not in self._busy), None) or self._hire()
            self._busy[pipe], job = self._waiting.popleft()
            with suppress(OSError):  # `collect` finds that it has died
                pipe.send(job)

    def _hire(self) -> Connection:
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        context = get_context("loky")
        ours, theirs = context.Pipe()
        with theirs:
            arguments = theirs, self._function, os.getpid()
            helper = context.Process(target=_serve, args=arguments, daemon=True, env=_ONE_THREAD)
            helper.start()
        self._helpers[ours] = helper
        return cast(Connection, ours)

    def _dismiss(self, pipe: Connection) -> None:
        helper = self._helpers.pop(pipe)
        helper.terminate()
        helper.join()
        pipe.close()


def _serve(pipe: Connection, pickled: bytes, parent: int) -> None:
    """A helper's life. None outlives a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    keep_freed_memory()
    function = cloudpickle.loads(pickled)
    with suppress(EOFError, OSError):
        while True:
            pipe.send(attempt(function, pipe.recv()))


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def keep_freed_memory() -> None:
    """Once glibc has freed a large block, it stops handing smaller ones back to the system.

    Otherwise every generation would fault its arrays in again, page by page.
    """
    np.empty(30 << 20, np.uint8)
