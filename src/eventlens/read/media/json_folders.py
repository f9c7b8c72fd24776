"""A folder or archive of JSON files, such as saved replies of an API, as one input."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.base.suffixes import MEDIA
from eventlens.read import columns, ids
from eventlens.read.combine import combine
from eventlens.read.content import Content
from eventlens.read.media.files import MediaFile
from eventlens.read.media.gather import Gathered
from eventlens.read.media.problems import file_problems
from eventlens.read.media.records import one_per_source
from eventlens.read.media.services import match_exports
from eventlens.read.media.walk import JSON_ENDINGS
from eventlens.read.model import RawTable, Reading
from eventlens.read.nested import lift_nested
from eventlens.read.reader import naming, read_rows
from eventlens.read.sources import read_content
from eventlens.read.values import stack

# The rows of all files are cleaned at once, under the line numbers `file * _LINES + line`.
_LINES = 10**12
_POSTS = ("stream", "tweets")
_LINE = re.compile(r"line (\d{13,})")


def take_json_folders(
    found: Gathered, options: Settings, exports: Set[str]
) -> Iterator[tuple[str, list[MediaFile]]]:
    """Take out of `found` the inputs that hold JSON files, but no picture and no export.

    `exports` are the inputs that are already known to hold one.
    """
    by_source = defaultdict(list)
    for file in found.files:
        by_source[found.sources[file.name]].append(file)
    for source, files in by_source.items():
        tables = [file for file in files if file.name.lower().endswith(JSON_ENDINGS)]
        if not tables or source in exports or any(file.suffix in MEDIA for file in files):
            continue
        told = match_exports(files, options)
        if not told.count and not told.posts:
            found.files = [file for file in found.files if found.sources[file.name] != source]
            del found.formats[source]
            yield source, sorted(tables, key=_by_number)


def read_json_folder(
    source: str, files: Sequence[MediaFile], options: Settings, wanted: pl.Expr | None
) -> Reading:
    """A file that cannot be read is reported. If none can be, that is an InputError."""
    alike: dict[object, dict[int, RawTable]] = defaultdict(dict)
    faults: dict[str, str] = {}
    for number, file in enumerate(files, 1):
        try:
            with naming(file.location):
                table = _read(file, options)
        except InputError as error:
            faults[file.location] = str(error).removeprefix(f"{file.location}: ")
            continue
        # Files that name their fields differently would leave holes in each other's columns.
        fields = columns.recognise(table.cells.columns, options.columns)
        alike[table.format in _POSTS, frozenset(fields.items())][number] = table

    readings = []
    for tables in alike.values():
        try:
            with naming(source):
                table = _as_one(tables)
                table = replace(table, cells=lift_nested(table.cells, options.columns))
                readings.append(read_rows(table, source, options, wanted))
        except InputError as error:
            cause = _LINE.sub(
                lambda at: _place(files, int(at[1])), str(error).removeprefix(f"{source}: ")
            )
            faults |= {files[number - 1].location: cause for number in tables}
    if faults and not any(reading.inputs[0].rows for reading in readings):
        raise InputError("{}: {}".format(*next(iter(faults.items()))))

    whole = combine(readings)
    items = whole.items
    if len(readings) > 1:
        items = ids.separate_shared_ids(items.with_columns(source=pl.lit(source)))
    line, places = pl.col("line"), pl.Series([source, *(file.location for file in files)])
    problems = whole.problems.with_columns(
        file=pl.lit(places).gather((line // _LINES).fill_null(0)), line=line % _LINES
    )
    (record,) = one_per_source(whole.inputs)
    lost = len(faults)
    return replace(
        whole,
        items=items,
        problems=pl.concat([problems, file_problems(faults.items())]),
        inputs=[replace(record, rows=record.rows + lost, unreadable=record.unreadable + lost)],
    )


def _read(file: MediaFile, options: Settings) -> RawTable:
    try:
        content = Content(file.path or file.read())
        return read_content(content, file.name, options.columns, options.private_posts)[0]
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from error


def _as_one(tables: dict[int, RawTable]) -> RawTable:
    parts = list(tables.values())
    others = sum((Counter(table.others) for table in parts), Counter[str]())
    is_stream = parts[0].format in _POSTS
    blocks = [table.cells for table in parts]
    cells = pl.concat(blocks, how="diagonal_relaxed") if is_stream else stack(blocks)
    # A post that comes again in a later file is the same post, perhaps edited.
    latest = (
        cells["id"].is_last_distinct()
        if is_stream
        else pl.ones(len(cells), pl.Int8, eager=True) > 0
    )
    others += Counter(superseded=int((~latest).sum()))

    def lines() -> pl.Series:
        numbered = (t.lines().cast(pl.Int64) + number * _LINES for number, t in tables.items())
        return pl.concat(numbered).filter(latest)

    return replace(
        parts[0],
        cells=cells.filter(latest) if is_stream else cells,
        lines=lines,
        bad_lines=[
            bad._replace(line=bad.line + number * _LINES)
            for number, table in tables.items()
            for bad in table.bad_lines
        ],
        others=dict(others),
        deleted=pl.concat(table.deleted for table in parts),
        reposts=pl.concat(table.reposts for table in parts),
    )


def _place(files: Sequence[MediaFile], line: int) -> str:
    return f"line {line % _LINES} of {files[line // _LINES - 1].name.rpartition('/')[2]}"


def _by_number(file: MediaFile) -> str:
    """page-2 comes before page-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.location)
