"""Random streams keyed by what they are for, never by lane, worker or order of arrival."""

import zlib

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
