"""Choose a window: the stored items that a change has to be judged among."""

import numpy as np
import polars as pl

from eventlens.base.units import DAY_MICROSECONDS
from eventlens.run.request import Changes, Request
from eventlens.run.scope import Scope, Window
from eventlens.run.stories.leaders import find_leaders
from eventlens.store.edits.constraints import companions
from eventlens.store.events import among
from eventlens.store.identity import KEY
from eventlens.store.large import IS_LONG
from eventlens.store.writer import Writer

MARGIN = 3 * DAY_MICROSECONDS
# A window of over this share of the store costs about as much as everything.
LARGE_SHARE = 0.5
# With more stored items than this around each new one, only its likely partners are loaded.
SCATTERED = 50
# Scattered new items that are no more than this share of their window split no stored event.
FEW = 0.1


def around(
    request: Request, changes: Changes, whole: Scope | None, can_wait: bool
) -> Window | None:
    """None if it is better to detect over everything, which the caller `can_wait` for or not."""
    writer, limits, fresh = request.writer, request.settings.limits, changes.fresh
    request.progress("finding the items around the change")
    leaving = changes.left[KEY]
    touched, judged = pl.concat([fresh[KEY], leaving]), fresh
    if whole:
        if (affected := whole.evidence.affected(writer.store.items(), touched)) is None:
            return None
        touched, judged = affected, whole.evidence.of(affected).items
    named = writer.rows.with_keys(touched.filter(touched < writer.next_key))
    (stored, step), new = writer.rows.times(), times_of(judged)
    times = pl.concat([new["time"], named["time"].dt.epoch("us")]).drop_nulls().sort().to_numpy()
    ranges, count = choose_ranges(stored, times, limits.neighbours, step)
    most = max(limits.window_items, SCATTERED * len(times))
    is_scattered = not whole and count > (most if can_wait else min(most, limits.stream_items))
    joining, partners = None, named["event"].clear()
    if is_scattered:
        from eventlens.run.partners import find_partners

        ranges = ranges[:0]
        partners, joining = find_partners(writer, fresh, new, MARGIN)
    partners = pl.concat([partners.cast(pl.Int64), find_leaders(writer, fresh, new["time"])])
    places = _whole_events(writer, ranges, named, partners, leaves_long=not can_wait)
    if can_wait and places.height > min(LARGE_SHARE * request.held.items, limits.memory_items):
        return None
    return Window(
        places.with_columns(leaves=pl.col(KEY).is_in(leaving.implode())),
        fresh,
        touched,
        joining=None if joining is None else joining.join(places, "event", "anti"),
        keeps_events=is_scattered and named.is_empty() and fresh.height <= FEW * places.height,
    )


def of_keys(writer: Writer, keys: pl.Series) -> Window:
    """The events of these items, which an edit regroups."""
    named = writer.rows.with_keys(keys)
    places = _whole_events(writer, np.empty((0, 2), np.int64), named, named["event"])
    return Window(places.with_columns(leaves=False), writer.rows.items(named.clear()), keys)


def times_of(items: pl.DataFrame) -> pl.DataFrame:
    """Each `time` at which the item in a `row` may belong. A wrong clock counts for nothing."""
    from eventlens.detection.times import judge_clocks

    clocks = judge_clocks(items).with_row_index("row")
    shots = clocks.filter(~pl.col("wrong")).select("row", time="shot")
    uploads = clocks.filter("blind").select("row", time="uploaded")
    return pl.concat([shots, uploads]).drop_nulls().with_columns(pl.col("time") * 1_000_000)


def choose_ranges(
    stored: np.ndarray, touched: np.ndarray, reach: int, step: int = 1
) -> tuple[np.ndarray, int]:
    """The first and last time of each range around the `touched` times, and their `stored` items.

    Both arrays are sorted. `reach` is the most items to take on either side of a time, and each
    stored time stands for `step` items.
    """
    # Items lie between sampled times too, so a range takes the next one on either side.
    at, slack = stored.searchsorted(touched), int(step > 1)
    reach = max(reach // step, 1)
    starts = np.maximum(at - reach, stored.searchsorted(touched - MARGIN) - slack).clip(min=0)
    ends = np.minimum(at + reach, stored.searchsorted(touched + MARGIN, "right") + slack)
    ends = ends.clip(max=len(stored))
    starts, ends = starts[starts < ends], ends[starts < ends]
    if not len(starts):
        return np.empty((0, 2), np.int64), 0
    apart = starts[1:] > ends[:-1]
    starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
    return np.column_stack([stored[starts], stored[ends - 1]]), step * int((ends - starts).sum())


def _whole_events(
    writer: Writer,
    ranges: np.ndarray,
    named: pl.DataFrame,
    partners: pl.Series,
    leaves_long: bool = False,
) -> pl.DataFrame:
    """The places of the items in `ranges` or `named`, of their events and of the `partners`.

    What an edit ties to any of them comes too. A stream `leaves_long` events out unless they are
    `named`: a bot's never ends, and would make each batch cost more than the last.
    """
    rows, time = writer.rows, pl.col("time").dt.epoch("us")
    starts, ends = (pl.lit(pl.Series(side)) for side in ranges.T)
    inside = starts.search_sorted(time, "right") > ends.search_sorted(time, "left")
    met = rows.places(inside, among=rows.during(ranges)) if len(ranges) else named
    if leaves_long:
        asked = among(
            pl.concat([met["event"].cast(pl.Int64), partners]).unique().drop_nulls().to_list()
        )
        long = [id for (id,) in writer.db.execute(f"SELECT id FROM events {asked} AND {IS_LONG}")]
        met = met.remove(pl.col("event").is_in(long))
        partners = partners.filter(~partners.is_in(long))
    met = pl.concat([table.select("file", KEY, "event") for table in (met, named)])
    while True:
        places = rows.of_events(pl.concat([met["event"], partners]), met)
        others = companions(writer.db, places[KEY])
        if others.is_empty() or (more := rows.with_keys(others)).is_empty():
            return places
        met = pl.concat([met, more.select(met.columns)])
