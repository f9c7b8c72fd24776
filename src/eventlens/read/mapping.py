"""Choose an input's fields: by the columns' names, and by their values where those are new."""

import re
from collections.abc import Iterable, Mapping
from datetime import date

import polars as pl

from eventlens.base.items import MEDIA, SCHEMA
from eventlens.read import columns, name_hints
from eventlens.read.columns import words
from eventlens.read.dates import AMBIGUOUS
from eventlens.read.places import is_lon_first, is_position, read_degrees
from eventlens.read.times import read_times
from eventlens.read.values import MISSING, as_text
from eventlens.read.zones import is_known_zone

# The rows that decide. An input that is read in pieces shows as many to `conventions`.
SAMPLE_ROWS = 5_000
DATE_PARTS = ("month", "day", "hour", "minute", "second")

_VALUES = 200
_MOST_COLUMNS = 300
# So many users without one repeat are no chance.
_MANY = 20
_DATE = (
    r"\d[-/.:年년] ?\d+[-/.:月월] ?\d|^\d{8}[T_ ]\d"
    r"|\d[ ./-]*(de )?\pL{3,}[ .,/-]+(\pL+ )?\d\d|\pL{3}\.? \d+\w*,? \d\d"
)
_CLOCK = r"(?i)^(1899-12-3[01] )?\d\d?[:h]\d\d(:\d\d(\.\d+)?)? ?([ap]m|z|[+-][\d:]+)?$"
_SHAPE = r"(?i)^(srid=\d+;)?(multi)?(point|linestring|polygon)\b.*\("
_ZONE = r"^(UTC|(UTC)?[+-]\d\d:\d\d|(Africa|America|Asia|Australia|Europe|Pacific)/[\w/-]+)$"
_HANDLE = r"^(@[\w.@-]+|\d+@N\d\d|did:\w+:\S+|[\w.+-]+@[\w-]+\.[\w.]+|(?i:user)[-_ ]?\d+)$"
_NO_WORDS = r"(?i)^(true|false|yes|no|[\[{].*|\w+://\S*|\S+\.\w{3,4}|\S*\d\S*|\PL*)$"


def choose(
    cells: pl.DataFrame, mapping: Mapping[str, str], *, is_batch: bool = False
) -> dict[str, str]:
    """Field -> column. What the user's `mapping` says stands.

    A batch is a few rows of many, so that nobody posts twice in it proves nothing.
    """
    choice = _Choice(cells, mapping)
    # In an item table, as our exports are, all else is only carried along.
    if not set(SCHEMA) - set(MEDIA) <= set(cells.columns):
        choice.find_time()
        choice.find_place()
        choice.find_user_and_text(is_batch)
    choice.check_zone()
    return choice.fields


def unused(cells: pl.DataFrame, fields: Mapping[str, str]) -> dict[str, str]:
    """Column -> "time" or "place", for those that look like one and are no field."""
    found = {}
    samples = _samples(cells.drop(set(fields.values())))
    for name, values in samples.items():
        if "lat" in fields and _share(values, r"^\{") > 0.5:
            continue  # `nested` took the place out of it.
        if _holds_times(values):
            found[name] = "time"
        elif _may_be_places(values):
            found[name] = "place"
    if not fields.keys() & {"lat", "position", "lonlat"}:
        found |= dict.fromkeys(_unnamed_axes(samples.values()), "place")
    return found


