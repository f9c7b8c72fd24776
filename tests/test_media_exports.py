import io
import json
import unicodedata
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import eventlens
from eventlens.base.errors import InputError
from eventlens.read.media import flickr_export, takeout
from eventlens.read.media.exports import lay_over
from eventlens.read.media.files import MediaFile
from tests.test_media_archives import pack

NOON = 1_686_830_400  # 15 June 2023, 12:00 UTC
UTC_NOON = datetime(2023, 6, 15, 12)
YEAR = "Takeout/Google Photos/Photos from 2023"
LONG = "Screenshot_20230615-120000_A very long application name"
JAPANESE = "東京の花火大会と夏祭りの思い出の写真その一"


def encoded(members):
    return {n: v if isinstance(v, bytes) else json.dumps(v).encode() for n, v in members.items()}


def files(members):
    return [
        MediaFile(name, f"/x/{name}", len(data), "", fetch=lambda data=data: data)
        for name, data in encoded(members).items()
    ]


def sidecar(title="", seconds=0, **more):
    return {"title": title, "photoTakenTime": {"timestamp": str(NOON + seconds)}, **more}


def matched(pictures, titles):
    """Picture -> the name of the sidecar that it got."""
    members = {name: sidecar(title, description=name) for name, title in titles.items()}
    found = takeout.match_sidecars(files(members | dict.fromkeys(pictures, b"")))
    return {name: fields["description"] for name, fields in found.fields.items()}


@pytest.mark.parametrize(
    ("picture", "name", "title"),
    [
        *(
            ("a.jpg", f"a.jpg{ending}.json", "a.jpg")
            for ending in ("", ".supplemental-metadata", ".supple", ".s", ".", ".metadatos")
        ),
        ("x.jpg", "x.supplemental-metadata.json", "x"),
        ("x.jpg", "x.json", "x"),
        ("IMG_4081(1).jpg", "IMG_4081.JPG(1).json", "IMG_4081.JPG"),
        ("IMG(12).jpg", "IMG.jpg.supplemental-metadata(12).json", "IMG.jpg"),
        ("a (2).jpg", "a (2).jpg.json", "a (2).jpg"),
        ("a(2)(1).jpg", "a(2).jpg(1).json", "a(2).jpg"),
        ("Été.jpg", unicodedata.normalize("NFD", "été.JPG.JSON"), "Été.jpg"),
        *(
            (f"x-{edit}.jpg", "x.supplemental-metadata.json", "x")
            for edit in ("edited", "EFFECTS-edited", "modifie\u0301", "ha editado", "編集済み")
        ),
        ("x-edited(1).jpg", "x.jpg(1).json", "x.jpg"),
        ("x(1)-bearbeitet.jpg", "x.jpg(1).json", "x.jpg"),
        ("x-edited.jpg", "x.HEIC.json", "x.HEIC"),
        ("IMG_0769(1).mp4", "IMG_0769.HEIC.supplemental-metadata(1).json", "IMG_0769.HEIC"),
        ("PXL_1.MP.mp4", "PXL_1.MP.jpg.json", "PXL_1.MP.jpg"),
        ("IMG_1.HEIC.mov", "IMG_1.HEIC.json", "IMG_1.HEIC"),
        (f"{LONG}.jpg", f"{LONG}.jpg.supplemental-metadata.json", f"{LONG}.jpg"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json", f"{LONG}.jpg"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json", "renamed"),
        (f"{LONG[:47]}.jpg", f"{LONG[:46]}.json", f"{LONG}.jpg"),
        (f"{LONG[:47]}.jpg", f"{LONG}.jpg.json", f"{LONG}.jpg"),
        (f"{LONG[:46]}.jpeg", f"{LONG[:46]}.json", f"{LONG}.jpeg"),
        (f"{LONG[:47]}(1).jpg", f"{LONG[:46]}(1).json", f"{LONG}.jpg"),
        (f"{LONG}-edited.jpg", f"{LONG[:46]}.json", f"{LONG}.jpg"),
        (f"{LONG[:44]}.jpg", f"{LONG[:44]}.j.json", f"{LONG[:44]}.jpg"),
        (f"{LONG[:44]}.mp4", f"{LONG[:44]}.H.json", f"{LONG[:44]}.HEIC"),
        (f"{LONG[:43]}-edi.jpg", f"{LONG[:43]}.jp.json", f"{LONG[:43]}.jpg"),
        (f"{'a' * 20}_{'b' * 26}.jpg", f"{'a' * 20}_{'b' * 25}.json", f"{'a' * 20}'{'b' * 30}.jpg"),
        (f"{JAPANESE}.jpg", f"{JAPANESE[:15]}.json", f"{JAPANESE}.jpg"),
        (f"takeout-1/{YEAR}/a.jpg", f"takeout-2/{YEAR}/a.jpg.json", "a.jpg"),
    ],
)
def test_sidecar_names(picture, name, title):
    assert matched([picture], {name: title}) == {picture: name}


