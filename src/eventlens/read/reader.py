"""Read each input, clean it, filter it, and account for every row."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import polars as pl
import polars.selectors as cs

from eventlens.base.errors import InputError
from eventlens.base.items import MEDIA, SCHEMA
from eventlens.base.progress import Progress, silent
from eventlens.base.settings import DEFAULTS, DateOrder, Settings
from eventlens.read import columns, ids
from eventlens.read.clean import clean
from eventlens.read.combine import combine
from eventlens.read.content import check_encoding
from eventlens.read.filters import item_filter
from eventlens.read.frames import read_frame
from eventlens.read.immich.address import is_immich, parse_address
from eventlens.read.kept import settings_for
from eventlens.read.limits import TOO_DEEP
from eventlens.read.mapping import choose, unused
from eventlens.read.model import InputRecord, RawTable, Reading
from eventlens.read.nested import lift_nested
from eventlens.read.report import Report
from eventlens.read.sources import holds_pictures, read_file
from eventlens.read.values import as_text, patch, starts_with
from eventlens.read.zones import IN_UTC, check_timezone, localise

if TYPE_CHECKING:
    from eventlens.read.pictures.pictures import Pictures

# Their readers name the columns.
_FIXED_LAYOUTS = ("stream", "yfcc100m")
_DATE = re.compile(r"\d+[-:/.]\d+[-:/.]\d\d|\d{8}")
_TOTAL = r"(?i)^\s*((grand |sub)?totals?|sum|average):?\s*$"


def read(
    inputs: Sequence[Any],
    options: Settings = DEFAULTS,
    progress: Progress = silent,
    pictures: "Pictures | None" = None,
) -> Reading:
    """Read paths and polars or pandas frames into one item table.

    Photos and videos are decoded into `pictures`. Without it, only their metadata is read.
    """
    wanted = checked_filter(options)
    readings: dict[str, Reading] = {}
    unmatched = options.required_columns if len(inputs) else set()
    library = []
    for given in inputs:
        path = Path(given).expanduser() if isinstance(given, str | PathLike) else None
        if path and is_immich(path):
            from eventlens.read.immich.library import read_immich

            address = parse_address(path)
            readings[address] = read_immich(address, options, wanted, pictures, progress)
            continue
        if path and holds_pictures(path):
            library.append(path)
            continue
        progress(f"reading {path.name if path else 'a data frame'}")
        with naming(path or "the data frame"):
            own = settings_for([path] if path else [], options)
            tables = read_file(path, own.columns, own.private_posts, own.encoding) if path else None
            for table in [read_frame(given)] if tables is None else tables:
                table = replace(table, cells=lift_nested(table.cells, options.columns))
                unmatched = {
                    name for name in unmatched if not columns.find(table.cells.columns, name)
                }
                source = f"{path.resolve()}{table.part}" if path else None
                reading = read_rows(table, source, own, wanted)
                # An input named twice counts once.
                readings[reading.inputs[0].source] = reading
    if library:
        from eventlens.read.media.folders import read_folders

        own = settings_for(library, options)
        readings |= read_folders(library, own, wanted, pictures, progress)
        inputs_read = (record for reading in readings.values() for record in reading.inputs)
        used = [name for record in inputs_read for name in record.columns.values()]
        unmatched = {name for name in unmatched if not columns.find(used, name)}
    if unmatched:
        raise InputError(f"--column: no input has a column {min(unmatched)!r}")
    return combine(list(readings.values()))


def checked_filter(options: Settings) -> pl.Expr | None:
    columns.check_mapping(options.columns)
    check_timezone(options.timezone)
    if options.encoding is not None:
        check_encoding(options.encoding)
    if options.date_order not in (None, *get_args(DateOrder)):
        raise InputError(f"--date-order: {options.date_order!r} is neither dmy nor mdy")
    return item_filter(options)


def read_table(path: str | Path) -> pl.DataFrame:
    """Any table file as text columns under its own names. A line that is no row is an error."""
    with naming(path):
        table = read_file(Path(path).expanduser(), {})[0]
        for bad in table.bad_lines:
            if not bad.kept:
                raise InputError(f"line {bad.line}: {bad.cause}")
    cells = pl.DataFrame([as_text(c).str.strip_chars().replace("", None) for c in table.cells])
    return cells.filter(pl.any_horizontal(pl.all().is_not_null())) if cells.width else cells


@contextmanager
def naming(name: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except pl.exceptions.PolarsError as error:  # Such as a column of bytes named as a title.
        raise InputError(f"{name}: cannot be read: {str(error).splitlines()[0]}") from error
    except RecursionError as error:
        raise InputError(f"{name}: {TOO_DEEP}") from error
    except MemoryError as error:
        raise InputError(f"{name}: does not fit in memory; split it into smaller files") from error


def read_rows(
    table: RawTable,
    source: str | None,
    options: Settings,
    wanted: pl.Expr | None,
    *,
    is_batch: bool = False,
    opens: bool = True,
    is_piece: bool = False,
) -> Reading:
    report = Report(table, is_batch=is_batch, opens=opens)
    items, in_utc = clean_rows(table, options, report)
    source = source or ids.frame_source([items])
    # Hashes come before zones, so that --timezone changes no id.
    items = localise(ids.fill_ids(items), in_utc, options.timezone)
    items = items.with_columns(source=pl.lit(source))
    if is_piece and in_utc.any():
        items = items.with_columns(in_utc.alias(IN_UTC))
    readable = items.height
    if (repeats := ids.exact_repeats(items)) is not None:
        items = ids.separate_shared_ids(report.keep(items, ~repeats))
        report.note("id", items["id"], ids.SHARED_ID, items["source"] != source)
    distinct = items.height
    if wanted is not None:
        items = items.filter(wanted)
    record = InputRecord(
        source,
        table.format,
        rows=readable + report.unreadable + sum(table.others.values()),
        kept=items.height,
        filtered=distinct - items.height,
        unreadable=report.unreadable,
        repeated=readable - distinct,
        others=table.others,
        columns=report.columns,
        unused=report.unused,
        encoding=table.encoding,
    )
    return Reading(items, report.problems(source), [record], table.deleted, table.reposts)


def clean_rows(
    table: RawTable, options: Settings, report: Report
) -> tuple[pl.DataFrame, pl.Series]:
    """The items before ids, zones and filters, and which of them have `taken` still in UTC."""
    cells = table.cells
    if (
        not cells.height
        and table.bad_lines
        and report.opens
        and not (report.is_batch or table.others)
    ):
        first = table.bad_lines[0]
        raise InputError(f"has no row that can be read; line {first.line}: {first.cause}")
    if not cells.width:
        # A reply that found nothing names no columns.
        cells = pl.DataFrame(schema={"taken": pl.String})
    fields = table_fields(replace(table, cells=cells), options, is_batch=report.is_batch)
    names = ", ".join(repr(name[:40]) for name in cells.columns[:20])
    if _DATE.match(fields.get("taken", "")) and not columns.given(cells.columns, options.columns):
        del fields["taken"]  # The first row is no header.
    if not columns.has_time(fields):
        if any(_DATE.match(name) for name in cells.columns):
            raise InputError(f"has no time column: add a header, as the first row holds {names}")
        raise InputError(f"has no time column; name it with --column taken=NAME. It has {names}")

    if table.format == "csv" and set(SCHEMA) - set(MEDIA) <= set(cells.columns):
        cells = pl.DataFrame([_unguarded(column) for column in cells])
    cells = _drop_non_items(cells, fields, report)
    cleaned = clean(cells, fields, report, options.date_order, table.conventions)
    if table.format in _FIXED_LAYOUTS or not table.cells.width:
        report.columns = {}
    elif not report.is_batch:
        report.unused = unused(cells, report.columns)
    return cleaned


def table_fields(table: RawTable, options: Settings, *, is_batch: bool = False) -> dict[str, str]:
    """Item field -> column. All pieces of an input have the same, as `conventions` chose them."""
    names, settled = table.cells.columns, table.conventions.fields
    if table.format in _FIXED_LAYOUTS:
        return columns.recognise(names, {} if table.format == "stream" else options.columns)
    if settled is None:
        return choose(table.cells, options.columns, is_batch=is_batch)
    # Later records may bring further columns.
    new = [name for name in names if not columns.find(table.conventions.columns, name)]
    found = {field: name for field, one in settled.items() if (name := columns.find(names, one))}
    return columns.recognise(new, options.columns) | found


def _unguarded(text: pl.Series) -> pl.Series:
    """Our CSV exports put an apostrophe before text that a spreadsheet would run."""
    quoted = starts_with(text, "'")
    return patch(text, quoted, lambda some: some.str.replace(r"^'([\t\r]|\s*[=+\-@])", "$1"))


def _drop_non_items(cells: pl.DataFrame, fields: Mapping[str, str], report: Report) -> pl.DataFrame:
    """Skip blank rows. Report rows of units or totals, and a header that comes again."""
    time = cells[fields.get("taken") or fields["uploaded"]]
    if time.dtype == pl.String:
        suspect = time.is_null() | (time.str.len_bytes() < 4) | (time == time.name)
    else:
        suspect = time.is_null()
    if not suspect.any():
        return cells
    texts = cells.filter(suspect).with_columns(cs.binary().bin.size(), cs.duration().to_physical())
    row = texts.select(
        pl.concat_str(pl.all().cast(pl.String), separator=" ", ignore_nulls=True)
    ).to_series()
    text = pl.Series(dtype=pl.String).clear(cells.height).scatter(suspect.arg_true(), row)
    blank = (text.str.strip_chars() == "").fill_null(False)
    is_header = (as_text(time) == time.name).fill_null(False)
    is_total = suspect & as_text(cells.to_series()).str.contains(_TOTAL)
    other = (is_header | is_total | ~text.str.contains(r"[\w\p{So}--°]")).fill_null(False) & ~blank
    report.note(None, text, "a row of headings, units or totals", other, kept=False)
    return report.keep(cells, ~(blank | other))
