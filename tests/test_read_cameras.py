"""What cameras, scanners and messengers really write. Every file is generated here."""

import io
import os
import struct
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import av
import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from eventlens.read.media.avchd import read_avchd
from eventlens.read.media.ciff import read_ciff
from eventlens.read.media.metadata import read_metadata
from eventlens.read.media.names import date_in_name
from eventlens.read.media.table import tabulate
from eventlens.read.pictures import jpeg_xl
from eventlens.read.pictures.boxes import boxes
from eventlens.read.pictures.decode import UnreadablePicture, decode
from eventlens.read.pictures.pictures import Pictures
from tests.test_read_folders import NOON, exif_of, items, photo, pixels, video, when, xmp_of

QUICK = settings(derandomize=True, max_examples=60, deadline=None)


def row_of(**texts):
    return tabulate([texts]).row(0, named=True)


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


@pytest.mark.parametrize(
    ("lat", "lon", "sides", "expected"),
    [
        ("40.5", "74.25", ("N", "W"), (40.5, -74.25)),
        ("40.5", "-74.25", ("South", "W"), (-40.5, -74.25)),
        ("40,5", "74,25", ("S", "E"), (-40.5, 74.25)),
        ("40,30.0", "74,15.0", ("S", "W"), (-40.5, -74.25)),
        ("40,30,0S", "74,15W", ("", ""), (-40.5, -74.25)),
        ("40/1 300/10 0/1", "74/1 15/1 0/1", ("N", "W"), (40.5, -74.25)),
        ("0.0", "0.0", ("N", "E"), (1, -2)),
        ("40.5", "", ("N", ""), (1, -2)),
    ],
)
def test_a_sidecars_hemisphere(tmp_path, lat, lon, sides, expected):
    gps = {"Latitude": (1, 0, 0), "Longitude": (2, 0, 0), "LongitudeRef": "W"}
    photo(tmp_path / "a.jpg", NOON, gps)
    values = {"Latitude": lat, "Longitude": lon, "LatitudeRef": sides[0], "LongitudeRef": sides[1]}
    stated = " ".join(f'exif:GPS{name}="{value}"' for name, value in values.items())
    (tmp_path / "a.xmp").write_bytes(xmp_of(stated))
    item = items(tmp_path)["a.jpg"]
    assert (item["lat"], item["lon"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("texts", "minute"),
    [
        ({"original": "2016:03:12 24:08:00+01:00"}, 8),
        ({"original": "2016:03:12 24:00:00"}, 0),
        ({"sidecar_created": "2016-03-12T24:08:00"}, 8),
        ({"iptc_created": "20160312 240800"}, 8),
        ({"named": date_in_name("IMG_20160312_240800")}, 8),
    ],
)
def test_hour_24_starts_the_day_given(texts, minute):
    assert row_of(**texts)["taken"] == datetime(2016, 3, 12, 0, minute)


@pytest.mark.parametrize(
    ("texts", "taken", "precision"),
    [
        ({"xmp_created": "1978"}, "1978-01-01", "year"),
        ({"xmp_created": "1980", "original": NOON}, "1980-01-01", "year"),
        ({"xmp_created": "1978-06-03"}, "1978-06-03", "day"),
        ({"iptc_created": "19780600"}, "1978-06-01", "month"),
        ({"iptc_created": "19780000"}, "1978-01-01", "year"),
        ({"original": "1978:  :     :  :  "}, "1978-01-01", "year"),
        ({"original": "1978:06:00 00:00:00"}, "1978-06-01", "month"),
        ({"xmp_created": "1978-06-03", "original": NOON, "model": "CanoScan"}, "1978-06-03", "day"),
        ({"xmp_created": "1978-06-03", "original": NOON}, "2023-06-15 12:00", "time"),
        ({"xmp_created": "2023"}, "2023-06-15 12:00", "time"),
    ],
)
def test_an_owners_date_beats_the_day_of_scanning(texts, taken, precision):
    row = row_of(digitised=NOON, **texts)
    assert (row["taken"], row["precision"]) == (datetime.fromisoformat(taken), precision)


@pytest.mark.parametrize(
    "stem",
    [
        *("FB_IMG_{}000", "FB_IMG_{}0001234", "received_{}123", "mmexport{}123", "mmexport{}"),
        *("wx_camera_{}123", "line_{}123", "KakaoTalk_{}123", "microMsg.{}123", "{}123"),
        *("{}123 (1)", "FB_IMG_{}123-edited", "IMG_{}", "{}123_2", f"mmexport{'ab' * 16}_{{}}123"),
    ],
)
def test_messengers_name_files_by_unix_time(stem):
    assert date_in_name(stem.format(1686830462)) == "2023-06-15 12:01:02Z"


@pytest.mark.parametrize(
    "stem",
    [
        *("1686830462", "Snapchat-1686830462", "Snapchat-20190615", "received_1686830462123456"),
        *("1686830462_ab12cd34ef_o", "1686830462123_1686830462123456_123456789_n", "2199999999000"),
    ],
)
def test_ids_are_no_times(stem):
    assert date_in_name(stem) is None


@pytest.mark.parametrize(
    ("make", "caption", "kept"),
    [
        *(("HUAWEI", code, False) for code in ("_cuva", "smart", "sdr_HDRB", "fbtmdn", "HUAWEI")),
        *(("Acme", text, False) for text in ("HELLOMOTO", "ae=1;awb=2;", r"C:\DCIM\1\A.JPG")),
        *(("HUAWEI", text, True) for text in ("wedding", "Rome", "Mon", "Smart move", "noir")),
        *(("Chromatic", text, True) for text in ("smart", "bbq", "Roma")),
    ],
)
def test_a_firmwares_caption_is_known_by_its_form(tmp_path, make, caption, kept):
    photo(tmp_path / "a.jpg", NOON, Make=make, Model="X1", ImageDescription=caption)
    assert items(tmp_path)["a.jpg"]["description"] == (caption if kept else None)


@pytest.mark.parametrize(
    ("days", "others", "in_xmp", "kept"),
    [
        ((0, 30, 90), 5, False, False),
        ((0, 30), 0, False, False),
        ((0, 30), 5, False, True),
        (range(0, 20, 2), 0, False, True),
        ((0, 30, 90), 0, True, True),
    ],
)
def test_a_caption_on_unrelated_days_is_the_cameras(tmp_path, days, others, in_xmp, kept):
    xmp = xmp_of('dc:description="Lake tour"') if in_xmp else None
    for day in days:
        taken = f"{datetime(2023, 1, 5, 12) + timedelta(day):%Y:%m:%d %H:%M:%S}"
        photo(tmp_path / f"{day}.jpg", taken, xmp=xmp, Model="X1", ImageDescription="Lake tour")
    for number in range(others):
        photo(tmp_path / f"other{number}.jpg", NOON, Model="X1")
    photo(tmp_path / "friend.jpg", NOON, Model="X2", ImageDescription="Lake tour")
    found = items(tmp_path)
    assert found["0.jpg"]["description"] == ("Lake tour" if kept else None)
    assert found["friend.jpg"]["description"] == "Lake tour"


@pytest.mark.parametrize(
    ("name", "tags", "hour", "days", "expected"),
    [
        ("a", {"make": "GoPro"}, 19, 1, 19),
        ("a", {"make": "GoPro"}, 12, 1, 19),
        ("a", {"make": "GoPro"}, 3, 1, 3),
        ("GX010042", {}, 3, 1, 3),
        ("a", {"comment": "FUJIFILM DIGITAL CAMERA X1"}, 3, 1, 3),
        ("a", {"make": "Canon"}, 19, 1, 19),
        ("a", {"make": "Canon"}, 3, 1, 10),
        ("DSC_0042", {}, 19, 1, 19),
        ("a", {"make": "Apple"}, 19, 2, 2),
        ("a", {}, 19, 1, 2),
        ("a", {}, 19, 2, 19),
        ("a", {}, 12, 2, 19),
    ],
)
def test_a_header_holds_utc_or_local_time(tmp_path, name, tags, hour, days, expected):
    for day in range(1, days + 1):
        photo(tmp_path / f"p{day}.jpg", f"2024:04:0{day} 19:00:00", OffsetTimeOriginal="+07:00")
        stated = f"2024-04-0{day}T{hour:02}:07:00Z"
        video(tmp_path / str(day) / f"{name}.mp4", creation_time=stated, **tags)
    assert items(tmp_path)[f"{name}.mp4"]["taken"].hour == expected


def test_a_videos_content_date_beats_its_header(tmp_path):
    video(tmp_path / "a.mp4", creation_time="2021-02-03T10:00:00Z", date="2012-07-14T15:30:00+0200")
    assert when(items(tmp_path)["a.mp4"]) == ("2012-07-14 15:30:00", 120)


@pytest.mark.parametrize(
    "block",
    [
        box(b"CNTH", box(b"CNDA", b"\xff\xd8\xff\xe1\0\0" + exif_of(NOON).tobytes())),
        box(b"NCDT", box(b"NCTG", struct.pack(">IHH", 0x12, 2, 20) + NOON.encode() + b"\0")),
        box(b"IDIT", NOON.encode()),
    ],
    ids=["canon", "nikon", "text"],
)
def test_a_cameras_own_time_in_a_video(tmp_path, block):
    path = tmp_path / "a.mov"
    video(path, creation_time="2023-06-15T03:00:00Z")
    data = path.read_bytes()
    *_, movie = boxes(io.BytesIO(data))
    path.write_bytes(
        data[: movie.start - 8] + box(b"moov", data[movie.start :] + box(b"udta", block))
    )
    assert when(items(tmp_path)["a.mov"]) == ("2023-06-15 12:00:00", None)


MDPM = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"


def camcorder_clip(path):
    entries = "182a202306 1915120000 b14e000000 b200280001 b3001e0001 b400000001"
    entries += " b557000000 b6004a0001 b7000f0001 b800000001 e001030313"
    message = MDPM + bytes([len(entries.split())]) + bytes.fromhex(entries)
    unit = b"\0\0\0\1\6\5" + bytes([len(message)]) + message.replace(b"\0\0", b"\0\0\3") + b"\x80"
    with av.open(path, "w", format="mpegts", options={"mpegts_m2ts_mode": "1"}) as file:
        stream = file.add_stream("h264", rate=25, width=48, height=32)
        for frame in (*(av.VideoFrame.from_ndarray(pixels()) for _ in range(5)), None):
            for packet in stream.encode(frame):
                marked = av.Packet(unit + bytes(packet))
                marked.pts, marked.dts = packet.pts, packet.dts
                marked.time_base, marked.stream = packet.time_base, stream
                file.mux(marked)


def test_a_camcorders_stream_holds_time_and_place(tmp_path):
    camcorder_clip(tmp_path / "00001.MTS")
    [item] = items(tmp_path).values()
    assert when(item) == ("2023-06-15 12:00:00", -300)
    assert (item["lat"], item["lon"], item["device"]) == (40.5, -74.25, "Panasonic")


def old_raws():
    def heap(tag, record):
        return record + struct.pack("<HHIII", 1, tag, len(record), 0, len(record))

    exif = exif_of(NOON).tobytes()
    blocks = b"\0PRD\0\0\0\x18" + bytes(24) + b"\0TTW" + struct.pack(">I", len(exif) - 6) + exif[6:]
    seconds = struct.pack("<III", int(datetime(2023, 6, 15, 12, tzinfo=UTC).timestamp()), 0, 0)
    return {
        "a.mrw": b"\0MRM" + struct.pack(">I", len(blocks)) + blocks,
        "a.crw": b"II\x1a\0\0\0HEAPCCDR" + bytes(12) + heap(0x300A, heap(0x180E, seconds)),
        "a.x3f": b"FOVb" + bytes(100) + exif,
    }


@pytest.mark.parametrize("name", old_raws())
def test_raw_files_that_are_not_tiff(name):
    assert read_metadata(old_raws()[name], name)["original"] == NOON


@QUICK
@given(st.integers(0, 90), st.binary(min_size=1, max_size=60))
def test_damaged_layouts_end_without_a_wrong_field(at, junk):
    assert read_avchd(MDPM + junk).keys() <= {"make", "model", "original", "lat", "lon"}
    assert all(0 <= b.start <= b.end <= len(junk) for b in boxes(io.BytesIO(junk)))
    data = old_raws()["a.crw"]
    with suppress(struct.error):
        found = read_ciff(data[:at] + junk[:2] + data[at + 2 :])
        assert found.keys() <= {"make", "model", "original"}


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_jpeg_xl(tmp_path, compressed, depth):
    levels = np.full((32, 48, 3), np.iinfo(depth).max // 2, depth)
    data = imagecodecs.jpegxl_encode(levels, usecontainer=True)
    exif = bytes(4) + exif_of(NOON).tobytes()[6:]
    for kind, content in ((b"Exif", exif), (b"xml ", xmp_of('dc:title="Lake"'))):
        packed = box(b"brob", kind + imagecodecs.brotli_encode(content))
        data += packed if compressed else box(kind, content)
    (tmp_path / "a.jxl").write_bytes(data)
    pictures = Pictures(None)
    [item] = items(tmp_path, pictures=pictures).values()
    assert (when(item)[0], item["title"]) == ("2023-06-15 12:00:00", "Lake")
    shown = np.asarray(Image.open(io.BytesIO(pictures.thumbnail(item["id"]))))
    assert shown.shape == (32, 48, 3) and abs(shown.mean() - 127) < 3


@QUICK
@given(st.sampled_from([1, 8, 24, 32, 48, 64, 600]), st.integers(1, 64), st.booleans())
def test_the_size_in_a_jpeg_xl_header(width, height, boxed):
    data = imagecodecs.jpegxl_encode(
        np.zeros((height, width), np.uint8), effort=1, usecontainer=boxed
    )
    assert jpeg_xl.stated_size(io.BytesIO(data)) == (width, height)


def test_a_huge_or_cut_jpeg_xl_is_refused():
    with pytest.raises(UnreadablePicture, match="too many pixels"):
        decode(b"\xff\x0a" + b"\xfe" + b"\xff" * 20, "a.jxl")
    with pytest.raises(UnreadablePicture):
        decode(imagecodecs.jpegxl_encode(pixels())[:100], "a.jxl")


@pytest.mark.parametrize("in_place", [True, False])
def test_an_edit_that_keeps_size_and_time_is_read(tmp_path, in_place):
    path, pictures = photo(tmp_path / "a.jpg", NOON), Pictures(None)
    items(tmp_path, pictures=pictures)
    before, target = path.stat(), path if in_place else tmp_path / "copy"
    target.write_bytes(path.read_bytes().replace(b"2023:06", b"2021:06"))
    os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))
    target.replace(path)
    assert items(tmp_path, pictures=pictures)["a.jpg"]["taken"].year == 2021


def test_the_hosts_pillow_limits_stay_and_do_not_bind_us(tmp_path):
    for suffix in ("jpg", "tif", "png"):
        photo(tmp_path / f"a.{suffix}", NOON)
    script = """if True:
        import pathlib, sys
        from PIL import Image, ImageFile
        Image.MAX_IMAGE_PIXELS = 10
        from eventlens.read.media.metadata import read_metadata
        from eventlens.read.pictures.decode import decode
        for path in pathlib.Path(sys.argv[1]).iterdir():
            assert decode(path, path.name).width == 48 and read_metadata(path, path.name)
        print(Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES)
    """
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("10 False\n", "")