@pytest.mark.parametrize(
    ("picture", "name"),
    [
        ("a(1).jpg", "a.jpg.json"),
        ("a.jpg", "a.jpg(1).json"),
        ("a.jpg", "b.jpg.json"),
        ("a.png", "a.jpg.json"),
        ("a.jpg", "a.mp4.json"),
        ("a1.jpg", "a.json"),
        ("a-cake.jpg", "a.jpg.json"),
        ("2022/a.jpg", "2023/a.jpg.json"),
        (f"{LONG}.jpg", "b.jpg.json"),
    ],
)
def test_a_title_or_a_like_name_is_no_match_and_the_sidecar_is_reported(picture, name):
    found = takeout.match_sidecars(files({picture: b"", name: sidecar(picture)}))
    assert not found.fields
    assert found.problems["file"].to_list() == [f"/x/{name}"]


def test_each_namesake_gets_its_own_sidecar():
    names = ["a.jpg", "a.JPG", "a.mp4", "a-edited.jpg", f"anna/{YEAR}/b.jpg", f"bo/{YEAR}/b.jpg"]
    found = matched([*names, f"cy/{YEAR}/b.jpg"], {f"{name}.json": "" for name in names})
    assert found == {name: f"{name}.json" for name in names}


def test_titles_tell_apart_names_that_were_cut_alike():
    first, second = f"{LONG[:46]}.json", f"{LONG[:46]}(1).json"
    titles = {first: f"{LONG}B.jpg", second: f"{LONG}A.jpg"}
    found = matched([f"{LONG}{letter}.jpg" for letter in "ABC"], titles)
    assert found == {f"{LONG}A.jpg": second, f"{LONG}B.jpg": first}


def test_an_unknown_word_for_edited_is_learnt_from_the_export():
    pictures = [f"{n}{edit}.jpg" for n in "abc" for edit in ("", "-diedit")]
    found = matched(pictures, {f"{n}.jpg.json": "" for n in "abc"})
    assert found == {name: f"{name[0]}.jpg.json" for name in pictures}


@given(
    st.dictionaries(st.text("abé_ ", min_size=1, max_size=60), st.integers(1, 3), min_size=1),
    st.sampled_from(["", ".supplemental-metadata"]),
)
def test_any_names_written_as_takeout_does_are_matched(copies, supplement):
    expected, titles = {}, {}
    for number, (stem, count) in enumerate(copies.items()):
        title = f"{number}{stem}.jpg"
        for counter in ["", "(1)", "(2)"][:count]:
            name = f"{(title + supplement)[:46]}{counter}.json"
            expected[f"{title[:-4][:47]}{counter}.jpg"], titles[name] = name, title
    assert matched(expected, titles) == expected


