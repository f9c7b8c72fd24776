"""Events over time. A bin counts those that choosing its period would list."""

from datetime import timedelta
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query

from eventlens.base.units import from_microseconds
from eventlens.present.web import models
from eventlens.present.web.backend import Found
from eventlens.present.web.binning import Periods, periods
from eventlens.present.web.parameters import Counted, Store
from eventlens.query import query

router = APIRouter(prefix="/api")


@router.get("/timeline", response_model=models.Timeline)
def get_timeline(
    source: Store, asked: Counted, bins: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Any:
    """How many events are under way in each bin, and how many items it holds."""
    table = source.read(lambda store: _bins(store.find(asked), asked, bins))
    if table is None:
        return {"start": None, "end": None, "bins": []}
    return {"start": table["start"][0], "end": table["end"][-1], "bins": table.to_dicts()}


def _bins(found: Found, asked: query.Query, most: int) -> pl.DataFrame | None:
    """`start`, `end`, `events` and `items`. None if nothing says which period to show."""
    first, last = found.span()
    start = first if asked.since is None else from_microseconds(asked.since)
    end = last if asked.until is None else from_microseconds(asked.until)
    if start is None or end is None:
        return None
    if asked.until is None:  # A single moment, too, is one bin among many.
        end = max(end + timedelta(seconds=1), start + timedelta(seconds=most))
    bins = periods(min(start, end - timedelta(seconds=1)), end, most)
    if (moments := found.moments()) is None:
        return _by_spans(found, bins)
    return bins.tally(moments, "time", events=pl.col("id").n_unique(), items=pl.len())


def _by_spans(found: Found, bins: Periods) -> pl.DataFrame:
    """An event counts in each bin from its start to its end, and its items where it starts."""
    starts, ends = found.tally(start=bins.axis), found.tally(end=bins.axis)
    begun = bins.tally(starts, "start", events=pl.sum("events"), items=pl.sum("items"))
    ended = bins.tally(ends, "end", events=pl.sum("events"))["events"].cast(pl.Int64)
    before = starts.filter(pl.col("start") < bins.start)["events"].sum()
    over = ended.cum_sum() - ended
    return begun.with_columns(events=before + pl.col("events").cum_sum() - over)
