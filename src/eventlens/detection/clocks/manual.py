"""Offsets that a user sets by hand."""

import unicodedata
from collections.abc import Mapping
from datetime import timedelta
from difflib import get_close_matches

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.offsets import LONGEST_OFFSET
from eventlens.base.people import camera_name

_SUGGESTIONS = 5


def manual_offsets(items: pl.DataFrame, manual: Mapping[str, timedelta]) -> pl.Series:
    """Seconds to add to each item, or null. "user/device" beats a device, and a device a user."""
    seconds = pl.Series("shift", dtype=pl.Int64).clear(items.height)
    if not manual:
        return seconds
    cameras = items.select("user", "device").unique()
    given = {_fold(name): offset for name, offset in manual.items()}
    names = [
        [_fold(name) for name in (user and device and f"{user}/{device}", device, user) if name]
        for user, device in cameras.rows()
    ]
    known = {name for own in names for name in own}
    for name, offset in manual.items():
        if _fold(name) not in known:
            raise InputError(_unknown(name, cameras))
        if abs(offset.total_seconds()) > LONGEST_OFFSET:
            raise InputError(f"the clock offset of {name!r} is over 3,000 years")
    chosen = [
        next((round(given[name].total_seconds()) for name in own if name in given), None)
        for own in names
    ]
    cameras = cameras.with_columns(shift=pl.Series(chosen, dtype=pl.Int64))
    return (
        items.select("user", "device", "taken")
        .join(cameras, ["user", "device"], "left", nulls_equal=True, maintain_order="left")
        .select(pl.when(pl.col("taken").is_not_null()).then("shift"))
        .to_series()
    )


def _fold(name: str) -> str:
    parts = unicodedata.normalize("NFKC", name).casefold().split("/")
    return "/".join(" ".join(part.split()) for part in parts)


def _unknown(name: str, cameras: pl.DataFrame) -> str:
    names = sorted({camera_name(*row) for row in cameras.rows()} - {""})
    if not names:
        return f"no camera is called {name!r}: no item names a user or a device"
    near = get_close_matches(name, names, _SUGGESTIONS, cutoff=0)
    listed = ", ".join(map(repr, near)) + (", ..." if len(names) > len(near) else "")
    return f"no camera is called {name!r}. Give a device, a user or user/device: {listed}"
