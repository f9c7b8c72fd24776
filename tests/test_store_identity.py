from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.base.items import SCHEMA
from eventlens.store.event_ids import assign_ids
from eventlens.store.identity import KEY, in_arrival_order, merge

NOON = datetime(2020, 5, 1, 12)
LATER = NOON + timedelta(days=40)
LONG = "51234567890"


def row(source="a", **fields):
    base = {"id": "1", "source": source, "user": "ana", "taken": NOON, "precision": "time"}
    return dict.fromkeys(SCHEMA) | base | fields


def table(rows):
    return pl.DataFrame(rows, schema=SCHEMA)


def add(*calls):
    """The items after adding each list of rows in turn, and the last merge."""
    items = None
    for run, rows in enumerate(calls, 1):
        next_key = 1 if items is None else items[KEY].max() + 1
        merged = merge(items, table(rows), next_key=next_key, run=run)
        items = merged.items
    return in_arrival_order(items), merged


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({}, {}, True),
        ({"title": "x"}, {"title": "y"}, False),
        ({"title": "Regatta"}, {"title": "Regatta at noon"}, True),
        ({"id": LONG, "title": "x"}, {"id": LONG, "title": "y"}, True),
        ({}, {"id": "2"}, False),
        ({}, {"user": "bo"}, False),
        ({}, {"taken": LATER}, False),
        ({"title": "x"}, {"user": None}, True),
        ({"user": None, "title": "x"}, {"user": None, "title": "y"}, False),
        ({"user": None, "title": "x", "tags": "t"}, {"title": "y", "tags": "t"}, True),
        ({"uploaded": LATER}, {"taken": None, "uploaded": LATER}, True),
        ({"uploaded": LATER}, {"taken": NOON + timedelta(1), "uploaded": LATER}, False),
        ({"utc_offset": 0}, {"taken": NOON + timedelta(hours=2), "utc_offset": 120}, True),
        ({"taken": None, "title": "x"}, {"taken": None, "title": "x"}, True),
        ({"taken": None, "title": "x"}, {"taken": None, "title": "y"}, False),
        ({}, {"taken": None}, False),
    ],
)
def test_content_decides_between_sources(first, second, same, together):
    a, b = [row("a", **first)], [row("b", **second)]
    items, _ = add(a + b) if together else add(a, b)
    assert items.height == (1 if same else 2)


@pytest.mark.parametrize("change", [{"taken": LATER}, {"user": "bo"}, {"title": None}])
def test_a_source_updates_its_own_item(change):
    edited = row(**{"title": "x"} | change)
    items, merged = add([row(title="x"), row(id="2")], [edited, row(id="2")])
    assert items.to_dicts() == [edited, row(id="2")]
    assert (merged.added, merged.updated, merged.changed.to_list()) == (0, 1, [0])


def test_a_thinner_copy_erases_nothing_whichever_source_comes_again():
    rich, thin = [row("a", title="x", utc_offset=60)], [row("b", tags="t")]
    for calls in ([rich, thin], [rich, thin, rich], [rich, thin, thin], [thin + rich, thin]):
        items, _ = add(*calls)
        assert items.select("title", "tags", "utc_offset").rows() == [("x", "t", 60)]


def test_an_item_is_updated_through_its_second_source():
    items, _ = add([row("a", id=LONG)], [row("b", id=LONG)], [row("b", id=LONG, taken=LATER)])
    assert items["taken"].to_list() == [LATER]


def test_an_overwritten_file_keeps_its_earlier_items_even_where_a_user_recurs():
    old = [row(id=str(n), user=f"old{n}") for n in range(5)]
    new = [row(id=str(n), user=f"new{n}" if n else "old0", taken=LATER) for n in range(5)]
    items, _ = add(old, new)
    assert items["source"].to_list() == ["a (before run 2)"] * 5 + ["a"] * 5
    assert add(old, new, old, new)[0].height == 10


def test_correcting_every_time_in_a_file_is_an_update():
    old = [row(id=str(n), title=title) for n, title in enumerate("abcde")]
    items, _ = add(old, [one | {"taken": LATER} for one in old])
    assert items["taken"].to_list() == [LATER] * 5


def test_a_row_without_a_user_does_not_unite_two_people():
    items, _ = add([row("a", user=None), row("b"), row("c", user="bo")])
    assert items["user"].to_list() == ["ana", "bo"]


@pytest.mark.parametrize("twin", [{"url": "y"}, {"taken": LATER}])
def test_rows_that_share_an_id_in_one_file_stay_apart(twin):
    def file(name):
        return [row(name, **twin), row(f"{name}#2", url="x")]

    for calls in ([file("a")], [[row(url="x")], file("a")], [file("a") + file("b")]):
        items, _ = add(*calls)
        assert sorted(items["url"].fill_null("")) == sorted([twin.get("url", ""), "x"])


def test_other_columns_survive_clashes_of_name_and_type():
    first = table([row()]).with_columns(event=pl.lit("x"), views=3)
    second = table([row("b", id="2")]).with_columns(views=pl.lit("many"))
    items = merge(merge(None, first).items, second, next_key=2).items
    assert items.select("input_event", "views").rows() == [("x", "3"), (None, "many")]


files = st.lists(
    st.fixed_dictionaries(
        {
            "id": st.sampled_from([LONG + n for n in "123"]),
            "user": st.sampled_from(["ana", "bo"]),
            "taken": st.sampled_from([NOON, LATER]),
            "title": st.sampled_from([None, "x", "y"]),
        }
    ),
    min_size=1,
    unique_by=lambda fields: fields["id"],
)


@pytest.mark.slow
@given(st.lists(files, min_size=1, max_size=4))
def test_merging_distinct_sources_agrees_with_a_dictionary(contents):
    calls = [[row(f"s{n}", **fields) for fields in rows] for n, rows in enumerate(contents)]
    everything = [one for rows in calls for one in rows]
    expected = {}
    for one in everything:
        key = (one["id"], one["user"], one["taken"])
        expected[key] = one["title"] or expected.get(key)
    for history in (calls, [everything], [everything, everything]):
        items, merged = add(*history)
        assert items.select("id", "user", "taken", "title").rows() == [
            (*key, title) for key, title in expected.items()
        ]
    assert (merged.added, merged.updated, len(merged.changed)) == (0, 0, 0)


def test_ids_follow_most_of_their_items():
    before = pl.Series([7, 7, 7, 8, 9, 9, 9, None])
    found = pl.Series([1, 1, 1, 1, 0, 2, 2, None, 3], dtype=pl.Int32)
    ids = assign_ids(before, found, next_id=20)
    assert (ids.ids.to_list(), ids.redirects, ids.next_id) == ([20, 7, 9, 21], [(8, 7)], 22)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 6)), min_size=1))
def test_every_earlier_id_stays_or_redirects_and_none_is_reused(rows):
    before, found = (pl.Series(column) for column in zip(*rows, strict=True))
    ids = assign_ids(before, found.rank("dense") - 1, next_id=10)
    live, redirects = set(ids.ids), dict(ids.redirects)
    assert len(live) == found.n_unique()
    assert live | set(redirects) == set(before) | set(range(10, ids.next_id))
    assert set(redirects.values()) <= live and not live & set(redirects)