class _Choice:
    def __init__(self, cells: pl.DataFrame, mapping: Mapping[str, str]) -> None:
        self.fields = columns.recognise(cells.columns, mapping)
        self._cells = cells
        self._given = columns.given(cells.columns, mapping)
        self._free = _samples(cells.drop(set(self.fields.values())))
        # Where not even the time has a known name, the other names cannot be expected to tell.
        self._is_foreign = not columns.has_time(columns.recognise(cells.columns, {}))

    def find_time(self) -> None:
        if "taken" not in self.fields:
            parts = {part: columns.find(self._free, part) for part in ("year", *DATE_PARTS)}
            times = [name for name, values in self._free.items() if _holds_times(values)]
            if "uploaded" in self.fields:
                times = [name for name in times if words(name) & name_hints.CAPTURE]
            if times:
                self._take("taken", max(times, key=self._time_rank))
            elif parts["year"] and parts["month"] and parts["day"]:
                self._is_foreign = False
                for part, name in parts.items():
                    self._take("taken" if part == "year" else part, name)
        if "taken" in self.fields and "clock" not in self.fields:
            clocks = [
                name
                for name, values in self._free.items()
                if (self._is_foreign or words(name) & name_hints.TIME)
                and not words(name) & (name_hints.OTHER_TIME | name_hints.LABEL)
                and _share(values, _CLOCK) > 0.8
            ]
            self._take("clock", next(iter(clocks), None))

    def find_place(self) -> None:
        if not self.fields.keys() & {"position", "lonlat"}:
            self._find_axes()
        if not self.fields.keys() & {"lat", "position", "lonlat"}:
            names = (name for name in self._own() if _holds_positions(self._free[name]))
            self._take("position", next(names, None))
        if not self.fields.keys() & {"lat", "lon", "position", "lonlat"} and self._is_foreign:
            axes = _unnamed_axes(self._free[name] for name in self._own())
            for axis, column in zip(("lat", "lon"), axes, strict=False):
                self._take(axis, column)
        if (name := self.fields.get("position")) and is_lon_first(_sample(self._cells[name])):
            self.fields["lonlat"] = self.fields.pop("position")

    def find_user_and_text(self, is_batch: bool) -> None:
        named = [name for name in self._free if name_hints.names_user(name)]
        users = named if is_batch else list(filter(self._repeats, named))
        if "user" in self.fields and "user" not in self._given and not is_batch:
            self._doubt_user(users)
        users = users or [name for name in named if len(self._free[name]) < _MANY]
        if "user" not in self.fields:
            handles = (
                name
                for name in self._own()
                if _share(self._free[name], _HANDLE) > 0.9 and self._repeats(name)
            )
            self._take("user", users[0] if users else next(handles, None))

        wordy = {
            name: self._free[name]
            for name in self._own()
            if name not in named
            and not words(name) & name_hints.NO_TEXT
            and _share(self._free[name], _NO_WORDS) < 0.5
            and not (_holds_times(self._free[name]) or _may_be_places(self._free[name]))
        }
        texts = [name for name in wordy if words(name) & name_hints.TEXT]
        # A label may be a phrase too, but few of its values differ.
        phrases = [
            name
            for name, values in wordy.items()
            if _share(values, r"\S+\s+\S+\s+\S") > 0.5 and 2 * values.n_unique() > len(values)
        ]
        has_text = bool(texts or self.fields.keys() & {"title", "description"})
        texts = texts or phrases
        # Beside a text of a known name, a column of few words is more likely a label.
        if (self._is_foreign or (phrases and not has_text)) and "user" not in self.fields:
            short = [n for n in wordy if n not in texts and _share(wordy[n], r"\s.*\s") < 0.2]
            self._take("user", next(filter(self._repeats, short), None))
        if self._is_foreign:
            texts = texts or [name for name in wordy if name in self._free]
        if texts and not self.fields.keys() & {"title", "description"}:
            self._take("title", max(texts, key=lambda name: wordy[name].str.len_chars().sum()))

    def check_zone(self) -> None:
        """A `zone` may as well be a part of a town, and a zone's column may have any name."""
        if (name := self.fields.get("timezone")) and "timezone" not in self._given:
            values = _sample(self._cells[name])
            if len(values) and not any(map(is_known_zone, values.unique())):
                del self.fields["timezone"]
                if columns.key(name) != "zone" and _share(values, r"^-?[\d.]+$") == 1:
                    self.fields.setdefault("utc_offset", name)
        if not self.fields.keys() & {"timezone", "utc_offset"}:
            zones = (name for name in self._own() if _share(self._free[name], _ZONE) > 0.8)
            self._take("timezone", next(zones, None))

    def _doubt_user(self, rivals: list[str]) -> None:
        """A column whose every value differs numbers the rows, unless each user posted once."""
        name = self.fields["user"]
        values = self._cells[name].head(SAMPLE_ROWS).drop_nulls()
        if values.n_unique() < len(values):
            return
        if len(values) >= 3 and any(map(self._repeats_often, rivals)):
            del self.fields["user"]
        elif len(values) >= _MANY and columns.key(name).endswith("id"):
            numbers = as_text(values).cast(pl.Int128, strict=False)
            in_order = numbers.is_sorted() or numbers.is_sorted(descending=True)
            ids = self._cells[self.fields["id"]].head(SAMPLE_ROWS) if "id" in self.fields else None
            if ids is None or ids.equals(values) or (in_order and not numbers.has_nulls()):
                del self.fields["user"]

    def _find_axes(self) -> None:
        found = {axis: self.fields.get(axis) for axis in ("lat", "lon")}
        for name in sorted(self._own(), key=lambda name: bool(words(name) & {"x", "y"})):
            axis = _axis(name)
            if axis and not found[axis] and _holds_degrees(self._free[name], axis):
                found[axis] = name
        if all(found.values()):
            for axis, column in found.items():
                self._take(axis, column)

    def _time_rank(self, name: str) -> tuple[bool, ...]:
        said, values = words(name), self._free[name]
        return (
            not said & (name_hints.OTHER_TIME | name_hints.LABEL | name_hints.USER),
            bool(said & name_hints.CAPTURE),
            bool(said & name_hints.TIME) or _share(values, _DATE) > 0.5,
            _share(values, r"\d:\d\d|\d{9}") > 0.5,
            "local" in said,
        )

    def _own(self) -> list[str]:
        """The free columns, without labels and what describes the user or another post."""
        foreign = name_hints.LABEL | name_hints.USER | name_hints.OTHER_PARTY
        return [name for name in self._free if not words(name) & foreign]

    def _repeats(self, name: str) -> bool:
        values = self._cells[name].head(SAMPLE_ROWS).drop_nulls()
        return values.n_unique() < len(values)

    def _repeats_often(self, name: str) -> bool:
        """Two users may well share a display name."""
        values = self._cells[name].head(SAMPLE_ROWS).drop_nulls()
        return values.n_unique() <= 0.8 * len(values)

    def _take(self, field: str, name: str | None) -> None:
        if name is not None:
            self.fields[field] = name
            self._free.pop(name, None)


