"""Comparing conditions over seeds, with no assumption of a normal distribution."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

from bodybrain.core.arrays import Doubles
from bodybrain.core.seeds import generator

CONFIDENCE = 0.95
RESAMPLES = 2000


class Comparison(NamedTuple):
    a: str
    b: str
    p: float | None
    """Of a two-sided Mann-Whitney test, corrected over all pairs by Holm's method."""
    effect: float | None
    """The rank-biserial correlation: 1 if every run of a beats every run of b, and -1 if none.
    Both are None if either has no runs."""


def median_interval(samples: Doubles) -> Doubles:
    """(2, ...): the percentile bootstrap interval of the median over the first axis."""
    if len(samples) < 2:
        return np.full((2, *samples.shape[1:]), np.nan)
    found = stats.bootstrap(
        (samples,),
        np.median,
        n_resamples=RESAMPLES,
        batch=200,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=generator(0, "bootstrap"),
    )
    return np.array(found.confidence_interval)


def compare(groups: Mapping[str, Sequence[float]]) -> list[Comparison]:
    pairs = list(combinations(groups, 2))
    tests = {
        (a, b): stats.mannwhitneyu(groups[a], groups[b])
        for a, b in pairs
        if groups[a] and groups[b]
    }
    # Samples that are all one value give no p, and no evidence.
    raw = np.nan_to_num([test.pvalue for test in tests.values()], nan=1.0)
    found = {
        (a, b): (p, 2 * float(test.statistic) / (len(groups[a]) * len(groups[b])) - 1)
        for ((a, b), test), p in zip(tests.items(), holm(raw).tolist(), strict=True)
    }
    return [Comparison(*pair, *found.get(pair, (None, None))) for pair in pairs]


def holm(p: Doubles) -> Doubles:
    order = np.argsort(p)
    stepped = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.asarray(np.minimum(stepped, 1)[np.argsort(order)])
