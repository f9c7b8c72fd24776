"""When each event was, as times and as a person would write it."""

import numpy as np
import polars as pl

from eventlens.base.items import PRECISION
from eventlens.describe.contributions import Contributions

HOUR_MINUTES, DAY_MINUTES = 60, 24 * 60
# An evening that ends before this hour belongs to the day on which it began.
DAWN = 5 * HOUR_MINUTES
# Leave out 1/n of an event's items at each end. Those that lie further from the rest than so many
# days, plus so many times the span of the rest, are strays: wrong clocks or late posts.
STRAYS = [(4, 21, 3), (10, 1, 0.25)]
# Up to so many of the first items, and a fifth at most, are lone if a silence follows them that
# lasts so many minutes, and longer than the event then takes to reach its middle item.
MOST_LONE, SILENCE = 3, 3 * HOUR_MINUTES
FEWEST_WITH_LONE = 4
# In a larger event, so is a first item that is alone on its day, if a silence and then a day with
# so many items follow.
FEWEST_WITH_LONE_DAY, BUSY_DAY = 10, 3
MOMENT = 10
EXACT, MONTH, YEAR = (PRECISION.categories.to_list().index(p) for p in ("time", "month", "year"))
# One sorted key holds an event in its high bits and a minute, of any year, in its low bits.
_MINUTE_BITS = 36


