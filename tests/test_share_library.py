"""What a photo tool reads from shared copies and sidecars, with exiftool as that tool."""

import json
import shutil
import subprocess

import av
import pytest
from browsing import client_for

from eventlens import Collection
from eventlens.evaluate.simulator import paint

pytestmark = pytest.mark.skipif(not shutil.which("exiftool"), reason="there is no exiftool")
EVENT = "1 May 2021"


def exiftool(*words):
    return subprocess.run(["exiftool", *map(str, words)], check=True, capture_output=True).stdout


def read(path):
    return json.loads(exiftool("-j", "-n", path))[0]


def film(path, codec="mpeg4", **tags):
    with av.open(str(path), "w") as video:
        video.metadata.update(tags)
        stream = video.add_stream(codec, 25, width=320, height=240)
        for view in range(3):
            video.mux(stream.encode(av.VideoFrame.from_image(paint(9, view, (320, 240)))))
        video.mux(stream.encode())


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    place = ["-GPSLatitude*=45.76081", "-GPSLongitude*=4.830623"]
    photos = {
        "a": [
            "-Subject=cake",
            "-Subject=Smith, Ana",
            "-HierarchicalSubject=Food|cake",
            "-Rating=4",
        ],
        "b": ["-IPTC:Keywords=dog", "-Artist=Bo", "-XMP:Description=Two\nlines <3"],
        "c": [*place, "-SerialNumber=SN7654321"],
        "d": ["-Subject=geo:lat=45.76081", "-Subject=tree", "-Copyright=at 45.76081, 4.830623"],
        "e": [],
        "live": [],
    }
    for minute, (name, tags) in enumerate(photos.items()):
        paint(minute, size=(320, 240)).save(folder / f"{name}.jpg")
        time = f"-SubSecDateTimeOriginal=2021:05:01 12:1{minute}:00.731+02:00"
        exiftool("-overwrite_original", "-Model=Acme One", time, *tags, folder / f"{name}.jpg")
    edits = ["-Rating=2", "-XMP-crs:Exposure2012=0.123456", "-Subject=kite"]
    exiftool("-tagsFromFile", folder / "c.jpg", "-all", *edits, folder / "c.jpg.xmp")
    exiftool("-XMP:GPSLatitude=45.76081", "-XMP:GPSLongitude=4.830623", folder / "e.xmp")
    film(folder / "live.mov", creation_time="2021-05-01T10:15:00Z")
    film(folder / "clip.mp4", creation_time="2021-05-01T10:12:30Z")
    film(folder / "VID_20210501_121330.avi")
    film(folder / "VID_20210501_121340.mts", "mpeg2video")
    collection = Collection(tmp_path_factory.mktemp("store"))
    collection.add(folder, vision="basic", folder_names=False)
    [event] = collection.events()["id"]
    collection.edit.rename(event, "Picnic")
    return collection, event


def test_sidecars_add_the_event_and_change_nothing_else(library, tmp_path):
    collection, event = library
    shared = collection.share(event, "xmp", tmp_path)
    a, b, c, d, live = (read(tmp_path / f"{name}.jpg.xmp") for name in [*"abcd", "live"])
    keyword = live["Subject"]
    assert keyword.startswith("Picnic") and (tmp_path / "live.mov.xmp").is_file()
    assert a["Subject"] == ["cake", "Smith, Ana", keyword] and a["Rating"] == 4
    assert a["HierarchicalSubject"] == ["Food|cake", f"Events|{keyword}"]
    assert a["TagsList"] == ["Food/cake", f"Events/{keyword}"]
    assert (b["Subject"], b["Creator"], b["Description"]) == (
        ["dog", keyword],
        "Bo",
        "Two\nlines <3",
    )
    assert (c["Subject"], c["Rating"], c["Exposure2012"]) == (["kite", keyword], 2, 0.123456)
    assert not any("Creator" in tags for tags in (a, c, d, live))
    assert live["DateTimeOriginal"] == "2021:05:01 12:15:00.731+02:00"
    # These could not be whole without their coordinates.
    assert "Subject" not in d and not (tmp_path / "e.jpg.xmp").exists()
    assert sum(shared.shortfalls.values()) == 2
    written = "".join(file.read_text() for file in tmp_path.iterdir())
    assert not any(secret in written for secret in ("GPSL", "45.76", "SN7654321"))


