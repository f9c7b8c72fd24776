"""Edits of stories: what each would do, and how it lasts.

An edit records events, by their ids, as an edit of events records items.
"""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.story_ids import story_id, story_number
from eventlens.base.units import to_microseconds
from eventlens.store import stories
from eventlens.store.edits import log
from eventlens.store.edits.log import NEW, STORY_GROUPING, Kind
from eventlens.store.edits.placing import with_nearest_groups
from eventlens.store.snapshot import Snapshot

CLAIMS = pl.Schema({"event": pl.Int64(), "claim": pl.Int64(), "claimed_kind": pl.String()})
# Each recorded event under the id that it goes by `now`.
RECORDED = (
    "(SELECT edit_events.*, coalesce(redirects.event, edit_events.event) AS now FROM edit_events "
    "LEFT JOIN redirects ON redirects.id = edit_events.event)"
)


@dataclass(frozen=True)
class StoryChange:
    """An edit that is ready to be made, or the undoing of one."""

    kind: Kind
    story: int  # NEW for one that the edit makes.
    events: pl.DataFrame  # `stories.PLACED` and each one's `part`, for all stories concerned.
    name: str | None = None
    undoes: int | None = None


def find(store: Snapshot, id: int | str) -> int:
    number = story_number(id)
    if number is None or not store.story_events(story := store.follow_story(number)):
        raise InputError(f"there is no story {id}. `eventlens stories` lists them.")
    return story


def label(store: Snapshot, kind: Kind, story: int, name: str) -> StoryChange:
    return StoryChange(kind, story, _of(store.db, [story]), name)


def merge(store: Snapshot, ids: Sequence[int | str]) -> StoryChange:
    numbers = list(dict.fromkeys(find(store, id) for id in ids))
    if len(numbers) < 2:
        raise InputError("name two or more different stories to merge")
    events = _of(store.db, numbers).with_columns(part=pl.lit(numbers[0], pl.Int64))
    return StoryChange("merge-stories", numbers[0], events)


def split(store: Snapshot, story: int, at: datetime | None, named: list[int]) -> StoryChange:
    if (at is None) == (not named):
        raise InputError("split either at a time or by naming events")
    events = _of(store.db, [story])
    if set(named) - set(events["event"]):
        raise InputError(f"name only events of story {story_id(story)}")
    leaves = pl.col("time") >= to_microseconds(at) if at else pl.col("event").is_in(named)
    events = events.with_columns(part=pl.when(leaves).then(NEW).otherwise("was"))
    if events["part"].n_unique() < 2:
        raise InputError(f"that would leave all events of story {story_id(story)} on one side")
    return StoryChange("split-story", story, events)


def move(store: Snapshot, named: list[int], to: int) -> StoryChange:
    events = _of(store.db, [to, *stories.stories_of(store.db, named)])
    part = pl.when(pl.col("event").is_in(named)).then(to).otherwise("was")
    events = events.with_columns(part=part)
    if events["was"].n_unique() == events["part"].n_unique() == events.n_unique(["was", "part"]):
        raise InputError("that would leave every event with those that it is with now")
    return StoryChange("move-events", to, events)


def undo(store: Snapshot, edit: log.Edit) -> StoryChange:
    (later,) = store.db.execute(
        f"SELECT max(id) FROM edits JOIN {RECORDED} ON edit = id "
        f"WHERE id > :id AND NOT undone AND edits.kind IN {STORY_GROUPING} "
        f"AND now IN (SELECT now FROM {RECORDED} WHERE edit = :id)",
        {"id": edit.id},
    ).fetchone()
    if later and edit.kind in STORY_GROUPING:
        raise InputError(f"edit {later} builds on edit {edit.id}. Undo that one first.")
    return StoryChange(edit.kind, NEW, _of(store.db, []), undoes=edit.id)


def record(store: Snapshot, change: StoryChange) -> int:
    """Log `change`, and have this run put the events where it says. Gives the edit's id."""
    db, events, fresh = store.db, change.events, stories.next_story(store.db)
    if edit := change.undoes:
        log.mark_undone(db, edit)
        claims = _put_back(store, edit) if change.kind in STORY_GROUPING else events
    else:
        count = int((events["part"] != events["was"]).sum())
        other = fresh if change.kind == "split-story" else None
        edit = log.append(db, change.kind, change.story or fresh, other, change.name, None, count)
        _note(db, edit, events)
        claims = events.with_columns(pl.col("part").replace(NEW, fresh))
    _claim(db, edit, claims.select("event", "part", "kind").rows())
    return edit


