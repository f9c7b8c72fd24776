"""What the sidecars of account exports have in common, and how they meet a file's own data."""

import json
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import polars as pl

from eventlens.base.settings import DateOrder
from eventlens.read.dates import ZERO_DATE, parse_dates
from eventlens.read.media.files import MediaFile
from eventlens.read.model import PROBLEMS, RawTable

MAX_SIDECAR = 64 << 20
# Twitter cuts its lists at about 100 MiB.
MAX_LIST = 512 << 20
ANY_ACCOUNT = ""
UNMATCHED = "a sidecar without its photo or video; is a part of the export missing?"

Fields = dict[str, Any]

_LISTS = ("tags", "people", "folder")
_PARTS = {"year": 1, "month": 2, "day": 3}
# Flickr writes a month as 2012-06-00 00:00:00, and a year likewise.
_ZEROED = r"^([12]\d{3})(?:-00|(-\d\d))-00( 00:00:00)?$"
_SLACK = timedelta(seconds=60)
_ZONE_STEP = timedelta(minutes=15)


class Time(NamedTuple):
    """A date as an export spells it, and as it was read."""

    text: str
    time: datetime | None
    precision: str | None
    offset: int | None
    cause: str | None

    @property
    def instant(self) -> datetime | None:
        return self.time and self.time - timedelta(minutes=self.offset or 0)

    def as_taken(self, *, is_local: bool) -> Fields:
        if self.time is None:
            return {}
        if self.precision != "time":
            return {"taken": self.time, "precision": self.precision}
        if is_local and not self.text.endswith(("Z", "UTC", "GMT")):
            return {"taken": self.time, "utc_offset": self.offset}
        return {"taken": self.instant, "in_utc": True}


@dataclass
class Sidecars:
    """What an export says of its files. Files are given by their names."""

    service: str = ""
    count: int = 0  # Of the export's own files that are no pictures.
    # Item fields for `lay_over`. `in_utc` is true where `taken` is an instant.
    fields: dict[str, Fields] = field(default_factory=dict)
    # Why a file stays out: locked, hidden, archived, trashed, private or messages.
    left_out: dict[str, str] = field(default_factory=dict)
    # Why a file is none of the owner's photos. Unlike `left_out`, this says nothing of its copies.
    skipped: dict[str, str] = field(default_factory=dict)
    # What identifies a file's record in every export of the account, and the records left out.
    keys: dict[str, str] = field(default_factory=dict)
    left_out_keys: dict[str, str] = field(default_factory=dict)
    # The export, where equal files are separate entries: one can be trashed and the other stay.
    accounts: dict[str, str] = field(default_factory=dict)
    # The pictures of posts, whose folders tell nothing, and the posts without one.
    posted: set[str] = field(default_factory=set)
    posts: dict[MediaFile, RawTable] = field(default_factory=dict)
    _problems: list[tuple[Any, ...]] = field(default_factory=list)

    @property
    def problems(self) -> pl.DataFrame:
        return pl.DataFrame(self._problems, PROBLEMS, orient="row")

    def report(
        self,
        file: MediaFile,
        cause: str,
        *,
        line: int | None = None,
        value: str | None = None,
        kept: bool = False,
    ) -> None:
        self._problems.append((file.location, line, None, value, text(cause), kept))

    def report_date(self, file: MediaFile, name: str, time: Time, line: int | None = None) -> None:
        self._problems.append((file.location, line, name, time.text, time.cause, True))

    def add(self, other: "Sidecars") -> None:
        if other.count > self.count:
            self.service, self.count = other.service, other.count
        self.fields |= other.fields
        self.left_out |= other.left_out
        self.skipped |= other.skipped
        self.keys |= other.keys
        self.left_out_keys |= other.left_out_keys
        self.accounts |= other.accounts
        self.posted |= other.posted
        self.posts |= other.posts
        self._problems += other._problems


