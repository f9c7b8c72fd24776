"""The exports of iCloud, Twitter, Instagram and Flickr, and folders of JSON files."""

import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eventlens
from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read import read
from eventlens.read.media.services import is_part_of_export, match_exports
from eventlens.read.pictures.decode import content_id
from tests.test_media_exports import NOON, files, flickr_photo, jpeg
from tests.test_media_withheld import others, saved

HEADER = "imgName,fileChecksum,favorite,hidden,deleted,originalCreationDate,viewCount,importDate"
JUNE, MAY = "Sunday June 4,2023 12:11 PM GMT", "Friday May 1,2015 9:00 AM GMT"


def details(*rows):
    """Each row is a name, its flags among "fhd" and its date."""
    lines = (
        f'{name},x,{",".join("yes" if one in flags else "no" for one in "fhd")},"{date}",1,'
        for name, flags, date in rows
    )
    return "\r\n".join([HEADER, *lines]).encode("utf-8-sig")


@pytest.mark.parametrize("kind", [".zip", ""])
def test_an_icloud_export_in_parts(tmp_path, kind):
    first = {
        "Photos/IMG_1.JPG": jpeg(1),
        "Photos/IMG_2.JPG": jpeg(2, "2023:06:04 14:11:42"),
        "Photos/IMG_3.JPG": jpeg(3),
        "Photos/IMG_3.MOV": b"a video",
        "Photos/IMG_E3.JPG": jpeg(4),
        "Photos/IMG_5.JPG": jpeg(5),
        "Photos/IMG_6.JPG": jpeg(6),
        "Photos/Photo Details.csv": details(("IMG_1.JPG", "f", JUNE), ("IMG_2.JPG", "", JUNE)),
        "Photos/Photo Details-1.csv": details(("IMG_3.JPG", "h", JUNE), ("IMG_5.JPG", "d", JUNE)),
        "Albums/Lake day.csv": b"Images\nIMG_1.JPG\nIMG_2.JPG\n",
        "Albums/Hidden.csv": b"imgName\nIMG_3.JPG\nIMG_6.JPG\n",
        "Memories/Summer.csv": b"imageName\nIMG_1.JPG\n",
    }
    second = {
        "Photos/IMG_1.JPG": jpeg(7),
        "Photos/IMG_3.JPG": jpeg(8),
        "Photos/Photo Details.csv": details(("IMG_1.JPG", "", MAY), ("IMG_3.JPG", "", MAY)),
        "Recently Deleted/IMG_9.JPG": jpeg(9),
        "Recently Deleted/merged duplicate.JPG": jpeg(1),
    }
    parts = [
        saved(tmp_path / f"iCloud Photos Part {n} of 2{kind}", members)
        for n, members in enumerate((first, second), 1)
    ]
    reading = read(parts)
    items = reading.items.sort("taken", "utc_offset").select("taken", "folder", "favourite")
    assert items.rows() == [
        *[(datetime(2015, 5, 1, 9), None, None)] * 2,
        (datetime(2023, 6, 4, 14, 11), "Lake day", True),
        (datetime(2023, 6, 4, 14, 11, 42), "Lake day", None),
    ]
    assert [one.others for one in reading.inputs] == [{"hidden": 4, "trashed": 1}, {"trashed": 2}]
    assert reading.withheld == set(map(content_id, [*map(jpeg, (3, 4, 5, 6, 9)), b"a video"]))
    assert reading.problems.is_empty()


def test_icloud_reports_a_bad_date_and_a_row_without_its_photo(tmp_path):
    rows = details(("a.jpg", "", "soon"), ("b.jpg", "", JUNE), ("c.jpg", "h", JUNE))
    reading = read([saved(tmp_path / "in", {"a.jpg": jpeg(0), "Photo Details.csv": rows})])
    assert reading.problems.select("line", "value").rows() == [(2, "soon"), (3, "b.jpg")]


def test_an_exports_lists_are_told_from_tables():
    own = ["Photos/Photo Details-1.csv", "Albums/Lake.csv", "messages/inbox/bo_1/message_1.json"]
    listed = files(dict.fromkeys([*own, "photos.csv", "posts.json"], b""))
    assert [file.name for file in listed if is_part_of_export(file)] == own


def test_an_archive_within_an_archive_is_reported(tmp_path):
    members = {"Photos/a.jpg": jpeg(0), "iCloud Shared Albums.zip": b"PK"}
    problems = read([saved(tmp_path / "in.zip", members)]).problems
    assert problems["file"].to_list() == [f"{tmp_path}/in.zip!/iCloud Shared Albums.zip"]


def script(name, *records):
    return f"window.YTD.{name}.part0 = {json.dumps(records)}".encode()


def tweet(id, words, **more):
    when = "Thu Jun 15 12:00:00 +0000 2023"
    return {"tweet": {"id_str": id, "created_at": when, "full_text": words, **more}}


