"""Make item fields of a source's cells. A bad field is noted and left out; its row stays."""

from collections.abc import Mapping, Sequence
from functools import reduce

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.items import PRECISION, SCHEMA
from eventlens.base.settings import DateOrder
from eventlens.read import columns
from eventlens.read.dates import AMBIGUOUS, EXCEL_DAY_OF_1970, NOT_A_DATE, parse_offset
from eventlens.read.flickr import apply_flickr_codes
from eventlens.read.mapping import DATE_PARTS
from eventlens.read.model import COMMAS, Conventions
from eventlens.read.places import read_degrees, split_position
from eventlens.read.report import Report
from eventlens.read.tags import hashtags, merge_tags, read_tags
from eventlens.read.times import PERIODS, read_times
from eventlens.read.values import MISSING, composed, patch, trimmed
from eventlens.read.zones import is_utc, zone_in_header, zone_offsets

_TEXTS = ["id", "user", "title", "description", "device", "path", "url", "licence"]
# These are compared as they stand. Titles and descriptions are split into words, of one form too.
_NAMES = ["user", "device", "tags"]
_CLOCK = r"^(?:1899-12-3[01] |1900-01-0[01] )?([0-9]{1,2}[:h][0-9]{2}.*)$"


def clean(
    cells: pl.DataFrame,
    fields: Mapping[str, str],
    report: Report,
    date_order: DateOrder | None,
    conventions: Conventions,
) -> tuple[pl.DataFrame, pl.Series]:
    """An item for each row, and which of them have `taken` still in UTC."""
    given = {field: cells[name] for field, name in fields.items()}
    used = dict(fields)
    if "day" in given:
        given["taken"] = _from_parts(given)
    if {"taken", "clock"} <= given.keys() and (
        is_clock(given["taken"], given["clock"])
        if conventions.has_clock is None
        else conventions.has_clock
    ):
        given["taken"] = _with_clock(given["taken"], given["clock"], report)
    else:
        used.pop("clock", None)
    pairs = [field for field in ("position", "lonlat") if field in given]
    if pairs and "lat" not in given:
        pair = pairs.pop(0)
        given["lat"], given["lon"] = split_position(given[pair], lon_first=pair == "lonlat")
    for pair in pairs:
        del used[pair]
    report.columns = dict(used)
    headers = (zone_in_header(used[field]) for field in ("clock", "taken") if field in used)
    header_zone = next(filter(None, headers), None)
    precision = None if conventions.states_precision is False else stated_precision(cells)
    separators = conventions.tag_separators
    if precision is not None:
        used["precision"] = "precision"
        # This is an item table already, as our exports are.
        separators = COMMAS.tag_separators

    values = {
        field: trimmed(given[field], is_long=field not in ("id", "user"))
        for field in _TEXTS
        if field in given
    }
    if "user" in values:
        user = values["user"]
        short = user.str.len_bytes() <= max(map(len, MISSING))
        values["user"] = patch(user, short, lambda some: some.replace(MISSING, None))
    values |= _times(given, date_order, conventions.witnesses, header_zone, report)
    values |= _place(given, report)
    values |= _tags(given, values, separators)
    values |= {name: composed(values[name]) for name in _NAMES if name in values}
    in_utc = values.pop("in_utc")
    # Absent fields of one type share their memory.
    nulls = {dtype: pl.Series(dtype=dtype).clear(cells.height) for dtype in set(SCHEMA.dtypes())}
    items = pl.DataFrame({name: values.get(name, nulls[dtype]) for name, dtype in SCHEMA.items()})
    items = _settle_precision(apply_flickr_codes(items, cells), precision, conventions.are_days)
    return items.hstack(columns.carried(cells, used.values())), in_utc & items[
        "taken"
    ].is_not_null()


def is_clock(dates: pl.Series, clocks: pl.Series) -> bool:
    """Whether the second column holds the times of day that the first lacks."""
    date, clock = _date_and_clock(dates, clocks)
    is_timed = date.str.contains(r"[ T][0-9]{1,2}:[0-9]{2}").any()
    return 2 * clock.count() > trimmed(clocks).count() and not is_timed


def _date_and_clock(dates: pl.Series, clocks: pl.Series) -> tuple[pl.Series, pl.Series]:
    # A spreadsheet keeps a time of day on its day zero, and a date at midnight.
    date = trimmed(dates).str.replace(r"[ T]00:00:00(\.0+)?$", "")
    clock = trimmed(clocks)
    # Without their formats, these are a count of days and a share of a day.
    date = patch(date, date.str.contains(r"^[1-9][0-9]{4}$"), _from_day_count)
    clock = patch(clock, clock.str.contains(r"^0[.,][0-9]+$"), _from_day_share)
    digits = clock.str.contains(r"^([0-9]{4}|[0-9]{6})$")
    clock = patch(clock, digits, lambda some: some.str.extract_all("..").list.join(":"))
    return date, clock.str.extract(_CLOCK)