def read_times(texts: Iterable[str], order: DateOrder | None = None) -> dict[str, Time]:
    """Each text as a time. An empty or all-zero one has neither a time nor a cause."""
    times = {"": Time("", None, None, None, None)}
    if distinct := sorted(set(texts) - {""}):
        parsed = parse_dates(pl.Series(distinct).str.replace(_ZEROED, "$1$2"), order)
        cause = pl.when(pl.col("cause") != ZERO_DATE).then("cause")
        rows = parsed.select("time", "precision", "offset", cause).rows()
        times |= {given: Time(given, *row) for given, row in zip(distinct, rows, strict=True)}
    return times


def lay_over(own: Mapping[str, Any], given: Mapping[str, Any]) -> Fields:
    """A file's own fields under its sidecar's, which hold the owner's later corrections.

    In all three, `in_utc` says that `taken` is an instant whose local time is still to be found.
    """
    merged = {**own, **given}
    for name in _LISTS:
        if own.get(name) and given.get(name):
            merged[name] = joined(f"{given[name]},{own[name]}".split(","))
    if "taken" in given:
        merged |= _time(own, given)
    return merged


def _time(own: Mapping[str, Any], given: Mapping[str, Any]) -> Fields:
    """The sidecar's time, unless the file tells the same one with its local clock."""
    usual = {"precision": "time", "utc_offset": None, "in_utc": False}
    stated: Fields = {name: given.get(name, value) for name, value in usual.items()}
    if own.get("taken") is None:
        return stated
    ahead, offset = own["taken"] - given["taken"], own.get("utc_offset")
    kept = {"taken": own["taken"], "in_utc": False}
    as_own = {name: own.get(name) for name in ("taken", *usual)}
    if parts := _PARTS.get(stated["precision"]):
        is_within = own["taken"].timetuple()[:parts] == given["taken"].timetuple()[:parts]
        return as_own if is_within else stated
    if own.get("in_utc"):
        # iCloud drops the seconds.
        is_cut = (
            stated["in_utc"] and own["taken"].replace(second=0, microsecond=0) == given["taken"]
        )
        return as_own if is_cut else stated
    if not stated["in_utc"]:
        if abs(ahead) > _SLACK or own.get("precision") == "day":
            return stated
        return kept | {"utc_offset": stated["utc_offset"] if offset is None else offset}
    if own.get("precision") not in (None, "time"):
        # For a file with no time of its own Google gives the upload; a day in its name is better.
        is_upload = given["taken"] == given.get("uploaded") and ahead < -timedelta(days=2)
        return kept if is_upload else stated
    zone = _ZONE_STEP * round(ahead / _ZONE_STEP) if offset is None else timedelta(minutes=offset)
    if abs(ahead - zone) <= _SLACK and timedelta(hours=-12) <= zone <= timedelta(hours=14):
        return kept | {"utc_offset": zone // timedelta(minutes=1)}
    return stated


def load(file: MediaFile) -> Fields:
    """A JSON file's object; empty for any other value. Raises ValueError with the cause."""
    if file.size > MAX_SIDECAR:
        raise ValueError(f"a sidecar larger than {MAX_SIDECAR >> 20} MiB")
    return record(parse(file))


def parse(file: MediaFile) -> Any:
    try:
        return json.loads(contents(file))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"a sidecar that cannot be read: {error}") from error


def contents(file: MediaFile) -> bytes:
    if file.size > MAX_LIST:
        raise ValueError(f"it is larger than {MAX_LIST >> 20} MiB")
    return file.read()


def directory(file: MediaFile) -> str:
    return file.location.replace("\\", "/").rpartition("/")[0]


def leaf(file: MediaFile) -> str:
    return unicodedata.normalize("NFC", file.name.rpartition("/")[2])


def record(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def text(value: Any) -> str:
    # JSON can spell half a surrogate pair, which no table can hold.
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def joined(names: Iterable[Any]) -> str:
    words = (" ".join(text(name).replace(",", " ").split()) for name in names)
    return ",".join(dict.fromkeys(filter(None, words)))


def place(lat: Any, lon: Any) -> Fields:
    """Both coordinates, or nothing for 0, 0 and for what is not on Earth."""
    try:
        lat, lon = float(str(lat)), float(str(lon))
    except ValueError:
        return {}
    return {"lat": lat, "lon": lon} if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else {}


def known(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value}
