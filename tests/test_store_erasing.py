"""What is removed leaves no byte behind, and stays out. Hides last. A store is private."""

import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.base.settings import Limits
from eventlens.cli.commands import app
from eventlens.read.media.pairs import live_partners
from eventlens.read.pictures import extra
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import intake
from eventlens.store import erasing, files, removed, writer
from eventlens.store.database import DATABASE, FORMAT, open_pictures

MAY = datetime(2021, 5, 1, 14)
SECRET = "Qqwombat"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(extra, "is_installed", lambda name: name == "basic")


def shoot(path, seed, caption=None):
    cells = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
    exif = Image.Exif()
    exif[0x0110] = "Alpha 1"
    exif.get_ifd(0x8769)[0x9003] = f"{MAY + timedelta(minutes=seed):%Y:%m:%d %H:%M:%S}"
    if caption:
        exif[0x010E] = caption
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(cells).resize((240, 180), Image.Resampling.BICUBIC).save(path, exif=exif)


@pytest.fixture
def photos():
    for n in range(6):
        shoot(f"lib/p{n}.jpg", n, None if n else f"{SECRET} party")
    collection = Collection("store")
    collection.add("lib")
    return collection


def traces(collection, *marks):
    """The store's files that hold the secret, in any case, or one of these bytes."""
    found = set()
    for path in filter(Path.is_file, collection.store.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".parquet":
            content = str(pl.read_parquet(path).rows()).encode()
        if SECRET[1:].encode() in content.lower() or any(mark in content for mark in marks):
            found.add(path.name)
    return found


def pixels_of(collection, name):
    id = collection.items().filter(pl.col("path").str.ends_with(name))["id"].item()
    with open_pictures(collection.store) as pictures:
        return pictures.thumbnail(id)[-300:-100]


def shown(collection):
    return sorted(Path(path).name for path in collection.items().drop_nulls("event")["path"])


def left_out(run):
    return sum(source["others"].get("removed", 0) for source in run.inputs)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize("then", ["remove", "detect"])
@pytest.mark.parametrize(
    "step",
    [(files, "sweep"), (Pictures, "forget"), (Pictures, "compact"), (erasing, "_forget_words")],
)
def test_an_interrupted_removal_is_finished(photos, monkeypatch, step, then):
    pixels = pixels_of(photos, "p0.jpg")
    assert {"pictures.db", DATABASE} <= traces(photos, pixels)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, interrupt)
        photos.remove("lib/p0.jpg")
    assert photos.items().height == 5
    run = photos.remove("lib/p0.jpg") if then == "remove" else photos.add("lib")
    assert run.counts.items == 5 and not traces(photos, pixels)


@pytest.mark.slow
def test_a_removed_photo_stays_out_with_its_sidecar_until_readmitted(photos):
    Path("lib/p0.jpg.xmp").write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
        'syntax-ns#"><rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>'
        f"{SECRET}</dc:title></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    photos.add("lib")
    pixels = pixels_of(photos, "p0.jpg")
    photos.remove("p0.jpg")
    assert not traces(photos, pixels)
    for caption in (f"{SECRET} party", f"{SECRET} retagged"):
        shoot("lib/p0.jpg", 0, caption)
        run = photos.add("lib")
        assert (run.counts.items, left_out(run), traces(photos, pixels)) == (5, 1, set())
    with pytest.raises(InputError, match="no item was removed as 'p1"):
        photos.readmit("p1.jpg")
    assert CliRunner().invoke(app, ["readmit", "lib/p0.jpg", "--store", "store"]).exit_code == 0
    assert photos.add("lib").counts.added == 1 and pixels_of(photos, "p0.jpg") == pixels


def test_a_withheld_photo_leaves_and_may_return(photos, monkeypatch):
    pixels, read = pixels_of(photos, "p0.jpg"), intake.read

    def withholding(*arguments):
        reading, own = read(*arguments), pl.col("path").str.ends_with("p0.jpg")
        ids = frozenset(reading.items.filter(own)["id"])
        return replace(reading, items=reading.items.filter(~own), withheld=ids)

    with monkeypatch.context() as patch:
        patch.setattr(intake, "read", withholding)
        assert photos.add("lib").counts.removed == 1
    assert not traces(photos, pixels)
    assert photos.add("lib").counts.added == 1


def table(path="a.csv", ids=True):
    rows = [
        f"{f'{n},' * ids}{user},2021-06-15 18:{n:02},{SECRET if user == 'eve' else 'Jazz'}"
        for n, user in enumerate(["eve", "ana", "bo"] * 4)
    ]
    Path(path).write_text("\n".join([f"{'id,' * ids}user,taken,title", *rows]))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("ids", [False, True])
def test_removed_rows_and_users_stay_out(large, ids):
    store, path = Collection("store"), table(ids=ids)
    store.add(path)
    one = store.items()["id"][1]
    store.remove(one, users="eve")
    assert store.remove(one, users="eve").counts.removed == 0
    run = store.add(shutil.copy(path, "b.csv"), path, out_of_core=large)
    assert (run.counts.items, left_out(run), traces(store)) == (7, 10, set())
    assert store.readmit(users="eve") == 1
    assert store.add(path, out_of_core=large).counts.items == 11
    assert store.readmit(all=True) == 1
    assert store.add(path, out_of_core=large).counts.items == 12


def test_a_removed_id_bars_no_other_row_with_that_number():
    store = Collection("store")
    store.add(table())
    store.remove("1")
    Path("a.csv").write_text("id,user,taken,title\n1,ana,2021-07-15 18:01,Jazz")
    assert store.add("a.csv").counts.added == 1


def test_stored_marks_never_change():
    assert removed._named("user", ["eve"]).to_list() == [1119286110494301370]