def follow_event_edit(store: Snapshot, edit: int, items: pl.DataFrame, is_undo: bool) -> None:
    """Note the stories of the events that `items` leave, and give an event that returns its own."""
    db, (was, parts) = store.db, (set(items[side].drop_nulls()) for side in ("was", "part"))
    stored = _of(db, stories.stories_of(db, list(was | parts)))
    if not is_undo:
        _note(db, edit, stored.filter(pl.col("event").is_in(was)))
    query = "SELECT was, kind FROM edit_events WHERE event = ? ORDER BY edit DESC LIMIT 1"
    returning = [
        (event, store.follow_story(story), kind)
        for event in parts - set(stored["event"])
        for story, kind in db.execute(query, [event])
    ]
    _claim(db, edit, returning)


def claims(db: sqlite3.Connection) -> tuple[int | None, pl.DataFrame]:
    """The edit whose own run this is, if any, and the stories that it puts events in."""
    if not db.execute("SELECT 1 FROM temp.sqlite_master WHERE name = 'editing'").fetchone():
        return None, CLAIMS.to_frame()
    (edit,) = db.execute("SELECT edit FROM editing").fetchone()
    return edit, pl.DataFrame(db.execute("SELECT * FROM claims").fetchall(), CLAIMS, orient="row")


def constrain(db: sqlite3.Connection, events: pl.DataFrame) -> pl.DataFrame:
    """Each `event`, which has a `time`, in the `group` that edits leave it in."""
    pins = log.table(
        db,
        "event pin moved",
        # Where events have merged, the one whose id stayed decides.
        "SELECT now, (edit << 40) + part, edits.kind = 'move-events' AND part != was "
        f"FROM edits JOIN {RECORDED} AS recorded ON edit = id WHERE NOT undone "
        f"AND edits.kind IN {STORY_GROUPING} ORDER BY now = recorded.event, edit",
    ).unique("event", keep="last")
    if pins.is_empty():
        return events
    pinned = events.join(pins, "event", "left", maintain_order="left")
    # Pins are numbered far above groups.
    return events.with_columns(_with_neighbours(pinned).fill_null(events["group"]))


def _with_neighbours(events: pl.DataFrame) -> pl.Series:
    """Each event's `pin`, or else that of the nearest in time in its `group`."""
    table = events.select(
        pl.col("time").cast(pl.Datetime("us")),
        pl.col("moved").cast(pl.Boolean),
        key="event",
        event="group",
        group="pin",
        burst=pl.lit(None, pl.Int64),
    )
    no_cuts = pl.DataFrame(schema=dict.fromkeys(("before", "after", "cut"), pl.Int64))
    return with_nearest_groups(table, no_cuts)["group"]


def _put_back(store: Snapshot, edit: int) -> pl.DataFrame:
    """Events that came since the edit go with their neighbours."""
    db = store.db
    query = f"SELECT now, was, kind, part != was FROM {RECORDED} WHERE edit = ?"
    rows = db.execute(f"{query} ORDER BY now = event", [edit]).fetchall()
    now = {story: store.follow_story(story) for story in {row[1] for row in rows}}
    schema = {"event": pl.Int64, "pin": pl.Int64, "kind": pl.String, "moved": pl.Int64}
    earlier = pl.DataFrame(rows, schema, orient="row").unique("event", keep="last")
    events = _of(db, stories.stories_of(db, earlier["event"].to_list())).drop("kind")
    events = events.join(earlier.with_columns(pl.col("pin").replace(now)), "event", "left")
    is_move = log.edits(db, edit)[0].kind == "move-events"
    events = events.with_columns(group="was", moved=pl.col("moved") * is_move)
    return events.with_columns(part=_with_neighbours(events))


def _of(db: sqlite3.Connection, numbers: list[int]) -> pl.DataFrame:
    return stories.events_in(db, numbers).with_columns(part="was")


def _note(db: sqlite3.Connection, edit: int, events: pl.DataFrame) -> None:
    rows = events["event", "part", "was", "kind"].rows()
    db.executemany(f"INSERT INTO edit_events VALUES ({edit}, ?, ?, ?, ?)", rows)


def _claim(db: sqlite3.Connection, edit: int, rows: Sequence[tuple[object, ...]]) -> None:
    """The tables end with the connection."""
    db.execute(f"CREATE TEMP TABLE editing AS SELECT {edit} AS edit")
    db.execute("CREATE TEMP TABLE claims (event, story, kind)")
    db.executemany("INSERT INTO claims VALUES (?, ?, ?)", rows)
