"""What a reading does to the few stored items that it names."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from eventlens.read import Reading
from eventlens.run.windows.outcome import tally
from eventlens.store.identity import KEY, Merge
from eventlens.store.runs import Counts
from eventlens.store.writer import Writer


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
    concerned: pl.Expr | None,
    merge: Callable[[pl.DataFrame | None, Reading], Merge],
) -> Changes:
    """`keys` name items besides those that are `concerned`, to be judged again or removed."""
    held = writer.previous.counts if writer.previous else Counts.zero()
    is_named = pl.col(KEY).is_in(keys.implode()) if len(keys) else pl.lit(False)
    named = stored = pl.DataFrame(schema={KEY: pl.Int64, "event": pl.Int64, "user": pl.String})
    if held.items:
        rows = writer.rows
        named = rows.with_keys(keys) if concerned is None else rows.places(is_named | concerned)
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
