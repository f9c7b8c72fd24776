from collections import defaultdict
from datetime import datetime, timedelta
from statistics import mean

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.evaluate.chance import check, count_joins


def meetings(count=600, users=60, days=2000):
    """Two users at each meeting, with its number as their tag."""
    rng = np.random.default_rng(0)
    rows = [
        (f"{meeting}-{user}", f"user{user}", datetime(2015, 1, 1) + timedelta(int(day)), meeting)
        for meeting, day in enumerate(rng.integers(0, days, count))
        for user in rng.choice(users, 2, replace=False)
    ]
    items = pl.DataFrame(rows, schema=["id", "user", "taken", "tags"], orient="row")
    return items.with_columns(uploaded=pl.col("taken") + pl.duration(hours=5))


def by_day_and_tag(items):
    return items.select(pl.struct("taken", "tags").rank("dense")).to_series()


def by_week(items):
    return items["taken"].dt.truncate("1w").rank("dense")


def test_true_links_have_a_low_chance_share():
    result = check(meetings(), by_day_and_tag)
    assert (result.users, result.joins, result.shared_events) == (60, 600, 600)
    assert result.chance_share < 0.05
    assert result.caveat is None


def test_links_that_ignore_time_are_all_chance():
    assert check(meetings(), lambda items: items["tags"]).chance_share == 1


def test_the_draws_are_pooled_as_defined():
    items, worlds = meetings(), []

    def detect(world):
        worlds.append(world)
        return by_week(world)

    result = check(items, detect, events=by_week(items))
    assert len(worlds) == result.draws >= 3
    among_moved, among_rest = [], []
    for world in worlds:
        shift = world["taken"] - items["taken"]
        assert shift.equals(world["uploaded"] - items["uploaded"], check_names=False)
        shifts = set(zip(items["user"], shift.dt.total_days() / 7, strict=True))
        moved = {user for user, weeks in shifts if weeks}
        assert (len(shifts), len(moved)) == (60, 20)
        assert all(abs(weeks) in range(3, 21) for user, weeks in shifts if user in moved)

        rows = list(zip(world["user"], world["taken"], by_week(world), strict=True))
        crowd = defaultdict(set)
        for user, _, event in rows:
            crowd[event].add(user)
        days = {(user, day): len(crowd[event]) > 1 for user, day, event in rows}
        among_moved += [shared for (user, _), shared in days.items() if user in moved]
        among_rest += [shared for (user, _), shared in days.items() if user not in moved]
    assert result.chance_share == pytest.approx(mean(among_moved) / mean(among_rest), abs=1e-6)


def test_the_interval_covers_a_known_share():
    """A fifth of the meetings are joined at any distance in time, and come in runs of four."""

    def detect(world):
        day = pl.when(~pl.col("blind")).then("taken")
        return world.select(pl.struct(day, "tags").rank("dense")).to_series()

    # The others stay joined for an unmoved user only if the partner is unmoved too.
    known, intervals = 0.2 / (0.2 + 0.8 * 39 / 59), []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = []
        for run in range(100):
            pair, day, blind = rng.choice(60, 2, replace=False), rng.integers(2000), rng.random()
            rows += [
                (f"user{user}", datetime(2015, 1, 1) + timedelta(int(day) + n), run, blind < 0.2)
                for user in pair
                for n in range(4)
            ]
        items = pl.DataFrame(rows, ["user", "taken", "tags", "blind"], orient="row")
        intervals.append(check(items, detect, seed=seed).interval)
    assert sum(low <= known <= high for low, high in intervals) >= 36
    assert mean(high - low for low, high in intervals) < 0.35


def test_no_chance_join_still_leaves_room_for_some():
    result = check(meetings(30), by_day_and_tag)
    assert result.chance_share == result.interval[0] == 0 < result.interval[1]


def test_row_order_does_not_matter():
    items = meetings()
    assert check(items, by_week) == check(items.sample(fraction=1, shuffle=True, seed=1), by_week)


def test_joins_among_chosen_rows():
    assert check(meetings(), by_day_and_tag, among=pl.col("tags") < 25).joins_among == 25


@given(st.lists(st.tuples(st.sampled_from(["a", "b", "c", None]), st.none() | st.integers(0, 3))))
def test_joins_count_known_users_of_real_events(rows):
    items = pl.DataFrame(rows, schema={"user": pl.String, "event": pl.Int32}, orient="row")
    seats = {row for row in rows if None not in row}
    assert count_joins(items, items["event"]) == len(seats) - len({event for _, event in seats})


@pytest.mark.parametrize(
    ("items", "detect", "caveat"),
    [
        (meetings(users=5), by_week, "at least 20 known users; there are 5"),
        (meetings().clear(), by_week, "there are 0"),
        (meetings(days=60), by_week, "spans 40 weeks"),
        (meetings(), lambda items: items["id"], "Too few users share an event"),
        (meetings(), lambda items: items["tags"].replace(range(5, 600), [None]), "takes 10 joins"),
    ],
)
def test_a_meaningless_share_is_withheld(items, detect, caveat):
    result = check(items, detect)
    assert result.chance_share is None
    assert caveat in result.caveat


def test_a_few_wrong_clocks_do_not_make_a_collection_long():
    reset = pl.when(pl.col("tags") < 20).then(datetime(2000, 1, 1)).otherwise("taken")
    assert "spans 40 weeks" in check(meetings(days=60).with_columns(taken=reset), by_week).caveat
