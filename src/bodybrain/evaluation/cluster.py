"""Jobs on a Dask cluster. Each carries all that it needs, so Dask can run it again elsewhere."""

import hashlib
import logging
import threading
import time
from functools import cache, lru_cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from bodybrain.core.errors import BodyBrainError, UserError, needing
from bodybrain.evaluation.executors import Executor, Function, Outcome, attempt, keep_freed_memory

CONNECT_S = 4
COUNT_PERIOD_S = 2.0
"""Workers come and go."""

logger = logging.getLogger("bodybrain")
_ONE_AT_A_TIME = threading.Lock()
"""DEAP and neat-python draw from the global generators, which a worker's threads share."""


class Cluster(Executor):
    local = False

    def __init__(self, function: Function, address: str) -> None:
        with needing("dask", "A scheduler"):
            from distributed import Client
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler answers at {address} ({error}). Give the address that "
                "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
            ) from None
        self._address, self._function = address, cloudpickle.dumps(function)
        self._ended: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        self._counted, self._due = 0, 0.0
        if not self._client.nthreads():
            logger.warning("The scheduler at %s has no workers yet. Waiting for some.", address)

    @property
    def slots(self) -> int:
        if time.monotonic() > self._due:
            try:
                self._counted = len(self._client.nthreads())
            except OSError as error:
                raise self._lost(error) from None
            self._due = time.monotonic() + COUNT_PERIOD_S
        return max(self._counted, 1)

    def submit(self, key: int, job: Any) -> None:
        parcel = _source_hash(), self._function, cloudpickle.dumps(job)
        try:
            future = self._client.submit(_call, *parcel, pure=False)
        except Exception as error:
            raise self._lost(error) from None
        future.add_done_callback(lambda done: self._ended.put((key, done)))

    def collect(self) -> tuple[int, Outcome]:
        key, future = self._ended.get()
        try:
            return key, future.result()
        except Exception as error:
            if future.status != "error":
                raise self._lost(error) from None
            return key, Outcome(None, f"The cluster could not run it: {error!r}")

    def close(self) -> None:
        self._client.close()

    def _lost(self, error: Exception) -> BodyBrainError:
        return BodyBrainError(f"The scheduler at {self._address} has gone ({error}). Restart it.")


def _call(source_hash: str, function: bytes, job: bytes) -> Outcome:
    if source_hash != _source_hash():
        raise RuntimeError("a worker has another release of bodybrain. Install the same on all.")
    with _ONE_AT_A_TIME:
        return attempt(_loaded(function), cloudpickle.loads(job))


@lru_cache(maxsize=4)
def _loaded(function: bytes) -> Any:
    keep_freed_memory()
    loaded = cloudpickle.loads(function)
    threadpool_limits(1)
    return loaded


@cache
def _source_hash() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
