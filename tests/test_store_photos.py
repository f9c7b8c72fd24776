import json
import shutil
import subprocess
import sys
import zipfile
from datetime import datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import eventlens
from eventlens import Collection
from eventlens.cli.commands import app
from eventlens.read.pictures import extra
from eventlens.store.database import open_pictures

MAY, JULY = datetime(2021, 5, 1, 14), datetime(2021, 7, 9, 10)


def shoot(path, seed, taken=None, model="Alpha 1", quality=90):
    cells = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
    exif = Image.Exif()
    if taken:
        exif[0x0110] = model
        exif.get_ifd(0x8769)[0x9003] = f"{taken:%Y:%m:%d %H:%M:%S}"
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(cells).resize((240, 180), Image.Resampling.BICUBIC)
    picture.save(path, exif=exif, quality=quality)


def run(*arguments, code=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def item(collection, name):
    return collection.items().row(by_predicate=pl.col("path").str.ends_with(name), named=True)


def thumbnail(collection, id):
    with open_pictures(collection.store) as pictures:
        return pictures.thumbnail(id)


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(extra, "is_installed", lambda name: name == "basic")
    for n in range(5):
        shoot(f"lib/Regatta/r{n}.jpg", n, MAY + timedelta(minutes=3 * n))
        shoot(f"lib/Wedding/w{n}.jpg", 10 + n, JULY + timedelta(minutes=3 * n), "Beta 2")


@pytest.fixture
def photos():
    collection = Collection()
    collection.add("lib")
    return collection


def test_folders_name_events_without_becoming_titles(photos):
    assert [name.split(" · ")[0] for name in photos.events(sort="start")["name"]] == [
        "Regatta",
        "Wedding",
    ]
    assert photos.items()["title"].count() == photos.items()["tags"].count() == 0
    assert_frame_equal(photos.items(), eventlens.detect("lib").items)
    assert "Regatta" not in str(
        eventlens.detect("lib", folder_names=False).events["name"].to_list()
    )
    assert photos.explain("r0.jpg", "lib/Regatta/r4.jpg").same_event
    assert photos.check().users == 2


def test_a_persons_folder_names_no_event():
    for n in range(10):
        owner = ["Anna", "Ben"][n % 2]
        shoot(f"Harbour fair/{owner}/{n}.jpg", n, MAY + timedelta(minutes=n), f"Phone {n % 2}")
    [name] = eventlens.detect("Harbour fair").events["name"]
    assert name.startswith("Harbour fair")
    named = eventlens.detect("Harbour fair", people={"Phone 0": "A. Lopez", "Phone 1": "B. Kim"})
    assert named.events["tags"].to_list() == [["Harbour fair"]]


def test_a_moved_folder_keeps_ids_and_events(photos):
    before = photos.items().select("id", "event")
    Path("lib").rename("moved")
    Path("moved/Regatta").rename("moved/Sailing")
    counts = photos.add("moved").counts
    assert (counts.added, counts.updated) == (0, 10)
    assert_frame_equal(photos.items().select("id", "event"), before)
    assert all(Path(path).exists() for path in photos.items()["path"])
    assert item(photos, "r0.jpg")["folder"] == "moved,Sailing"


@pytest.mark.parametrize("edit", [{"seed": 99, "taken": MAY}, {"seed": 0, "taken": JULY}])
def test_an_edit_replaces_its_item(photos, edit):
    old = item(photos, "r0.jpg")["id"]
    shoot("lib/Regatta/r0.jpg", **edit)
    counts = photos.add("lib").counts
    assert (counts.items, counts.updated) == (10, 1)
    assert thumbnail(photos, item(photos, "r0.jpg")["id"]) and not thumbnail(photos, old)


def test_another_photo_under_an_old_name_replaces_nothing_until_pruned(photos):
    shoot("lib/Regatta/r0.jpg", 99, JULY)
    assert photos.add("lib").counts.items == 11
    assert photos.items()["path"].null_count() == 1
    assert photos.add("lib", prune=True).counts.items == 10


def test_files_that_swap_names_keep_their_items(photos):
    ids = [item(photos, name)["id"] for name in ("r0.jpg", "r1.jpg")]
    for old, new in (("r0", "x"), ("r1", "r0"), ("x", "r1")):
        Path(f"lib/Regatta/{old}.jpg").rename(f"lib/Regatta/{new}.jpg")
    assert photos.add("lib").counts.items == 10
    assert [item(photos, name)["id"] for name in ("r1.jpg", "r0.jpg")] == ids


@pytest.mark.slow
@pytest.mark.parametrize("runs", [[["lib"], ["liked"]], [["lib", "liked"]]])
def test_a_photo_in_two_inputs_is_one_item_that_lives_while_a_copy_does(runs):
    shutil.copytree("lib/Regatta", "liked")
    photos = Collection()
    for inputs in runs:
        assert photos.add(inputs).counts.items == 10
    assert set(item(photos, "r0.jpg")["folder"].split(",")) == {"lib", "Regatta", "liked"}
    assert photos.add(runs[0]).counts.updated == 0
    Path("lib/Regatta/r0.jpg").unlink()
    assert photos.add("lib", prune=True).counts.removed == 0
    assert Path(item(photos, "r0.jpg")["path"]).exists()
    Path("liked/r0.jpg").unlink()
    assert photos.add("liked", prune=True).counts.removed == 1


@pytest.mark.slow
def test_a_later_takeout_part_updates_the_item_for_good():
    parts = [f"takeout-20240101T000000Z-00{n}.zip" for n in (1, 2)]
    name = "Takeout/Google Photos/Trip/r0.jpg"
    sidecar = {"title": "r0.jpg", "description": "Start", "people": [{"name": "Ana"}]}
    sidecar["photoTakenTime"] = {"timestamp": "1619877600"}
    with zipfile.ZipFile(parts[0], "w") as first, zipfile.ZipFile(parts[1], "w") as second:
        first.write("lib/Regatta/r0.jpg", name)
        second.writestr(f"{name}.supplemental-metadata.json", json.dumps(sidecar))
    photos = Collection()
    assert [photos.add(parts[n]).counts.updated for n in (0, 1, 0)] == [0, 1, 0]
    Path(parts[0]).unlink()
    photos.add("lib")
    found = item(photos, "Regatta/r0.jpg")
    assert (found["description"], found["people"]) == ("Start", "Ana")


@pytest.mark.slow
def test_a_rerun_loads_neither_decoder_nor_detector():
    code = (
        "import sys, eventlens; eventlens.Collection().add('lib', vision='basic');"
        "print(*sys.modules)"
    )
    Collection().add("lib", vision="basic")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"numba", "av", "pillow_heif", "onnxruntime"} & set(done.stdout.split())


