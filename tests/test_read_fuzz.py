"""Damaged and odd input gives items or an InputError. Text formats are in test_read_files.py."""

import bz2
import gzip
import io
import json
import zipfile
from contextlib import suppress
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eventlens.base.errors import InputError
from eventlens.read import read, read_lines
from eventlens.read.media.names import date_in_name
from eventlens.read.media.xmp import read_xmp

TABLE = pl.DataFrame({"id": ["1", "2"], "taken": ["2012-06-16 12:00:00"] * 2, "lat": [1.5, None]})
EDITS = st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=3)), max_size=4)
NAMES = (
    "id,taken,date,time,user,tags,title,lat,lon,latlon,geometry,coordinates,type,properties,data,"
    "photos,photo,owner,dates,_content,stat,precision,license,datetaken,*,^a$,,\ud83d"
)
KEYS = st.sampled_from(NAMES.split(","))
WORDS = ["2012-06-16 12:00", "41076", "0.5", "Feature", "fail", "day", "{", "[", "\ud83d"]
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
RECORDS = st.dictionaries(KEYS, DOCUMENTS, max_size=4).map(lambda r: {"taken": WORDS[0]} | r)


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def damaged(data, edits):
    data = bytearray(data)
    for where, noise in edits:
        start = int(where * len(data))
        data[start : start + len(noise)] = noise
    return bytes(data)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")

    def read_or_refuse(name, data):
        (path := folder / name).write_bytes(data)
        try:
            found = read([path])
        except InputError as error:
            assert name in str(error)
        else:
            assert found.items.height == sum(record.kept for record in found.inputs)
            assert found.items["id"].null_count() == 0

    return read_or_refuse


@pytest.mark.slow
@given(st.lists(RECORDS | DOCUMENTS, min_size=1, max_size=3))
def test_json_of_any_shape(check, documents):
    lines = "\n".join(map(json.dumps, documents)).encode()
    check("a.json", json.dumps(documents).encode())
    check("a.jsonl", lines)
    with suppress(InputError):
        assert read_lines(lines, "lines").items["id"].null_count() == 0


PACKED = {
    "a.csv.gz": gzip.compress(TABLE.write_csv().encode(), mtime=0),
    "a.csv.bz2": bz2.compress(TABLE.write_csv().encode()),
    "a.xlsx": saved(TABLE.write_excel),
}


@pytest.mark.parametrize("name", PACKED)
@given(EDITS)
def test_damaged_containers(check, name, edits):
    check(name, damaged(PACKED[name], edits))


@given(st.lists(st.tuples(st.floats(0.3, 1), st.sampled_from([b"9", b"Z", b"/", b"0"]))))
def test_a_damaged_sheet(check, edits):
    def write(file):
        with (
            zipfile.ZipFile(io.BytesIO(PACKED["a.xlsx"])) as old,
            zipfile.ZipFile(file, "w") as new,
        ):
            for name in old.namelist():
                new.writestr(name, damaged(old.read(name), edits if "sheet1" in name else []))

    check("sheet.xlsx", saved(write))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff", "webp"])
@given(EDITS)
def test_damaged_metadata(check, kind, edits):
    exif = Image.Exif()
    exif[0x010F], exif[0x0132] = "Maker", "2012:06:16 12:00:00"
    exif[0x8769] = {0x9003: "2012:06:16 12:00:00", 0x9011: "+02:00"}
    exif[0x8825] = {1: "S", 2: (38.0, 30.0, 0.0), 3: "E", 4: (4.0, 0.0, 0.0), 29: "2012:06:16"}
    picture = saved(lambda file: Image.new("L", (1, 1)).save(file, kind, exif=exif.tobytes()))
    check(f"a.{kind}", damaged(picture[:300], edits) + picture[300:])


@given(st.datetimes(datetime(1990, 1, 1), datetime(2050, 1, 1)), st.text("IMG_- (", max_size=5))
def test_a_date_in_a_name_reads_back(time, prefix):
    assert date_in_name(f"{prefix}{time:%Y%m%d_%H%M%S}") == f"{time:%Y-%m-%d %H:%M:%S}"


def test_xmp_reads_no_external_entity(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    packet = f"""<!DOCTYPE r [<!ENTITY e SYSTEM "{secret.as_uri()}">]>
    <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><r:Description>
    <title xmlns="http://purl.org/dc/elements/1.1/">shown&e;</title></r:Description></r:RDF>"""
    assert read_xmp(packet.encode()) == {"title": "shown"}


def test_a_zip_writes_no_file(tmp_path, monkeypatch):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    with zipfile.ZipFile("a.zip", "w") as archive:
        for side, name in enumerate(["../a.png", str(tmp_path / "b.png"), "..\\c.png"], 1):
            archive.writestr(name, saved(lambda f, n=side: Image.new("L", (n, n)).save(f, "png")))
    assert read(["a.zip"]).items.height == 3
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "inner"]
