from datetime import datetime, timedelta

import numpy as np
import polars as pl

from eventlens.base.text.words import index_words
from eventlens.detection.bursts import cut_bursts
from eventlens.detection.pipeline import find_events
from eventlens.detection.sight import LEAST, Sight
from eventlens.read import read
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.looks import Looks

NOON = datetime(2015, 6, 12, 12)
SCENES = np.random.default_rng(0).normal(size=(12, 64))


def library(*shots):
    """Each shot is its scene, its hours after noon or None, and its folder."""
    scenes, hours, folders = zip(*shots, strict=True)
    table = {
        "id": range(len(shots)),
        "user": "ann",
        "taken": [None if h is None else NOON + timedelta(hours=h) for h in hours],
        "path": [f"{folder}/{n}.jpg" for n, folder in enumerate(folders)],
    }
    items = read([pl.DataFrame(table)]).items.with_columns(kind=pl.lit("photo"))
    vectors = unit(SCENES[list(scenes)] + np.random.default_rng(1).normal(0, 0.4, (len(shots), 64)))
    asked = []

    def best(rows):
        asked.extend(rows)
        return vectors[rows]

    has, stack = np.ones(len(shots), bool), np.arange(len(shots), dtype=np.int32)
    return items, Looks(has, stack, vectors.__getitem__, best, "basic", "siglip"), asked


def occasions(count=4):
    return [(scene, 200 * scene + n / 10, "all") for scene in range(count) for n in range(30)]


def members(items, looks):
    return find_events(items, index_words(items), looks=looks).members


def test_undated_pictures_join_the_event_they_look_like_and_strangers_their_folder():
    items, looks, _ = library(*occasions(), (2, None, "all"), (0, None, "loose"), (9, None, "all"))
    found = members(items, looks)
    assert found["event"].tail(3).to_list() == [2, 0, 4]
    assert found["time"].tail(3).to_list() == [NOON + timedelta(hours=400), NOON, None]


def test_an_undated_picture_that_fits_two_events_joins_neither():
    again = [(2, 9000 + n / 10, "all") for n in range(30)]
    items, looks, _ = library(*occasions(), *again, (2, None, "all"))
    assert members(items, looks)["time"][-1] is None


def test_each_folder_of_undated_pictures_is_an_event():
    albums = [(scene, None, f"album{scene}") for scene in (7, 8) for _ in range(5)]
    items, looks, asked = library(*occasions(), *albums)
    assert members(items, looks)["event"].tail(10).to_list() == [4] * 5 + [5] * 5
    assert not asked


def test_an_undated_copy_follows_its_original():
    items, looks, _ = library(*occasions(), (9, None, "chat"), (9, None, "chat"))
    looks.stack[-1] = 35
    assert members(items, looks)["event"].tail(2).to_list() == [4, 1]


def test_pixels_tip_doubtful_links_and_skip_clear_ones():
    items, looks, asked = library(*occasions(8), (0, 9, "all"))
    sight = Sight(looks, cut_bursts(items, index_words(items)))
    group, pairs = np.arange(9), np.array([[1, 0], [2, 0]])
    assert not sight.weigh(group, pairs, np.array([9.0, -9.0])).any()
    assert not asked
    alike, unlike = sight.weigh(group, pairs, np.zeros(2))
    assert alike > 1
    assert unlike == LEAST


def test_a_copy_makes_distant_bursts_candidates():
    items, looks, _ = library(*occasions())
    looks.stack[-1] = 0
    assert Sight(looks, cut_bursts(items, index_words(items))).candidates().tolist() == [[3, 0]]