def _from_parts(given: Mapping[str, pl.Series]) -> pl.Series:
    """The time from a column each for the year, which stands as `taken`, the month and so on."""
    year, month, day, hour, minute, second = (
        pl.lit(trimmed(given[part])).str.zfill(2) if part in given else pl.lit(None, pl.String)
        for part in ("taken", *DATE_PARTS)
    )
    clock = pl.concat_str(hour, minute.fill_null("00"), second.fill_null("00"), separator=":")
    whole = year + "-" + month + "-" + day
    return pl.select(
        pl.coalesce(whole + " " + clock, whole, year + "-" + month, year).alias(given["taken"].name)
    ).to_series()


def _from_day_count(days: pl.Series) -> pl.Series:
    return (days.cast(pl.Int32) - EXCEL_DAY_OF_1970).cast(pl.Date).cast(pl.String)


def _from_day_share(shares: pl.Series) -> pl.Series:
    seconds = (shares.str.replace(",", ".").cast(pl.Float64) * 86_400).round().clip(0, 86_399)
    return (seconds.cast(pl.Int64) * 10**9).cast(pl.Time).cast(pl.String)


def _with_clock(dates: pl.Series, clocks: pl.Series, report: Report) -> pl.Series:
    clocks = trimmed(clocks)
    date, clock = _date_and_clock(dates, clocks)
    report.note("taken", clocks, "not a time of day", clock.is_null() & ~clocks.is_in(MISSING))
    return (date + " " + clock).fill_null(date)


def stated_precision(cells: pl.DataFrame) -> pl.Series | None:
    if cells.schema.get("precision") != pl.String:
        return None
    stated = cells["precision"].cast(PRECISION, strict=False)
    return stated if stated.count() == cells["precision"].count() else None


def _times(
    given: Mapping[str, pl.Series],
    order: DateOrder | None,
    witnesses: Sequence[str],
    header_zone: str | None,
    report: Report,
) -> dict[str, pl.Series]:
    names = [name for name in ("taken", "uploaded") if name in given]
    found = read_times([given[name] for name in names], order, witnesses)
    parsed = dict(zip(names, found, strict=True))
    undated = not any(times["time"].count() for times in parsed.values())
    for name, times in parsed.items():
        causes = times["cause"]
        if not causes.count():
            continue
        report.note(name, given[name], causes)
        if report.is_batch:
            continue
        # A stray value costs a field. A column that cannot be read would cost every event.
        if (causes == AMBIGUOUS).sum() > given[name].count() / 100:
            raise InputError(report.describe(given[name], causes == AMBIGUOUS, AMBIGUOUS))
        if undated and report.opens and (causes == NOT_A_DATE).any():
            cause = (
                "is not a date, nor is any other; name the right column with --column taken=NAME"
            )
            raise InputError(report.describe(given[name], causes == NOT_A_DATE, cause))

    values = {"in_utc": pl.repeat(False, len(given[names[0]]), eager=True)}
    if "uploaded" in parsed:
        uploaded = parsed["uploaded"]
        values["uploaded"] = uploaded["time"]
        if uploaded["offset"].count():
            values["uploaded"] = uploaded.select(
                pl.col("time") - _minutes(pl.col("offset"))
            ).to_series()
    if "taken" in parsed:
        taken = parsed["taken"]
        # Databases and APIs write +00:00 for UTC, wherever the item was made.
        taken = taken.with_columns(in_utc=pl.col("offset").eq_missing(0))
        if header_zone:
            taken = _in_zones(taken, pl.repeat(header_zone, taken.height, eager=True))
        if "timezone" in given and given["timezone"].count():
            zones = trimmed(given["timezone"])
            taken = _in_zones(taken, zones)
            unknown = (taken["precision"] == "time") & taken["offset"].is_null()
            report.note("timezone", zones, "not a time zone", unknown & ~zones.is_in(MISSING))
        if "utc_offset" in given and given["utc_offset"].count():
            local = _offset_column(given["utc_offset"], report)
            moves = pl.col("in_utc") & local.is_not_null()
            taken = taken.with_columns(
                time=pl.col("time") + _minutes(pl.when(moves).then(local)),
                offset=pl.when(moves).then(local).otherwise(pl.coalesce("offset", local)),
                in_utc=pl.col("in_utc") & ~moves,
            )
        values |= taken.select("precision", "in_utc", taken="time", utc_offset="offset").to_dict()
    return values


