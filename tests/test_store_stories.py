"""Stories in a store: how they grow, keep their ids, are edited and are erased."""

import random
import shutil
import sqlite3
import zipfile
from contextlib import closing, suppress
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import eventlens
from eventlens.base.errors import InputError
from eventlens.base.settings import Limits
from eventlens.run import stages
from eventlens.run.stories import describing, grouping
from eventlens.run.stories.leaders import find_leaders
from eventlens.store.snapshot import read
from eventlens.store.writer import writing

HOME = (52.37, 4.89)
# The first day of each, and where it leads.
TRIPS = {40: (41.15, -8.61), 90: (60.39, 5.32), 150: (45.44, 12.33)}
TRIP_DAYS = 5
WINDOWS = Limits(window_items=50)


def year(days=200):
    """A walk at home every third day, and an outing on each day of three trips."""
    away = {first + n: (first, n) for first in TRIPS for n in range(TRIP_DAYS)}
    rows = []
    for day in (day for day in range(days) if day in away or day % 3 == 0):
        first, n = away.get(day, (None, 0))
        lat, lon = TRIPS.get(first, HOME)
        rows += [
            {
                "id": f"{day}-{shot}",
                "user": "ada",
                "taken": datetime(2019, 1, 1, 11) + timedelta(days=day, minutes=3 * shot),
                "lat": lat + 0.2 * n + 0.002 * (day % 7),
                "lon": lon,
                "title": "".join(random.Random(day).choices("bdfgklmnprstaeiou", k=9)),
                "device": "Camera",
                "day": day,
            }
            for shot in range(6)
        ]
    return pl.DataFrame(rows)


def tables(collection):
    return read(
        collection.store, lambda store: (store.events("ORDER BY id"), store.stories("ORDER BY id"))
    )


def story_on(collection, day):
    return collection.items().filter(id=f"{day}-0")["story"].item()


def event_on(collection, day):
    return collection.items().filter(id=f"{day}-0")["event"].item()


def row(collection, story):
    return tables(collection)[1].filter(id=story).row(0, named=True)


def groups(items):
    return sorted(sorted(ids) for ids in items.group_by("story").agg("id")["id"].to_list())


def check_sums(collection):
    events, stories = tables(collection)
    sums = events.group_by(id="story").agg(pl.sum("items"), pl.max("end"), events=pl.len())
    assert sorted(sums.rows()) == sorted(stories.select(sums.columns).rows())
    assert stories.filter(pl.col("kind").is_null() != (pl.col("events") == 1)).is_empty()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    collection = eventlens.Collection(tmp_path_factory.mktemp("stories") / "store")
    collection.add(year())
    return collection


@pytest.fixture
def collection(original, tmp_path):
    return eventlens.Collection(shutil.copytree(original.store, tmp_path / "copy"))


def test_each_trip_is_one_story_with_or_without_a_store(original):
    trips = tables(original)[1].drop_nulls("kind")
    assert trips["kind", "items", "users"].rows() == [("trip", 6 * TRIP_DAYS, 1)] * len(TRIPS)
    assert original.runs()[-1].counts.stories == len(TRIPS)
    assert eventlens.detect(year()).items["story"].equals(original.items()["story"])
    check_sums(original)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"limits": WINDOWS}])
def test_a_story_grows_day_by_day_and_keeps_its_id(original, tmp_path, options):
    collection, items = eventlens.Collection(tmp_path / "store"), year(155)
    collection.add(items.filter(pl.col("day") <= 150), **options)
    before = collection.items()["id", "story"]
    for day in range(151, 155):
        run = collection.add(items.filter(day=day), **options)
        assert (run.counts.recomputed < run.counts.items) == bool(options)
        check_sums(collection)
    assert before.join(collection.items(), before.columns, "anti").is_empty()
    grown, whole = (row(one, story_on(one, 150)) for one in (collection, original))
    assert (grown["name"], grown["items"]) == (whole["name"], whole["items"])


