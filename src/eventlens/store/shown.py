"""Items as users see them. Item files keep what was read; a run's amendments lie beside them."""

from collections.abc import Iterable

import polars as pl

from eventlens.base.items import CAMERAS, MEDIA, without_unused_media
from eventlens.base.people import camera_name
from eventlens.store.identity import KEY, in_arrival_order

# FURTHER lists the other events that an item belongs to, as hubs of the 2015 method do.
USER, SHIFT, STACK, FURTHER = AMENDMENTS = ("_user", "_shift", "_stack", "_further")
BURST, TIME = "_burst", "_time"


def amended(items: pl.DataFrame) -> pl.DataFrame:
    if USER in items.columns:
        items = items.with_columns(user=USER)
    if SHIFT in items.columns:
        shift = pl.duration(seconds=pl.col(SHIFT).fill_null(0))
        items = items.with_columns(pl.col("taken") + shift)
    return items


def as_shown(items: pl.DataFrame, as_given: bool = False) -> pl.DataFrame:
    """In order of arrival, amended, with `event` last and no column that is ours alone.

    Empty picture fields are left out, unless the columns are to stay `as_given`.
    """
    keeps = as_given or STACK in items.columns
    items = in_arrival_order(items if keeps else without_unused_media(items))
    times, last = {}, {}
    if SHIFT in items.columns:
        times = {"taken_raw": items["taken"], "clock_offset": items[SHIFT]}
    if STACK in items.columns:
        last = {"stack": items[STACK]}
    if FURTHER in items.columns:
        last["other_events"] = items[FURTHER]
    # A table's own column has its name unless we need it.
    names = {f"input_{name}": name for name in MEDIA if name not in items.columns}
    names |= {name: _free_name(name, items) for name in (*times, *last)}
    items = amended(items).drop(AMENDMENTS, strict=False).rename(names, strict=False)
    columns = [name for name in items.columns if name != "event"]
    cut = columns.index("taken") + 1
    order = [*columns[:cut], *times, *columns[cut:], *last, "event"]
    return items.with_columns(**times, **last).select(order)


def as_members(stored: pl.DataFrame) -> pl.DataFrame:
    """`as_shown`, with `_key` and the `time` in effect, in order of time."""
    stored = stored.sort(KEY)
    shown = as_shown(stored.drop(BURST, TIME))
    if "time" in shown.columns:
        shown = shown.rename({"time": _free_name("time", shown)})
    shown = shown.hstack([stored[KEY], stored[TIME].alias("time")])
    return shown.sort("time", nulls_last=True, maintain_order=True)


def with_stories(shown: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """With `story` after `event`, given the `id` and `story` of the `events`."""
    if "story" in shown.columns:
        shown = shown.rename({"story": _free_name("story", shown)})
    stories = events.select("story", event=pl.col("id").cast(shown.schema["event"]))
    both = shown.join(stories, "event", "left", maintain_order="left")
    cut = shown.columns.index("event") + 1
    return both.select(*shown.columns[:cut], "story", *shown.columns[cut:])


def _free_name(name: str, items: pl.DataFrame) -> str:
    name = f"input_{name}"
    return _free_name(name, items) if name in items.columns else name


def all_cameras(parts: Iterable[pl.DataFrame], corrected: pl.DataFrame) -> pl.DataFrame:
    """The `corrected` cameras, then a row for the rest of each camera's items."""

    key = ["user", "device"]
    done = corrected.group_by(key).agg(done=pl.sum("items"))
    counted = [pl.DataFrame(schema={name: CAMERAS[name] for name in (*key, "items")})]
    for items in parts:
        counted.append(amended(items).group_by(key).agg(items=pl.len().cast(pl.Int64)))
        if len(counted) > 32:
            counted = [pl.concat(counted).group_by(key).sum()]
    rest = (
        pl.concat(counted)
        .group_by(key)
        .sum()
        .join(done, key, "left", nulls_equal=True)
        .select(*key, pl.col("items").cast(pl.Int64) - pl.col("done").fill_null(0), manual=False)
        .filter(pl.col("items") > 0, pl.coalesce(key).is_not_null())
    )
    names = pl.Series([camera_name(*row) for row in rest.select(key).rows()], dtype=pl.String)
    rest = rest.with_columns(camera=names).sort("items", "camera", descending=[True, False])
    return pl.concat([corrected, rest], how="diagonal")


def corrections_of(shown: pl.DataFrame, corrected: pl.DataFrame) -> pl.DataFrame:
    """The corrections that moved any of the `shown` items."""
    if corrected.is_empty() or "clock_offset" not in shown.columns:
        return corrected.clear()
    moved = shown.select("user", "device", seconds=pl.col("clock_offset").cast(int, strict=False))
    applied = corrected.drop_nulls("seconds")
    return applied.join(moved, moved.columns, "semi", nulls_equal=True, maintain_order="left")
