"""Which story each event is in, from its words, its trip, the store and the edits."""

import sqlite3

import numpy as np
import polars as pl

from eventlens.base.event_columns import TOPIC, TRIP
from eventlens.store import stories
from eventlens.store.edits import story_edits
from eventlens.store.event_ids import follow_moves
from eventlens.store.stories import PLACED, Regrouping

FOUND = pl.Schema(
    dict.fromkeys(("event", "items", "time", "group", "origin"), pl.Int64())
    | dict.fromkeys(("trip", "written"), pl.Boolean())
)
_EVENT, _GROUP, _WAS, _ITEMS = map(pl.col, ("event", "group", "was", "items"))


def of_several_events(members: pl.DataFrame) -> pl.Series:
    """The detector's `story`, or null for a lone event: one that a user splits is no story."""
    if "story" not in members.columns or not members["story"].count():
        return pl.Series("story", dtype=pl.Int32).clear(members.height)
    pairs = members["event", "story"].drop_nulls()
    story_of_event = np.full(int(pairs["event"].to_numpy().max()) + 1, -1)
    story_of_event[pairs["event"].to_numpy()] = pairs["story"].to_numpy()
    count = int(pairs["story"].to_numpy().max()) + 1
    is_several = pl.Series(np.bincount(story_of_event[story_of_event >= 0], minlength=count) > 1)
    story = members["story"].cast(pl.Int32)
    return story.set(~is_several.gather(story).fill_null(False), None)


def count_votes(members: pl.DataFrame) -> pl.DataFrame:
    """The `items` and first `time` of each `event` and `story`. Parts' votes may be stacked."""
    votes = members.lazy().drop_nulls("event").group_by(_EVENT.cast(pl.Int64), "story")
    return votes.agg(pl.min("time").dt.epoch("us"), items=pl.len().cast(pl.Int64)).collect()


def unite(votes: pl.DataFrame, trips: pl.DataFrame | None) -> pl.DataFrame:
    """Each `event` with `items`, `time`, whether it is on a `trip`, and its story as a `group`.

    A story of words joins the trip that has most of it. It never joins two trips.
    """
    events = votes
    if votes["event"].n_unique() < votes.height:
        votes = votes.group_by("event", "story").agg(pl.sum("items"), pl.min("time"))
        votes = votes.sort("items", "story", descending=True)
        events = votes.group_by("event").agg(pl.first("story"), pl.sum("items"), pl.min("time"))
    if trips is None:
        trips = pl.DataFrame(schema=["event", "trip"])
    events = events.join(trips.cast(pl.Int64), "event", "left")
    shares = events.drop_nulls("story").group_by("story", "trip").agg(pl.sum("items"))
    taken = shares.filter(_ITEMS.sum().over("story") < 2 * _ITEMS).select("story", taken="trip")
    trip = pl.coalesce("trip", "taken")
    # Three kinds of numbers, kept apart by their remainders.
    group = pl.coalesce(3 * trip, 3 * pl.col("story").cast(pl.Int64) + 1, 3 * _EVENT + 2)
    events = events.join(taken, "story", "left")
    return events.select("event", "items", "time", group=group, trip=trip.is_not_null())


def regroup(
    db: sqlite3.Connection | None,
    found: pl.DataFrame,
    replaced: list[int] | None,
    merged: list[tuple[int, int]],
) -> Regrouping:
    """Give story numbers to the events `found`, as `unite` has them, before they are written.

    In a window `found` says which are `written`, in place of the events `replaced`; in an edit
    also each one's `origin`, the event that most of its items were in. `merged` are the redirects
    of events.
    """
    edit, claims = story_edits.claims(db) if db else (None, story_edits.CLAIMS.to_frame())
    stored, next_id = PLACED.to_frame(), stories.next_story(db) if db else 1
    if db and replaced is None:
        stored = stories.events_in(db, None)
    elif db and replaced is not None:
        met = stories.stories_of(db, [*found["event"], *replaced, *claims["event"]])
        stored = stories.events_in(db, [*met, *claims["claim"]])
    events = found.join(stored["event", "was", "kind"], "event", "left")
    if replaced is None:
        events = events.with_columns(written=True)
    else:
        others = stored.join(found, "event", "anti").filter(~_EVENT.is_in(replaced))
        events = pl.concat([events, others.with_columns(written=False)], how="diagonal")

    if edit:
        events, redirects, next_id = _as_edited(events, stored, claims, merged, next_id)
    else:
        events = events if replaced is None else _grown(events)
        events = story_edits.constrain(db, events) if db else events
        events, redirects, next_id = _numbered(events, stored, merged, next_id)

    old = None
    if replaced is not None:
        differs = events.filter(pl.col("written") | pl.col("story").ne_missing(_WAS))
        lost = stored.filter(_EVENT.is_in(replaced))["was"]
        changed = pl.concat([differs["story"], differs["was"], lost]).drop_nulls().implode()
        events = events.filter(pl.col("story").is_in(changed))
        old = stored.filter(_WAS.is_in(changed))
    return Regrouping(_with_kinds(events), old, redirects, next_id)