@pytest.mark.slow
def test_ten_parts_and_ranges_give_the_stories_of_one_batch(original, tmp_path):
    parts, ranges = (eventlens.Collection(tmp_path / name) for name in ("parts", "ranges"))
    for part in year().iter_slices(year().height // 10 + 1):
        parts.add(part, limits=WINDOWS)
    year().write_csv(tmp_path / "year.csv")
    limits = Limits(range_bursts=12, memory_items=200)
    ranges.add(tmp_path / "year.csv", out_of_core=True, limits=limits)
    for one in (parts, ranges):
        assert groups(one.items()) == groups(original.items())
        check_sums(one)


def edit_at_random(collection, draw):
    events, edit = tables(collection)[0], collection.edit
    several = events.filter(pl.col("story").is_duplicated())
    (event, story), (other, other_story) = (
        draw.choice(some["id", "story"].rows()) for some in (several, events)
    )
    keys = collection.items().filter(event=event)["id"].to_list()
    return draw.choice(
        [
            lambda: edit.rename(story, f"Name {event}"),
            lambda: edit.type(story, "non-event"),
            lambda: edit.merge(other_story, story),
            lambda: edit.merge(story, other_story),
            lambda: edit.split(story, event),
            lambda: edit.move(event, to=other_story),
            lambda: edit.move_events(event, other),
            lambda: edit.merge(event, other),
            lambda: edit.merge(other, event),
            lambda: edit.split(event, keys[0]),
            lambda: edit.hide(*keys),
            lambda: edit.hide(keys[0]),
        ]
    )()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_any_edits_undo_exactly(collection, seed):
    draw, states = random.Random(seed), []
    while len(states) < 5:
        state = tables(collection)
        with suppress(InputError):
            edit_at_random(collection, draw)
            states.append(state)
        check_sums(collection)
    for state in reversed(states):
        collection.edit.undo()
        assert [table.rows() for table in tables(collection)] == [table.rows() for table in state]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"limits": WINDOWS}, {"out_of_core": True}])
def test_edits_last_through_later_runs(collection, options):
    porto, bergen, venice = (story_on(collection, day) for day in TRIPS)
    collection.edit.rename(porto, "Our Summer")
    collection.edit.merge(porto, bergen)
    later = collection.edit.split(venice, at="2019-06-03").other_story
    collection.edit.move(event_on(collection, 3), to=later)
    before = collection.items()["id", "story"]
    more = year().filter(day=154).with_columns(pl.col("id") + "b", pl.col("lat") + 0.3)
    collection.add(more.with_columns(pl.col("taken") + timedelta(days=1)), **options)
    assert before.join(collection.items(), before.columns, "anti").is_empty()
    assert collection.items().filter(id="154-0b")["story"].item() == later
    assert row(collection, porto)["name"].startswith("Our Summer")
    assert collection.story(bergen).id == porto
    check_sums(collection)
    for _ in range(4):
        collection.edit.undo()
    assert collection.items().filter(id="154-0b")["story"].item() == venice
    assert story_on(collection, 90) == bergen
    assert "Summer" not in row(collection, porto)["name"]


def test_an_edit_that_changes_nothing_or_is_built_on_is_refused(collection):
    porto, bergen, venice = (story_on(collection, day) for day in TRIPS)
    edit, walk = collection.edit, event_on(collection, 3)
    first = edit.merge(porto, bergen)
    edit.merge(porto, venice)
    for refused, cause in [
        (lambda: edit.undo(first.id), "builds on"),
        (lambda: edit.merge(porto, bergen), "two or more"),
        (lambda: edit.merge(porto, walk), "either events or stories"),
        (lambda: edit.split(porto, walk), "only events of"),
        (lambda: edit.split(porto, at="2030-01-01"), "one side"),
        (lambda: edit.move_events(walk), "with those"),
        (lambda: edit.rename("s9999", "x"), "no story"),
    ]:
        with pytest.raises(InputError, match=cause):
            refused()


