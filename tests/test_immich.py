"""An Immich library as an input, and albums written to it, against a stand-in on loopback."""

import json
from contextlib import closing, suppress
from datetime import datetime
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.cli.commands import app
from eventlens.evaluate.simulator import paint
from eventlens.present.albums.immich.edits import Held, Wish, edit_for
from eventlens.present.albums.immich.records import Record, digest
from eventlens.read import read
from eventlens.read.immich import client
from eventlens.read.immich.address import parse_address
from eventlens.read.immich.replies import Album
from eventlens.store.database import open_pictures
from tests.immich_server import KEY, ME, PARTNER, Immich, Refusal

LYON = {"latitude": 45.76, "longitude": 4.83}
PARIS = {"latitude": 48.86, "longitude": 2.35}


@pytest.fixture
def immich(monkeypatch):
    monkeypatch.setenv("IMMICH_API_KEY", KEY)
    monkeypatch.setattr(client, "RETRIES", client.RETRIES.new(backoff_factor=0))
    with closing(Immich()) as server:
        yield server
    assert not server.violations


@pytest.fixture
def collection(tmp_path):
    made = Collection(tmp_path / "store")
    made.add = partial(made.add, vision="basic")
    return made


def party(immich, day="2023-06-10", place=LYON, photos=8):
    return [immich.add(f"{day} 15:{2 * n:02}:07", exif=place) for n in range(photos)]


def by_id(items):
    return {row["id"]: row for row in items.iter_rows(named=True)}


def stored_bytes(collection):
    return b"".join(path.read_bytes() for path in collection.store.rglob("*") if path.is_file())


def failing(*statuses, path="/api/search/metadata", **headers):
    left = list(statuses)

    def fail(method, asked):
        if left and method != "GET" and asked.endswith(path):
            raise Refusal(left.pop(), f"Not for {KEY}", **headers)

    return fail


def test_fields(immich):
    person = {"id": ME, "birthDate": None, "thumbnailPath": ""}
    person |= {"otherPeople": [], "sharedBy": [], "sharedWith": []}
    people = [person | {"name": n, "isHidden": n == "Eve"} for n in ("Cleo", "Eve", "")]
    full = immich.add(
        "2023-06-10 15:00:07", exif=LYON | {"description": "Cake"}, people=people, isFavorite=True
    )
    zoneless = immich.add(
        "2004-02-03 09:00:00", hours=None, exif={"description": "SONY DSC"}, ownerId=PARTNER
    )
    video = immich.add("2023-06-10 13:30:00", hours=0, exif={"timeZone": "UTC"}, type="VIDEO")
    immich.add_tag("Family/Birthday", [full])
    for ours in ("eventlens", "eventlens/Events/2023-06-10 Beach day", "2023-06-10 Beach day"):
        immich.add_tag(ours, [full])
    immich.add_album("Cleo turns 5", [full])
    immich.add_album("Camera", [full])
    immich.add_album("2023-06-10 Beach day", [full], "Lyon\nMade by eventlens")
    items = by_id(read([immich.input]).items)
    expected = {
        "taken": datetime(2023, 6, 10, 15, 0, 7),
        "utc_offset": 120,
        **{"lat": 45.76, "lon": 4.83, "user": "Ana", "device": "Apple iPhone 13"},
        **{"description": "Cake", "tags": "Birthday", "people": "Cleo", "favourite": True},
        **{"folder": "Cleo turns 5", "kind": "photo", "source": immich.input},
    }
    assert {name: items[immich.item(full)][name] for name in expected} == expected
    old, film = items[immich.item(zoneless)], items[immich.item(video)]
    assert (old["taken"].hour, old["utc_offset"], old["user"]) == (9, None, "Ben")
    assert old["description"] is None
    assert (film["taken"].hour, film["utc_offset"], film["kind"]) == (15, 120, "video")


@pytest.mark.parametrize("cursors", [False, True])
def test_pages(immich, cursors):
    immich.page_size, immich.cursors = 3, cursors
    ids = party(immich)
    assert set(read([immich.input]).items["id"]) == set(map(immich.item, ids))


def test_an_address_alone_is_no_input(immich):
    with pytest.raises(InputError, match="put `immich:` before"):
        read([immich.address])
    assert not immich.requests