def _in_zones(taken: pl.DataFrame, zones: pl.Series) -> pl.DataFrame:
    """A bare time is in its zone, and an instant moves there. UTC says nothing of the place."""
    found = zone_offsets(taken["time"], taken["in_utc"], zones)
    applies = (pl.col("offset").is_null() | pl.col("in_utc")) & (pl.col("precision") == "time")
    applies = (applies & found.is_not_null()).fill_null(False)
    return taken.with_columns(
        time=pl.col("time") + _minutes(pl.when(applies & pl.col("in_utc")).then(found)),
        offset=pl.when(applies).then(found).otherwise("offset"),
        in_utc=pl.when(applies).then(is_utc(zones)).otherwise("in_utc"),
    )


def _minutes(offset: pl.Expr) -> pl.Expr:
    return pl.duration(minutes=offset.fill_null(0))


def _offset_column(values: pl.Series, report: Report) -> pl.Series:
    """Minutes from +02:00, or from a number of hours, minutes or seconds: their ranges differ."""
    text = trimmed(values)
    number = text.cast(pl.Float64, strict=False)
    size = number.abs()
    counted = pl.when(size <= 14).then(number * 60).when(size <= 840).then(number)
    counted = counted.when((size <= 50_400) & (size % 900 == 0)).then(number / 60)
    written = pl.when(text.str.contains(r"^[+]|^-0|:|^[UG]")).then(parse_offset(pl.lit(text)))
    minutes = pl.select(pl.coalesce(written, counted).cast(pl.Int16)).to_series()
    report.note(
        "utc_offset", text, "not an offset from UTC", minutes.is_null() & ~text.is_in(MISSING)
    )
    return minutes


def _settle_precision(
    items: pl.DataFrame, stated: pl.Series | None, are_days: bool | None
) -> pl.DataFrame:
    taken, precision = pl.col("taken"), pl.col("precision")
    if stated is not None:
        items = items.with_columns(stated.fill_null(items["precision"]))
    elif _are_days(items["taken"]) if are_days is None else are_days:
        is_day = (precision == "time") & pl.col("utc_offset").is_null()
        day = pl.lit("day", PRECISION)
        items = items.with_columns(precision=pl.when(is_day).then(day).otherwise(precision))
    if items["precision"].to_physical().max():
        period = precision.cast(pl.String).replace_strict(PERIODS, default="1us")
        items = items.with_columns(taken.dt.truncate(period))
    if items["taken"].has_nulls():
        items = items.with_columns(
            pl.when(taken.is_not_null()).then(pl.col("precision", "utc_offset"))
        )
    return items


def _are_days(times: pl.Series) -> bool:
    """Spreadsheets and pandas store a plain date as its midnight."""
    midnights = ((some == some.dt.truncate("1d")).all() for some in (times.head(50), times))
    return all(midnights) and times.min() != times.max()


def _place(given: Mapping[str, pl.Series], report: Report) -> dict[str, pl.Series]:
    if "lat" not in given and "lon" not in given:
        return {}
    nothing = pl.Series(dtype=pl.String).clear(len(next(iter(given.values()))))
    given = {"lat": nothing, "lon": nothing, **given}
    axes = {
        axis: read_degrees(given[axis], axis, given.get(f"{axis}_ref")) for axis in ("lat", "lon")
    }
    for axis, other in (("lat", "lon"), ("lon", "lat")):
        report.note(axis, given[axis], axes[axis]["cause"])
        absent = axes[other]["degrees"].is_null() & axes[other]["cause"].is_null()
        report.note(
            axis, given[axis], f"{other} is missing", absent & axes[axis]["degrees"].is_not_null()
        )
    lat, lon = axes["lat"]["degrees"], axes["lon"]["degrees"]
    # 0, 0 is how many sources say "nowhere".
    known = lat.is_not_null() & lon.is_not_null() & ((lat != 0) | (lon != 0))
    return pl.select(lat=pl.when(known).then(lat), lon=pl.when(known).then(lon)).to_dict()


def _tags(
    given: Mapping[str, pl.Series], texts: Mapping[str, pl.Series], separators: Mapping[str, str]
) -> dict[str, pl.Series]:
    lists = [
        read_tags(given[name], separators.get(name))
        for name in ("tags", "machine_tags")
        if name in given
    ]
    for name in ("title", "description"):
        if name in given and columns.holds_hashtags(given[name].name):
            lists.append(hashtags(texts[name]))
    return {"tags": reduce(merge_tags, lists)} if lists else {}
