import json
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from typer.testing import CliRunner

from eventlens import Collection, InputError, summarize
from eventlens.cli.commands import app
from eventlens.query.summary import certh
from eventlens.query.summary.pixels import scenes
from eventlens.query.summary.stored import pixel_facts
from eventlens.query.summary.words import FIELDS, Words
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.pictures import BASIC, GIVEN, Pictures

START = datetime(2024, 6, 1, 10)
both_methods = pytest.mark.parametrize("method", ["auto", "certh2015"])
quick = settings(max_examples=15, deadline=None, derandomize=True)
seeds = st.integers(0, 10_000)


def photos(size, **columns):
    taken = [START + timedelta(seconds=20 * row) for row in range(size)]
    return pl.DataFrame({"id": range(size), "taken": taken, **columns})


def random_event(seed, size=40):
    dice = np.random.default_rng(seed)
    minutes = np.sort(dice.integers(3, size=size) * 1440 + dice.integers(300, size=size))
    texts = {
        field: [" ".join(dice.choice(list("abcdefghij"), dice.integers(1, 4))) for _ in minutes]
        for field in FIELDS
    }
    taken = [START + timedelta(minutes=int(minute)) for minute in minutes]
    table = photos(size, taken=taken, user=dice.choice(list("xyz"), size), **texts)
    return table.with_columns(pl.col("id") + 100), dice.normal(size=(size, 4))


def plain_tf_idf(texts):
    counts = np.array([[text.split().count(word) for word in "abcdefghij"] for text in texts])
    return unit(counts * np.log((len(texts) + 1) / (counts > 0).sum(axis=0).clip(1)))


def plain_divrank(weights, prior):
    size = len(prior)
    p0 = np.eye(size)
    for u in np.flatnonzero(weights.sum(axis=1)):
        p0[u] = 0.25 * weights[u] / weights[u].sum()
        p0[u, u] = 0.75
    scores = prior
    for _ in range(1000):
        walk = p0 * scores / (p0 @ scores)[:, None]
        scores, before = 0.1 * prior + 0.9 * scores @ walk, scores
        if np.abs(scores - before).sum() < 1e-6:
            break
    return scores


def plain_summary(table, vectors, reposts, length):
    looks = scenes(unit(vectors))
    fields = [plain_tf_idf(table[field]) for field in FIELDS]
    words = plain_tf_idf([" ".join(row) for row in table.select(FIELDS).rows()])
    days, rankings = table["taken"].dt.date().to_numpy(), []
    for day in np.unique(days):
        rows = np.flatnonzero(days == day)
        coverage = np.mean([f[rows] @ unit(f[rows].sum(axis=0)) for f in fields], axis=0)
        prior = np.log2(2 + reposts[rows]) * (1 + coverage)
        alike = words[rows] @ words[rows].T + (looks[rows] @ looks[rows].T).clip(0)
        np.fill_diagonal(alike, 0)
        near = (-alike).argsort(axis=1).argsort(axis=1) < 10
        scores = plain_divrank(alike * (near | near.T), prior / prior.sum())
        rankings.append(rows[np.argsort(-scores)])
    chosen, later = [], len(table)

    def fill(ranking, total):
        for row in ranking:
            far = all(np.linalg.norm(looks[row] - looks[pick]) >= 0.5**0.5 for pick in chosen)
            if far and len(chosen) < total:
                chosen.append(row)

    for ranking in rankings:
        fill(ranking, len(chosen) + int((length - len(chosen)) / later * len(ranking) + 0.5))
        later -= len(ranking)
    for ranking in rankings:
        fill(ranking, length)
    return table["id"].gather(sorted(chosen)).to_list()


@quick
@given(seeds, st.integers(1, 25))
def test_the_papers_method_matches_a_plain_reference(seed, length):
    table, vectors = random_event(seed)
    reposts = np.random.default_rng(seed).integers(50, size=len(table))
    found = summarize(
        table.with_columns(retweet_count=reposts), length, vectors, method="certh2015"
    )
    assert found == plain_summary(table, vectors, reposts, length)


@quick
@given(seeds)
def test_divrank_matches_the_dense_walk(seed):
    dice = np.random.default_rng(seed)
    weights = np.triu(dice.random((12, 12)) * (dice.random((12, 12)) < 0.2), 1)
    weights, prior = weights + weights.T, dice.dirichlet(np.ones(12))
    scores = certh.divrank(certh.Graph(*weights.nonzero(), weights[weights.nonzero()]), prior)
    assert scores.sum() == pytest.approx(1)
    assert scores == pytest.approx(plain_divrank(weights, prior), abs=1e-5)


def test_word_cosines_match_dense_tf_idf():
    table, _ = random_event(0)
    dense = plain_tf_idf(table["title"])
    assert Words.of(table, ("title",)).cosines() == pytest.approx(dense @ dense.T, abs=1e-5)


@pytest.mark.slow
@both_methods
@quick
@given(seed=seeds, scale=st.sampled_from([2.0**-80, 1, 2.0**80]), size=st.sampled_from([30, 450]))
def test_row_order_and_scale_change_nothing(method, seed, scale, size):
    table, vectors = random_event(seed, size)
    order = np.random.default_rng(seed).permutation(size)
    shuffled = summarize(table[order], 8, vectors[order] * scale, method=method)
    assert shuffled == summarize(table, 8, vectors, method=method)


