"""Random streams keyed by what they are for, never by lane, worker or order of arrival."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bodybrain.core.arrays import Seeds


def purpose_key(purpose: str) -> int:
    return zlib.crc32(purpose.encode())


def _sequence(seed: int, purpose: str, *path: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(purpose_key(purpose), *path))


def generator(seed: int, purpose: str, *path: int) -> np.random.Generator:
    """The generator of run `seed` for one purpose, at a `path` such as a generation."""
    return np.random.default_rng(_sequence(seed, purpose, *path))


def episode_seeds(count: int, seed: int, purpose: str, *path: int) -> Seeds:
    """A seed for each of `count` episodes. Asking for more leaves the first ones as they were."""
    return _sequence(seed, purpose, *path).generate_state(count, np.uint64).astype(np.uint64)


@contextmanager
def seeded_globals(rng: np.random.Generator) -> Iterator[None]:
    """Lend `rng` to a library that draws from the global generators, and give the user's back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(rng.bytes(16))
    np.random.seed(rng.integers(2**32, size=4, dtype=np.uint32))
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
