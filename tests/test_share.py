import io
import re
import zipfile
from io import BytesIO
from pathlib import Path

import av
import numpy as np
import polars as pl
import pytest
from browsing import client_for
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.base import file_names
from eventlens.cli.commands import app
from eventlens.evaluate.simulator import paint
from eventlens.present.share import scrub
from eventlens.read.media.metadata import read_metadata
from eventlens.read.media.xmp import read_xmp
from eventlens.read.pictures.decode import open_image

SERIAL, FOLDER = "SN7654321", "grandmas-house"
STILLS = ["a.jpg", "b.png", "c.webp", "d.heic", "e.tif"]


def photograph(path, minute):
    exif = Image.Exif()
    exif.update({Tag.Make: "Acme", Tag.Model: "Acme One", Tag.Orientation: 6})
    exif[IFD.Exif] = {
        Tag.DateTimeOriginal: f"2021:05:01 12:0{minute}:00",
        Tag.BodySerialNumber: SERIAL,
    }
    exif[IFD.GPSInfo] = {1: "N", 2: (48, 51, 30), 3: "W", 4: (2, 21, 9)}
    xmp = f"<x:xmpmeta xmlns:x='adobe:ns:meta/'>{FOLDER}</x:xmpmeta>".encode()
    paint(minute, size=(320, 240)).save(path, exif=exif.tobytes(), xmp=xmp, progressive=True)


def film(path):
    with av.open(str(path), "w") as video:
        video.metadata.update(location="+48.8583-002.3525/", creation_time="2021-05-01T10:06:00Z")
        stream = video.add_stream("mpeg4", 5, width=320, height=240)
        stream.set_display_rotation(90)
        for view in range(3):
            video.mux(stream.encode(av.VideoFrame.from_image(paint(9, view, (320, 240)))))
        video.mux(stream.encode())


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library") / FOLDER
    folder.mkdir()
    for minute, name in enumerate(STILLS):
        photograph(folder / name, minute)
    with (folder / "a.jpg").open("ab") as file:
        file.write(f"a motion clip from {FOLDER}".encode())
    film(folder / "f.mp4")
    collection = Collection(folder.parent / "store")
    collection.add(folder, vision="basic", folder_names=False, clocks={"Acme One": "+1m"})
    [event] = collection.events()["id"]
    return collection, event, folder


def contents(path):
    return b"".join(file.read_bytes() for file in [path, *path.rglob("*")] if file.is_file())


@pytest.mark.parametrize(
    "format, name", [("story", "s.html"), ("sheet", "s.pdf"), ("copies", "c"), ("xmp", "x")]
)
def test_nothing_private_is_shared_or_overwritten(library, tmp_path, format, name):
    collection, event, folder = library
    before = contents(folder)
    assert SERIAL in collection.items()["user"][0]
    collection.share(event, format, tmp_path / name)
    written = contents(tmp_path / name)
    assert not any(secret.encode() in written for secret in (SERIAL, FOLDER, "48.858", "48,51"))
    with pytest.raises(InputError, match=r"exists|in use"):
        collection.share(event, format, tmp_path / name)
    assert (contents(folder), contents(tmp_path / name)) == (before, written)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("exact", [False, True])
def test_copies_look_the_same_and_have_a_place_only_on_request(library, tmp_path, exact):
    collection, event, folder = library
    shared = collection.share(event, "copies", tmp_path, exact_places=exact)
    assert (shared.items, shared.shortfalls) == (6, {})
    for name in pl.read_csv(tmp_path / "credits.csv")["file"]:
        [original] = folder.glob(f"{Path(name).stem[4:]}.*")
        old, new = (open_image(path, path.name, 320) for path in (original, tmp_path / name))
        assert new.size == old.size == (240, 320)
        error = np.abs(np.asarray(old, int) - new).mean()
        assert error == 0 if name.endswith(original.suffix) else error < 3
        assert ("lat" in read_metadata(tmp_path / name, name)) == exact
    assert ImageOps.exif_transpose(Image.open(tmp_path / "001-a.jpg")).size == (240, 320)