def test_an_empty_library(immich):
    assert read([immich.input]).items.is_empty()


def test_a_second_run_fetches_only_new_and_changed_thumbnails(immich, collection):
    ids = party(immich)
    immich.add_album("Picnic", ids)
    waiting, immich.thumbnails[ids[0]] = immich.thumbnails[ids[0]], None
    assert collection.add(immich.input).counts.bad_fields == 1
    assert "picnic" in collection.events()["name"][0].lower()
    immich.thumbnails[ids[0]] = waiting
    immich.assets[ids[1]] |= {"thumbhash": "BBBB", "isEdited": True}
    immich.assets[ids[2]]["exifInfo"]["description"] = "Kites"
    new = immich.add("2023-06-10 15:30:00")
    immich.requests.clear()
    counts = collection.add(immich.input).counts
    assert (counts.added, counts.updated, counts.bad_fields) == (1, 1, 0)
    fetched = {path.split("/")[3] for _, path, _ in immich.requests if "/assets/" in path}
    assert fetched == {ids[0], ids[1], new}
    assert sum("/search/" in path for _, path, _ in immich.requests) == 3
    with open_pictures(collection.store) as pictures:
        assert set(pictures.sizes(map(immich.item, ids)).values()) == {(4000, 3000)}


@pytest.mark.slow
def test_what_is_put_away_stays_out_and_leaves(immich, collection):
    ids = party(immich, photos=10)
    video = immich.add("2023-06-10 13:00:00", type="VIDEO", visibility="hidden")
    immich.assets[ids[0]]["livePhotoVideoId"] = video
    for id in ids[:5]:
        immich.assets[id]["exifInfo"]["description"] = "xylophone"
    never = immich.add("2023-06-10 15:05:00", visibility="archive")
    assert collection.add(immich.input).counts.items == 11
    assert not any(never in path for _, path, _ in immich.requests)
    with open_pictures(collection.store) as pictures:
        thumbnails = [pictures.thumbnail(immich.item(id)) for id in ids[:5]]
    assert all(thumbnail[-200:] in stored_bytes(collection) for thumbnail in thumbnails[:1])

    for id, visibility in zip(ids, ("archive", "locked", "hidden"), strict=False):
        immich.assets[id]["visibility"] = visibility
    immich.assets[ids[3]]["isTrashed"] = True
    del immich.assets[ids[4]]
    result = CliRunner().invoke(app, ["detect", immich.input, "--store", str(collection.store)])
    for count in ("3 archived", "1 hidden", "1 trashed", "2 locked or deleted in Immich"):
        assert count in " ".join(result.output.split())
    assert set(collection.items()["id"]) == set(map(immich.item, ids[5:]))
    assert "xylophone" not in collection.events()["name"][0].lower()
    held = stored_bytes(collection)
    assert not any(thumbnail[-200:] in held for thumbnail in thumbnails)
    assert b"xylophone" not in held and KEY.encode() not in held
    assert "gone" not in collection.add(immich.input).inputs[0]["others"]


def test_a_gap_in_the_pages_or_a_filter_removes_nothing(immich, collection):
    ids = party(immich)
    collection.add(immich.input)
    assert collection.add(immich.input, since="2024-01-01").counts.items == 8
    immich.page_size = 4

    def delete_meanwhile(method, path):
        if "/search/" in path:
            immich.assets.pop(ids[0], None)

    immich.after = delete_meanwhile
    assert collection.add(immich.input).counts.items == 8


def test_a_live_photo_is_removed_whole_and_stays_out(immich, collection):
    ids = party(immich)
    video = immich.add(
        "2023-06-10 13:00:05", type="VIDEO", visibility="hidden", originalFileName="other.MOV"
    )
    immich.assets[ids[0]]["livePhotoVideoId"] = video
    collection.add(immich.input)
    collection.remove(immich.item(ids[0]))
    immich.requests.clear()
    assert collection.add(immich.input).counts.items == 7
    assert not any("thumbnail" in path for _, path, _ in immich.requests)


def test_a_copy_on_show_keeps_a_picture(immich, collection):
    mine = immich.add("2023-06-10 15:00:00", content=b"same")
    immich.add("2023-06-10 15:00:00", content=b"same", ownerId=PARTNER)
    collection.add(immich.input)
    assert collection.items()["user"].to_list() == ["Ana"]
    immich.assets[mine]["isTrashed"] = True
    collection.add(immich.input)
    assert collection.items()["user"].to_list() == ["Ben"]