@pytest.mark.parametrize("kind", [".zip", ""])
def test_a_twitter_archive(tmp_path, kind):
    tokyo = {"coordinates": {"coordinates": ["139.76", "35.68"]}}
    members = {
        "data/account.js": script("account", {"account": {"username": "ann", "accountId": "7"}}),
        "data/tweets.js": script(
            "tweets",
            tweet("1", "R&amp;B #gig https://t.co/x", **tokyo),
            tweet("2", "RT @bo: not mine"),
        ),
        "data/tweets-part1.js": script("tweets", tweet("3", "only words", **tokyo)),
        "data/deleted-tweets.js": script("deleted", tweet("4", "oops"), tweet("5", "typo")),
        "data/twitter-circle-tweet.js": script("circle", tweet("6", "between us")),
        "data/direct-messages.js": script("direct_messages", {"text": "secret"}),
        "data/tweets_media/1-a.jpg": jpeg(0),
        "data/tweets_media/1-b.jpg": jpeg(1),
        "data/tweets_media/2-a.jpg": jpeg(2),
        "data/deleted_tweets_media/5-a.jpg": jpeg(0),
        "data/direct_messages_media/8-a.jpg": jpeg(3),
        "data/direct_messages_media/9-a.jpg": jpeg(1),
        "data/profile_media/7-a.jpg": jpeg(4),
        "assets/images/icon.png": jpeg(5),
    }
    reading = read([saved(tmp_path / f"twitter{kind}", members)])
    night = datetime(2023, 6, 15, 21)
    assert reading.items.select("user", "taken", "lat", "title", "tags", "folder").rows() == [
        *[("ann", night, 35.68, "R&B #gig", "gig", None)] * 2,
        ("ann", night, 35.68, "only words", None, None),
    ]
    assert len(reading.inputs) == 1
    expected = {"messages": 2, "trashed": 2, "private": 1, "reposts": 1, "skipped": 2}
    assert others(reading) == expected
    assert reading.withheld == {content_id(jpeg(3))}
    assert "4" in reading.deleted["id"]


def test_a_later_archive_deletes_an_earlier_ones_tweets(tmp_path):
    tweets = [tweet("1", "with a picture"), tweet("2", "without"), tweet("3", "stays")]
    old = {"data/tweets.js": script("tweets", *tweets), "data/tweets_media/1-a.jpg": jpeg(0)}
    new = {"data/deleted-tweets.js": script("deleted_tweets", *tweets[:2])}
    reading = read([saved(tmp_path / "old.zip", old), saved(tmp_path / "new.zip", new)])
    assert reading.items["title"].to_list() == ["stays"]
    assert reading.withheld == {content_id(jpeg(0))}


@pytest.mark.parametrize("kind", [".zip", ""])
def test_an_instagram_export(tmp_path, kind):
    def media(name, **more):
        return {"uri": f"media/posts/202306/{name}", "creation_timestamp": NOON, **more}

    exif = [{"latitude": 48.85, "longitude": 2.35}, {"date_time_original": "2023:06:10 20:00:00"}]
    caption = "Fête 🎉 #été".encode().decode("latin-1")
    carousel = [
        media("a.jpg", title="", media_metadata={"photo_metadata": {"exif_data": exif}}),
        media("b.jpg", title=""),
    ]
    lists = "your_instagram_activity/media"
    profile = {"profile_user": [{"string_map_data": {"Username": {"value": "ann"}}}]}
    members = {
        f"{lists}/posts_1.json": [{"title": caption, "media": carousel}],
        f"{lists}/stories.json": {"ig_stories": [media("c.jpg", title="déjà")]},
        f"{lists}/archived_posts.json": {"ig_archived_post_media": [{"media": [media("d.jpg")]}]},
        f"{lists}/recently_deleted_content.json": {"ig_deleted": [{"media": [media("e.jpg")]}]},
        "personal_information/personal_information.json": profile,
        "your_instagram_activity/messages/inbox/bo_1/photos/f.jpg": jpeg(9),
    } | {f"media/posts/202306/{name}.jpg": jpeg(n) for n, name in enumerate("abcde")}
    reading = read([saved(tmp_path / f"instagram{kind}", members)])
    rows = reading.items.sort("path").select("user", "taken", "lat", "title", "tags", "folder")
    assert [row[:1] + row[2:] for row in rows.rows()] == [
        ("ann", 48.85, "Fête 🎉 #été", "été", None),
        ("ann", None, "Fête 🎉 #été", "été", None),
        ("ann", None, "déjà", None, None),
    ]
    assert rows["taken"].to_list()[:2] == [datetime(2023, 6, 10, 20), datetime(2023, 6, 15, 12)]
    assert others(reading) == {"archived": 1, "trashed": 1, "messages": 1}


def test_an_instagram_export_of_before_2020(tmp_path):
    def entry(path):
        return [{"path": path, "taken_at": "2018-06-15T12:00:00+00:00", "caption": "Kites"}]

    members = {"photos/201806/a.jpg": jpeg(0), "direct/201806/b.jpg": jpeg(1)}
    members["media.json"] = {path.partition("/")[0]: entry(path) for path in members}
    reading = read([saved(tmp_path / "in", members)])
    assert reading.items.select("title", "taken").rows() == [("Kites", datetime(2018, 6, 15, 12))]
    assert others(reading) == {"messages": 1}