def test_takeout_fields_albums_and_trash():
    album, nowhere = "Takeout/Google Fotos/Rom_ 2023", {"latitude": 0.0, "longitude": 0.0}
    first = sidecar(
        description=" Colosseum ",
        favorited=True,
        people=[{"name": "Lee, Ann"}, {"name": "Bo"}],
        geoData=nowhere,
        geoDataExif={"latitude": 0, "longitude": 12.5},
    )
    members = {
        f"{album}/Metadaten.json": {"title": "Rom: 2023", "date": {}},
        f"{album}/a.jpg.json": first,
        f"{YEAR}/b.jpg.json": {"photoTakenTime": {"timestamp": "0"}, "geoData": nowhere},
        f"{YEAR}/c.jpg.json": sidecar(trashed=True),
        f"{YEAR}/d.jpg.json": b'{"title": ',
        "Takeout/Google Fotos/print-subscriptions.json": [],
    }
    trash = {f"{YEAR}/c.jpg", f"{YEAR}/c-edited.jpg", "Takeout/Google Fotos/Papierkorb/e.jpg"}
    pictures = [f"{album}/a.jpg", f"{YEAR}/b.jpg", f"{YEAR}/d.jpg", "home/bin/f.jpg", *trash]
    found = takeout.match_sidecars(files(members | dict.fromkeys(pictures, b"")))
    assert {name: found.fields[name] for name in found.fields.keys() - trash} == {
        f"{album}/a.jpg": {
            **{"taken": UTC_NOON, "in_utc": True, "lat": 0, "lon": 12.5, "favourite": True},
            **{"description": "Colosseum", "people": "Lee Ann,Bo", "folder": "Rom: 2023"},
        }
    }
    assert found.left_out == dict.fromkeys(trash, "trashed")
    assert found.problems["file"].to_list() == [f"/x/{YEAR}/d.jpg.json"]


@pytest.mark.parametrize(
    ("ahead", "offset", "expected"),
    [
        (120, 120, (120, 120, False)),
        (345, None, (345, 345, False)),
        (-420, None, (-420, -420, False)),
        (127, None, (0, None, True)),
        (120, 60, (0, None, True)),
        (-90_000, 120, (0, None, True)),
    ],
)
def test_the_files_own_clock_is_kept_where_it_agrees(ahead, offset, expected):
    own = {"taken": UTC_NOON + timedelta(minutes=ahead), "utc_offset": offset, "in_utc": False}
    row = lay_over(own, {"taken": UTC_NOON, "in_utc": True})
    minutes = (row["taken"] - UTC_NOON) / timedelta(minutes=1)
    assert (minutes, row["utc_offset"], row["in_utc"]) == expected


def flickr_photo(**more):
    times = {"date_taken": "2015-06-01 20:00:00", "date_imported": "2015-06-03 09:00:00"}
    return times | {"photopage": "https://www.flickr.com/photos/1@N00/5/", "geo": []} | more


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("30410016513_b941ab820b_o.jpg", "30410016513"),
        ("30410016513_1234567890_o.jpg", "30410016513"),
        ("title_12345678_o.jpg", "12345678"),
        ("30410016513_12345678_o.JPG", "12345678"),
        ("clip_12345678.mov", "12345678"),
        ("12345678_87654321_o.jpg", None),
        ("title.jpg", None),
    ],
)
def test_flickr_ids(name, id):
    ids = ("30410016513", "12345678")
    members = {f"meta/photo_{n}.json": flickr_photo(name="title", description=n) for n in ids}
    found = flickr_export.match_sidecars(files(members | {name: b""}))
    assert found.fields.get(name, {}).get("description") == id
    assert len(found.problems) == 2 - bool(id)


@pytest.mark.parametrize(
    ("more", "field", "expected"),
    [
        ({"geo": [{"latitude": "39091133", "longitude": "-94426535"}]}, "lon", -94.426535),
        ({"geo": {"latitude": "123456", "longitude": "12"}}, "lat", 0.123456),
        ({"geo": [{"latitude": "0", "longitude": "0"}]}, "lat", None),
        ({"date_taken": "0000-00-00 00:00:00"}, "taken", None),
        ({"date_taken": "2015-06-03 09:00:00"}, "taken", None),
        ({"description": "<b>R&amp;B</b>"}, "description", "R&B"),
    ],
)
def test_flickr_fields(more, field, expected):
    members = {"photo_12345678.json": flickr_photo(**more), "a_12345678_o.jpg": b""}
    fields = flickr_export.match_sidecars(files(members)).fields["a_12345678_o.jpg"]
    assert fields.get(field) == expected


KEYS = (
    "title timestamp latitude longitude name people geoData geo tags tag albums photos albumData"
    " photoTakenTime creationTime description date_taken photopage screen_name"
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud800"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
)


