"""Each limit in docs/inputs.md, met by a process that has little memory."""

import bz2
import gzip
import io
import json
import os
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib
from importlib import import_module

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eventlens.base.errors import InputError
from eventlens.read import content, read
from eventlens.read.spreadsheet import _extent

MIB = 1 << 20
HEADER, ROW = b"id,taken,title\n", b"1,2012-06-16 12:00:00,aaaaaaaaa\n"
DEEP = b"[" * 200_000 + b"]" * 200_000
ENTITIES = b"".join(b'<!ENTITY a%d "%s">' % (n + 1, b"&a%d;" % n * 10) for n in range(10))

CAPPED = """
import json, resource, sys
from pathlib import Path
import polars as pl
from eventlens.base.errors import InputError
from eventlens.evaluate.labels import true_events
from eventlens.base.model_files import method_of
from eventlens.read import read
from eventlens.read.vectors import read_vectors
from eventlens.read.pictures.pictures import Pictures

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
readers = {"labels": true_events, "model": method_of}
readers["vectors"] = lambda path: read_vectors(path, pl.Series(["1"]))
def causes(path):
    return read([path], pictures=Pictures(None)).problems["cause"].to_list()

for path in map(Path, sys.argv[1:]):
    try:
        said = readers.get(path.name.partition(".")[0], causes)(path)
    except InputError as error:
        said = error
    print(json.dumps([path.name, str(said)]), flush=True)
"""


def repeated(compress, unit=ROW, header=HEADER):
    """Four gigabytes, as compressed files may be joined end to end."""
    return compress(header) + compress(unit * (MIB // len(unit))) * 4096


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(name):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, b"a")
            archive.infolist()[0].file_size = 2000 * MIB

    return saved(write)


def tarred():
    member = tarfile.TarInfo("a.jpg")
    member.size = 4096 * MIB
    return gzip.compress(member.tobuf()) + gzip.compress(bytes(MIB)) * 4097


def workbook(*cells, blank=()):
    def write(file):
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["taken", "2012-06-16"])
            for row, column in cells:
                sheet.write(row, column, 1)
            for row, column in blank:
                sheet.write_blank(row, column, None, book.add_format({"bold": True}))

    return saved(write)


def png(side):
    data = bytearray(saved(lambda file: Image.new("RGB", (8, 8)).save(file, "PNG")))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return data


def parquet(value, rows, dtype):
    return saved(pl.select(taken=pl.repeat(value, rows, dtype=dtype)).write_parquet)


def records(keys):
    return [{"taken": "2012", f"k{n % keys}": 1} for n in range(20_000)]


def json_lines(rows):
    return "\n".join(map(json.dumps, rows)).encode()


CASES = {
    "rows.csv.gz": (lambda: repeated(gzip.compress), "200 times"),
    "rows.csv.bz2": (lambda: repeated(bz2.compress), "200 times"),
    "rows.csv.zst": (lambda: repeated(import_module(content.ZSTD).compress), "200 times"),
    "rows.jsonl.gz": (lambda: repeated(gzip.compress, b"{}\n", b""), "200 times"),
    "labels.gz": (lambda: repeated(gzip.compress, b"1 2\n"), "200 times"),
    "vectors.gz": (lambda: repeated(gzip.compress, b"1,2,3\n"), "200 times"),
    "vectors.npz": (lambda: zipped("ids.npy"), "200 times"),
    "vectors.npy": (lambda: saved(lambda f: np.save(f, np.ones((1, 100_001)))), "100,000 values"),
    "model.npz": (lambda: zipped("method.npy"), "too large for a model"),
    "strings.xlsx": (lambda: zipped("xl/sharedStrings.xml"), "200 times"),
    "photos.zip": (lambda: zipped("a.jpg"), "200 times"),
    "photos.tgz": (tarred, "200 times"),
    "text.parquet": (lambda: parquet("a" * MIB, 20_000, pl.Categorical), "1,000 times"),
    "line.csv": (lambda: HEADER + ROW + b"1,2012," + b"a" * 65 * MIB, "64 MiB"),
    "columns.csv": (lambda: b"taken" + b",a" * 5000 + b"\n2012", "the limit is 5,000"),
    "columns.jsonl": (lambda: json_lines([dict.fromkeys(range(5001), 1)] * 2), "is 5,000"),
    "blank.csv": (lambda: b"taken" + b",a" * 4000 + b"\n" * MIB, "nearly empty"),
    "sparse.json": (lambda: json.dumps(records(4900)).encode(), "nearly empty"),
    "sparse.jsonl": (lambda: json_lines(records(4900)), "nearly empty"),
    "corner.xlsx": (lambda: workbook((1_048_575, 16_383)), "nearly empty"),
    "deep.json": (lambda: DEEP, "900 levels"),
    "deep.jsonl": (lambda: b'{"taken": "2012"}\n{"a": %s}\n' % DEEP, "900 levels"),
    "deep.xml": (lambda: b"<photos>" + b"<a>" * 100_000, "256 levels"),
    "value.xml": (lambda: b"<photos><photo><a>%s</a></photo>" % (b"a" * 11 * MIB), "10 MB"),
    "entities.xml": (lambda: b'<!DOCTYPE p [<!ENTITY a0 "a">%s]><p>&a10;</p>' % ENTITIES, "limit"),
    "other.xml.gz": (lambda: gzip.compress(b"<a>") + gzip.compress(b"<b/>" * MIB) * 7, "<photo>"),
    "wide.png": (lambda: png(14_000), "too many pixels"),
    "wider.png": (lambda: png(100_000), "too many pixels"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    pytest.importorskip("resource")
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        (folder / name).write_bytes(make())
    # Each thread's stack counts against the cap.
    threads = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", CAPPED, *(folder / name for name in CASES)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | threads, check=False
    )
    for name in CASES:
        (folder / name).unlink()
    return dict(map(json.loads, done.stdout.splitlines())), done.stderr


@pytest.mark.parametrize("name", CASES)
def test_a_limit_refuses_under_a_memory_cap(answers, name):
    said, errors = answers
    assert CASES[name][1] in said.get(name, ""), errors


def test_formatted_empty_cells_are_no_part_of_a_sheet(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(workbook(blank=[(1_048_575, 16_383)]))
    assert read([path]).items.height == 1


@given(st.lists(st.tuples(st.integers(2, 3000), st.integers(0, 16_383)), min_size=1, max_size=4))
def test_a_sheets_extent_is_its_last_row_and_column(cells):
    sheet = zipfile.ZipFile(io.BytesIO(workbook(*cells))).read("xl/worksheets/sheet1.xml")
    assert _extent(io.BytesIO(sheet)) == tuple(max(axis) + 1 for axis in zip(*cells, strict=True))


@given(st.lists(st.integers(0, 12), max_size=8))
def test_a_long_line_is_found_wherever_it_lies(lengths):
    text = content.Content(b"\n".join(b"a" * length for length in lengths))
    with pytest.MonkeyPatch.context() as patch:
        for module in ("content", "limits"):
            patch.setattr(f"eventlens.read.{module}.MAX_LINE_BYTES", 10)
        if max(lengths, default=0) < 10:
            assert text.for_csv(1) == text.origin
        else:
            with pytest.raises(InputError, match="has a line"):
                text.for_csv(1)