@pytest.mark.slow
@pytest.mark.parametrize("limits", [Limits(), WINDOWS])
def test_removed_items_leave_no_word_in_their_story(collection, limits):
    gone, story = year().filter(day=44), story_on(collection, 40)
    word = gone["title"][0]
    collection.edit.split(story, event_on(collection, 41))  # It keeps the story's row for an undo.
    collection.edit.undo()
    with closing(sqlite3.connect(collection.store / "eventlens.db")) as db:
        assert db.execute("SELECT 1 FROM story_search(?)", [word]).fetchall()
    stages.remove(collection.store, gone["id"].to_list(), [], lambda _: None, limits)
    assert row(collection, story)["items"] == 6 * (TRIP_DAYS - 1)
    for file in collection.store.glob("eventlens.db*"):
        assert word.encode() not in file.read_bytes().lower()


def test_a_removed_users_home_is_forgotten(tmp_path):
    def homes():
        routines = read(collection.store, lambda store: store.statistics("routines"))
        return set(routines["lat"].drop_nulls().round())

    other = (
        year(60)
        .filter(pl.col("lat").round() == 52)
        .with_columns(pl.col("id") + "b", pl.col("lat") - 22.3, user=pl.lit("bo"))
    )
    other = other.with_columns(pl.col("taken") + timedelta(days=30), pl.col("title").str.reverse())
    collection = eventlens.Collection(tmp_path / "store")
    collection.add(pl.concat([year(), other]))
    assert homes() == {30, 52}
    counts = stages.remove(collection.store, [], ["bo"], lambda _: None, WINDOWS).counts
    assert counts.recomputed < counts.items
    assert homes() == {52}


def test_a_sampled_story_has_exact_counts(monkeypatch, tmp_path):
    monkeypatch.setattr(describing, "FEWEST_READ", 10)
    monkeypatch.setattr(describing, "READ_PER_ROOT", 0)
    collection = eventlens.Collection(tmp_path / "store")
    collection.add(year())
    assert row(collection, story_on(collection, 40))["items"] == 6 * TRIP_DAYS
    check_sums(collection)


def test_a_window_takes_along_the_event_that_new_items_speak_of(tmp_path):
    def posts(word, day):
        start = datetime(2019, 1, 1) + timedelta(days=day)
        return pl.DataFrame(
            {
                "id": f"{day}-{n}",
                "user": f"user{day}x{n}",
                "uploaded": start + timedelta(minutes=n),
                "title": f"#{word} the {word} storm has reached the coast",
            }
            for n in range(12)
        )

    collection = eventlens.Collection(tmp_path / "store")
    collection.add(pl.concat([posts("zelmira", 0), posts("quentor", 60), posts("varnak", 70)]))
    fresh = posts("quentor", 75).with_columns(tags=None)
    with writing(collection.store, lambda _: None) as writer:
        found = find_leaders(writer, fresh, fresh["uploaded"].dt.epoch("us"))
    assert found[0] == event_on(collection, 60)
    assert event_on(collection, 0) not in found


def test_words_join_the_trip_that_has_most_of_them_and_never_two_trips():
    votes = pl.DataFrame(
        {"event": [1, 2, 3, 4, 5], "story": [None, 7, 7, 7, None], "items": [1, 9, 1, 1, 1]}
    )
    trips = pl.DataFrame({"event": [1, 2, 4, 5], "trip": [0, 0, 1, 1]})
    found = grouping.unite(votes.with_columns(time=0), trips).sort("event")
    assert found["group"].rank("dense").to_list() == [1, 1, 1, 2, 2]


def test_each_event_of_format_1_is_a_story_before_and_after_its_migration(tmp_path):
    zipfile.ZipFile(Path(__file__).parent / "stores" / "format-1.zip").extractall(tmp_path)
    collection = eventlens.Collection(next(tmp_path.rglob("eventlens.db")).parent)
    events, stories = tables(collection)
    assert stories["id"].to_list() == events["story"].to_list() == [f"s{n}" for n in events["id"]]
    collection.edit.merge(*stories["id"][:2])
    assert tables(collection)[1]["events"].to_list() == [2] + [1] * (events.height - 2)
    collection.edit.undo()
    assert tables(collection)[1]["id", "items"].equals(stories["id", "items"])
