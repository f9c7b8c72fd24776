"""Reading in pieces gives what reading whole does."""

import bz2
import csv
import gzip
import io
import json
import pickle
from dataclasses import replace
from datetime import datetime, timedelta
from importlib import import_module

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from benchmarks import dump
from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read import read
from eventlens.read.combine import combine
from eventlens.read.content import ZSTD
from eventlens.read.ids import renumber_twins
from eventlens.read.pieces import cut, text_bytes, total
from eventlens.read.zones import IN_UTC

# An example reads many pieces, so shrinking a failure would take minutes.
QUICK = settings(deadline=None, phases=[Phase.generate])
PLAIN = Settings()
PACKS = [bytes, gzip.compress, bz2.compress, import_module(ZSTD).compress]
HEADER = ["id", "title", "taken", "lat", "lon", "tags"]


def in_pieces(sources, size, options=PLAIN):
    pieces = pickle.loads(pickle.dumps(list(cut(sources, options, size))))
    found = combine([piece.read() for piece in pieces])
    items = found.items.drop(IN_UTC, strict=False)
    return replace(found, items=items, inputs=total(found.inputs)), len(pieces)


def compare(sources, size, options=PLAIN):
    """Check the pieces against the whole, and count them."""
    (found, count), whole = in_pieces(sources, size, options), read(sources, options)
    assert_frame_equal(found.items, whole.items, check_column_order=False)
    assert_frame_equal(found.problems, whole.problems)
    assert found.inputs == whole.inputs
    return count


def when(number):
    return str(datetime(2012, 6, 16, 12) + timedelta(minutes=number))