def test_with_exact_places_every_sidecar_is_whole(library, tmp_path):
    collection, event = library
    assert not collection.share(event, "xmp", tmp_path, exact_places=True).shortfalls
    assert read(tmp_path / "d.jpg.xmp")["Subject"][:2] == ["geo:lat=45.76081", "tree"]
    assert read(tmp_path / "e.jpg.xmp")["GPSLatitude"] == pytest.approx(45.76081)


def test_an_event_without_a_name_gives_no_keyword_untitled(tmp_path):
    paint(0, size=(320, 240)).save(tmp_path / "IMG_20210501_120000.jpg")
    collection = Collection(tmp_path / "store")
    collection.add(tmp_path / "IMG_20210501_120000.jpg", vision="basic", folder_names=False)
    [sidecar] = collection.share(1, "xmp", tmp_path / "out").path.iterdir()
    assert read(sidecar)["Subject"].endswith(EVENT) and "Untitled" not in sidecar.read_text()


def test_copies_keep_their_dates(library, tmp_path):
    collection, event = library
    assert not collection.share(event, "copies", tmp_path).shortfalls
    [last], [clip] = tmp_path.glob("*-live.jpg"), tmp_path.glob("*-clip.mp4")
    assert read(last)["SubSecDateTimeOriginal"] == "2021:05:01 12:15:00.731+02:00"
    assert read(clip)["CreateDate"] == "2021:05:01 10:12:30"
    assert read(clip)["CreationDate"] == "2021:05:01 12:12:30+02:00"
    dates = [read(file)["CreationDate"][:19] for file in sorted(tmp_path.glob("*-VID_*"))]
    assert dates == ["2021:05:01 12:13:30", "2021:05:01 12:13:40"]
    assert not any(b"45.76" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_live_photo_is_one_pick(library, tmp_path):
    collection, event = library
    names = [path.rpartition("/")[2] for path in collection.summary(event, 50)["path"]]
    assert "live.jpg" in names and "live.mov" not in names
    covers = client_for(collection).get("/api/events").json()["events"][0]["covers"]
    assert "live.mov" not in json.dumps(covers)
    collection.share(event, "copies", tmp_path, n=50)
    still, video = sorted(tmp_path.glob("*-live.*"))
    assert (still.suffix, video.suffix) == (".jpg", ".mov") and still.stem == video.stem


def test_a_camcorders_notes_leave_the_picture_stream(tmp_path):
    uuid = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66")
    notes = b"\0\0\1\x06\x05\x1a" + uuid + b"MDPM\x01\xb1NNNN\x80"
    (tmp_path / "in").mkdir()
    with av.open(str(tmp_path / "in/VID_20210501_120000.mts"), "w") as video:
        stream = video.add_stream("h264", 25, width=320, height=240)
        frames = [av.VideoFrame.from_image(paint(9, view, (320, 240))) for view in range(3)]
        for packet in [packet for frame in [*frames, None] for packet in stream.encode(frame)]:
            noted = av.Packet(notes + bytes(packet))
            for name in ("stream", "pts", "dts", "time_base", "is_keyframe"):
                setattr(noted, name, getattr(packet, name))
            video.mux(noted)
    collection = Collection(tmp_path / "store")
    collection.add(tmp_path / "in", vision="basic")
    assert not collection.share(1, "copies", tmp_path / "out").shortfalls
    [copy] = (tmp_path / "out").glob("*.mov")
    with av.open(str(copy)) as video:
        assert len(list(video.decode(video=0))) == 3 and b"MDPM" not in copy.read_bytes()
