"""Find the stored row that a row without an id corrects.

A made id is a hash of the fields, so a corrected typo or mapping changes it. Rows that have left
their file are therefore compared with the rows that are new in it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from eventlens.read.ids import IS_MADE
from eventlens.store.likeness import are_alike, is_text_remapped, is_time_reread

_TIME, _PLACE = ("taken", "precision", "utc_offset", "uploaded"), ("lat", "lon")
_WORDS = ("title", "description", "path", "url")
_UNCOMPARED = ("id", "source", "picture", "kind", "reposts", "_row")
_PAIRS = pl.Schema({"row": pl.UInt32, "original": pl.UInt32})
Test = Callable[[pl.DataFrame, pl.DataFrame], pl.Series]


def find_corrections(rows: pl.DataFrame, held: int, copies: pl.DataFrame) -> pl.DataFrame:
    """Further `copies`: each incoming `row` that corrects the stored row `original`."""
    found = [_PAIRS.to_frame()]
    source, row = pl.col("source"), pl.col("_row")
    rows = rows.select(pl.exclude("^_.*$")).with_row_index("_row")
    stored, incoming = rows.head(held), rows.slice(held)
    new = incoming.filter(~row.is_in(copies["row"].implode()))
    stored = stored.filter(source.is_in(new["source"].unique().implode()))
    left = stored.filter(~row.is_in(copies["original"].implode()))
    for (name,), old in left.partition_by("source", as_dict=True).items():
        own = new.filter(source == name)
        if not own.select(IS_MADE.any()).item():
            old = old.filter(IS_MADE)
        if old.height:
            found += _File(stored.filter(source == name), old, own).pairs()
    return pl.concat(found)


@dataclass(frozen=True)
class _File:
    stored: pl.DataFrame  # All that came from it.
    old: pl.DataFrame  # Those of them that it no longer holds.
    new: pl.DataFrame

    def pairs(self) -> Iterator[pl.DataFrame]:
        old, new, shared = self.old, self.new, self._shared
        time, place = ([name for name in shared if name in group] for group in (_TIME, _PLACE))
        steps: list[tuple[list[str], Test]] = [
            (shared, self._has_other_columns),
            ([*time, *place], self._has_other_words),
            ([name for name in shared if name not in place], self._has_other_place),
            ([name for name in shared if name not in time], self._has_other_time),
        ]
        for on, test in steps:
            pairs = _numbered(new, on).join(_numbered(old, on), [*on, "_nth"], nulls_equal=True)
            if pairs.is_empty():
                continue
            pairs = pairs.select(row="_row", original="_row_right")
            pairs = pairs.filter(test(_at(old, pairs["original"]), _at(new, pairs["row"])))
            pairs = pairs.filter(self._is_made(pairs))
            yield pairs
            old = old.filter(~pl.col("_row").is_in(pairs["original"].implode()))
            new = new.filter(~pl.col("_row").is_in(pairs["row"].implode()))

    def _is_made(self, pairs: pl.DataFrame) -> pl.Series:
        sides = _at(self.old, pairs["original"]), _at(self.new, pairs["row"])
        return sides[0].select(IS_MADE).to_series() | sides[1].select(IS_MADE).to_series()

    @cached_property
    def _filled(self) -> list[set[str]]:
        return [
            {column.name for column in rows if column.count()} - {*_UNCOMPARED}
            for rows in (self.old, self.new)
        ]

    @cached_property
    def _shared(self) -> list[str]:
        both = self._filled[0] & self._filled[1]
        return sorted(name for name in both if not self.old.schema[name].is_nested())

    @property
    def _is_edited(self) -> bool:
        """It still holds half of its rows, so it is the file that it was."""
        return 2 * self.old.height <= self.stored.height

    def _has_other_columns(self, old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
        """All that both rows say is equal, and that is more than a day."""
        were, are = self._filled
        has_words = any(name in self._shared for name in _WORDS)
        if not any(name in self._shared for name in _TIME):
            return is_time_reread(old, new) | (has_words and (self._is_edited or were != are))
        is_remapped = bool(were - are and are - were) and old.height == self.stored.height
        return _is_exact(new) | is_text_remapped(old, new) | (has_words or is_remapped)

    def _has_other_words(self, old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
        rest = [name for name in self._shared if name not in (*_TIME, *_PLACE)]
        unlike = pl.zeros(old.height, pl.Int32, eager=True)
        for name in rest:
            texts = (rows[name].cast(pl.String, strict=False) for rows in (old, new))
            unlike += (~are_alike(*texts)).fill_null(False).cast(pl.Int32)
        is_dated = new["taken"].is_not_null() | new["uploaded"].is_not_null()
        has_words = any(name in self._shared for name in _WORDS)
        is_typo = (unlike == 0) & (_is_exact(new) | ((is_dated | self._is_edited) & has_words))
        is_rewritten = (unlike == 1) & _is_exact(new) & (self._is_edited and len(rest) > 1)
        return is_typo | is_rewritten | (is_dated & is_text_remapped(old, new))

    def _has_other_place(self, old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
        is_swapped = (old["lat"] == new["lon"]) & (old["lon"] == new["lat"])
        one_is_right = (old["lat"] == new["lat"]) | (old["lon"] == new["lon"])
        return (is_swapped | one_is_right).fill_null(False) | _is_exact(new)

    def _has_other_time(self, old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
        """A typo is in one part of the time, of a row that nothing else in the file is like."""
        is_reread = is_time_reread(old, new)
        if not any(name in self._shared for name in _WORDS):
            return is_reread
        words = [name for name in ("user", *_WORDS) if name in self._shared]
        plain = pl.struct(pl.col(words).str.replace_all(r"\d", ""))
        once = self.stored.filter(plain.is_unique())["_row"]
        parts = [
            old["taken"].dt.strftime(part) != new["taken"].dt.strftime(part)
            for part in ("%Y", "%m", "%d", "%H", "%M", "%S%.f")
        ]
        is_typo = (pl.select(pl.sum_horizontal(parts)).to_series() <= 1) & self._is_edited
        # Or all rows have moved, as when a clock is put right.
        are_all = len(once) == old.height == self.stored.height >= 3
        return is_reread | (old["_row"].is_in(once.implode()) & (is_typo | are_all))


def _is_exact(rows: pl.DataFrame) -> pl.Series:
    return (rows["precision"] == "time").fill_null(rows["uploaded"].is_not_null())


def _numbered(rows: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """Rows that agree in all of `on` pair off in the order of their files."""
    nth = pl.int_range(pl.len())
    return rows.select("_row", *on, _nth=nth.over(on) if on else nth)


def _at(rows: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    return rows[rows["_row"].search_sorted(numbers)]