def as_csv(rows, separator=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


def numbered(folder, header, values):
    path = folder / "photos.csv"
    path.write_text(as_csv([["id", *header], *([n, *row] for n, row in enumerate(values))]))
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("pieces") / "photos"


cells = st.tuples(
    st.text('ab é"\n,\t', max_size=8),
    st.sampled_from([None, None, None, "soon", ""]),
    st.sampled_from(["45.7", "", "91"]),
    st.sampled_from(["a;b", "new york;c", "new york", ""]),
)
flaws = st.sampled_from([None] * 6 + ["", "cut short", "1,2,3,4,5,6,7,8", "stray"])


@pytest.mark.slow
@settings(QUICK, max_examples=20)
@given(
    st.lists(st.tuples(cells, flaws), min_size=3, max_size=12),
    st.sampled_from(["", "Our trip\n\n", "\ufeff"]),
    st.sampled_from(",\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(PACKS),
    st.integers(1, 200),
)
def test_delimited(path, rows, title, separator, end, pack, size):
    lines = [title, as_csv([HEADER, ["first", "", when(0), "", "", "x;y"]], separator, end)]
    for number, ((text, time, lat, tags), flaw) in enumerate(rows):
        row = [number, text, when(number) if time is None else time, lat, "4.8", tags]
        lines.append(as_csv([row], separator, end))
        if flaw == "stray":
            flaw = f'x{number},a 12" record,{when(number)},,,'
        if flaw is not None:
            lines.append(flaw.replace(",", separator) + end)
    path.write_bytes(pack("".join(lines).encode()))
    compare([path], size)


@pytest.mark.slow
@settings(QUICK, max_examples=10)
@given(st.lists(st.tuples(cells, flaws), min_size=3, max_size=12), st.integers(1, 300))
def test_json_lines(path, rows, size):
    lines = [json.dumps({"id": "first", "taken": when(0), "tags": "x;y"})]
    for number, ((text, time, lat, tags), flaw) in enumerate(rows):
        row = [number, text, when(number) if time is None else time, lat, "4.8", tags]
        lines.append(json.dumps({k: v for k, v in zip(HEADER, row, strict=True) if v != ""}))
        lines += [] if flaw is None else [flaw]
    path.write_text("\n".join(lines))
    compare([path], size)


def test_a_quote_left_open_spoils_one_row(tmp_path):
    path = numbered(tmp_path, ["title", "taken"], [["two\nlines", when(n)] for n in range(60)])
    path.write_text(path.read_text().replace("\n7,", f'\nx,"open,{when(0)}\n7,'))
    assert compare([path], 200) > 5


def test_rows_inside_a_value_are_not_cut(tmp_path):
    pasted = f"see\n1,row,{when(0)}\nabove"
    path = numbered(tmp_path, ["title", "taken"], [[pasted, when(n)] for n in range(20)])
    assert compare([path], 70) > 5


@pytest.mark.parametrize("long", [False, True])
def test_a_generated_dump(tmp_path, monkeypatch, long):
    monkeypatch.setattr(dump, "BLOCK_ROWS", 300)
    monkeypatch.setattr(dump, "WORLDS", 1)
    monkeypatch.setattr(dump, "RUN_ROWS", 100)
    dump.write_dump(900, tmp_path / "dump", tmp_path / "truth.csv", long=long)
    dump.write_csv(900, tmp_path / "same.csv")
    files = sorted((tmp_path / "dump").iterdir())
    assert compare(files[:2], 20_000) > 2
    items, same = (read(some).items.sort("id") for some in (files, [tmp_path / "same.csv"]))
    fields = ["id", "taken", "uploaded", "lat", "lon", "title", "description", "tags", "device"]
    assert_frame_equal(items.select(fields), same.select(fields))
    truth = pl.read_csv(tmp_path / "truth.csv", infer_schema=False)
    assert sorted(truth["id"]) == items["id"].unique().sort().to_list()
    assert items["uploaded"].dt.year().unique().sort().to_list() == [2004, 2009, 2014]


def test_parquet_and_frames(tmp_path):
    rows = {"id": range(50), "taken": [*map(when, range(49)), "soon"], "tags": [["a", "b c"]] * 50}
    frame = pl.DataFrame(rows)
    frame.write_parquet(tmp_path / "rows.parquet", row_group_size=20)
    pandas = pytest.importorskip("pandas").DataFrame(rows)
    for source in (tmp_path / "rows.parquet", frame, frame.lazy(), pandas):
        assert compare([source], 500) > 2
        assert text_bytes(source) == sum(piece.size for piece in cut([source], PLAIN, 500))


@pytest.mark.parametrize(
    ("header", "early", "late"),
    [
        (["taken"], ["01/02/2012 10:00"], ["31/01/2012 10:00"]),
        (["taken"], ["01/31/2012 10:00"], ["01/02/2012 10:00"]),
        (["taken", "tags"], [when(0), "new york"], [when(0), "new york;usa"]),
        (["taken"], ["2012-06-16 00:00:00"], ["2012-06-17 00:00:00"]),
        (["taken"], [when(0)], ["no date"]),
        (["date", "time"], ["2012-06-16", ""], ["2012-06-16", "10:30"]),
        (["taken", "precision"], [when(0), ""], [when(0), "street"]),
    ],
)
def test_a_column_is_read_one_way_throughout(tmp_path, header, early, late):
    assert compare([numbered(tmp_path, header, [early] * 20 + [late] * 20)], 200) > 2


def test_midnights_are_no_days_among_times(tmp_path):
    midnights = [[f"2012-06-{day} 00:00:00"] for day in range(10, 30)]
    assert compare([numbered(tmp_path, ["taken"], [*midnights, [when(0)]])], 100) > 2


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/02/2012"], "--date-order"),
        (["31/01/2012", "01/31/2012", "01/02/2012"], "--date-order"),
        (["soon"], "--column taken"),
    ],
)
def test_a_column_that_cannot_be_read_names_the_option(tmp_path, dates, message):
    path = numbered(tmp_path, ["taken"], [[date] for date in dates for _ in range(20)])
    with pytest.raises(InputError, match=f"photos.csv: .*{message}"):
        in_pieces([path], 100)


def test_twins_without_ids_are_numbered_across_pieces(tmp_path):
    path = tmp_path / "twins.csv"
    rows = [["", f"{when(n % 3)}Z", "ann"] for n in range(30)] + [["f" * 20, when(0), "bo"]]
    path.write_text(as_csv([["id", "taken", "user"], *rows]))
    options = Settings(timezone="Asia/Tokyo")
    pieces, whole = in_pieces([path], 200, options)[0].items, read([path], options).items
    mended = renumber_twins(pl.concat([pieces, pieces.tail(1)]))
    assert sorted(mended["id"]) == sorted([*whole["id"], "f" * 20])


def test_small_files_share_a_piece_and_count_once(tmp_path):
    paths = [tmp_path / f"{number}.json" for number in range(6)]
    for number, path in enumerate(paths):
        path.write_text(json.dumps([{"id": number, "shot": when(number)}]))
    options = Settings(columns={"taken": "shot"}, since=when(2))
    assert compare([*paths, paths[0]], 10_000, options) == 1
    with pytest.raises(InputError, match="no input has a column 'who'"):
        in_pieces(paths, 10_000, Settings(columns={"taken": "shot", "user": "who"}))


@pytest.mark.slow
@pytest.mark.parametrize("pack", PACKS)
def test_text_bytes(path, pack):
    text = as_csv([HEADER, *([n, "", when(n * 7), n % 90, n % 180, ""] for n in range(120_000))])
    path.write_bytes(pack(text.encode()))
    assert text_bytes(path) == pytest.approx(len(text), rel=0.5)
