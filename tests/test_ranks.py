"""Groups of entries: taking them, and joining their strings."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from eventlens.base import ranks


def random_starts(rng: np.random.Generator) -> np.ndarray:
    return np.append(0, np.cumsum(rng.choice([0, 0, 1, 2, 9], rng.integers(0, 20))))


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_joined_alike_however_few_at_a_time(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(ranks, "JOINED_AT_ONCE", 1 + seed)
    words, starts = ["a", "été", "雪", "quite a long string of words"], random_starts(rng)
    picks = rng.integers(0, len(words), starts[-1])
    expected = [",".join(words[n] for n in picks[a:b]) or None for a, b in pairwise(starts)]
    assert ranks.join_groups(pl.Series(words), starts, ",", picks).to_list() == expected
    assert ranks.join_groups(pl.Series(words)[picks], starts, ",").to_list() == expected


@pytest.mark.parametrize("seed", range(10))
def test_groups_are_taken_in_the_order_asked_for(seed):
    rng = np.random.default_rng(seed)
    starts = np.append(0, random_starts(rng))
    groups = rng.integers(0, len(starts) - 1, seed)
    taken = ranks.take_groups(starts, groups)
    assert [list(taken.entries[a:b]) for a, b in pairwise(taken.starts)] == [
        list(range(starts[group], starts[group + 1])) for group in groups
    ]
