"""Tables, labels and vectors as spreadsheets, R and pandas save them again."""

import gzip
import json
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter

from eventlens.base.errors import InputError
from eventlens.evaluate.labels import true_events
from eventlens.read import read
from eventlens.read.media.exports import place
from eventlens.read.vectors import read_vectors


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("row", ["41076;21:05:09", "41076;0,878576389", "2012-06-16;0.878576389"])
def test_a_date_and_a_time_that_lost_their_formats(save, row):
    assert read([save(f"date;time\n{row}\n")]).items["taken"][0] == datetime(2012, 6, 16, 21, 5, 9)


def test_a_missing_header_is_named(save):
    with pytest.raises(InputError, match="add a header"):
        read([save("1,ann,2012-06-16 12:00\n2,bo,2012-06-17 12:00\n")])


@pytest.mark.parametrize("text", ['[{"^a$": 1}, {"taken": "2012"}]', "^a$,taken\n1,\n,2012\n"])
def test_a_name_that_polars_would_take_for_a_pattern(save, text):
    assert read([save(text)]).items["input_^a$"].to_list() == ["1", None]


def test_yfcc_with_carriage_returns(save):
    row = "\t".join(["{}", "1@N00", "ann", "2012-06-16 12:00:00.0", *[""] * 18, "0"]) + "\r"
    assert read([save("".join(map(row.format, "567")))]).items["id"].to_list() == list("567")


def test_each_of_many_open_quotes_costs_only_its_line(save):
    found = read([save("id,taken,title\n" + '1,2012-06-16,a","b\n' * 300 + "2,2012-06-17,c\n")])
    assert found.items["id"].to_list() == ["2"] and found.inputs[0].unreadable == 300


@pytest.mark.parametrize("count", ["3", 3.0])
def test_a_status_whose_numbers_changed_type(save, count):
    status = {"id": "1", "created_at": "2024-09-09T19:40:02Z", "content": "a"}
    status |= {"account": {"acct": "a@example.org"}, "visibility": "public", "reblogs_count": count}
    assert read([save(json.dumps([status]))]).items["reposts"].to_list() == [3]


def test_a_sidecars_place_as_text():
    assert place("52.5", "-13") == {"lat": 52.5, "lon": -13}
    assert place("nan", 1) == place(True, 1) == place(None, 1) == place("0.0", 0) == {}


def test_flickrs_newer_licences(save):
    reply = [{"id": n, "datetaken": "2025-07-01 12:00:00", "license": n} for n in (11, 16)]
    licences = read([save(json.dumps(reply))]).items["licence"]
    assert licences.to_list() == ["CC BY 4.0", "CC BY-NC-ND 4.0"]


@pytest.mark.parametrize(
    "text",
    ["1 a\r2 b\r3 b\r", '"1"\t"a"\n"2"\t"b"\n"3"\t"b"\n', gzip.compress(b"1 a\n2 b\n3 b")],
    ids=["returns", "quoted", "gzip"],
)
def test_labels(save, text):
    assert true_events(save(text)).rows() == [("1", "a"), ("2", "b"), ("3", "b")]


def test_labels_behind_a_sheet_of_notes(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "labels.xlsx") as book:
        book.add_worksheet().write(0, 0, "Notes")
        pl.DataFrame({"id": ["1"], "event": ["a"]}).write_excel(book)
    assert true_events(path).rows() == [("1", "a")]


@pytest.mark.parametrize(
    "text",
    [
        "7,1,2\r8,3,4\r9,5,6\r",
        "a,file,b,ID\n1,x.jpg,2,7\n3,y.jpg,4,8\n",
        ",id,0,1\n0,7,1,2\n1,8,3,4\n",
    ],
    ids=["returns", "id last", "pandas"],
)
def test_vectors(save, text):
    rows, vectors = read_vectors(save(text), pl.Series(["7", "8"]))
    assert rows.tolist() == [0, 1] and vectors.tolist() == [[1, 2], [3, 4]]


def test_a_column_of_unreadable_numbers_among_vectors_is_named(save):
    with pytest.raises(InputError, match="no plain number in column 3"):
        read_vectors(save("7,1,(5),2\n8,3,(6),4\n"), pl.Series(["7", "8"]))
