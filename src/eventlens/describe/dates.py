"""When each event was, as times and as a person would write it."""

import numpy as np
import polars as pl

from eventlens.describe.voices import Voices
from eventlens.items import PRECISION

HOUR = 3_600_000_000
DAY = 24 * HOUR
# An evening that ends before this hour belongs to the day on which it began.
DAWN = 5 * HOUR
EXACT, MONTH, YEAR = (PRECISION.categories.to_list().index(p) for p in ("time", "month", "year"))


def date_events(items: pl.DataFrame, time: pl.Series, voices: Voices) -> pl.DataFrame:
    """start, end, and `when`, which claims no more than the best-dated items know."""
    starts = voices.row_starts[:-1]
    moment = time.dt.epoch("us").fill_null(0).to_numpy()[voices.rows]
    start, end = np.minimum.reduceat(moment, starts), np.maximum.reduceat(moment, starts)
    first, last, finest = start, end, np.full(voices.events, EXACT)
    precision = items["precision"].to_physical().fill_null(EXACT).to_numpy()
    if precision.any():
        precision = precision[voices.rows]
        finest = np.minimum.reduceat(precision, starts)
        # A month that the owner gave says more than the upload time that stands in for it.
        given = items["taken"].fill_null(time).dt.epoch("us").fill_null(0).to_numpy()[voices.rows]
        moment = np.where(precision >= MONTH, given, moment)
        vaguer = (precision >= MONTH) & (precision > np.repeat(finest, np.diff(voices.row_starts)))
        first = np.minimum.reduceat(np.where(vaguer, moment.max(), moment), starts)
        last = np.maximum.reduceat(np.where(vaguer, moment.min(), moment), starts)
    evening = (last - first < 12 * HOUR) & (last % DAY < DAWN) & (finest == EXACT)
    spans = pl.DataFrame(
        {"first": first // DAY, "last": np.where(evening, first, last) // DAY, "finest": finest}
    )
    written = spans.unique().with_columns(when=_write_span())
    return spans.join(written, on=spans.columns, how="left", maintain_order="left").select(
        "when",
        start=pl.Series(start).cast(pl.Datetime("us")),
        end=pl.Series(end).cast(pl.Datetime("us")),
    )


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
