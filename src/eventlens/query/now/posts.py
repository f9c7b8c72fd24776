"""Read the items of a few spans of time, at a cost that does not grow with the store."""

from collections.abc import Sequence
from typing import TypeVar

import polars as pl

from eventlens.base.units import DAY_MICROSECONDS
from eventlens.store import files
from eventlens.store.files import File
from eventlens.store.identity import KEY
from eventlens.store.shown import USER
from eventlens.store.snapshot import Snapshot

T = TypeVar("T")
# From the first time up to and with the second, in microseconds.
Span = tuple[int, int]

SAMPLED_FILES = SAMPLED_GROUPS = 8
FIRST_POSTS = 20
STRAY_TIMES, STRAY_LULL = 10, 10 * 60 * 10**6
_COLUMNS = (KEY, "id", "user", "title", "description", "tags", "lat", "lon")
POSTS = pl.Schema(
    {KEY: pl.Int64, "id": pl.String, "user": pl.String, "text": pl.String, "lat": pl.Float64}
    | {"lon": pl.Float64, "time": pl.Int64, "event": pl.Int64, "person": pl.UInt64}
)


def latest_posts(store: Snapshot, span: Span, most: int) -> pl.DataFrame:
    """The items of a span in order of time, or its latest if there are more than `most`."""
    found: list[pl.DataFrame] = []
    for file in sorted(_holding(store, [span]), key=lambda file: file.last or 0, reverse=True):
        found.append(_read(store, file, _rows(store, file, [span])))
        if sum(map(len, found)) >= most:
            break
    return pl.concat([POSTS.to_frame(), *found]).sort("time", KEY).tail(most)


def sample_posts(store: Snapshot, spans: Sequence[Span], about: int) -> pl.DataFrame:
    """Up to about so many items, from all over the spans."""
    group = pl.col("row") // files.ROW_GROUP
    parts = [
        (file, rows)
        for file in _spread(_holding(store, spans), SAMPLED_FILES)
        for _, rows in _rows(store, file, spans).group_by(group, maintain_order=True)
    ]
    chosen = _spread(parts, SAMPLED_GROUPS)
    step = 1 + sum(len(rows) for _, rows in chosen) // about
    found = [_read(store, file, rows.gather_every(step)) for file, rows in chosen]
    return pl.concat([POSTS.to_frame(), *found])


def first_posts(store: Snapshot, starts: dict[int, int]) -> pl.DataFrame:
    """The few items with which each event got going in the day after its start, by time."""
    held = _holding(store, [(start, start + DAY_MICROSECONDS) for start in starts.values()])
    held = [held[number] for number in files.holding(held, "events", starts)]
    if not held:
        return POSTS.to_frame()
    start = pl.col("event").replace_strict(starts, default=None, return_dtype=pl.Int64)
    rows = pl.concat(
        (
            _members(store, file)
            .filter(pl.col("event").is_in(list(starts)))
            .filter((pl.col("time") - start).is_between(0, DAY_MICROSECONDS))
            .with_columns(file=number)
            for number, file in enumerate(held)
        ),
        how="diagonal",
    )
    # An earlier post that happens to have its words is followed by a lull.
    lull = pl.col("time").shift(-2) - pl.col("time")
    is_stray = (lull > (STRAY_TIMES * lull.median()).clip(STRAY_LULL)).fill_null(False)
    rows = rows.sort("time", "file", "row").filter(~is_stray.over("event"))
    firsts = rows.filter(pl.int_range(pl.len()).over("event") < FIRST_POSTS).collect()
    found = [_read(store, held[number], some) for (number,), some in firsts.group_by("file")]
    return pl.concat([POSTS.to_frame(), *found]).sort("time", KEY)


def _holding(store: Snapshot, spans: Sequence[Span]) -> list[File]:
    """The files that may have items in the spans, those with the most rows first."""
    return [
        file
        for file in sorted(store.files(), key=lambda file: (-file.rows, file.items))
        if file.first is not None and file.last is not None
        if any(file.first <= last and file.last >= first for first, last in spans)
    ]


def _spread(some: Sequence[T], most: int) -> Sequence[T]:
    return some if len(some) <= most else [some[n * len(some) // most] for n in range(most)]


def _members(store: Snapshot, file: File) -> pl.LazyFrame:
    members = files.scan(store.folder / file.members).with_row_index("row")
    users = [USER] if USER in members.collect_schema() else []
    return members.select("row", pl.col("time").dt.epoch("us"), "event", *users)


def _rows(store: Snapshot, file: File, spans: Sequence[Span]) -> pl.DataFrame:
    inside = pl.any_horizontal(pl.col("time").is_between(*span) for span in spans)
    return _members(store, file).filter(inside).collect()


def _read(store: Snapshot, file: File, rows: pl.DataFrame) -> pl.DataFrame:
    if rows.is_empty():
        return POSTS.to_frame()
    first, last = rows.select(first=pl.min("row"), last=pl.max("row")).row(0)
    items = files.scan(store.folder / file.items).select(_COLUMNS).slice(first, last - first + 1)
    table = items.collect()[rows["row"] - first].hstack(rows)
    user = pl.col(USER if USER in rows.columns else "user")
    text = pl.concat_str("title", "description", "tags", separator=" ", ignore_nulls=True)
    # An item of no known user counts as a person of its own.
    person = pl.when(user.is_null()).then(pl.col(KEY).hash()).otherwise(user.hash())
    return table.with_columns(user=user, text=text, person=person).select(*POSTS).cast(POSTS)