def _samples(cells: pl.DataFrame) -> dict[str, pl.Series]:
    samples = map(_sample, cells.get_columns()[:_MOST_COLUMNS])
    return {values.name: values for values in samples if len(values)}


def _sample(column: pl.Series) -> pl.Series:
    """The first values, as text."""
    values = column.head(SAMPLE_ROWS).drop_nulls()
    values = (values if len(values) else column.drop_nulls()).head(_VALUES)
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    if values.dtype == pl.Duration:
        return pl.Series(column.name, dtype=pl.String)
    text = as_text(values).str.head(300).str.strip_chars()
    return text.filter(~text.is_in(MISSING))


def _share(values: pl.Series, pattern: str) -> float:
    return int(values.str.contains(pattern).sum()) / len(values)


def _holds_times(values: pl.Series) -> bool:
    said = words(values.name)
    if _share(values, _DATE) > 0.5 and _share(values, _CLOCK) < 0.5:
        first, last = 1800, 2200
    elif said & name_hints.NUMBERING:
        return False
    elif _share(values, r"^\d{5,}(\.\d+)?$" if said & name_hints.TIME else r"^[12]\d{7,}") > 0.5:
        # Any large number can be read as a time, so it must be a likely one.
        first, last = 1990, date.today().year + 1
    else:
        return False
    [times] = read_times([values], None)
    is_time = pl.col("time").dt.year().is_between(first, last) | (pl.col("cause") == AMBIGUOUS)
    return bool(times.select(is_time.sum()).item() > len(values) / 2)


def _holds_positions(values: pl.Series) -> bool:
    """A `location` may hold a town's name in one row and coordinates in the next."""
    if words(values.name) & name_hints.PLACE:
        return is_position(values).any() or _share(values, r"^-?\d{1,3}(\.\d+)?, -?\d") > 0.5
    return is_position(values).sum() > len(values) / 2


def _may_be_places(values: pl.Series) -> bool:
    """Also in forms that are not read, such as areas and metres."""
    if _holds_positions(values) or _share(values, _SHAPE) > 0.5:
        return True
    if words(values.name) & name_hints.PLACE and _share(values, r"^\W*\d[\d.]*[,; ]+-?\d") > 0.5:
        return True
    return bool(_axis(values.name)) and _share(values, r"^\W?\d") > 0.5


def _unnamed_axes(samples: Iterable[pl.Series]) -> list[str]:
    """Latitude and longitude, if just two columns could be degrees."""
    pair = [
        values
        for values in samples
        if _share(values, r"^-?\d+[.,]\d\d") > 0.8 and _holds_degrees(values, "lon")
    ]
    orders = (pair, pair[::-1]) if len(pair) == 2 else ()
    return next(([lat.name, lon.name] for lat, lon in orders if _holds_degrees(lat, "lat")), [])


def _holds_degrees(values: pl.Series, axis: str) -> bool:
    degrees = read_degrees(values, axis, None)["degrees"]
    if degrees.count() < 0.8 * len(values):
        return False
    # An x of whole numbers is in pixels, and one up to 1 is a share of the picture.
    is_certain = words(values.name) & (name_hints.LAT | name_hints.LON)
    return bool(is_certain or ((degrees % 1 != 0).any() and (degrees.abs() > 1).any()))


def _axis(name: str) -> str | None:
    said = words(name)
    if said & name_hints.LAT and said & name_hints.LON:
        return None
    plain = re.sub("coord(inate)?s?|point|pos(ition)?|geo|gps|loc(ation)?", "", columns.key(name))
    if said & name_hints.LAT or plain in ("y", "north", "northing"):
        return "lat"
    return "lon" if said & name_hints.LON or plain in ("x", "east", "easting") else None
