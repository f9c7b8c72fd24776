"""What a reading does to the few stored items that it names."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from eventlens import intake
from eventlens.read import Reading
from eventlens.store.identity import KEY, Merge
from eventlens.store.runs import Counts
from eventlens.store.writer import Writer
from eventlens.track.outcome import tally


@dataclass(frozen=True)
class Changes:
    counts: Counts
    is_none: bool
    named: pl.DataFrame  # Their places.
    users: pl.Series  # Theirs and the new items'.
    leaving: pl.Series  # The keys of those that are gone or replaced.
    fresh: pl.DataFrame  # The new and the changed items.
    touched: pl.Series  # The keys of all items that have to be judged again.


def find_changes(
    writer: Writer,
    reading: Reading,
    keys: pl.Series,
    merge: Callable[[pl.DataFrame | None, Reading], Merge],
) -> Changes:
    """`keys` name further items, to be judged again or removed."""
    held = writer.previous.counts if writer.previous else Counts.zero()
    ids = pl.concat([reading.items["id"], reading.reposts["id"], reading.deleted["id"]])
    is_named = pl.col(KEY).is_in(keys.implode()) if len(keys) else pl.lit(False)
    if len(ids):
        is_named |= pl.col("id").is_in(ids.implode())
    if len(users := intake.deleted_users(reading)):
        is_named |= pl.col("user").is_in(users.implode())
    named = stored = pl.DataFrame(schema={KEY: pl.Int64, "event": pl.Int64, "user": pl.String})
    if held.items:
        rows = writer.rows
        named = rows.places(is_named) if len(ids) or len(users) else rows.with_keys(keys)
        stored = rows.items(named)
    merged = merge(stored if stored.height else None, reading)
    leaving = stored[KEY][pl.concat([merged.changed, merged.removed])]
    is_new = pl.col(KEY) >= writer.next_key
    fresh = merged.items.filter(is_new | pl.col(KEY).is_in(leaving.implode()))
    left = stored.filter(pl.col(KEY).is_in(leaving.implode()))
    users = pl.concat([fresh["user"], left["user"]]).drop_nulls().unique()
    counts = tally(held, reading, merged)
    touched = pl.concat([fresh[KEY], leaving, keys])
    return Changes(counts, merged.is_no_change, named, users, leaving, fresh, touched)