def test_sidecars_have_the_event_and_the_corrected_time(library, tmp_path):
    collection, event, _ = library
    collection.share(event, "xmp", tmp_path, exact_places=True)
    found = read_xmp((tmp_path / "a.jpg.xmp").read_bytes())
    assert found["xmp_original"].startswith("2021-05-01T12:01:00")
    assert re.search("48,51.500000N.*2,21.150000W", (tmp_path / "a.jpg.xmp").read_text(), re.S)
    assert "2021" in found["tags"] and "artist" not in found


def test_an_original_is_not_replaced_even_on_request(library):
    collection, event, folder = library
    with pytest.raises(InputError, match="store's pictures"):
        collection.share(event, "sheet", folder / "a.jpg", overwrite=True)


def test_a_folder_downloads_as_a_zip(library):
    collection, event, _ = library
    client = client_for(collection)
    answer = client.get(f"/api/events/{event}/share/copies?n=2")
    assert answer.headers["content-type"] == "application/zip"
    assert len(zipfile.ZipFile(BytesIO(answer.content)).namelist()) == 3


def test_a_table_gets_no_file_copied_and_its_text_stays_text(tmp_path):
    photograph(tmp_path / "private.jpg", 0)
    rows = {
        "id": ["1", "2"],
        "taken": ["2021-05-01 12:00", "2021-05-01 12:01"],
        "user": "ana",
        "title": "<script>go()</script>",
        "tags": "geo:lat=48.858",
        "url": "javascript:go()",
        "path": str(tmp_path / "private.jpg"),
    }
    collection = Collection(tmp_path / "store")
    collection.add(pl.DataFrame(rows))
    with pytest.raises(InputError, match="no pictures"):
        collection.share(1, "copies", tmp_path / "copies")
    assert not (tmp_path / "copies").exists()
    arguments = ["share", "1", "-o", tmp_path / "s.html", "--store", collection.store]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    page = (tmp_path / "s.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;go()" in page and "Saturday 1 May 2021" in page
    assert not re.search(r"<script|javascript:|48\.858|private|data:image", page)


def test_a_file_that_has_changed_gives_its_preview_and_says_so(tmp_path):
    (tmp_path / "in").mkdir()
    photograph(tmp_path / "in/a.jpg", 0)
    collection = Collection(tmp_path / "store")
    collection.add(tmp_path / "in", vision="basic")
    (tmp_path / "in/a.jpg").write_text("something else")
    [remark] = collection.share(1, "copies", tmp_path / "out").shortfalls
    assert "preview" in remark and Image.open(tmp_path / "out/001-a.jpg").size == (240, 320)


@settings(derandomize=True)
@given(st.text(max_size=300) | st.sampled_from(["..", "CON.jpg", "a/../b", "花" * 200]))
def test_any_name_becomes_one_safe_part(name):
    safe = file_names.safe(name)
    assert 0 < len(safe.encode()) < 240 and safe == safe.strip(". ")
    assert not re.search(r'[<>:"/\\|?*\x00-\x1f]|^CON\b', safe)


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=200), st.sampled_from(["JPEG", "PNG", "WEBP"]), st.integers(0, 700))
def test_a_damaged_file_keeps_none_of_its_metadata(junk, format, cut):
    file, exif = io.BytesIO(), Image.Exif()
    exif[Tag.Artist] = SERIAL
    Image.new("RGB", (8, 8)).save(file, format, exif=exif)
    data = file.getvalue()
    data = data[: data.index(SERIAL.encode()) + len(SERIAL) + cut] + junk
    clean = {"JPEG": scrub._jpeg, "PNG": scrub._png, "WEBP": lambda *a: [scrub._webp(*a)]}[format]
    assert SERIAL.encode() not in b"".join(clean(data, b""))
