import csv
import io
import json
import zipfile
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens import InputError
from eventlens.base.items import SCHEMA
from eventlens.present import export

ITEMS = pl.DataFrame(
    [
        {"id": "007", "taken": datetime(2010, 12, 8, 20, 5), "precision": "time"}
        | {"uploaded": datetime(2011, 1, 1), "lat": -45.5, "lon": 4.8, "title": "=1+1"},
        {"id": "-b", "taken": datetime(2010, 12, 8), "precision": "day"},
        {"id": "c", "taken": datetime(2010, 12, 1), "precision": "month"},
        {"id": "d", "taken": datetime(2010, 1, 1), "precision": "year"},
        {"id": "e"},
    ],
    schema=SCHEMA,
)
READERS = {
    ".csv": lambda path: pl.read_csv(path, infer_schema=False),
    ".parquet": pl.read_parquet,
    ".JSON": pl.read_json,
    ".jsonl": pl.read_ndjson,
}


def cells(table):
    file = io.BytesIO()
    export.write_csv(table, file)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


@pytest.mark.parametrize("suffix", READERS)
def test_ids_stay_as_given_and_times_keep_their_precision(tmp_path, suffix):
    export.write_table(ITEMS, path := tmp_path / f"out{suffix}")
    table = READERS[suffix](path)
    assert table["id"].to_list() == ITEMS["id"].to_list()
    assert list(table["taken"]) == ["2010-12-08T20:05:00", "2010-12-08", "2010-12", "2010", None]
    assert table["uploaded"][0] == "2011-01-01T00:00:00Z"
    assert table["title"][0] == ("'=1+1" if suffix == ".csv" else "=1+1")


def test_geojson_puts_longitude_first_and_keeps_rows_without_a_place(tmp_path):
    export.write_table(ITEMS, path := tmp_path / "out.geojson")
    features = json.loads(path.read_text("utf-8"))["features"]
    point = {"type": "Point", "coordinates": [4.8, -45.5]}
    assert [feature["geometry"] for feature in features] == [point, None, None, None, None]
    assert features[0]["properties"]["id"] == "007"


def test_csv_defuses_formulas_and_leaves_numbers_alone():
    table = pl.DataFrame(
        {
            "id": ["-abc", "=CMD()", "+1"],
            "=head": ["-3.5", " @x", "-1+1"],
            "note": ["a", "+b", "c"],
            "tags": [["=a", "b"], ["c"], ["d"]],
        }
    )
    assert cells(table) == [
        ["id", "'=head", "note", "tags"],
        ["-abc", "-3.5", "a", "'=a,b"],
        ["'=CMD()", "' @x", "'+b", "c"],
        ["+1", "'-1+1", "c", "d"],
    ]


@given(st.text('=+-@ \t\r\n",a1é', min_size=1))
def test_csv_text_comes_back_and_never_opens_a_formula(text):
    [_, [cell, _]] = cells(pl.DataFrame({"title": [text], "n": [1]}))
    assert cell in (text, f"'{text}")
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        assert isinstance(float(cell.replace(",", ".")), float)


def test_a_failed_export_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(table, file):
        file.write(b"half")
        raise OSError("disk full")

    monkeypatch.setitem(export.WRITERS, ".csv", fail)
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        export.write_table(ITEMS, path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_xlsx_keeps_text_as_text_and_long_ids_whole(tmp_path):
    texts = ["=1+1", "{=SUM(A1)}", "007", "http://example.org", "<r><t>x</t></r>", "花火"]
    table = pl.DataFrame({"=id": texts, "post": [2**60 + 1] * 6, "lat": [45.5] * 6})
    export.write_table(table, tmp_path / "a.xlsx")
    back = pl.read_excel(tmp_path / "a.xlsx")
    assert back.rows() == [(text, str(2**60 + 1), 45.5) for text in texts]
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("column, cause", [(range(2**20), "1,048,575"), (["x" * 40_000], "32,767")])
def test_xlsx_refuses_what_a_sheet_would_cut(tmp_path, column, cause):
    with pytest.raises(InputError, match=cause):
        export.write_table(pl.DataFrame({"a": column}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())