@both_methods
@pytest.mark.parametrize("size", [20, 1500])
def test_copies_of_a_vector_are_shown_once(method, size):
    dice = np.random.default_rng(0)
    picture = np.concatenate([np.zeros(size - 4, int), [1, 2, 3, 4]])
    vectors = dice.normal(size=(5, 64))[picture] + dice.normal(0, 0.002, (size, 64))
    picks = picture[summarize(photos(size), 10, vectors, method=method)].tolist()
    assert len(picks) == len(set(picks))
    assert method != "auto" or len(picks) == 5


@both_methods
def test_reposts_give_way_to_their_original(method):
    news = "The old bridge over the river is closed tonight after a lorry struck its northern pier"
    news += ", police say"
    texts = [news, f"RT @ann: {news} http://t.co/1", f"wow RT @bo: RT @ann: {news[:93]}…"]
    table = photos(5, title=[*texts, "Long queues in town", "long queues in town!"])
    assert summarize(table, 5, method=method) == [0, 3]


def test_photos_that_share_a_title_are_no_copies():
    assert len(summarize(photos(30, title=["Summer in Spain"] * 30), 10)) == 10


def test_small_days_users_scenes_and_places_are_covered():
    group = np.repeat(range(4), [900, 60, 25, 15])
    dice = np.random.default_rng(0)
    days = photos(1000).with_columns(pl.col("taken") + pl.duration(days=pl.Series(group)))
    assert set(group[summarize(days, 4)]) == {0, 1, 2, 3}
    assert np.bincount(group[summarize(days, 12)]).argmax() == 0
    group = dice.permutation(group)
    assert len(set(group[summarize(photos(1000, user=group), 4)])) == 4
    assert len(set(group[summarize(photos(1000, lat=45 + group / 9, lon=[5.0] * 1000), 8)])) == 4
    vectors = dice.normal(size=(4, 64))[group] + dice.normal(0, 0.3, (1000, 64))
    assert len(set(group[summarize(photos(1000), 4, vectors)])) == 4


@pytest.mark.parametrize("n", [0, 1, 250, 700, 10**9])
def test_any_length(n):
    assert len(set(summarize(photos(700), n))) == min(n, 700)


@both_methods
def test_a_time_range(method):
    table, vectors = random_event(1)
    picks = summarize(table, 3, vectors, since="2024-06-02", until="2024-06-02", method=method)
    assert table.filter(pl.col("id").is_in(picks))["taken"].dt.day().to_list() == [2, 2, 2]
    assert summarize(table, 3, since="2030", method=method) == []


@both_methods
def test_tables_without_times_or_ids(method, tmp_path):
    vectors = np.eye(3)
    frame = pd.DataFrame({"Photo ID": np.array([7, 8, 9], object)})
    assert summarize(frame, 3, vectors, method=method) == [7, 8, 9]
    undated = pl.DataFrame({"id": [" a", "b", "c"], "taken": [None, START, None]})
    assert summarize(undated, 3, vectors, method=method) == ["b", " a", "c"]
    (tmp_path / "t.csv").write_text("title;user\ncat;ann\ndog;bo\n")
    assert sorted(summarize(tmp_path / "t.csv", 3, method=method)) == [0, 1]
    assert summarize(undated.clear(), 3, method=method) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": -1}, "whole number"),
        ({"vectors": np.ones((2, 3))}, "one row for each"),
        ({"method": "best"}, "no summary method"),
        ({"since": "soon"}, "no clear date"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        summarize(photos(5), **arguments)


def test_a_stored_event_shows_the_sharpest_of_each_stack(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for scene in range(3):
        blocks = np.random.default_rng(scene).integers(256, size=(12, 16, 3), dtype=np.uint8)
        picture = Image.fromarray(blocks).resize((320, 240), Image.Resampling.NEAREST)
        for second, (name, blur) in enumerate([("soft", 1.2), ("sharp", 0)]):
            exif = Image.Exif()
            exif.get_ifd(0x8769)[0x9003] = f"2024:06:01 10:0{scene}:0{second}"
            shot = picture.filter(ImageFilter.GaussianBlur(blur))
            shot.save(folder / f"{scene}-{name}.jpg", exif=exif)
    collection = Collection(store := tmp_path / "store")
    collection.add(folder, vision="basic")
    picks = collection.summary(1, 6)
    assert [path[-11:] for path in picks["path"]] == [f"{n}-sharp.jpg" for n in range(3)]
    assert picks.columns == collection.event(1).members.columns
    assert summarize(folder, 6) == picks["id"].to_list()
    result = CliRunner().invoke(app, ["summary", "1", "-n", "6", "--store", str(store), "--json"])
    assert [item["id"] for item in json.loads(result.stdout)] == picks["id"].to_list()


@pytest.mark.parametrize(
    ("given_widths", "width", "known"),
    [([7], 4, 5), ([7, 3], 4, 5), ([7, 7, 7, 3], 7, 3), ([7] * 5, 7, 5)],
)
def test_a_few_given_vectors_do_not_hide_the_pictures(given_widths, width, known):
    ids = list("abcde")
    with closing(Pictures(None)) as pictures:
        pictures.put_vectors(BASIC, ids, np.ones((5, 4)))
        for id, size in zip(ids, given_widths, strict=False):
            pictures.put_vectors(GIVEN, [id], np.ones((1, size)))
        vectors = pixel_facts(pl.Series(ids), pictures).vectors(np.arange(5))
    assert vectors.shape == (5, width) and vectors.any(axis=1).sum() == known