def test_retries_and_errors_never_quote_the_key(immich, monkeypatch):
    party(immich)
    immich.before = failing(503, 429, 502)
    assert read([immich.input]).items.height == 8
    for statuses in ([503] * 4, [403]):
        immich.before = failing(*statuses)
        with pytest.raises(InputError, match=rf"HTTP {statuses[0]}: Not for \[key\]"):
            read([immich.input])
    monkeypatch.setenv("IMMICH_API_KEY", "wrong")
    with pytest.raises(InputError, match="was refused"):
        read([immich.input])
    monkeypatch.setenv("IMMICH_API_KEY", "two\nlines")
    with pytest.raises(InputError, match="set IMMICH_API_KEY"):
        read([immich.input])


def test_a_redirect_is_not_followed(immich):
    with closing(Immich()) as other:
        immich.before = failing(307, location=f"{other.address}/api/search/metadata")
        with pytest.raises(InputError, match="redirects"):
            read([immich.input])
        assert not other.requests


@pytest.mark.parametrize(
    ("reply", "message"), [(b"<html>", "not that of Immich"), (None, "1.134 is too old")]
)
def test_another_server_gets_no_key(immich, reply, message):
    immich.version, immich.before = (1, 134), lambda method, path: reply
    with pytest.raises(InputError, match=message):
        read([immich.input])
    assert [key for _, _, key in immich.requests] == [None]


def test_addresses():
    for given_as in ("immich:https://Host:2283/api/", "immich:https:/host:2283"):
        assert parse_address(given_as) == "https://host:2283"
    assert parse_address("http://[::1]/photos/") == "http://[::1]/photos"
    for bad in ("immich:host", "https://ann:secret@host", "https://host/?apiKey=secret"):
        with pytest.raises(InputError) as error:
            parse_address(bad)
        assert "secret" not in str(error.value)


@given(st.text("htps:/.@?#[]\\\n a1").map("https://".__add__))
def test_any_address_is_refused_or_settled(text):
    with suppress(InputError):
        address = parse_address(text)
        assert not set(address) & set("@?#\\\n ")
        assert parse_address(address) == address


def write(collection, immich, **options):
    immich.requests.clear()
    update = collection.albums(immich=immich.address, **options)
    assert not immich.writes()
    update.apply()
    [changes] = update.changes
    return [step.action for step in changes.steps], [remark.cause for remark in changes.remarks]


@pytest.fixture
def parties(immich, collection):
    both = party(immich), party(immich, "2023-09-02", PARIS)
    collection.add(immich.input)
    return both


def test_albums_are_made_once_updated_and_undone(immich, collection, parties):
    theirs = immich.add_album("Camera", parties[0][:3])
    assets = json.dumps(immich.assets)
    assert write(collection, immich) == (["add", "add"], [])
    _, first, second = immich.albums
    assert [sorted(immich.members[id]) for id in (first, second)] == list(parties)
    assert immich.albums[first]["albumName"].startswith("2023-06-10 ")
    assert "Lyon" in immich.albums[first]["description"]
    assert write(collection, immich) == ([], []) and not immich.writes()

    event, cover = collection.events(sort="start")["id"][0], parties[0][5]
    collection.edit.rename(event, "Picnic")
    collection.edit.hide(immich.item(parties[0][0]))
    collection.edit.cover(immich.item(cover))
    assert write(collection, immich, since="2023-08-01") == ([], [])
    assert write(collection, immich) == (["update"], [])
    assert immich.albums[first]["albumName"].startswith("2023-06-10 Picnic")
    assert immich.albums[first]["albumThumbnailAssetId"] == cover
    assert sorted(immich.members[first]) == parties[0][1:]

    immich.albums[second]["description"] = "Our day"
    assert collection.add(immich.input).counts.updated == 0  # They are no evidence.
    assert write(collection, immich, undo=True)[0] == ["remove"]
    assert list(immich.albums) == [theirs, second]
    assert json.dumps(immich.assets) == assets


