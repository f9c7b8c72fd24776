"""Dates and times in every spelling that we accept. `times` tries the usual ones first."""

from datetime import date as calendar_date

import polars as pl

from eventlens.base.items import PRECISION
from eventlens.base.settings import DateOrder
from eventlens.read.months import MONTHS, in_english

NOT_A_DATE = "not a date"
ZERO_DATE = "a zero date"
AMBIGUOUS = "could be day first or month first; say which with --date-order dmy or mdy"

_MONTH = (
    "(?<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = "(?<year>[0-9]{4})"
_ANY_YEAR = "(?<year>[0-9]{4}|[0-9]{2})"
_GAP = "[-/.:, ]+"
_DATES = [
    f"{_YEAR}(?:[-/.:年년] ?(?<month>[0-9]{{1,2}})(?:[-/.:月월] ?{_DAY}[日일]?|月)?)?",
    f"{_YEAR}(?<month>[0-9]{{2}})(?<day>[0-9]{{2}})?",
    f"(?<first>[0-9]{{1,2}})(?<mark>[/.]) ?(?<second>[0-9]{{1,2}})[/.] ?{_ANY_YEAR}",
    f"(?<first>[0-9]{{1,2}})(?<mark>-)(?<second>[0-9]{{1,2}})-{_ANY_YEAR}",
    f"{_DAY}(?:{_GAP}| of )?{_MONTH}(?:{_GAP})?{_ANY_YEAR}",
    f"{_MONTH}{_GAP}(?:{_DAY}{_GAP})?{_YEAR}",
    f"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}",
    f"(?<month>[0-9]{{1,2}})[-/.]{_YEAR}",
]
_DATE_PARTS = ["year", "month", "name", "day", "first", "second", "mark"]
_CLOCK = (
    r"^(?<before>.*?)(?:^|[t_ ])(?<hour>[0-9]{1,2})[:h](?<minute>[0-9]{2})"
    r"(?::(?<seconds>[0-9]{2}(?:[.,][0-9]+)?))? ?(?:(?<half>[ap])\.?m\.?)?"
    # An abbreviation such as CEST names no one zone, and leaves the local time as it stands.
    r" ?(?:(?<utc>z|utc|gmt)|[a-z]{1,3}[sde]t\b)? ?"
    r"(?<zone>[+-][0-9]{1,2}(?::?[0-9]{2})?)?(?<after>.*)$"
)
_MONTH_DAY = "(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_DIGITS = f"(?:19|20)[0-9]{{2}}{_MONTH_DAY}"
_HOUR_MINUTE = "(?:[01][0-9]|2[0-3])[0-5][0-9]"
_REWRITES = {
    # 2012.0
    r"^([0-9]{4,14})\.0$": "$1",
    # 20120616210509123
    rf"^({_DIGITS}[0-9]{{6}})([0-9]{{3}})$": "$1.$2",
    # 201206162105, 2012061621. As Unix times, these would lie in 1976 or after 2029.
    rf"^({_DIGITS})[t_ -]?([01][0-9]|2[0-3])([0-5][0-9])($|[ z+-])": "$1 $2:$3$4",
    rf"^({_DIGITS})t?([01][0-9]|2[0-3])$": "$1 $2:00",
    # 120616210509, 2106162105
    rf"^([0-2][0-9]{_MONTH_DAY})[t_ ]?({_HOUR_MINUTE}[0-5][0-9])$": "20${1} $2",
    rf"^((?:19|2[0-9]){_MONTH_DAY})[t_ ]?({_HOUR_MINUTE})$": "20${1} ${2}00",
    # 21時05分09秒
    r" ?([0-9]{1,2})[時时点시] ?([0-9]{2})[分분]$": " $1:$2",
    r" ?([0-9]{1,2})[時时点시] ?([0-9]{2})[分분] ?([0-9]{2})[秒초]$": " $1:$2:$3",
    # 20120616T210509
    r"^((?:19|20)[0-9]{6})[t_ -]?([01][0-9]|2[0-3])([0-5][0-9])([0-5][0-9])($|\D)": "$1 $2:$3:$4$5",
    # 2012-06-16_21-05-09, 16.6.2012 21.05.09
    r"([0-9])[t_ ]([0-9]{1,2})[-.]([0-9]{2})[-.]([0-9]{2})$": "$1 $2:$3:$4",
    # 9pm
    r" ([0-9]{1,2}) ?([ap]m)$": " $1:00 $2",
    # 16.6.2012 21.05, 16 juin 2012 21 h 05
    r"([0-9]{4},?(?: \pL+\.?)?) ([0-9]{1,2})(?:\.| h )([0-9]{2})( uhr)?$": "$1 $2:$3",
}
_FILLER = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bat\b|\(.*\)|\[.*\]"
_WORDED = r"^.{0,40}(\pL.{0,20}[0-9]{2}|[0-9]{2}.{0,20}\pL).{0,40}$"
EXCEL_DAY_OF_1970 = 25_569


def parse_dates(texts: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    """A row per text: `time`, `precision`, the stated `offset` and, on failure, `cause`."""
    plain = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.strip_chars("'\" \t\r\n")
    for pattern, usual in _REWRITES.items():
        plain = plain.str.replace(pattern, usual)
    parts = texts.to_frame("text").select(text=plain)
    parts = parts.with_columns(clock=pl.col("text").str.extract_groups(_CLOCK)).unnest("clock")
    date = pl.coalesce(pl.concat_str("before", "after", separator=" "), "text")
    parts = parts.with_columns(date=date)
    parts = parts.join(
        _calendar(parts["date"].unique(), order), "date", "left", maintain_order="left"
    )

    hour, minute = pl.col("hour").cast(pl.Int64), pl.col("minute").cast(pl.Int64)
    seconds = pl.col("seconds").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    half = pl.col("half")
    hour_of_day = (
        pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    )
    elapsed = (hour_of_day * 60 + minute) * 60 + seconds
    # Some cameras call the first hour of a day 24. Only 24:00 sharp is the day's end.
    elapsed = pl.when((hour == 24) & (elapsed > 86_400)).then(elapsed - 86_400).otherwise(elapsed)
    valid = (elapsed <= 86_400) & (minute < 60) & (seconds < 61) & (pl.col("precision") == "day")
    clock = pl.when(valid).then(pl.duration(microseconds=(elapsed * 1e6).round().cast(pl.Int64)))
    timed = hour.is_not_null()
    written = pl.when(timed).then(pl.col("day") + clock).otherwise("day")
    offset = pl.coalesce(parse_offset(pl.col("zone")), pl.when(pl.col("utc").is_not_null()).then(0))

    number = pl.col("text").str.replace(",", ".").cast(pl.Float64, strict=False)
    is_serial = number.is_between(10_000, 100_000, closed="left")
    # Serial days hold too few digits for fractions of a second.
    serial = ((number - EXCEL_DAY_OF_1970) * 86_400).round() * 1e6
    days = pl.when(is_serial).then(serial.cast(pl.Int64, strict=False).cast(pl.Datetime("us")))
    counted = days.when(number.abs() >= 1e8).then(from_epoch(number))

    time = pl.coalesce(written, counted)
    # Go and .NET write year 1 in UTC for no time. A shift of zone must stay in Python's range.
    is_year_one = (time < pl.datetime(1, 1, 3)) & offset.is_not_null()
    cause = (
        pl.when(pl.col("text").str.contains(r"^(0000[-/.:]|[-/.: 0]*0[-/.: 0]*$)") | is_year_one)
        .then(pl.lit(ZERO_DATE))
        .when("ambiguous")
        .then(pl.lit(AMBIGUOUS))
        .when(time.is_null() | (time > pl.datetime(9999, 12, 30)))
        .then(pl.lit(NOT_A_DATE))
    )
    precision = (
        pl.when(timed | written.is_null()).then(pl.lit("time", PRECISION)).otherwise("precision")
    )
    offset = pl.when(written.is_null() & ~is_serial).then(0).otherwise(offset).cast(pl.Int16)
    parsed = parts.lazy().select(time=time, precision=precision, offset=offset, cause=cause)
    return parsed.with_columns(
        pl.when(pl.col("cause").is_null()).then(pl.exclude("cause"))
    ).collect()


def from_epoch(number: pl.Expr) -> pl.Expr:
    """Seconds, milli-, micro- or nanoseconds since 1970, told apart by size."""
    size = number.abs()
    scale = pl.when(size < 1e11).then(1e6).when(size < 1e14).then(1e3).when(size < 1e17).then(1.0)
    micros = (number * scale.otherwise(1e-3)).round()
    # Further from 1970 than 200 years, it is some other number.
    return pl.when(micros.abs() < 6.3e15).then(micros).cast(pl.Int64).cast(pl.Datetime("us"))


def parse_offset(text: pl.Expr) -> pl.Expr:
    """Minutes east of UTC from +02:00, -0530 or UTC+8."""
    parts = text.str.extract_groups(r"^(?i:utc|gmt)?([+-])([0-9]{1,2}?):?([0-5][0-9])?$").struct
    minutes = parts[1].cast(pl.Int16) * 60 + parts[2].cast(pl.Int16).fill_null(0)
    signed = pl.when(parts[0] == "-").then(-minutes).otherwise(minutes)
    return pl.when(minutes <= 14 * 60).then(signed)


def _split_dates(rest: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The parts of each `date` whose `text` has a known form, and the other rows."""
    found = [pl.DataFrame(schema=dict.fromkeys(["date", *_DATE_PARTS], pl.String))]
    for pattern in _DATES:
        groups = rest.with_columns(pl.col("text").str.extract_groups(f"^{pattern}$")).unnest("text")
        found.append(groups.filter(pl.col("year").is_not_null()))
        rest = rest.filter(groups["year"].is_null())
        if rest.is_empty():
            break
    return pl.concat(found, how="diagonal"), rest


def _calendar(dates: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    """For each `date`: the `day` on which it starts, its `precision`, and if `ambiguous`."""
    text = pl.col("date").str.replace_all(_FILLER, "").str.strip_chars(" ,.-")
    parts, rest = _split_dates(dates.to_frame("date").with_columns(text=text))
    rest = rest.filter(pl.col("date").str.contains(_WORDED))
    if rest.height:
        english = pl.Series(in_english(rest["date"]), dtype=pl.String)
        parts = pl.concat([parts, _split_dates(rest.with_columns(text=english))[0]])

    first, second = pl.col("first").cast(pl.Int32), pl.col("second").cast(pl.Int32)
    proves_dmy = first.is_between(13, 31) & (second <= 12)
    proves_mdy = second.is_between(13, 31) & (first <= 12)
    some_dmy, some_mdy = proves_dmy.any(), proves_mdy.any()
    day_first = (
        pl.lit(order == "dmy")
        if order in ("dmy", "mdy")
        else (
            pl.when((first > 12) | (second > 12) | (first == second))
            .then(first > 12)
            .when(some_dmy != some_mdy)
            .then(some_dmy)
            .when(pl.lit(bool(order)))
            .then(order == "usually dmy")
            # Those who write dots put the day first.
            .when(~some_mdy & (pl.col("mark") == "."))
            .then(True)
        )
    )
    named = pl.col("name").str.head(3).replace_strict(MONTHS, range(1, 13), default=None)
    month = pl.coalesce(
        pl.col("month").cast(pl.Int32), named, pl.when(day_first).then(second).otherwise(first)
    )
    day = pl.coalesce(
        pl.col("day").cast(pl.Int32), pl.when(day_first).then(first).otherwise(second)
    )
    year = pl.col("year").cast(pl.Int32)
    year += (
        pl.when(pl.col("year").str.len_bytes() == 4)
        .then(0)
        # Nothing was taken in the future, but a clock may be a little ahead.
        .when(year <= calendar_date.today().year % 100 + 1)
        .then(2000)
        .otherwise(1900)
    )
    # Bare digits are a date only in the years of photography; others are counts of days or seconds.
    credible = year.is_between(1800, 2200) | ((year > 0) & pl.col("date").str.contains("[^0-9 ]"))
    iso = pl.format(
        "{}-{}-{}", year.cast(pl.String).str.zfill(4), month.fill_null(1), day.fill_null(1)
    )
    precision = (
        pl.when(day.is_not_null())
        .then(pl.lit("day"))
        .when(month.is_not_null())
        .then(pl.lit("month"))
    )
    # 12-06-16
    may_open_with_year = (
        (pl.col("mark") == "-") & (pl.col("year").cast(pl.Int32) <= 31) & (second <= 12)
    )
    return parts.select(
        "date",
        day=pl.when(credible).then(
            iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
        ),
        precision=precision.otherwise(pl.lit("year")).cast(PRECISION),
        ambiguous=first.is_not_null() & (day_first.is_null() | (may_open_with_year & (not order))),
    )
