"""The vector type, its functions and its random numbers, against numpy and scipy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import stats

from bodybrain.core.lane_records import record, record_dtype
from bodybrain.core.lanemath import cos_sin, log2, tanh
from bodybrain.core.lanes import aligned_zeros, gather_pair, load, store, where
from bodybrain.core.noise import Noise, gaussian
from bodybrain.core.seeds import episode_seeds


@njit
def functions(x, out):
    for block in range(x.shape[1] // 16):
        value = load(x, 0, block)
        cos, sin = cos_sin(value)
        mixed = where((value > 1) & ~(value >= 2), -value / 4, 3 - abs(value) * 2)
        for row, result in enumerate((cos, sin, tanh(value), log2(abs(value)), mixed)):
            store(out, row, block, result)


@njit
def look_up(table, index, records):
    item = record(records, 1)
    item.left, item.right = gather_pair(table, 1, load(index, 0, 0))
    item.right += 0.5


def test_functions_are_as_exact_as_they_say():
    x = np.linspace(-100, 100, 64_000, dtype=np.float32)
    out = np.empty((5, len(x)), np.float32)
    functions(x[None], out)
    x = x.astype(float)
    mixed = np.where((x > 1) & (x < 2), -x / 4, 3 - abs(x) * 2)
    errors = abs(out - [np.cos(x), np.sin(x), np.tanh(x), np.log2(abs(x)), mixed]).max(axis=1)
    assert (errors < [3e-7, 3e-7, 2e-6, 2e-4, 1e-5]).all(), errors


@given(st.lists(st.integers(0, 8), min_size=16, max_size=16))
def test_each_lane_gathers_from_its_own_row(index):
    table = np.arange(320, dtype=np.float32).reshape(32, 10)
    records = aligned_zeros((2,), record_dtype(["left", "right"]))
    look_up(table, np.array([index], np.float32), records)
    assert records[1]["left"].tolist() == table[range(16, 32), index].tolist()
    assert records[1]["right"].tolist() == (records[1]["left"] + 1.5).tolist()
    assert not records[0]["left"].any()


def test_noise_is_normal_and_uncorrelated():
    values = aligned_zeros((4000, 64))
    Noise(np.arange(64, dtype=np.uint64), "test").add_normal(values, 2.0)  # neighbouring seeds
    assert stats.kstest(values.ravel() / 2, "norm").pvalue > 0.01
    assert abs(stats.kurtosis(values.ravel())) < 0.05
    assert abs(np.corrcoef(values.T) - np.eye(64)).max() < 4.5 / 4000**0.5
    assert abs(np.corrcoef(values[1:].ravel(), values[:-1].ravel())[0, 1]) < 0.01


def test_uniform_noise_and_tables():
    values = Noise(episode_seeds(16, 0, "test"), "test").uniform(5000)
    assert stats.kstest(values.ravel(), "uniform", (-1, 2)).pvalue > 0.01
    table = gaussian((300, 37), 0.5, np.random.default_rng(0))
    assert table.shape == (300, 37)
    assert stats.kstest(table.ravel() / 0.5, "norm").pvalue > 0.01


def test_a_stream_depends_on_its_seed_and_purpose_alone():
    seeds = episode_seeds(32, 0, "test")
    whole, backwards = Noise(seeds, "a").uniform(6), Noise(seeds[::-1][:16], "a")
    in_two_draws = np.vstack([backwards.uniform(2), backwards.uniform(4)])
    assert np.array_equal(in_two_draws, whole[:, ::-1][:, :16])
    assert not np.isin(Noise(seeds, "b").uniform(6), whole).any()


def test_neighbouring_runs_and_generations_share_no_episode():
    keys = [(seed, purpose, g) for seed in range(4) for purpose in "ab" for g in range(4)]
    seeds = np.concatenate([episode_seeds(50, *key) for key in keys])
    assert len(set(seeds)) == len(seeds)


def test_noise_refuses_a_batch_that_it_would_overrun():
    with pytest.raises(ValueError, match="multiple of 16"):
        Noise(np.zeros(5, np.uint64), "test")