def _grown(events: pl.DataFrame) -> pl.DataFrame:
    """A window sees a part of each story, so it adds to stories and joins them, and splits none.

    A written event goes to the stored story that leads its group. That one takes in any other
    of which the group holds most.
    """
    sizes = events.group_by("was").agg(
        total=_ITEMS.sum(), seen=_ITEMS.filter(_GROUP.is_not_null()).sum()
    )
    shares = (
        events.filter(_GROUP.is_in(_GROUP.filter("written").implode()))
        .group_by("group", "was")
        .agg(pl.sum("items"))
        .join(sizes, "was")
        .sort((pl.col("seen") < 2 * _ITEMS) * pl.col("total"), "items", -_WAS, descending=True)
        .with_columns(chief=_WAS.first().over("group"))
    )
    taken = shares.filter(pl.col("total") < 2 * _ITEMS)
    events = events.join(shares["group", "chief"].unique(), "group", "left")
    story = pl.when("written").then(pl.coalesce("chief", -1 - _GROUP)).otherwise("was")
    return events.with_columns(
        group=story.replace(taken["was"], taken["chief"]),
        trip=(pl.col("trip") | (pl.col("kind") == TRIP)).fill_null(False),
    )


def _numbered(
    events: pl.DataFrame, stored: pl.DataFrame, merged: list[tuple[int, int]], next_id: int
) -> tuple[pl.DataFrame, list[tuple[int, int]], int]:
    """A story's id follows most of its items, as an event's does."""
    groups = events.group_by("group").agg(pl.min("time", "event"))
    groups = groups.sort("time", "event", nulls_last=True).with_row_index("number")
    events = events.join(groups.select("group", pl.col("number").cast(pl.Int64)), "group")
    ids = follow_moves(_moves(events, stored, merged, "number"), groups.height, next_id)
    return events.with_columns(story=ids.ids.gather(events["number"])), ids.redirects, ids.next_id


def _as_edited(
    events: pl.DataFrame,
    stored: pl.DataFrame,
    claims: pl.DataFrame,
    merged: list[tuple[int, int]],
    next_id: int,
) -> tuple[pl.DataFrame, list[tuple[int, int]], int]:
    """Events stay where they are unless the edit says. A new one stays in a story of several."""
    parents = stored.drop_nulls("kind").select(origin="event", parent="was", parent_kind="kind")
    events = events.join(claims, "event", "left").join(parents, "origin", "left").sort("event")
    claimed = pl.when(pl.col("claim").is_not_null()).then("claimed_kind")
    kind = claimed.when(_WAS.is_not_null()).then("kind").otherwise("parent_kind")
    known = pl.coalesce("claim", "was", "parent")
    story = known.fill_null(known.is_null().cum_sum().cast(pl.Int64) + (next_id - 1))
    events = events.with_columns(story=story, trip=kind == TRIP)
    ended = _moves(events, stored, merged, "story")
    ended = ended.filter(~pl.col("old").is_in(events["story"].implode()))
    ended = ended.sort("len", "number").unique("old", keep="last")
    return events, ended["old", "number"].rows(), max([next_id, *(events["story"].top_k(1) + 1)])


def _moves(
    events: pl.DataFrame, stored: pl.DataFrame, merged: list[tuple[int, int]], to: str
) -> pl.DataFrame:
    """How many stored items go from each `old` story to each `number`, the column `to`."""
    heirs = pl.DataFrame(merged, {"event": pl.Int64, "heir": pl.Int64}, orient="row")
    went = stored.join(heirs, "event", "left").with_columns(event=pl.coalesce("heir", "event"))
    went = went.join(events.select("event", number=to), "event")
    return went.group_by("number", old="was").agg(len=_ITEMS.sum())


def _with_kinds(events: pl.DataFrame) -> pl.DataFrame:
    """A story is a trip if most items are on one, of those of which that is known."""
    trip = pl.col("trip")
    votes = pl.when(trip).then(_ITEMS).when(~trip).then(-_ITEMS)
    several = events.filter(pl.col("story").is_duplicated()).with_columns(votes=votes)
    is_trip = pl.col("votes") > 0
    kinds = several.group_by("story").agg(pl.sum("votes"))
    kinds = kinds.select("story", kind=pl.when(is_trip).then(pl.lit(TRIP)).otherwise(pl.lit(TOPIC)))
    return events["event", "items", "story", "was", "written"].join(kinds, "story", "left")
