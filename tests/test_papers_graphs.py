from collections import Counter
from itertools import combinations
from math import sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens.detection.papers import scan, window
from eventlens.detection.papers.recipe import make_recipe
from eventlens.detection.papers.stages import number_events


def as_edges(pairs):
    return np.array(sorted({(max(p), min(p)) for p in pairs}), np.int32).reshape(-1, 2)


def clique(nodes):
    return list(combinations(nodes, 2))


def random_edges(seed, size):
    random = np.random.default_rng(seed)
    group = random.integers(4, size=size)
    inside, across = random.uniform(0.3, 1), random.uniform(0, 0.2)
    chance = np.where(group[:, None] == group, inside, across)
    return as_edges(p for p in clique(range(size)) if random.random() < chance[p])


def plain_scan(size, edges, epsilon, mu, hub_edges, outliers_join):
    around = [{u} for u in range(size)]
    for u, v in edges.tolist():
        around[u].add(v), around[v].add(u)

    def sigma(u, v):
        return len(around[u] & around[v]) / sqrt(len(around[u]) * len(around[v]))

    strong = [{v for v in around[u] - {u} if sigma(u, v) > epsilon} for u in range(size)]
    cores, label = {u for u in range(size) if len(strong[u]) >= mu}, {}
    for first in sorted(cores):
        waiting = [first]
        while waiting:
            if (u := waiting.pop()) not in label:
                label[u] = first
                waiting += strong[u] & cores
    for u in set(range(size)) - cores:
        if near := strong[u] & cores:
            label[u] = label[min(near, key=lambda v: (-sigma(u, v), v))]
    final, also = dict(label), set()
    for u in set(range(size)) - set(label):
        counts = Counter(label[v] for v in around[u] if v in label)
        joined = sorted((-n, cluster) for cluster, n in counts.items() if n > hub_edges)
        if joined and (outliers_join or len(counts) > 1):
            final[u] = joined[0][1]
            also |= {(u, cluster) for _, cluster in joined[1:]}
    return [final.get(u, -1) for u in range(size)], also


@settings(max_examples=200)
@given(
    st.integers(0, 999),
    st.integers(0, 40),
    st.sampled_from([0.3, 0.5, 0.6, 0.7]),
    st.integers(1, 5),
    st.integers(0, 2),
    st.booleans(),
)
def test_scan_equals_the_plain_reference(seed, size, epsilon, mu, hub_edges, outliers_join):
    edges = random_edges(seed, size)
    graph = scan.build_graph(size, edges)
    label, also = scan.attach(graph, scan.scan(graph, epsilon, mu), hub_edges, outliers_join)
    expected = plain_scan(size, edges, epsilon, mu, hub_edges, outliers_join)
    assert (label.tolist(), set(map(tuple, also.tolist()))) == expected


def test_many_jobs_give_the_same_similarities(monkeypatch):
    edges = random_edges(1, 60)
    whole = scan.build_graph(60, edges).sigma
    monkeypatch.setattr(scan, "EDGES_A_JOB", 7)
    assert scan.build_graph(60, edges).sigma.tolist() == whole.tolist()


def tracked(day, pairs, **tuning):
    windows = window.slide(np.array(day), as_edges(pairs))
    return number_events(window.track(len(day), windows, make_recipe("certh2015", tuning)))


def test_a_steady_event_stays_whole_unless_the_rule_is_read_literally():
    day, pairs = np.repeat(range(8), 12), clique(range(96))
    assert set(tracked(day, pairs).label) == {0}
    assert len(set(tracked(day, pairs, tracking="literal").label)) > 3


@pytest.mark.parametrize(("later", "events"), [(2, 1), (3, 2)])
def test_an_event_closes_after_three_days_without_a_photo(later, events):
    day = [0] * 40 + [later] * 10
    assert len(set(tracked(day, clique(range(50))).label)) == events


def test_events_of_under_ten_photos_become_single_items():
    day, pairs = [0] * 19, clique(range(10)) + clique(range(10, 19))
    assert tracked(day, pairs).label.tolist() == [0] * 10 + list(range(1, 10))
    assert tracked(day, pairs, min_size=9).label.tolist() == [0] * 10 + [1] * 9


def test_a_hub_joins_every_event_to_which_it_has_over_ten_edges():
    groups = [range(40), range(40, 80), range(80, 120)]
    spokes = [(120, v) for group, n in zip(groups, (11, 12, 10), strict=True) for v in group[:n]]
    label, also = tracked([0] * 121, [p for group in groups for p in clique(group)] + spokes)
    assert (label[120], also.tolist()) == (1, [[120, 0]])


@given(st.integers(0, 999), st.booleans())
def test_matches_equal_the_jaccard_of_plain_edge_sets(seed, literal):
    random, edges = np.random.default_rng(seed), random_edges(seed, 40)
    group, shift = random.integers(3, size=40), int(random.integers(1, 6))
    steps, sets = [], []
    for first, end, base in ((0, 40 - shift, 0), (shift, 40, 3)):
        cluster = np.where(random.random(40) < 0.1, -1, group + base)
        held = [
            (a, b)
            for a, b in edges.tolist()
            if b >= first and a < end and cluster[a] == cluster[b] >= 0
        ]
        steps.append(window._Step(first, cluster[first:end], as_edges(held) - first))
        held = [(a, b) for a, b in held if literal or (b >= shift and a < 40 - shift)]
        sets.append({c: {e for e in held if cluster[e[0]] == c} for c in range(base, base + 3)})
    expected = [
        [c, d]
        for c, old in sets[0].items()
        for d, new in sets[1].items()
        if len(old & new) > 0.6 * len(old | new)
    ]
    assert window._match(*steps, literal).tolist() == expected
