"""Read and write which story each event is in, and the rows of stories of several events."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from eventlens.base.event_columns import story_numbers
from eventlens.store.events import among, insert
from eventlens.store.snapshot import EVENT_BATCH, STORIES, Snapshot

PLACED = pl.Schema(
    {
        **dict.fromkeys(("event", "was", "items", "time"), pl.Int64()),
        "kind": pl.String(),
    }
)


@dataclass(frozen=True)
class Regrouping:
    """What a run does to the stories. Here a story goes by its number."""

    events: pl.DataFrame
    """Each `event` of the stories that change, with `items`, `story`, its `kind` (null for a lone
    event), the story that it `was` in, and whether the run has `written` its row."""
    old: pl.DataFrame | None
    """PLACED, for the stored events of the stories that are replaced. None stands for all."""
    redirects: list[tuple[int, int]]
    next_id: int


def events_in(db: sqlite3.Connection, stories: Iterable[int] | None) -> pl.DataFrame:
    """PLACED, for the events of these stories or of all. `was` is the story."""
    some = "WHERE story IN (SELECT value FROM json_each(?))"
    cursor = db.execute(
        "SELECT events.id, story, events.items, events.start, kind FROM events "
        f"LEFT JOIN stories ON stories.id = story {'' if stories is None else some}",
        [] if stories is None else [json.dumps(list(stories))],
    )
    batches = iter(lambda: cursor.fetchmany(EVENT_BATCH), [])
    tables = (pl.DataFrame(rows, PLACED, orient="row") for rows in batches)
    return pl.concat([PLACED.to_frame(), *tables])


def stories_of(db: sqlite3.Connection, events: list[int]) -> list[int]:
    return [story for (story,) in db.execute(f"SELECT DISTINCT story FROM events {among(events)}")]


def next_story(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT next FROM counters WHERE name = 'story'").fetchone()[0])


def with_terms(store: Snapshot, numbers: list[int]) -> pl.DataFrame:
    """The rows of these stories in order, with `terms`, and with numbers as their `id`."""
    clauses = f"{among(numbers)} ORDER BY id"
    extra = dict.fromkeys(("terms", "detected_name", "detected_type"), pl.String())
    rows = store.db.execute(f"SELECT {', '.join(extra)} FROM stories {clauses}").fetchall()
    stories = store.stories(clauses, table="stories").with_columns(story_numbers(pl.col("id")))
    return stories.hstack(pl.DataFrame(rows, extra, orient="row"))


def regroup(db: sqlite3.Connection, change: Regrouping, edit: int | None) -> None:
    """Move the events that the run did not write, and redirect the stories that end."""
    moved = change.events.filter(~pl.col("written"), pl.col("story") != pl.col("was"))
    db.executemany("UPDATE events SET story = ? WHERE id = ?", moved["story", "event"].rows())
    # Redirects are not shortened, so that undoing an edit has only to delete its own.
    redirects = [(*pair, edit) for pair in change.redirects]
    db.executemany("REPLACE INTO story_redirects VALUES (?, ?, ?)", redirects)
    db.execute("UPDATE counters SET next = ? WHERE name = 'story'", [change.next_id])


def replace_rows(db: sqlite3.Connection, rows: pl.DataFrame, old: list[int] | None) -> None:
    """Put `rows`, whose `id` is a number, in place of the `old` stories or of all."""
    if old is None:
        db.execute("INSERT INTO story_search (story_search) VALUES ('delete-all')")
    else:
        deletions = f"SELECT 'delete', id, terms FROM stories {among(old)} ORDER BY id"
        db.execute(f"INSERT INTO story_search (story_search, rowid, terms) {deletions}")
    db.execute(f"DELETE FROM stories {among(old)}")
    insert(db, "stories", rows.select(*STORIES, "terms", pl.col("^detected_.*$")))
    new = f"SELECT id, terms FROM stories {among(rows['id'].to_list())} ORDER BY id"
    db.execute(f"INSERT INTO story_search (rowid, terms) {new}")
