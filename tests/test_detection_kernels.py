"""The detector's loops, against slow and obvious references."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.detection.candidates import MEMORY, Route, distinct_pairs, follow
from eventlens.detection.habits import Uses
from eventlens.detection.linkage import SUPPORT, link
from eventlens.detection.pooling import LEAST, MEAN, MOST, TOTAL, pool
from eventlens.detection.tracks import sort_by
from eventlens.detection.usage import count_owners

RANDOM = st.integers(0, 10**6).map(np.random.default_rng)
KEY_SETS = st.lists(st.sets(st.integers(0, 4)).map(sorted), min_size=1, max_size=20)


def by_first_member(labels):
    number = {}
    return [number.setdefault(label, len(number)) for label in labels]


def flatten(key_sets):
    starts = np.cumsum([0, *map(len, key_sets)])
    return starts, np.array([key for keys in key_sets for key in keys], np.int32)


@given(st.lists(st.integers(0, 5), min_size=1).map(by_first_member), RANDOM)
def test_pool(group, rng):
    group = np.array(group, np.int32)
    values = np.where(rng.random((len(group), 4)) < 0.3, np.nan, rng.normal(size=(len(group), 4)))
    pooled = pool(values, [LEAST, MOST, TOTAL, MEAN], group, int(group.max()) + 1)
    for g, row in enumerate(pooled):
        for column, summary in enumerate((min, max, sum, np.mean)):
            known = [value for value in values[group == g, column] if not np.isnan(value)]
            assert row[column] == pytest.approx(summary(known) if known else np.nan, nan_ok=True)


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1))
def test_sort_by(rows):
    assert [rows[i] for i in sort_by(*np.array(rows).T)] == sorted(rows)


@given(KEY_SETS, RANDOM)
def test_count_owners(key_sets, rng):
    count, reach = len(key_sets), 3.0
    owner, when = rng.integers(3, size=count), rng.integers(40, size=count).astype(float)
    starts, keys = flatten(key_sets)
    burst = np.repeat(np.arange(count), np.diff(starts))
    owned, stated = (keys * 3 + owner[burst]).astype(np.int32), np.zeros(len(keys), bool)
    uses = Uses(starts, keys, owned, np.ones(len(keys)), stated)
    order = np.argsort(when).astype(np.int32)
    near, visits = count_owners(uses, order, when[order], reach)
    assert near.tolist() == [
        len(set(owner[burst[(keys == key) & (abs(when[burst] - when[b]) <= reach)]]))
        for b, key in zip(burst, keys, strict=True)
    ]
    for key in set(keys):
        times = [np.sort(when[burst[uses.owned == key * 3 + who]]) for who in range(3)]
        pauses = np.concatenate([np.diff(own, prepend=-np.inf) for own in times])
        # A pause of one to two reaches may count either way.
        assert (pauses > 2 * reach).sum() <= visits[key] <= (pauses > reach).sum()
    # In sentences every use counts, whoever's it is.
    near, visits = count_owners(uses._replace(stated=~stated), order, when[order], reach)
    assert near.tolist() == [
        ((keys == key) & (abs(when[burst] - when[b]) <= reach)).sum()
        for b, key in zip(burst, keys, strict=True)
    ]


@given(KEY_SETS, st.integers(1, 6), RANDOM)
def test_the_sweep_picks_the_best_remembered_partners(key_sets, partners, rng):
    count, horizon = len(key_sets), 30.0
    starts, keys = flatten(key_sets)
    hours = rng.uniform(0, 100, count).astype(np.float32)
    weight = rng.uniform(0.1, 5, len(keys)).astype(np.float32)
    order = np.argsort(hours).astype(np.int32)
    pairs = follow(Route(order, hours, starts, keys, weight, horizon, partners), count)
    held = [dict(zip(keys[a:b], weight[a:b], strict=True)) for a, b in pairwise(starts)]
    for position, burst in enumerate(order):
        votes = {}
        for key, own in held[burst].items():
            holders = [other for other in order[:position] if key in held[other]]
            for other in holders[-min(partners, MEMORY) :]:
                if (age := hours[burst] - hours[other]) <= horizon:
                    votes[other] = votes.get(other, 0) + own * held[other][key] / (24 + age)
        best = sorted(votes, key=votes.get, reverse=True)[:partners]
        assert pairs[pairs[:, 0] == burst, 1].tolist() == best


@given(st.integers(1, 12), st.sampled_from([0.0, 0.5, 0.85]), RANDOM)
def test_link(nodes, threshold, rng):
    drawn = rng.integers(nodes, size=(rng.integers(30), 2), dtype=np.int32)
    pairs = distinct_pairs(drawn)
    assert list(map(tuple, pairs)) == sorted({(max(p), min(p)) for p in drawn if p[0] != p[1]})
    chance, size = rng.beta(1, 0.4, len(pairs)).astype(np.float32), rng.uniform(1, 5, nodes)
    cluster, judged = np.arange(nodes), np.zeros(len(pairs), bool)
    for edge in np.argsort(-chance, kind="stable"):
        a, b = sorted(cluster[pairs[edge]])
        if chance[edge] > threshold and a != b and not judged[edge]:
            between = (np.sort(cluster[pairs]) == (a, b)).all(axis=1)
            judged |= between
            weight = size[pairs[between]].min(axis=1)
            smaller = min(size[cluster == a].sum(), size[cluster == b].sum())
            if weight @ chance[between] > threshold * max(weight.sum(), SUPPORT * smaller):
                cluster[cluster == b] = a
    assert link(pairs, chance, size, threshold).tolist() == by_first_member(cluster)


def test_one_bridge_does_not_join_two_crowds():
    crowd = [(a, b) for a in range(5) for b in range(a)]
    pairs = np.array([*crowd, *np.add(crowd, 5), (5, 4)], np.int32)
    chance = np.array([0.99] * 20 + [0.95], np.float32)
    assert link(pairs, chance, np.ones(10), 0.5).tolist() == [0] * 5 + [1] * 5