@pytest.mark.slow
def test_pruning_takes_only_what_is_gone_from_the_named_inputs(photos):
    shoot("other/o.jpg", 50, JULY)
    photos.add("other")
    gone, events = item(photos, "r1.jpg")["id"], photos.events(sort="start")["id"]
    shutil.rmtree("other")
    Path("lib/Regatta/r1.jpg").unlink()
    Path("lib/Regatta/r2.jpg").write_bytes(b"damaged")
    assert photos.add("lib").counts.items == 11
    assert "Removed 1 item" in run("detect", "lib", "--prune", "--from", "2021-07")
    assert photos.items().height == 10 and not thumbnail(photos, gone)
    assert [item(photos, name)["event"] for name in ("r0.jpg", "w0.jpg")] == events.to_list()


@pytest.mark.parametrize("inputs", [["lib"], ["lib", "other"]])
def test_pruning_refuses_an_empty_folder(photos, inputs):
    shoot("other/o.jpg", 50, JULY)
    shutil.rmtree("lib")
    Path("lib").mkdir()
    run("detect", *inputs, "--prune", code=2)
    assert photos.items().height == 10


@pytest.mark.slow
def test_an_interrupted_first_import_keeps_what_it_decoded(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("eventlens.run.update.in_memory", interrupt)
        run("detect", "lib", code=130)
    ids = eventlens.detect("lib").items["id"]
    assert all(thumbnail(Collection(), id) for id in ids)
    assert Collection().add("lib").counts.added == 10


@pytest.mark.parametrize(
    "arguments",
    ["missing", "--clock Gamma=1h", "--clock Alpha=soon", "--person Gamma=Ana", "--allow-private"],
)
def test_bad_input_creates_nothing(arguments):
    Path("lib/broken.jpg").write_text("no picture")
    run("detect", "lib", *arguments.split(), "--store", "new/store", code=2)
    assert not Path("new").exists()


@pytest.mark.slow
def test_a_clock_set_by_hand_is_shown_and_kept_until_auto(photos):
    assert "corrected by +1h30m" in run("detect", "--clock", "alpha 1=+1h30m")
    shoot("other/o.jpg", 50, JULY, "Beta 2")
    photos.add("other")
    moved = item(photos, "r0.jpg")
    assert (moved["taken"] - moved["taken_raw"]).seconds == moved["clock_offset"] == 5400
    assert photos.event(moved["event"]).start == MAY + timedelta(minutes=90)
    assert pl.read_parquet("eventlens-store/items/*")["taken"].min() == MAY
    assert "+1h30m" in run("cameras") and "+1h30m" in run("show", str(moved["event"]))
    assert "+1h30m" not in run("show", str(item(photos, "w0.jpg")["event"]))
    assert photos.cameras()["items"].sum() == 11

    photos.export("items", "items.csv")
    assert photos.add("items.csv").counts.items == 11
    photos.add(clocks={"Alpha 1": "auto"})
    assert item(photos, "r0.jpg")["taken"] == MAY and "taken_raw" not in photos.items().columns


@pytest.mark.slow
def test_people_apply_to_stored_items_and_are_kept_until_auto(photos):
    camera = item(photos, "r0.jpg")["user"]
    photos.add(clocks={camera: timedelta(hours=1)})
    assert photos.add(people={"alpha 1": "Ana", "Wedding": "Ana"}).counts.users == 1
    shoot("other/o.jpg", 50, MAY)
    photos.add("other")
    assert set(photos.items()["user"]) == {"Ana"}
    assert item(photos, "r0.jpg")["clock_offset"] == 3600
    photos.add(people={"Alpha 1": "auto"})
    assert [item(photos, name)["user"] for name in ("r0.jpg", "w0.jpg")] == [camera, "Ana"]


def test_near_duplicates_are_rows_that_show_folds(photos):
    shoot("lib/Regatta/small.jpg", 0, MAY, quality=50)
    photos.add("lib")
    copy = item(photos, "small.jpg")
    assert copy["stack"] == item(photos, "r0.jpg")["stack"] != item(photos, "r1.jpg")["stack"]
    text = run("show", str(copy["event"]))
    assert text.count(".jpg") == 5 and "(+1 alike)" in text and "more" not in text


def test_undated_events_are_listed_last_and_exported(photos):
    for n in range(5):
        shoot(f"scans/s{n}.jpg", 70 + n)
    photos.add("scans", folder_names=True)
    last = photos.events(sort="start", all=True).row(-1, named=True)
    assert last["start"] is last["end"] is None
    assert last["id"] not in photos.events(since="1900", all=True)["id"]
    assert "undated" in run("show", str(last["id"]))
    assert json.loads(run("show", str(last["id"]), "--json"))["start"] is None
    for suffix in ("csv", "json", "geojson", "parquet"):
        assert photos.export("events", f"events.{suffix}") == 3


def test_a_table_keeps_its_pictures_when_read_again_without_them():
    rows = pl.DataFrame({"id": ["r0", "r1"], "user": "ana", "taken": MAY, "kind": "mine"})
    rows.write_csv("rows.csv")
    photos = Collection()
    photos.add("rows.csv")
    assert photos.items()["kind"][0] == "mine" and "picture" not in photos.items().columns
    run("detect", "rows.csv", "--images", "lib")
    assert photos.add("rows.csv").counts.updated == 0
    assert photos.items()["input_kind"][0] == "mine"
    assert all(thumbnail(photos, id) for id in photos.items()["picture"])


def test_downloads_from_this_machine_need_leave():
    handler = partial(SimpleHTTPRequestHandler, directory="lib")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/Regatta/r0.jpg"
        pl.DataFrame({"id": ["a"], "taken": MAY, "url": url}).write_csv("rows.csv")
        try:
            for flags in ("", "--allow-private --download-megabytes 0.0001"):
                run("detect", "rows.csv", "--download", *flags.split())
                assert "picture" not in Collection().items().columns
            run("detect", "rows.csv", "--download", "--allow-private", "--download-rate", "9")
        finally:
            server.shutdown()
    assert thumbnail(Collection(), Collection().items()["picture"][0])


def test_new_vectors_are_detected_with():
    pl.DataFrame({"id": ["a", "b"], "taken": MAY}).write_csv("rows.csv")
    Path("vectors.csv").write_text("a,1,0,0\nb,0,1,0\n")
    run("detect", "rows.csv")
    assert "indexing words" in run("detect", "rows.csv", "--vectors", "vectors.csv")
    assert Collection().items()["picture"].n_unique() == 2