def test_flickr_dates_are_read_or_reported(tmp_path):
    expected = {
        "2012:06:16 21:05:09": (datetime(2012, 6, 16, 21, 5, 9), "time", None),
        "16/06/2012 21:05": (datetime(2012, 6, 16, 21, 5), "time", None),
        "2012-06-16T21:05:09+02:00": (datetime(2012, 6, 16, 21, 5, 9), "time", 120),
        "2012-06-16": (datetime(2012, 6, 16), "day", None),
        "2012-06-00 00:00:00": (datetime(2012, 6, 1), "month", None),
        "2012-00-00 00:00:00": (datetime(2012, 1, 1), "year", None),
        "last summer": (None, None, None),
    }
    members = {}
    for n, date in enumerate(expected):
        members[f"photo_1000{n}.json"] = flickr_photo(date_taken=date)
        members[f"a_1000{n}_o.jpg"] = jpeg(n)
    reading = read([saved(tmp_path / "in", members)])
    times = reading.items.sort("path").select("taken", "precision", "utc_offset")
    assert times.rows() == list(expected.values())
    assert reading.problems.select("field", "value").rows() == [("date_taken", "last summer")]


@pytest.mark.parametrize("kind", [".zip", ""])
def test_a_folder_of_json_files_is_one_input(tmp_path, kind):
    def row(id, title, time="taken"):
        return {"id": id, time: "2023-06-15 12:00", "title": title}

    members = {
        "page-1.json": {"items": [row("1", "a"), row("2", "b")]},
        "page-2.json": [row("2", "b"), row("1", "another first")],
        "more/one.json": row("3", "c", "date_taken"),
        "more/lines.jsonl": b'{"id": "4", "taken": "2023-06-15"}\n{"id": "5", "taken": "never"}\n',
        "cut.json": b'[{"id": ',
    }
    reading = read([saved(tmp_path / f"replies{kind}", members)])
    assert sorted(reading.items["id"]) == ["1", "1", "2", "3", "4", "5"]
    assert reading.items["taken"].null_count() == 1
    assert not reading.items.select("source", "id").is_duplicated().any()
    assert [(one.rows, one.repeated, one.unreadable) for one in reading.inputs] == [(8, 1, 1)]
    problems = {(file.rpartition("/")[2], line) for file, line, *_ in reading.problems.rows()}
    assert {("cut.json", None), ("lines.jsonl", 2)} <= problems


def test_a_delete_in_one_file_of_a_folder_applies_to_the_others(tmp_path):
    def status(id, words):
        account = {"acct": "ann@example.org", "id": "1"}
        when, uri = "2023-06-15T12:00:00Z", f"https://example.org/{id}"
        more = {"visibility": "public", "uri": uri}
        return {"id": id, "content": words, "created_at": when, "account": account, **more}

    members = {
        "page-2.json": [status("1", "typo"), status("2", "gone")],
        "page-10.json": [status("1", "edited")],
        "page-11.json": {"event": "delete", "payload": "2"},
    }
    folder = saved(tmp_path / "posts", members)
    assert eventlens.detect(folder).items["title"].to_list() == ["edited"]
    assert others(read([folder])) == {"superseded": 2, "deletes": 1}


def test_a_folder_of_json_files_without_records_names_a_file(tmp_path):
    with pytest.raises(InputError, match=r"a\.json: line 1: not valid JSON"):
        read([saved(tmp_path / "in", {"a.json": b"{oops"})])


KEYS = (
    "tweet id_str id created_at full_text entities hashtags text coordinates geo account username"
    " media uri path title caption creation_timestamp taken_at media_metadata photo_metadata"
    " exif_data latitude longitude date_time_original location profile_user direct"
)
WORDS = st.sampled_from(["\ud800", "1", "media/1-a.jpg", "9999-12-31T23:59:59-12:00", "RT @"])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=10,
)


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from(KEYS.split()), ANY_JSON, max_size=6), st.binary())
def test_fuzzed_exports_give_sound_fields(data, junk):
    post = {"uri": "media/1-a.jpg", "creation_timestamp": NOON} | data
    members = {
        "data/tweets.js": script("tweets", {"tweet": tweet("1", "a")["tweet"] | data}, data),
        "data/account.js": script("account", data),
        "data/deleted-tweets.js": b"window.YTD = " + junk,
        "posts_1.json": [post, {"media": [post]}],
        "profile.json": data,
        "Photos/Photo Details.csv": details(("1-a.jpg", "", JUNE)) + junk,
        "Albums/a.csv": b"Images\n" + junk,
    } | {f"{folder}/1-a.jpg": b"" for folder in ("data/tweets_media", "media", "Photos")}
    told = match_exports(files(members), Settings())
    assert told.problems["cause"].null_count() == 0
    for fields in told.fields.values():
        assert abs(fields.get("lat", 0)) <= 90
        assert all(value.encode() for value in fields.values() if isinstance(value, str))