def commit(user, second, operation="create", collection="post", **record):
    record |= {"createdAt": f"2023-11-14T22:13:{second:02}Z"}
    body = {"operation": operation, "collection": f"app.bsky.feed.{collection}", "rkey": "k"}
    line = {"did": f"did:plc:{user}", "time_us": 1_700_000_000_000_000 + second, "kind": "commit"}
    return json.dumps(line | {"commit": body | {"record": record}}) + "\n"


POSTS = commit("eve", 0, text=f"{SECRET} confession") + "".join(
    commit(f"u{n}", n, text="Regatta in the harbour #regatta") for n in range(1, 7)
)


@pytest.mark.slow
@pytest.mark.parametrize("window", [False, True])
@pytest.mark.parametrize("how", ["watch", "add"])
def test_a_deleted_post_leaves_no_word(how, window):
    limits = Limits(window_items=1) if window else Limits()
    store, path = Collection("store", limits=limits), Path("posts.jsonl")
    path.write_text(POSTS)
    assert SECRET in str(list(store.watch(path, once=True)))
    path.write_text(POSTS + commit("eve", 30, "delete"))
    with closing(sqlite3.connect(store.store / DATABASE)) as server:
        server.execute("SELECT * FROM runs").fetchall()
        list(store.watch(path, once=True)) if how == "watch" else store.add(path)
        assert store.items().height == 6 and not traces(store)
    assert SECRET not in str(list(store.watch(path, once=True, after=0)))


@pytest.mark.parametrize("window", [False, True])
def test_a_removed_users_reposts_stop_counting(window):
    limits = Limits(window_items=1) if window else Limits()
    store, subject = (
        Collection("store", limits=limits),
        {"uri": "at://did:plc:u1/app.bsky.feed.post/k"},
    )
    shares = [commit(user, 9, collection="repost", subject=subject) for user in ("fan", "u2")]
    Path("posts.jsonl").write_text(POSTS + "".join(shares))
    store.add("posts.jsonl")
    assert store.items()["reposts"].max() == 2
    store.remove(users="did:plc:fan")
    assert store.items()["reposts"].max() == 1
    store.add("posts.jsonl")
    assert store.items()["reposts"].max() == 1
    assert b"plc:fan" not in (store.store / DATABASE).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("together", [False, True])
def test_a_hide_passes_to_a_captioned_file_that_has_a_backup(photos, together):
    shutil.copytree("lib", "backup")
    photos.add(*["lib"] * together, "backup")
    photos.edit.hide("p1.jpg")
    shoot("lib/p1.jpg", 1, "A caption")
    photos.add("lib", *["backup"] * together)
    assert shown(photos) == [f"p{n}.jpg" for n in (0, 2, 3, 4, 5)]
    photos.edit.undo()
    assert photos.edit.hidden().is_empty()


@pytest.mark.parametrize("prune", [False, True])
def test_files_that_are_renamed_and_retagged_keep_their_items(photos, prune):
    photos.edit.hide("p1.jpg")
    shutil.rmtree("lib")
    for n in range(6):
        shoot(f"lib/new{n}.jpg", n, "Regatta")
    counts = photos.add("lib", prune=prune).counts
    assert (counts.items, counts.updated) == (6, 6)
    assert shown(photos) == [f"new{n}.jpg" for n in (0, 2, 3, 4, 5)]


def film(path):
    av = pytest.importorskip("av")
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", rate=5, width=64, height=48)
        for _ in range(3):
            video.mux(stream.encode(av.VideoFrame.from_image(Image.effect_noise((64, 48), 50))))
        video.mux(stream.encode())


@pytest.mark.slow
def test_a_live_photo_is_edited_and_removed_whole(photos):
    photos.edit.hide("p2.jpg")
    film("lib/p1.MOV")
    film("lib/p2.MOV")
    photos.add("lib")
    assert live_partners(photos.items()).height == 2
    photos.edit.hide("p1.jpg")
    assert shown(photos) == [f"p{n}.jpg" for n in (0, 3, 4, 5)]
    photos.edit.unhide("p1.MOV")
    moved = photos.edit.move("p1.jpg")
    assert photos.event(moved.event).members.height == 2
    assert photos.remove("p1.jpg").counts.removed == 2
    assert left_out(photos.add("lib")) == 2


def loose(store):
    return [path for path in (store, *store.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o77]


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_a_store_is_its_owners_alone(monkeypatch):
    store, publish, seen = Collection("store"), writer.Writer.publish, []

    def looking(*arguments):
        seen.append((loose(store.store), {path.name for path in store.store.iterdir()}))
        publish(*arguments)

    store.store.mkdir(0o755)
    (store.store / "token").write_text("abc")
    monkeypatch.setattr(writer.Writer, "publish", looking)
    Path(table()).write_text(Path("a.csv").read_text() + "\n99,ana,no date,x")
    store.add("a.csv", out_of_core=True)
    assert seen[0][0] == [] and {"work", "reports", "token", f"{DATABASE}-wal"} <= seen[0][1]
    assert not loose(store.store)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_an_old_store_is_tightened_by_a_reader_and_migrated_by_a_writer():
    def format():
        with closing(sqlite3.connect(store.store / DATABASE)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]

    shutil.unpack_archive(Path(__file__).parent / "stores" / "format-1.zip", "old")
    store = Collection("old/store")
    store.store.chmod(0o755)
    held = store.items().height
    assert (loose(store.store), format()) == ([], 1)
    assert store.remove("kites0").counts.items == held - 1
    assert format() == FORMAT and store.readmit("kites0") == 1
    with open_pictures(store.store) as pictures:
        assert all(map(pictures.thumbnail, store.items()["picture"].drop_nulls()))
