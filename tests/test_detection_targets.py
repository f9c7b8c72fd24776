"""The accuracy that the defaults must keep. The prior was trained on most of the real sets."""

from statistics import mean

import pytest

from benchmarks import datasets
from benchmarks.unlabelled import FESTIVAL_WEEK, festival_share
from eventlens.base.text.words import index_words
from eventlens.detection.pipeline import find_events
from eventlens.evaluate import chance
from eventlens.evaluate.real_sets import load_set
from eventlens.evaluate.scores import score


def detect(items):
    return find_events(items, index_words(items)).members["event"]


def scores(labelled):
    found = labelled.items.select("id", "user", event=detect(labelled.items))
    return score(labelled.truth, found, shuffles=1)


def test_simulated_photos_of_unseen_seeds():
    seeds = range(datasets.FIRST_TEST_SEED, datasets.FIRST_TEST_SEED + 8)
    results = [scores(datasets.simulated("sim-photos", 20_000, seed)) for seed in seeds]
    assert mean(result.f1 for result in results) >= 0.96
    assert mean(result.cross_user_f1 for result in results) >= 0.88


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("lyon/all", 0.96),
        ("sed2013", 0.97),
        ("tweets/day", 0.93),
        ("tweets/sparse", 0.95),
        ("posts/english", 0.88),
        ("posts/french", 0.82),
        ("posts/headlines", 0.85),
        ("posts/dutch", 0.90),
    ],
)
def test_labelled_real_sets(real_data, name, target):
    assert scores(datasets.real(name, real_data)).f1 >= target


def test_lyon_joins_and_festival(real_data):
    items = load_set(real_data, "lyon/with-users")
    events = detect(items)
    result = chance.check(items, detect, events=events, among=~FESTIVAL_WEEK)
    assert result.joins >= 370
    assert result.joins_among >= 110
    assert result.chance_share <= 0.10
    assert festival_share(items, events) >= 0.90
