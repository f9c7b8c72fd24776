"""Local times for instants that were given in UTC."""

import re
from datetime import datetime
from functools import cache

import polars as pl

from eventlens.base.errors import InputError
from eventlens.read.dates import parse_offset

IN_UTC = "in\x1futc"
"""A column that marks the rows whose zone `localise` chose, in pieces of a large input."""
# How far in time another item of the same user may lend its zone.
_NEARBY = "3d"
_UTC = {"UTC", "GMT", "Z", "ZULU", "ETC/UTC", "ETC/GMT", "+00:00", "+0000", "+00", "UTC+0"}
# Hours east. CST, IST and BST each name several zones, and are not here.
_ABBREVIATIONS = {"WET": 0, "WEST": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EEST": 3, "JST": 9}
_ABBREVIATIONS |= {"EDT": -4, "CDT": -5, "MDT": -6, "PST": -8, "PDT": -7, "AEST": 10, "AEDT": 11}
_IN_HEADER = r"(?i)(?:utc|gmt) ?[+-][0-9:]+|(?<![a-z])(?:utc|gmt|zulu)(?![a-z])|\w+/\w+"


def check_timezone(name: str) -> None:
    if not is_known_zone(name):
        raise InputError(f"--timezone: {name!r} is unknown; write it like Europe/Paris or +02:00")


def is_known_zone(name: str) -> bool:
    return _fixed_offset(name) is not None or _is_zone(name)


def zone_in_header(name: str) -> str | None:
    """The zone that a column such as `timestamp (UTC)` or `createdUtc` states for its values."""
    stated = re.findall(_IN_HEADER, re.sub(r"(?<=[a-z])(?=U[Tt]|G[Mm])", " ", name))
    return next(filter(is_known_zone, (zone.replace(" ", "") for zone in stated)), None)


def zone_offsets(times: pl.Series, in_utc: pl.Series, zones: pl.Series) -> pl.Series:
    """Minutes east of UTC for each time, local or `in_utc`, in its zone, if that is known."""
    offsets = pl.Series(dtype=pl.Int16).clear(len(times))
    rows = pl.DataFrame({"time": times, "in_utc": in_utc, "zone": zones}).with_row_index("row")
    for (zone,), group in rows.drop_nulls().partition_by("zone", as_dict=True).items():
        if is_known_zone(zone):
            found = _offsets(group["time"], zone)
            # A local time, less about its offset, is the instant whose offset is wanted.
            ahead = pl.duration(minutes=pl.when(~pl.col("in_utc")).then(found).otherwise(0))
            instants = group.select(pl.col("time") - ahead).to_series()
            offsets.scatter(group["row"], _offsets(instants, zone))
    return offsets


def is_utc(zones: pl.Series) -> pl.Series:
    return zones.str.to_uppercase().is_in(_UTC).fill_null(False)


def localise(items: pl.DataFrame, in_utc: pl.Series, timezone: str) -> pl.DataFrame:
    """Move the chosen rows' `taken` from UTC to local time, and set their `utc_offset`."""
    if not in_utc.any():
        return items
    stated = pl.when(~in_utc).then("utc_offset")
    instant = pl.col("taken") - pl.duration(minutes=stated.fill_null(0))
    rows = items.select("user", instant=instant, stated=stated, zone=_zones_of_places(items))
    rows = rows.with_row_index("row")
    wanted = _borrow_from_neighbours(rows.filter(in_utc), rows)
    offsets = items["utc_offset"].clone()
    for (zone,), group in wanted.partition_by("zone", as_dict=True).items():
        found = _offsets(group["instant"], zone if zone and _is_zone(zone) else timezone)
        offsets.scatter(group["row"], group["stated"].fill_null(found) if zone is None else found)
    shift = pl.duration(minutes=pl.when(in_utc).then(offsets).otherwise(0))
    return items.with_columns(taken=pl.col("taken") + shift, utc_offset=offsets)


def _zones_of_places(items: pl.DataFrame) -> pl.Series:
    # One look-up per square kilometre or so.
    cells = items.select(pl.col("lon", "lat").round(2))
    distinct = cells.drop_nulls().unique()
    if distinct.is_empty():
        return pl.Series(dtype=pl.String).clear(items.height)
    from tzfpy import get_tz

    zones = pl.Series([get_tz(lon, lat) or None for lon, lat in distinct.rows()], dtype=pl.String)
    return cells.join(
        distinct.with_columns(zone=zones), ["lon", "lat"], "left", maintain_order="left"
    )["zone"]


def _borrow_from_neighbours(wanted: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Give rows with no zone the zone, or the stated offset, of their user's nearest item."""
    knows = pl.any_horizontal(pl.col("zone", "stated").is_not_null())
    lenders = rows.drop_nulls(["user", "instant"]).filter(knows).drop("row")
    if lenders.is_empty():
        return wanted
    borrowers = wanted.filter(~knows).drop("zone", "stated").sort("instant")
    borrowed = borrowers.join_asof(
        lenders.sort("instant", "zone", "stated"),
        on="instant",
        by="user",
        strategy="nearest",
        tolerance=_NEARBY,
        check_sortedness=False,
    )
    return pl.concat([wanted.filter(knows), borrowed], how="diagonal")


def _offsets(instants: pl.Series, zone: str) -> pl.Series:
    if (fixed := _fixed_offset(zone)) is not None:
        return pl.repeat(fixed, len(instants), dtype=pl.Int16, eager=True)
    local = instants.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return (local.dt.replace_time_zone(None) - instants).dt.total_minutes().cast(pl.Int16)


@cache
def _fixed_offset(name: str) -> int | None:
    if name.upper() in _UTC:
        return 0
    if name.upper() in _ABBREVIATIONS:
        return 60 * _ABBREVIATIONS[name.upper()]
    return pl.select(parse_offset(pl.lit(name))).item()


@cache
def _is_zone(name: str) -> bool:
    try:
        pl.Series([datetime(2000, 1, 1)]).dt.convert_time_zone(name)
    except pl.exceptions.PolarsError:
        return False
    return bool(name)