@pytest.mark.slow
@given(st.dictionaries(st.sampled_from(KEYS.split()), ANY_JSON, max_size=6))
def test_fuzzed_sidecars_give_sound_fields(data):
    names = ("a_12345678.jpg.json", "photo_12345678.json", "albums.json", "account_profile.json")
    members = dict.fromkeys(names, sidecar() | flickr_photo() | data) | {"a_12345678.jpg": b""}
    for service in (takeout, flickr_export):
        for fields in service.match_sidecars(files(members)).fields.values():
            assert abs(fields.get("lat", 0)) <= 90
            assert all(value.encode() for value in fields.values() if isinstance(value, str))


def jpeg(seed, taken=None):
    pixels = np.random.default_rng(seed).integers(0, 255, (6, 8, 3), np.uint8)
    exif, data = Image.Exif(), io.BytesIO()
    if taken:
        exif.get_ifd(0x8769)[0x9003] = taken
    Image.fromarray(pixels).resize((96, 72)).save(data, "JPEG", exif=exif)
    return data.getvalue()


def write(folder, members):
    for name, data in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize("kind", [".zip", ".tgz", ""])
def test_a_takeout_in_parts_becomes_events(tmp_path, kind):
    album, tokyo = "Takeout/Google Photos/Hanabi", {"latitude": 35.68, "longitude": 139.76}
    pictures = {f"{YEAR}/{n}.jpg": jpeg(n) for n in range(8)} | {f"{album}/0.jpg": jpeg(0)}
    pictures[f"{YEAR}/1.jpg"] = jpeg(1, "2023:06:15 21:01:00")
    sidecars = {
        f"{YEAR}/{n}.jpg.supplemental-metadata.json": sidecar(
            f"{n}.jpg", 60 * n + n // 4 * 30 * 86400, geoData=tokyo, trashed=n == 7
        )
        for n in range(9)
    }
    sidecars[f"{album}/0.jpg.json"] = sidecar(favorited=True, geoData=tokyo)
    sidecars[f"{album}/metadata.json"] = {"title": "Hanabi", "date": {}}
    save = pack if kind else write
    parts = [
        save(tmp_path / f"takeout-00{n}{kind}", encoded(members))
        for n, members in enumerate((pictures, sidecars))
    ]
    found = eventlens.detect(parts)
    items = found.items.sort("taken")
    assert items["taken"][:4].to_list() == [datetime(2023, 6, 15, 21, n) for n in range(4)]
    assert items["utc_offset"].to_list() == [540] * 7
    assert (items["favourite"][0], items["folder"][0]) == (True, "Hanabi")
    assert items["event"].rle_id().to_list() == [0] * 4 + [1] * 3
    assert sum("8.jpg.supplemental" in file for file in found.problems["file"]) == 1
    with pytest.raises(InputError, match="10 Google Takeout sidecars but no photo"):
        eventlens.detect(parts[1])


def test_a_flickr_export_becomes_items(tmp_path):
    photo = flickr_photo(name="Encore", tags=[{"tag": "jazz"}], license="Attribution License")
    data = {
        "photo_12345678.json": photo,
        "albums.json": {"albums": [{"title": "Festival", "photos": ["12345678", "0"]}]},
        "account_profile.json": {"screen_name": "ann", "nsid": "1@N00"},
    }
    parts = [
        pack(tmp_path / "7215_part1.zip", encoded(data)),
        pack(tmp_path / "data-download-1.zip", {"encore_12345678_o.jpg": jpeg(0)}),
    ]
    item = eventlens.detect(parts).items.select("user", "title", "tags", "folder", "licence")
    assert item.rows() == [("ann", "Encore", "jazz", "Festival", "Attribution License")]
    with pytest.raises(InputError, match="1 Flickr sidecar but no photo"):
        eventlens.detect(parts[0])


def test_real_sidecars(real_data):
    root = real_data / "formats" / "google_takeout"
    members = {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.json")
    }
    names = [name for name, data in members.items() if b"photoTakenTime" in data]
    pictures = [
        name.removesuffix(".json")
        .removesuffix(".supplemental-metadata")
        .replace(".JPG(1)", "(1).JPG")
        for name in names
    ]
    found = takeout.match_sidecars(files(members | dict.fromkeys(pictures, b"")))
    assert found.problems.is_empty()
    assert all("taken" in found.fields[name] for name in pictures)
    albums = {fields.get("folder") for fields in found.fields.values()}
    assert albums == {None, "Album test 6/10/23", "Gopher's gallery"}
