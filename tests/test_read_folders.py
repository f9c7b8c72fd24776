"""Folders of pictures, all generated here."""

import io
import json
import os
import shutil
import struct
import subprocess
import zipfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read import read
from eventlens.read.media import metadata
from eventlens.read.media.names import date_in_name, telling_folders
from eventlens.read.media.table import TIME_SOURCES, tabulate
from eventlens.read.media.xmp import read_xmp
from eventlens.read.pictures import decode
from eventlens.read.pictures.pictures import Pictures

NOON = "2023:06:15 12:00:00"
SEEDS = count()


def pixels():
    return np.random.default_rng(next(SEEDS)).integers(0, 255, (32, 48, 3), np.uint8)


def exif_of(taken=None, gps=None, **tags):
    exif = Image.Exif()
    for name, value in ({"DateTimeOriginal": taken} | tags).items():
        if value is not None:
            (exif if Base[name] < 0x8000 else exif.get_ifd(IFD.Exif))[Base[name]] = value
    if gps:
        exif[IFD.GPSInfo] = {GPS[f"GPS{name}"]: value for name, value in gps.items()}
    return exif


def photo(path, taken=None, gps=None, xmp=None, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    extra = {"xmp": xmp} if xmp else {}
    Image.fromarray(pixels()).save(path, exif=exif_of(taken, gps, **tags).tobytes(), **extra)
    return path


def video(path, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options={"movflags": "use_metadata_tags"}) as file:
        file.metadata.update(tags)
        stream = file.add_stream("mpeg4", rate=5, width=48, height=32)
        for frame in (av.VideoFrame.from_ndarray(pixels()), None):
            file.mux(stream.encode(frame))


def xmp_of(attributes="", elements=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
    <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/"
    xmlns:dc="http://purl.org/dc/elements/1.1/" {attributes}>{elements}</rdf:Description>
    </rdf:RDF></x:xmpmeta>""".encode()


def items(*paths, pictures=None, **options):
    reading = read(paths, Settings(**options), pictures=pictures or Pictures(None))
    for record in reading.inputs:
        counted = record.kept + record.filtered + record.unreadable + record.repeated
        assert record.rows == counted + sum(record.others.values())
    return {Path(item["path"]).name: item for item in reading.items.to_dicts()}


def when(item):
    return item["taken"] and item["taken"].isoformat(" "), item["utc_offset"]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic", "tif"])
def test_every_format_gives_time_place_and_thumbnail(tmp_path, suffix):
    gps = {"Latitude": (38, 30, 0), "LatitudeRef": "S", "Longitude": (1, 0, 36)}
    gps |= {"LongitudeRef": "W", "DateStamp": "2023:06:15", "TimeStamp": (10, 0, 2)}
    path = photo(tmp_path / f"a.{suffix}", NOON, gps, OffsetTimeOriginal="+02:00")
    pictures = Pictures(None)
    [item] = items(path, pictures=pictures).values()
    assert when(item) == ("2023-06-15 12:00:00", 120)
    assert (item["lat"], item["lon"]) == pytest.approx((-38.5, -1.01))
    assert item["gps_time"] == datetime(2023, 6, 15, 10, 0, 2)
    assert item["id"] == item["picture"] and pictures.thumbnail(item["id"])


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("a", {"OffsetTimeOriginal": "+02:00", "OffsetTime": "+01:00"}, (12, 120)),
        ("a", {"OffsetTime": "+01:00", "DateTime": "2024:01:01 09:00:00"}, (12, None)),
        ("a", {"OffsetTimeOriginal": "+00:00"}, (12, 0)),
        ("a", {"OffsetTimeOriginal": "   :  "}, (12, None)),
        ("IMG_20230615_130000", {}, (12, None)),
        *(
            (name, {"DateTimeOriginal": bad} | tags, expected)
            for bad in (
                *("0000:00:00 00:00:00", "    :  :     :  :  ", "2002:12:08 12:00:00"),
                *(f"{year:04}:01:01 00:00:00" for year in (1, 1970, 1980)),
            )
            for name, tags, expected in (
                ("a", {"DateTimeDigitized": "2023:06:15 00:00:00"}, (0, None)),
                ("IMG_20230615_130000", {"DateTime": "2024:01:01 09:00:00"}, (13, None)),
                ("a", {}, None),
            )
        ),
    ],
)
def test_the_best_time_is_taken(tmp_path, name, tags, expected):
    photo(tmp_path / f"{name}.jpg", NOON, **tags)
    [item] = items(tmp_path, timezone="+08:00").values()
    hour, offset = expected or (None, None)
    assert when(item) == (expected and f"2023-06-15 {hour:02}:00:00", offset)


def test_a_running_reset_clock_is_left_for_clock_repair(tmp_path):
    photo(tmp_path / "a.jpg", "1970:01:01 03:10:00")
    assert when(items(tmp_path)["a.jpg"]) == ("1970-01-01 03:10:00", None)


def test_a_videos_utc_becomes_local(tmp_path):
    utc = {"creation_time": "2021-07-06T16:20:38Z"}
    video(tmp_path / "placed" / "a.mp4", **utc, location="+37.98+023.72/")
    video(tmp_path / "named" / "VID_20210706_192010.mp4", **utc)
    video(
        tmp_path / "apple" / "a.mov",
        **{"com.apple.quicktime.creationdate": "2021-07-06T19:20:38+0300"},
    )
    for folder in ("placed", "named", "apple"):
        [item] = items(tmp_path / folder).values()
        assert (when(item), item["kind"]) == (("2021-07-06 19:20:38", 180), "video")
    video(tmp_path / "trip" / "Ben" / "b.mp4", **utc)
    assert when(items(tmp_path / "trip", timezone="+01:00")["b.mp4"])[1] == 60
    photo(tmp_path / "trip" / "Anna" / "a.jpg", "2021:07:06 19:00:00", OffsetTimeOriginal="+03:00")
    assert when(items(tmp_path / "trip")["b.mp4"]) == ("2021-07-06 19:20:38", 180)


def test_a_video_whose_title_is_not_utf8_keeps_its_time_and_picture(tmp_path):
    video(path := tmp_path / "a.mp4", title="fXte", creation_time="2021-07-06T16:20:38Z")
    path.write_bytes(path.read_bytes().replace(b"fXte", "fête".encode("latin-1")))
    pictures = Pictures(None)
    [item] = items(tmp_path, pictures=pictures).values()
    assert (item["title"], item["taken"].year) == ("f\ufffdte", 2021)
    assert pictures.thumbnail(item["picture"])


def test_zeros_and_hemispheres(tmp_path):
    zero = (0, 0, 0)
    photo(tmp_path / "a.jpg", gps={"Latitude": zero, "Longitude": zero})
    photo(tmp_path / "b.jpg", gps={"Latitude": zero, "Longitude": (9, 0, 0)})
    found = items(tmp_path)
    assert [(found[n]["lat"], found[n]["lon"]) for n in sorted(found)] == [(None, None), (0, 9)]
    for degrees in (38.025312, -38.025312):
        gps = {GPS.GPSLatitude: degrees, GPS.GPSLatitudeRef: "S", GPS.GPSLongitude: 1.0}
        assert float(metadata._gps(gps)["lat"]) == -38.025312


@pytest.mark.parametrize(
    ("mark", "encoding"), [(b"\x1c\x01\x5a\0\x03\x1b%G", "utf8"), (b"", "cp1252")]
)
def test_iptc(tmp_path, mark, encoding):
    records = [(25, "Jönköping"), (25, "lake"), (55, "20230615"), (60, "120000+0200")]
    block = mark + b"".join(
        struct.pack(">BBBH", 0x1C, 2, number, len(text.encode(encoding))) + text.encode(encoding)
        for number, text in records
    )
    segment = b"Photoshop 3.0\08BIM\x04\x04\0\0" + struct.pack(">I", len(block)) + block + b"\0"
    data = photo(tmp_path / "a.jpg").read_bytes()
    header = b"\xff\xed" + struct.pack(">H", len(segment) + 2)
    (tmp_path / "a.jpg").write_bytes(data[:2] + header + segment + data[2:])
    item = items(tmp_path)["a.jpg"]
    assert (item["tags"], when(item)) == ("Jönköping,lake", ("2023-06-15 12:00:00", 120))


def test_png_metadata_after_the_pixels(tmp_path):
    data = photo(tmp_path / "a.png", NOON).read_bytes()
    start, stop = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    (tmp_path / "a.png").write_bytes(data[:start] + data[stop:-12] + data[start:stop] + data[-12:])
    assert when(items(tmp_path)["a.png"])[0] == "2023-06-15 12:00:00"


@pytest.mark.parametrize("sidecar", ["a.xmp", "A.JPG.XMP"])
def test_a_changed_sidecar_is_noticed(tmp_path, sidecar):
    tag = "<dc:subject><rdf:Bag><rdf:li>{}</rdf:li></rdf:Bag></dc:subject>".format
    photo(tmp_path / "a.jpg", NOON, xmp=xmp_of(elements=tag("花火")))
    pictures = Pictures(None)
    assert items(tmp_path, pictures=pictures)["a.jpg"]["tags"] == "花火"
    for word in ("sea", "harbour"):
        stated = 'exif:DateTimeOriginal="2020-01-02T03:04:05" exif:GPSLatitude="45,30.0S"'
        (tmp_path / sidecar).write_bytes(xmp_of(f'{stated} exif:GPSLongitude="4,6.0E"', tag(word)))
        item = items(tmp_path, pictures=pictures)["a.jpg"]
        assert (item["tags"], item["lat"], item["taken"].year) == (f"花火,{word}", -45.5, 2020)
    (tmp_path / sidecar).unlink()
    assert items(tmp_path, pictures=pictures)["a.jpg"]["taken"].year == 2023


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("IMG_20230615_120102_1", "2023-06-15 12:01:02"),
        ("PXL_20230615_120102345.MP", "2023-06-15 12:01:02"),
        ("2023-06-15 12.01.02", "2023-06-15 12:01:02"),
        ("Screenshot 2023-06-15 at 1.01.02\u202fPM", "2023-06-15 13:01:02"),
        ("signal-2023-06-15-120102", "2023-06-15 12:01:02"),
        ("IMG-20230615-WA0001", "2023-06-15 00:00:00"),
        ("FB_IMG_1686830462000", "2023-06-15 12:01:02"),
        *((stem, None) for stem in ("DSC_2019", "party_20120616_o", "IMG_20230231", "120230615")),
    ],
)
def test_dates_in_names(stem, expected):
    [row] = tabulate([{"named": date_in_name(stem)}]).to_dicts()
    assert when(row)[0] == expected
    assert row["in_utc"] == stem.startswith(("PXL", "FB"))


def test_the_walk_skips_what_is_not_the_users(tmp_path):
    root = tmp_path / "Lisbon"
    photo(root / "Tram, 28" / "DCIM" / "100CANON" / "a.jpg", NOON)
    for name in ("@eaDir/b.jpg", ".thumbnails/b.jpg", "._a.jpg", "store/b.jpg", "../b.jpg"):
        photo(root / name)
    (root / "store" / "eventlens.db").touch()
    for name, target in {"loop": root, "up": tmp_path, "Alias": root / "Tram, 28"}.items():
        (root / name).symlink_to(target)
    (root / "gone.jpg").symlink_to(root / "nothing")
    reading = read([root])
    assert reading.items["folder"].to_list() == ["Lisbon,Tram 28"]
    assert [Path(file).name for file in reading.problems["file"]] == ["gone.jpg"]
    assert items(root, folder_names=False)["a.jpg"]["folder"] is None
    assert telling_folders("Google Photos/Photos from 2023/2023ROME/1985") == ("2023ROME", "1985")


def test_a_name_that_is_not_utf8(tmp_path):
    try:
        photo(tmp_path / os.fsdecode(b"caf\xe9") / os.fsdecode(b"\xe9.jpg"), NOON)
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    assert [item["taken"].hour for item in items(tmp_path).values()] == [12]


def test_damaged_files_are_reported_each_time(tmp_path):
    photo(tmp_path / "good.jpg", NOON)
    cut = photo(tmp_path / "cut.jpg", NOON)
    cut.write_bytes(cut.read_bytes()[:-500])
    huge = photo(tmp_path / "huge.jpg", NOON)
    huge.write_bytes(
        huge.read_bytes().replace(struct.pack(">BHH", 8, 32, 48), b"\x08" + b"\xff" * 4)
    )
    for name in ("empty.jpg", "text.mp4", "text.nef", "text.xmp"):
        (tmp_path / name).write_text(name * name.startswith("text"))
    pictures = Pictures(None)
    for _ in range(2):
        reading = read([tmp_path], pictures=pictures)
        kept = {Path(file).name: k for file, k in reading.problems["file", "kept"].rows()}
        assert {name for name in kept if kept[name]} == {"cut.jpg", "huge.jpg"} and len(kept) == 6
        assert (reading.items["taken"].count(), reading.inputs[0].unreadable) == (3, 3)
    with pytest.raises(InputError, match=r"empty\.jpg"):
        items(tmp_path / "empty.jpg")


def test_copies_are_one_item_and_moves_keep_ids(tmp_path, monkeypatch):
    root, pictures = tmp_path / "Photos", Pictures(None)
    photo(root / "Rome" / "a.jpg", NOON)
    shutil.copytree(root / "Rome", root / "Best")
    [first] = items(root, pictures=pictures).values()
    assert first["folder"] == "Best,Rome"

    def refuse(*_):
        pytest.fail("a known file was read again")

    monkeypatch.setattr(decode, "decode", refuse)
    monkeypatch.setattr(metadata, "read_metadata", refuse)
    moved = root.rename(tmp_path / "Pictures")
    [second] = items(moved, pictures=pictures).values()
    assert (second["id"], second["path"]) == (first["id"], str(moved / "Best" / "a.jpg"))
    monkeypatch.setattr(Path, "read_bytes", refuse)
    assert items(moved, pictures=pictures) == {"a.jpg": second}


def raw_layouts():
    exif = exif_of(NOON, Make="Maker").tobytes()[6:]
    jpeg = io.BytesIO()
    Image.fromarray(pixels()).save(jpeg, "JPEG", exif=exif_of(NOON, Make="Maker"))
    main, details = Image.Exif(), Image.Exif()
    main[Base.Make], details[Base.DateTimeOriginal] = "Maker", NOON
    boxes = b"CMT1" + main.tobytes()[6:] + b"CMT2" + details.tobytes()[6:]
    return {
        "a.nef": exif,
        "a.orf": exif[:2] + b"OR" + exif[4:],
        "a.raf": b"FUJIFILM".ljust(84) + struct.pack(">I", 88) + jpeg.getvalue(),
        "a.cr3": b"\0\0\0\x18ftypcrx " + boxes,
    }


@pytest.mark.parametrize("name", raw_layouts())
def test_a_raw_joins_its_jpeg_only_if_shot_with_it(tmp_path, name):
    (tmp_path / name).write_bytes(raw_layouts()[name])
    photo(tmp_path / "A.JPG", NOON)
    [item] = items(tmp_path).values()
    assert item["path"].endswith("A.JPG") and item["device"] == "Maker"
    photo(tmp_path / "A.JPG", "2019:01:05 08:00:00")
    assert len(items(tmp_path)) == 2


def test_a_live_photos_video_inherits_from_its_still(tmp_path):
    gps = {"Latitude": (1, 0, 0), "Longitude": (2, 0, 0)}
    for stem, time in (("live", "2023-06-15T10:00:01Z"), ("other", "2020-01-01T10:07:00Z")):
        photo(tmp_path / f"{stem}.jpg", NOON, gps)
        video(tmp_path / f"{stem}.mov", creation_time=time)
    found = items(tmp_path)
    assert (when(found["live.mov"]), found["live.mov"]["lat"]) == (when(found["live.jpg"]), 1)
    assert (found["other.mov"]["taken"].year, found["other.mov"]["lat"]) == (2020, None)


def test_users(tmp_path):
    root, phone = tmp_path / "Trip", {"Make": "Apple", "Model": "iPhone 13"}
    photo(root / "Anna" / "a1.jpg", **phone)
    photo(root / "Anna" / "Beach" / "a2.jpg", **phone)
    photo(root / "Anna" / "a3.jpg")
    photo(root / "Ben" / "b1.jpg", **phone)
    photo(root / "Ben" / "b2.jpg", Make="Canon", Model="Canon R6", BodySerialNumber="42")
    photo(root / "Ben" / "b3.jpg", Artist="Zoë".encode(), **phone)

    def users(*paths):
        return [item["user"] for _, item in sorted(items(*paths).items())]

    anna, ben = "Apple iPhone 13 (Trip/Anna)", "Apple iPhone 13 (Trip/Ben)"
    assert users(root) == [anna, anna, anna, ben, "Canon R6 #42", "Zoë"]
    assert len(set(users(root / "Anna", root / "Ben"))) == 4


def test_filters_and_tables_beside_folders(tmp_path):
    photo(tmp_path / "a.jpg", NOON, {"Latitude": (1, 0, 0), "Longitude": (2, 0, 0)})
    photo(tmp_path / "b.jpg", "2023:06:16 00:10:00")
    assert list(items(tmp_path, since="2023-06-16")) == ["b.jpg"]
    assert list(items(tmp_path, bbox=(0, 0, 3, 3))) == ["a.jpg"]
    (tmp_path / "rows.csv").write_text("id,taken\n1,2023-06-15 12:00:00\n")
    assert read([tmp_path, tmp_path / "rows.csv", tmp_path / "a.jpg"]).items.height == 3


def test_takeout_parts_named_together_or_by_their_folder(tmp_path):
    taken = {"timestamp": str(int(datetime(2023, 6, 15, 10, tzinfo=UTC).timestamp()))}
    sidecar = {"title": "a.jpg", "photoTakenTime": taken, "people": [{"name": "Zoë"}]}
    data = photo(tmp_path / "a.jpg", NOON, Model="Pixel").read_bytes()
    year, downloads = "Takeout/Google Photos/Photos from 2023", tmp_path / "Downloads"
    downloads.mkdir()
    parts = [downloads / f"takeout-2024-00{number}.zip" for number in (1, 2)]
    with zipfile.ZipFile(parts[0], "w") as first, zipfile.ZipFile(parts[1], "w") as second:
        first.writestr(f"{year}/a.jpg", data)
        first.writestr("Takeout/Google Photos/Rome/a.jpg", data)
        first.writestr("Takeout/Google Photos/Trash/b.jpg", data + b"\0")
        second.writestr(f"{year}/a.jpg.supplemental-metadata.json", json.dumps(sidecar))
    for inputs in (parts, [downloads]):
        [item] = items(*inputs).values()
        assert (item["folder"], item["people"], when(item)[1]) == ("Rome", "Zoë", 120)


@pytest.mark.slow
@given(
    st.lists(
        st.dictionaries(st.sampled_from([*TIME_SOURCES, "lat", "make"]), st.text("0129:- Z+.T")),
        max_size=3,
    )
)
def test_any_texts_make_a_table(records):
    assert tabulate(records).height == len(records)


@given(st.integers(0, 300), st.binary(max_size=6))
def test_damaged_xmp_is_read_or_refused(at, junk):
    packet = xmp_of('exif:DateTimeOriginal="2020"', "<dc:title>t</dc:title>")
    try:
        found = read_xmp(packet[:at] + junk + packet[at + 1 :])
    except ValueError:
        return
    assert found.keys() <= {"xmp_original", "title"}


# Where we differ from exiftool's first choice, and why.
EXPLAINED = {
    "olympus-d320l.jpg": None,  # The date is in a maker's block from before EXIF.
    # A PNG's tIME chunk says when it was last saved.
    "sampleWithExifData.png": None,
    "gimp-8x12-greyscale-alpha-time-background.png": None,
    # Its only capture time is the GPS time, in UTC, and it was taken in Spain.
    "HMD_Nokia_8.3_5G_hdr.heif": datetime(2022, 1, 12, 8, 30, 14),
}
EXIFTOOL_TIMES = [
    *("SubSecDateTimeOriginal", "DateTimeOriginal", "CreationDate", "DateCreated"),
    *("CreateDate", "ModifyDate"),
]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")
def test_real_files_agree_with_exiftool(real_data):
    folder = real_data / "camera-files"
    tags = [*EXIFTOOL_TIMES, "DateTimeCreated", "Composite:GPSLatitude", "Composite:GPSLongitude"]
    command = ["exiftool", "-r", "-j", "-n", "-a", "-G1", *(f"-{tag}" for tag in tags), folder]
    theirs = {
        Path(row["SourceFile"]).name: row
        for row in json.loads(subprocess.run(command, capture_output=True).stdout)
    }
    found = items(folder)
    assert len(found) > 80
    for name, item in found.items():
        row = theirs[name]
        place = row.get("Composite:GPSLatitude"), row.get("Composite:GPSLongitude")
        place = place if any(place) else (None, None)
        assert (item["lat"], item["lon"]) == pytest.approx(place, abs=1e-6), name
        if name in EXPLAINED:
            assert item["taken"] == EXPLAINED[name]
            continue
        times = [
            datetime.fromisoformat(text.replace(":", "-", 2))
            for tag in [*EXIFTOOL_TIMES, "DateTimeCreated"]
            for key, text in row.items()
            if key.endswith(f":{tag}") and text[:1] in ("1", "2") and text[4] == ":"
        ]
        assert item["taken"] == (times[0].replace(tzinfo=None) if times else None), name
        same = (t for t in times if abs(t.replace(tzinfo=None) - item["taken"]).total_seconds() < 1)
        offsets = [time.utcoffset() // timedelta(minutes=1) for time in same if time.tzinfo]
        # QuickTime's CreateDate is UTC, which exiftool leaves unsaid.
        unstated = 0 if item["kind"] == "video" else None
        assert item["utc_offset"] == next(iter(offsets), unstated), name