def date_events(items: pl.DataFrame, time: pl.Series, contributions: Contributions) -> pl.DataFrame:
    """earliest, start, end, `when` (as in the name), and how many ten-minute `moments` have items.

    `start` and `when` leave out early strays. `when` runs from `first_day` to `last_day`, since
    1970, at the `finest` precision. `is_local` is false where the times are of uploads, in UTC.
    """
    starts, sizes = contributions.row_starts[:-1], np.diff(contributions.row_starts)
    exact = time.dt.epoch("us").fill_null(0).to_numpy()[contributions.rows]
    earliest, end = np.minimum.reduceat(exact, starts), np.maximum.reduceat(exact, starts)
    shown, finest = _heed_precision(items, time, contributions, exact)

    # A multiple of MOMENT, so that an event's moments do not depend on its number.
    origin = ((2 * np.arange(contributions.events) + 1) << (_MINUTE_BITS - 1)) // MOMENT * MOMENT
    keys = np.sort(np.repeat(origin, sizes) + shown // 60_000_000)
    ends = starts + sizes - 1
    first, last = keys[starts], keys[ends]
    for n, days, times in STRAYS:
        early, late = keys[starts + sizes // n], keys[ends - sizes // n]
        slack = np.where(finest >= MONTH, last - first, days * DAY_MINUTES + times * (late - early))
        slack = slack.astype(np.int64)
        first = keys[np.searchsorted(keys, np.maximum(first, early - slack))]
        last = keys[np.searchsorted(keys, np.minimum(last, late + slack), "right") - 1]
    first = np.where(finest >= MONTH, first, _after_lone(keys, first, ends, origin))
    has_strays, first, last = first > keys[starts], first - origin, last - origin
    is_stray = exact // 60_000_000 < np.repeat(first, sizes)
    start = np.minimum.reduceat(np.where(is_stray, np.repeat(end, sizes), exact), starts)
    start = np.where(has_strays, start, earliest)

    evening = (last - first < 12 * HOUR_MINUTES) & (last % DAY_MINUTES < DAWN) & (finest == EXACT)
    spans = pl.DataFrame(
        {
            "first": first // DAY_MINUTES,
            "last": np.where(evening, first, last) // DAY_MINUTES,
            "finest": finest,
        }
    )
    dated = time.gather(contributions.rows[starts]).is_not_null()
    is_taken = items["taken"].is_not_null().to_numpy()[contributions.rows]
    written = spans.unique().with_columns(when=_write_span())
    return (
        spans.join(written, on=spans.columns, how="left", maintain_order="left")
        .select(
            "when",
            "finest",
            first_day="first",
            last_day="last",
            is_local=np.logical_or.reduceat(is_taken, starts),
            earliest=pl.Series(earliest).cast(pl.Datetime("us")),
            start=pl.Series(start).cast(pl.Datetime("us")),
            end=pl.Series(end).cast(pl.Datetime("us")),
            moments=np.add.reduceat(np.diff(keys // MOMENT, prepend=-1) > 0, starts),
        )
        .with_columns(
            pl.when(dated).then(pl.col("earliest", "start", "end")),
            when=pl.when(dated).then("when").otherwise(pl.lit("undated")),
        )
    )


def _after_lone(
    keys: np.ndarray, first: np.ndarray, ends: np.ndarray, origin: np.ndarray
) -> np.ndarray:
    """Each event's first key after its lone early items, of those from `first` on."""
    starts = np.searchsorted(keys, first)
    first, sizes = first.copy(), ends + 1 - starts
    events = np.flatnonzero(sizes >= FEWEST_WITH_LONE_DAY)
    one, second, later = (keys[starts[events] + n] - origin[events] for n in (0, 1, BUSY_DAY))
    is_apart = (second - one >= SILENCE) & (second // DAY_MINUTES > one // DAY_MINUTES)
    events = events[is_apart & (later - second < DAY_MINUTES)]
    first[events] = keys[starts[events] + 1]
    most = np.where(sizes >= FEWEST_WITH_LONE, np.clip(sizes // 5, 1, MOST_LONE), 0)
    for lone in range(1, MOST_LONE + 1):
        events = np.flatnonzero(most >= lone)
        at = starts[events] + lone
        silence, rise = keys[at] - keys[at - 1], keys[at + (sizes[events] - lone) // 2] - keys[at]
        is_apart = (silence >= SILENCE) & (silence > rise)
        first[events[is_apart]] = keys[at[is_apart]]
    return first


def _heed_precision(
    items: pl.DataFrame, time: pl.Series, contributions: Contributions, exact: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The times to write, and each event's finest precision. Vaguer items do not widen a span."""
    precision = items["precision"].to_physical().fill_null(EXACT).to_numpy()
    if not precision.any():
        return exact, np.full(contributions.events, EXACT)
    starts, sizes = contributions.row_starts[:-1], np.diff(contributions.row_starts)
    precision = precision[contributions.rows]
    finest = np.minimum.reduceat(precision, starts)
    # A month that the owner gave says more than the upload time that stands in for it.
    given = (
        items["taken"].fill_null(time).dt.epoch("us").fill_null(0).to_numpy()[contributions.rows]
    )
    shown = np.where(precision >= MONTH, given, exact)
    vaguer = (precision >= MONTH) & (precision > np.repeat(finest, sizes))
    earliest = np.minimum.reduceat(np.where(vaguer, shown.max(), shown), starts)
    return np.where(vaguer, np.repeat(earliest, sizes), shown), finest


def _write_span() -> pl.Expr:
    first, last, finest = (
        pl.col("first").cast(pl.Date),
        pl.col("last").cast(pl.Date),
        pl.col("finest"),
    )
    same_year = first.dt.year() == last.dt.year()
    same_month = same_year & (first.dt.month() == last.dt.month())

    def span(opening: str, closing: str) -> pl.Expr:
        return first.dt.strftime(opening) + last.dt.strftime(closing)

    return (
        pl.when(finest == YEAR)
        .then(pl.when(same_year).then(span("", "%Y")).otherwise(span("%Y–", "%Y")))
        .when(finest == MONTH)
        .then(
            pl.when(same_month)
            .then(span("", "%b %Y"))
            .when(same_year)
            .then(span("%b–", "%b %Y"))
            .otherwise(span("%b %Y – ", "%b %Y"))
        )
        .when(first == last)
        .then(span("", "%-d %b %Y"))
        .when(same_month)
        .then(span("%-d–", "%-d %b %Y"))
        .when(same_year)
        .then(span("%-d %b – ", "%-d %b %Y"))
        .otherwise(span("%-d %b %Y – ", "%-d %b %Y"))
    )
