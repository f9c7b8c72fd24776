"""Settle once, for all pieces of an input, what is otherwise told from a whole column."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read import columns
from eventlens.read.clean import is_clock, stated_precision
from eventlens.read.dates import AMBIGUOUS
from eventlens.read.mapping import SAMPLE_ROWS, choose
from eventlens.read.model import Conventions, RawTable
from eventlens.read.reader import clean_rows, table_fields
from eventlens.read.report import Report
from eventlens.read.tags import find_separator, is_list
from eventlens.read.values import as_text, trimmed

_ENOUGH = 1_000
_BOTH_ORDERS = ("31/01/2000", "01/31/2000")
# At the start, or after a weekday or a time of day. Not the 21.05.09 that ends a time.
_DAY_AND_MONTH = r"^(?:\D*|\d+:[\d:]+\D+)([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.] ?[0-9]{2}"


def survey(tables: Iterable[RawTable], options: Settings) -> Conventions:
    """Read on until nothing is in doubt. For most inputs the first table is enough."""
    tables, first = iter(tables), list[RawTable]()
    while sum(table.cells.height for table in first) < SAMPLE_ROWS and (one := next(tables, None)):
        first.append(one)
    sample = pl.concat([pl.DataFrame(), *(t.cells for t in first)], how="diagonal_relaxed")
    found = _Survey(options, Conventions(sample.columns, choose(sample, options.columns)))
    for table in chain(first, tables):
        if found.add(table):
            # No later piece may pick an order of day and month for itself.
            return replace(found.conventions, witnesses=found.conventions.witnesses or _BOTH_ORDERS)
    return found.conventions


def conform(table: RawTable, conventions: Conventions, options: Settings) -> RawTable:
    """The table with its input's conventions and columns."""
    cells = _with_columns(table.cells, conventions.columns)
    here = columns.recognise(cells.columns, options.columns)
    for field, name in columns.recognise(conventions.columns, options.columns).items():
        if columns.key(other := here.get(field, "")) != columns.key(name):
            raise InputError(
                f"the first records have {field} in {name!r}, but later ones in {other!r};"
                f" say which to read with --column {field}=NAME"
            )
    if len(conventions.witnesses) == 1 and not options.date_order:
        fields = table_fields(replace(table, cells=cells, conventions=conventions), options)
        [witness], given = (
            conventions.witnesses,
            {field: cells[name] for field, name in fields.items()},
        )
        if len(proofs := _proofs(pl.concat([pl.Series([witness]), _time_texts(given)]))) > 1:
            raise InputError(f"has both {proofs[0]!r} and {proofs[1]!r}, so a date {AMBIGUOUS}")
    return replace(table, cells=cells, conventions=conventions)


def _with_columns(cells: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    absent = [name for name in names if not columns.find(cells.columns, name)]
    nothing = pl.Series(dtype=pl.String).clear(cells.height)
    return pl.DataFrame([*cells, *(nothing.alias(name) for name in absent)]) if absent else cells


def _time_texts(given: Mapping[str, pl.Series]) -> pl.Series:
    return pl.concat([as_text(given[field]) for field in ("taken", "uploaded") if field in given])


def _proofs(texts: pl.Series) -> list[str]:
    """A date that can only be day first, and one that can only be month first, if there are."""
    first, second = texts.str.extract_groups(_DAY_AND_MONTH).struct.unnest().cast(pl.Int8)
    orders = ((first, second), (second, first))
    proving = (texts.filter(day.is_between(13, 31) & (month <= 12)) for day, month in orders)
    return [dates[0] for dates in proving if len(dates)]


class _Survey:
    def __init__(self, options: Settings, conventions: Conventions) -> None:
        self.conventions = conventions
        self._options = options
        self._tags: dict[str, list[str]] = defaultdict(list)
        self._lists = 0
        self._clocks: list[pl.DataFrame] = []
        self._days: set[object] = set()
        self._is_timed = self._needs_order = False

    def add(self, table: RawTable) -> bool:
        """Learn from more rows, and say whether that was enough."""
        cells = _with_columns(table.cells, self.conventions.columns)
        fields = table_fields(
            replace(table, cells=cells, conventions=self.conventions), self._options
        )
        names = dict.fromkeys([*self.conventions.columns, *cells.columns])
        self.conventions = replace(self.conventions, columns=list(names), fields=fields)
        table = replace(table, cells=cells)
        if not columns.has_time(fields):
            return table.cells.height > 0
        given = {field: table.cells[name] for field, name in fields.items()}
        if self.conventions.states_precision is not False:
            is_stated = stated_precision(table.cells) is not None
            self.conventions = replace(self.conventions, states_precision=is_stated)
        settled = [self._add_tags(table, given), self._add_clocks(given)]
        return all([*settled, self._add_times(table, given)])

    def _add_tags(self, table: RawTable, given: dict[str, pl.Series]) -> bool:
        if table.conventions.tag_separators:
            self.conventions = replace(
                self.conventions, tag_separators=table.conventions.tag_separators
            )
            return True
        for field in given.keys() & {"tags", "machine_tags"}:
            text = trimmed(given[field], is_long=True)
            listed = is_list(text)
            self._lists += int(listed.sum())
            self._tags[field] += text.filter(~listed & text.str.contains("[,;| ]")).to_list()
        found = {f: find_separator(pl.Series(t, dtype=pl.String)) for f, t in self._tags.items()}
        self.conventions = replace(self.conventions, tag_separators=found)
        return not found or self._lists + sum(map(len, self._tags.values())) >= _ENOUGH

    def _add_clocks(self, given: dict[str, pl.Series]) -> bool:
        if not {"taken", "clock"} <= given.keys():
            return True
        self._clocks.append(pl.DataFrame({f: given[f] for f in ("taken", "clock")}).drop_nulls())
        pairs = pl.concat(self._clocks)
        self.conventions = replace(self.conventions, has_clock=is_clock(*pairs))
        return pairs.height >= _ENOUGH

    def _add_times(self, table: RawTable, given: dict[str, pl.Series]) -> bool:
        texts = _time_texts(given)
        witnesses = _proofs(
            pl.concat([pl.Series(self.conventions.witnesses, dtype=pl.String), texts])
        )
        self._needs_order |= texts.str.contains(_DAY_AND_MONTH).any()
        self.conventions = replace(self.conventions, witnesses=witnesses)

        table = replace(table, conventions=replace(self.conventions, are_days=False))
        report = Report(table, is_batch=True)
        items, _ = clean_rows(table, self._options, report)
        taken = items["taken"].drop_nulls()
        self._is_timed |= not (taken == taken.dt.truncate("1d")).all()
        self._days |= set(taken.unique().head(2))
        self.conventions = replace(
            self.conventions, are_days=len(self._days) > 1 and not self._is_timed
        )
        are_coarse = len(taken) > 0 and not (items["precision"] == "time").any()
        is_given = self._options.date_order in ("dmy", "mdy")
        is_ordered = bool(witnesses) or is_given or not self._needs_order
        return is_ordered and (self._is_timed or are_coarse or "taken" not in given)
