"""What an owner put away stays out, in every export."""

import random
from contextlib import closing

import pytest

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read import read
from eventlens.read.pictures.decode import content_id
from eventlens.read.pictures.pictures import Pictures
from tests.test_media_archives import pack
from tests.test_media_exports import YEAR, encoded, flickr_photo, jpeg, sidecar, write

LIBRARY = "Takeout/Google Photos"


def saved(place, members):
    return (pack if place.suffix else write)(place, encoded(members))


def names(reading):
    return sorted(path.rpartition("/")[2] for path in reading.items["path"].drop_nulls())


def others(reading):
    for one in reading.inputs:
        counts = one.kept, one.filtered, one.unreadable, one.repeated, *one.others.values()
        assert one.rows == sum(counts)
    return {cause: n for one in reading.inputs for cause, n in one.others.items()}


@pytest.fixture
def cache():
    with closing(Pictures(None)) as pictures:
        yield pictures


@pytest.mark.parametrize("kind", [".zip", ""])
@pytest.mark.parametrize(
    ("flag", "cause"),
    [("inLockedFolder", "locked"), ("archived", "archived"), ("trashed", "trashed")],
)
def test_a_flag_takes_edits_videos_and_copies_along(tmp_path, cache, kind, flag, cause):
    members = {
        f"{YEAR}/shown.jpg": jpeg(0),
        f"{YEAR}/shown.jpg.json": sidecar("shown.jpg", **{flag: False}),
        f"{YEAR}/a.jpg": jpeg(1),
        f"{YEAR}/a.jpg.json": sidecar("a.jpg", **{flag: True}),
        f"{YEAR}/a-edited.jpg": jpeg(2),
        f"{YEAR}/a.mp4": b"a video",
        f"{YEAR}/a.mp4.json": sidecar("a.mp4", 1),
        f"{LIBRARY}/Trip/renamed.jpg": jpeg(1),
        f"{LIBRARY}/Trip/renamed.jpg.json": sidecar("renamed.jpg"),
        f"{LIBRARY}/Trip/renamed-bearbeitet.jpg": jpeg(3),
    }
    reading = read([saved(tmp_path / f"in{kind}", members)], pictures=cache)
    assert (names(reading), others(reading)) == (["shown.jpg"], {cause: 5})
    assert reading.withheld == set(map(content_id, [jpeg(1), jpeg(2), jpeg(3), b"a video"]))
    assert not cache.hashes(reading.withheld)
    assert reading.problems.is_empty()


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        (f"{LIBRARY}/Locked Folder", "locked"),
        (f"{LIBRARY}/Archive", "archived"),
        (f"{LIBRARY}/Bin", "trashed"),
        ("Takeout/Google Fotos/Gesperrter Ordner", "locked"),
        ("Takeout/Google\N{NO-BREAK SPACE}Photos/Corbeille", "trashed"),
        ("Takeout/Google フォト/アーカイブ", "archived"),
        ("Takeout/Zdjęcia Google/Kosz", "trashed"),
        ("Takeout/Google Chat/Groups/DM 1", "messages"),
        ("Recently Deleted", "trashed"),
        ("iCloud Photos Part 2 of 2/Hidden", "hidden"),
        ("media/archived_posts/202306", "archived"),
        ("media/recently_deleted/202306", "trashed"),
        ("your_instagram_activity/messages/inbox/bo_1/photos", "messages"),
        ("data/direct_messages_group_media", "messages"),
        ("data/deleted_tweets_media", "trashed"),
        ("data/twitter_circle_tweet_media", "private"),
    ],
)
def test_a_part_that_holds_only_a_private_folder(tmp_path, folder, cause):
    reading = read([saved(tmp_path / "in", {f"{folder}/1-a.jpg": jpeg(0)})])
    assert (names(reading), others(reading)) == ([], {cause: 1})
    assert reading.withheld == {content_id(jpeg(0))}


def test_folders_and_albums_that_only_have_such_a_name_are_read(tmp_path):
    ordinary = ["Archive", "Hidden", "Trash", "bin", "Google Drive/Archive", f"{LIBRARY}/Bin"]
    members = {f"{folder}/{n}.jpg": jpeg(n) for n, folder in enumerate(ordinary)} | {
        f"{LIBRARY}/Bin/metadata.json": {"title": "Bin", "date": {}},
        f"{LIBRARY}/Archive/a.jpg": jpeg(9),
        f"{LIBRARY}/Archive/a.jpg.json": sidecar("a.jpg", archived=True),
    }
    reading = read([saved(tmp_path / "in", members)])
    assert (names(reading), others(reading)) == ([f"{n}.jpg" for n in range(6)], {"archived": 1})