@pytest.mark.slow
def test_the_users_changes_stay(immich, collection, parties):
    write(collection, immich)
    first, second = immich.albums
    album, members = immich.albums[first], immich.members[first]
    out, cover, *_ = (id for id in members if id != album["albumThumbnailAssetId"])
    album |= {"albumName": "Mine", "albumThumbnailAssetId": cover}
    members.remove(out)
    members.append(parties[1][0])
    del immich.albums[second]
    before, new = (dict(album), set(members)), immich.add("2023-06-10 15:17:00", exif=LYON)
    collection.add(immich.input)
    collection.edit.rename(collection.events(sort="start")["id"][0], "Picnic")
    assert write(collection, immich) == (["update"], ["deleted in Immich, so not made again"])
    assert (album, set(members)) == (before[0], before[1] | {new})

    album["hasSharedLink"] = True
    immich.add("2023-06-10 15:18:00", exif=LYON)
    collection.add(immich.input)
    steps, remarks = write(collection, immich)
    assert not steps and any("shared" in remark for remark in remarks)


def test_a_change_after_the_plan_stays(immich, collection, parties):
    write(collection, immich)
    update, first = collection.albums(immich=immich.address, undo=True), next(iter(immich.albums))
    immich.albums[first]["albumName"] = "Mine"
    update.apply()
    assert list(immich.albums) == [first]


@pytest.mark.parametrize("path", ["/api/albums", "/assets"])
def test_a_lost_reply_doubles_nothing(immich, collection, parties, path):
    immich.after = failing(*[502] * (1 if path == "/api/albums" else 4), path=path)
    with pytest.raises(InputError, match="502"):
        write(collection, immich)
    write(collection, immich)
    assert sorted(map(sorted, immich.members.values())) == list(parties)
    assert write(collection, immich) == ([], [])
    write(collection, immich, undo=True)
    assert not immich.albums


def test_merged_events_keep_an_album(immich, collection, parties):
    write(collection, immich)
    ids = set(immich.albums)
    collection.edit.merge(*collection.events()["id"])
    assert write(collection, immich)[0] == ["update", "remove"]
    [kept] = immich.albums
    assert kept in ids and sorted(immich.members[kept]) == [*parties[0], *parties[1]]


def test_files_are_matched_by_checksum(immich, collection, tmp_path):
    (tmp_path / "trip").mkdir()
    for number in range(6):
        name = f"IMG_20230610_15{number:02}07.jpg"
        paint(scene=number, view=0, size=(80, 60), kind="sea").save(tmp_path / "trip" / name)
    collection.add(tmp_path / "trip")
    albums = collection.albums(immich=immich.address).plan.albums
    files = [shot.files[0].copies[0].path for shot in albums[0].shots[:4]]
    time = "2020-01-01 10:00:00"
    uploaded = immich.add(time, content=files[0].read_bytes())
    external = immich.add(time, content=f"path:{files[1]}".encode())
    immich.add(time, content=files[2].read_bytes(), visibility="archive")
    steps, remarks = write(collection, immich)
    assert steps == ["add"] and len(remarks) == sum(len(one.shots) for one in albums) - 2
    assert list(map(sorted, immich.members.values())) == [[uploaded, external]]


def test_a_file_does_not_replace_its_asset(immich, collection, tmp_path):
    asset, file = immich.add("2023-06-10 15:00:07"), tmp_path / "IMG_20230610_150007.webp"
    file.write_bytes(immich.thumbnails[asset])
    collection.add(immich.input)
    assert collection.add(file).counts.items == 2


_SOME = st.frozensets(st.sampled_from("abcdef"))


@given(_SOME, _SOME, _SOME.filter(bool), _SOME, st.sampled_from(["old", "mine"]))
def test_an_edit_spares_what_is_the_users_and_is_final(ours, now, wished, spared, name):
    def edit(album, record, assets):
        return edit_for(Held(album, record, assets), wish, spared - wished)

    wish = Wish(1, "new", "", min(wished), wished)
    album = Album(ME, name, 0, "", False, False, [], description="")
    first = edit(album, Record(ME, 1, digest("old"), digest(""), None, ours), now)
    assert first.remove <= ours - spared - wished and not first.add & ours
    assert ("albumName" in first.fields) == (name == "old")
    album.album_name = first.fields.get("albumName", name)
    album.album_thumbnail_asset_id = first.fields.get("albumThumbnailAssetId")
    assert not edit(album, first.record, (now - first.remove) | first.add)
