"""The problems of one input. Line numbers are worked out only if there are any."""

from functools import cached_property

import polars as pl

from eventlens.read.model import PROBLEMS, RawTable
from eventlens.read.values import as_text

_SHOWN_CHARACTERS = 1_000


class Report:
    def __init__(self, table: RawTable, *, is_batch: bool = False, opens: bool = True) -> None:
        # A batch is a few lines of many, so what is wrong with all of them stops nothing.
        self.is_batch = is_batch
        # Only the rows that open an input show that it has no dates at all.
        self.opens = opens
        # Item field -> its column, and the columns that look like a time or place but are none.
        self.columns: dict[str, str] = {}
        self.unused: dict[str, str] = {}
        self._table = table
        self._notes: list[pl.DataFrame] = []
        # Where the rows still in play stood in the table.
        self._rows = pl.int_range(table.cells.height, dtype=pl.UInt32, eager=True)
        self.unreadable = sum(not bad.kept for bad in table.bad_lines)

    def note(
        self,
        field: str | None,
        values: pl.Series,
        cause: str | pl.Series,
        where: pl.Series | None = None,
        *,
        kept: bool = True,
    ) -> None:
        """Note a problem in the rows `where`, or in those that have a cause."""
        causes = pl.Series([cause]) if isinstance(cause, str) else cause
        rows = (causes.is_not_null() if where is None else where).arg_true()
        if rows.is_empty():
            return
        self.unreadable += 0 if kept else len(rows)
        found = pl.DataFrame(
            {"row": self._rows.gather(rows), "value": as_text(values.gather(rows))}
        )
        shown = pl.lit(cause) if isinstance(cause, str) else cause.gather(rows)
        self._notes.append(
            found.with_columns(field=pl.lit(field, pl.String), cause=shown, kept=kept)
        )

    def keep(self, frame: pl.DataFrame, where: pl.Series) -> pl.DataFrame:
        """Filter the rows in play, so that later notes still find their lines."""
        self._rows = self._rows.filter(where)
        return frame.filter(where)

    def describe(self, values: pl.Series, where: pl.Series, cause: str) -> str:
        """A message about the first row `where`."""
        row = where.arg_true()[0]
        value = str(values[row])[:80]
        return f"line {self._lines[self._rows[row]]}: {value!r} in column {values.name!r} {cause}"

    def problems(self, file: str) -> pl.DataFrame:
        parts = [PROBLEMS.to_frame()]
        if self._table.bad_lines:
            parts.append(
                pl.DataFrame(
                    list(map(tuple, self._table.bad_lines)),
                    ["line", "value", "cause", "kept"],
                    orient="row",
                )
            )
        if self._notes:
            notes = pl.concat(self._notes)
            parts.append(notes.with_columns(line=self._lines.gather(notes["row"])).drop("row"))
        problems = pl.concat(parts, how="diagonal_relaxed").sort("line", maintain_order=True)
        return problems.with_columns(pl.col("value").str.head(_SHOWN_CHARACTERS), file=pl.lit(file))

    @cached_property
    def _lines(self) -> pl.Series:
        return self._table.lines()