def test_a_folder_in_an_unlisted_language_shows_by_its_sidecars(tmp_path):
    members = {f"{LIBRARY}/Sbwriel/{n}.jpg": jpeg(n) for n in range(2)}
    members[f"{LIBRARY}/Sbwriel/0.jpg.json"] = sidecar("0.jpg", trashed=True)
    assert others(read([saved(tmp_path / "in", members)])) == {"trashed": 2}


def test_a_later_sidecar_alone_withholds_the_earlier_photo(tmp_path, cache):
    first = {f"{YEAR}/{name}.jpg": jpeg(n) for n, name in enumerate(["a", "a-edited", "b"])}
    first |= {f"{YEAR}/{name}.json": sidecar(name) for name in ("a.jpg", "b.jpg")}
    old = saved(tmp_path / "old.zip", first)
    new = saved(tmp_path / "new.zip", {f"{LIBRARY}/Bin/a.jpg.json": sidecar("a.jpg", trashed=True)})
    gone = {content_id(jpeg(0)), content_id(jpeg(1))}
    together = read([old, new])
    assert (names(together), together.withheld) == (["b.jpg"], gone)
    assert not read([old], pictures=cache).withheld
    assert read([new], pictures=cache).withheld == gone


def test_a_trashed_namesake_leaves_the_other_photo(tmp_path):
    members = {f"{YEAR}/a.jpg": jpeg(0), f"{YEAR}/a(1).jpg": jpeg(1)}
    members[f"{YEAR}/a.jpg.json"] = sidecar("a.jpg")
    members[f"{YEAR}/a.jpg(1).json"] = sidecar("a.jpg", trashed=True)
    assert names(read([saved(tmp_path / "in", members)])) == ["a.jpg"]


def test_androids_trash_leaves_unless_a_copy_is_kept(tmp_path, cache):
    backup = saved(tmp_path / "backup", {"b.jpg": jpeg(1)})
    phone = saved(tmp_path / "phone", {"a.jpg": jpeg(0), "b.jpg": jpeg(1), "c.jpg": jpeg(2)})
    read([backup, phone], pictures=cache)
    for name in ("a.jpg", "b.jpg"):
        (phone / name).rename(phone / f".trashed-1700000000-{name}")
    reading = read([phone], pictures=cache)
    assert (names(reading), others(reading)) == (["c.jpg"], {"trashed": 2})
    assert reading.withheld == {content_id(jpeg(0))}


def test_flickr_photos_that_are_not_public(tmp_path):
    members = {}
    for n, privacy in enumerate(["public", "private", "friend & family"]):
        members[f"photo_1000{n}.json"] = flickr_photo(privacy=privacy)
        members[f"a_1000{n}_o.jpg"] = jpeg(n)
    folder = saved(tmp_path / "in", members)
    reading = read([folder])
    assert (names(reading), others(reading)) == (["a_10000_o.jpg"], {"private": 2})
    assert read([folder], Settings(private_posts=True)).items.height == 3


def test_the_messages_of_an_export_are_no_folder_of_records(tmp_path):
    chat = {"messages": [{"timestamp_ms": 1_686_830_400_000, "content": "secret"}]}
    members = {"your_instagram_activity/messages/inbox/bo_1/message_1.json": chat}
    with pytest.raises(InputError, match="1 Instagram sidecar but no photo"):
        read([saved(tmp_path / "in.zip", members)])


@pytest.mark.parametrize("seed", range(5))
def test_however_a_takeout_is_split_no_flagged_picture_is_read(tmp_path, seed):
    chance = random.Random(seed)
    parts, flagged = [{}, {}, {}], set(chance.sample(range(8), 3))
    for n in range(8):
        flag = {chance.choice(["archived", "trashed", "inLockedFolder"]): n in flagged}
        chance.choice(parts)[f"{YEAR}/{n}.jpg"] = jpeg(n)
        chance.choice(parts)[f"{YEAR}/{n}.jpg.json"] = sidecar(f"{n}.jpg", n, **flag)
        chance.choice(parts)[f"{LIBRARY}/Trip/{n}.jpg"] = jpeg(n)
    reading = read([saved(tmp_path / f"takeout-{n}.zip", part) for n, part in enumerate(parts)])
    assert names(reading) == [f"{n}.jpg" for n in range(8) if n not in flagged]
    assert reading.withheld == {content_id(jpeg(n)) for n in flagged}
