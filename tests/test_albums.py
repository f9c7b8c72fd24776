"""Trees of folders and sidecars, as an owner and their photo tools meet them."""

import json
import os
import random
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base
from test_share_library import film
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.base.file_names import folded
from eventlens.cli.commands import app
from eventlens.evaluate.simulator import paint
from eventlens.present.albums import folders
from eventlens.present.albums.layout import name_files, shots_by_folder
from eventlens.present.albums.plan import Album, Original, Plan, Shot

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="there is no exiftool")
PICNIC, FAIR = "2021/2021-05-01 Picnic", "2021/2021-09-04 Fair"
FORMS = ["links", "hard-links", "copies"]


def photo(path, scene, time, format="JPEG"):
    exif = Image.Exif()
    exif[Base.Model] = "Acme One"
    exif.get_ifd(IFD.Exif).update({Base.DateTimeOriginal: time, Base.OffsetTimeOriginal: "+02:00"})
    path.parent.mkdir(parents=True, exist_ok=True)
    paint(scene, size=(160, 120)).save(path, format, exif=exif.tobytes())


def exiftool(*words):
    return subprocess.run(["exiftool", *map(str, words)], check=True, capture_output=True).stdout


def snapshot(folder):
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return {path: (path.read_bytes(), path.lstat().st_mtime_ns) for path in files}


def listing(tree):
    files = (path for path in tree.rglob("[!.]*") if not path.is_dir())
    return {str(path.relative_to(tree)) for path in files}


def write(collection, **options):
    """Returns the remarks. Afterwards nothing may be left to do."""
    update = collection.albums(**options)
    update.apply()
    assert not any(changes.steps for changes in collection.albums(**options).changes)
    return [remark for changes in update.changes for remark in changes.remarks]


def detect(folder, *inputs):
    collection = Collection(folder / "store")
    collection.add(*inputs, vision="basic", folder_names=False)
    events = collection.events(sort="start")["id"]
    for event, name in zip(events, ["Picnic", "Fair"], strict=True):
        collection.edit.rename(event, name)
    return collection, *events


@pytest.fixture
def library(tmp_path):
    library = tmp_path / "library"
    for n in range(5):
        photo(library / f"a/p{n}.jpg", n, f"2021:05:01 12:1{n}:00")
        photo(library / f"a/f{n}.jpg", 10 + n, f"2021:09:04 15:1{n}:00")
    photo(library / "a/p1.nef", 21, "2021:05:01 12:11:00", "TIFF")
    photo(library / "b/P0.JPG", 20, "2021:05:01 12:16:00")
    film(library / "b/P0.mov", creation_time="2021-05-01T10:16:00Z")
    photo(library / "a/cat.jpg", 30, "2022:02:03 09:00:00")
    return library


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_a_tree_follows_edits_and_leaves_the_library_alone(library, tmp_path, form):
    collection, picnic, fair = detect(tmp_path, library)
    before, tree = snapshot(library), tmp_path / "tree"
    collection.albums(folders=tree)
    assert not tree.exists()
    assert not write(collection, folders=tree, files=form)
    names = [*(f"p{n}.jpg" for n in range(5)), "p1.nef", "P0 (2).JPG", "P0 (2).mov"]
    fairs, cat = {f"{FAIR}/f{n}.jpg" for n in range(5)}, "2022/2022-02 Other/cat.jpg"
    assert listing(tree) == {*(f"{PICNIC}/{name}" for name in names), *fairs, cat}
    assert (tree / cat).read_bytes() == (library / "a/cat.jpg").read_bytes()
    assert (tree / cat).is_symlink() == (form == "links")
    assert (tree / cat).samefile(library / "a/cat.jpg") == (form != "copies")
    written = snapshot(tree)
    write(collection, folders=tree)
    assert snapshot(tree) == written

    collection.edit.merge(picnic, fair)
    collection.edit.rename(picnic, "A/B: c?")
    collection.edit.hide(str(library / "a/p1.jpg"))
    collection.remove(str(library / "a/cat.jpg"))
    assert not write(collection, folders=tree)
    [folder] = (tree / "2021").iterdir()
    assert folder.name.endswith(" A_B_ c_") and not (tree / "2022").exists()
    assert listing(folder) == {*names, *(f"f{n}.jpg" for n in range(5))} - {"p1.jpg", "p1.nef"}
    assert not re.search(
        "p1|cat", (tree / ".eventlens-albums.json").read_text().replace(str(library), "")
    )
    write(collection, folders=tree, undo=True)
    assert not any(tree.iterdir()) and snapshot(library) == before


@pytest.mark.slow
def test_a_story_holds_its_events_and_filters_spare_the_rest(library, tmp_path):
    collection, picnic, fair = detect(tmp_path, library)
    tree = tmp_path / "tree"
    write(collection, folders=tree, since="2021-09", until="2021-12")
    assert {path.rpartition("/")[0] for path in listing(tree)} == {FAIR}
    write(collection, folders=tree, sidecars=True, since="2021-09", until="2021-12")
    write(collection, folders=tree, sidecars=True, until="2021-06")
    assert {path.rpartition("/")[0] for path in listing(tree)} == {PICNIC, FAIR}
    assert (library / "a/f0.jpg.xmp").exists()
    collection.edit.move_events(fair, to=collection.story(picnic).id)
    collection.edit.rename(collection.story(picnic).id, "Summer")
    write(collection, folders=tree, sidecars=True)
    assert (tree / "2021/2021-05-01 Summer/2021-09-04 Fair/f0.jpg").is_file()
    assert "eventlens|2021-05-01 Summer|2021-09-04 Fair" in (library / "a/f0.jpg.xmp").read_text()
    plan = collection.albums().plan
    assert plan.cover(plan.albums[0]).item == collection.summary(plan.albums[0].id, 1)["id"].item()


def test_what_the_owner_changed_or_added_is_theirs(library, tmp_path):
    collection, picnic, fair = detect(tmp_path, library)
    tree = tmp_path / "tree"
    write(collection, folders=tree, files="copies")
    changed, status = tree / PICNIC / "p2.jpg", (tree / PICNIC / "p2.jpg").stat()
    changed.write_bytes(changed.read_bytes()[:-1] + b"x")
    os.utime(changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    (tree / PICNIC / "notes.txt").write_text("mine")
    (tree / "2021/2021-05-01 Lunch").mkdir()
    (tree / "2021/2021-05-01 Lunch/P3.jpg").write_text("mine")
    shutil.rmtree(tree / FAIR)
    (tree / FAIR).symlink_to(library / "a")
    before = snapshot(library)
    collection.edit.rename(picnic, "Lunch")
    collection.edit.rename(fair, "Market")
    assert [remark.what for remark in write(collection, folders=tree)] == [f"{PICNIC}/p2.jpg"]
    assert {"p2.jpg", "p3 (2).jpg"} <= listing(tree / "2021/2021-05-01 Lunch")
    write(collection, folders=tree, undo=True)
    (tree / FAIR).unlink()
    mine = {f"{PICNIC}/p2.jpg", f"{PICNIC}/notes.txt", "2021/2021-05-01 Lunch/P3.jpg"}
    assert listing(tree) == mine and snapshot(library) == before


def test_the_last_hard_link_and_copies_of_absent_originals_stay(library, tmp_path):
    collection, picnic, _ = detect(tmp_path, library)
    tree = tmp_path / "tree"
    write(collection, folders=tree, files="hard-links")
    collection.remove(str(library / "a/p2.jpg"))
    (library / "a/p2.jpg").unlink()
    (library / "a/p3.jpg").unlink()
    collection.edit.rename(picnic, "Lunch")
    write(collection, folders=tree, files="copies")
    assert listing(tree / PICNIC) == {"p2.jpg"}
    assert (tree / "2021/2021-05-01 Lunch/p3.jpg").is_file()
    assert (library / "a/p4.jpg").stat().st_nlink == 1


def test_an_interrupted_run_is_finished_by_the_next(library, tmp_path, monkeypatch):
    collection, picnic, _ = detect(tmp_path, library)
    make_room = folders._Work._make_room
    for stop, form in enumerate(["copies", "links", "links", "copies", "copies"], 1):
        collection.edit.rename(picnic, f"Take {stop}")
        calls = iter(range(stop))

        def interrupted(work, made, calls=calls):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            return make_room(work, made)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(folders._Work, "_make_room", interrupted)
            collection.albums(folders=tmp_path / "tree", files=form).apply()
    assert not write(collection, folders=tmp_path / "tree")
    write(collection, folders=tmp_path / "fresh")
    assert listing(tmp_path / "tree") == listing(tmp_path / "fresh")
    assert len(list((tmp_path / "tree/2021").iterdir())) == 2


def test_files_in_archives_are_copied_and_pairs_meet_across_parts(library, tmp_path):
    parts = [tmp_path / f"export-{n}.zip" for n in (1, 2)]
    with ZipFile(parts[0], "w") as stills, ZipFile(parts[1], "w") as videos:
        for file in library.glob("*/*"):
            (videos if file.suffix == ".mov" else stills).write(file, file.relative_to(library))
    collection, *_ = detect(tmp_path, *parts)
    remarks = write(collection, folders=tmp_path / "tree", sidecars=True)
    assert (tmp_path / "tree" / PICNIC / "P0 (2).mov").read_bytes() == (
        library / "b/P0.mov"
    ).read_bytes()
    assert {remark.cause for remark in remarks} == {"without a sidecar, as they lie in an archive"}


def test_names_are_valid_and_distinct_on_every_system(tmp_path):
    rng = random.Random(1)
    pieces = ["a", "A", "é", "e\u0301", "CON", "nul.", "com¹", " ", ".", "?", " (2)", "日" * 40]

    def word():
        return "".join(rng.choices(pieces, k=rng.randint(1, 3)))

    def shot():
        stem, ends = word(), rng.sample([".jpg", ".JPG", ".mov", ".nef"], 2)
        return Shot(tuple(Original("", "", str(rng.random()), stem + e, ()) for e in ends), None)

    starts = [None, datetime(2020, 1, 1)]
    albums = [
        Album(n, word(), rng.choice(starts), None, None, [shot() for _ in range(20)])
        for n in range(60)
    ]
    paths = []
    for folder, shots in shots_by_folder(tmp_path, Plan(albums)).items():
        named = {file.key: name for file, name in name_files(shots, {}, ())}
        assert {file.key: name for file, name in name_files(shots[::-1], named, ())} == named
        for one in shots:
            assert named[one.files[1].key].startswith(named[one.files[0].key][:-4] + ".")
        paths += [f"{folder}/{name}" for name in named.values()]
    assert len(set(map(folded, paths))) == 60 * 20 * 2
    for name in (name for path in paths for name in path.split("/")):
        assert len(name.encode()) < 75
        assert not re.search(r"(?i)\?|[. ]$|^[. ]|^(con|nul|com¹) *(\.|$)", name)


@pytest.mark.slow
@needs_exiftool
def test_sidecars_keep_what_the_library_said(library, tmp_path):
    def read(name):
        return json.loads(exiftool("-j", "-n", library / "a" / name))[0]

    own = ["-Subject=cake", "-Subject=Smith, Ana", "-HierarchicalSubject=Food|cake", "-Rating=4"]
    exiftool("-overwrite_original", *own, "-IPTC:Keywords=dog", library / "a/p0.jpg")
    edits = ["-Rating=2", "-XMP-crs:Exposure2012=0.123456", "-XMP:GPSLatitude=45.76081"]
    edits += ["-XMP:GPSLongitude=4.8", "-XMP:DateTimeOriginal=2021:05:01 12:11:01+02:00"]
    exiftool(*edits, "-Subject=kite", library / "a/p1.xmp")
    (library / "a/p2.xmp").write_text("<broken")
    collection, picnic, _ = detect(tmp_path, library)
    before, held = snapshot(library), read("p1.xmp")
    remarks = write(collection, sidecars=True)
    assert {Path(remark.what).name for remark in remarks} == {"p2.xmp", "p2.jpg.xmp"}
    after = snapshot(library)
    assert [path.name for path in before if after[path] != before[path]] == ["p1.xmp"]
    new, ours = read("p0.jpg.xmp"), "2021-05-01 Picnic - Lyon"
    assert (new["Subject"], new["Rating"]) == (["cake", "Smith, Ana", "dog", ours], 4)
    assert new["HierarchicalSubject"] == ["Food|cake", f"eventlens|{ours}"]
    assert new["DateTimeOriginal"] == "2021:05:01 12:10:00+02:00"
    kept = ["Rating", "Exposure2012", "GPSLatitude", "GPSLongitude", "DateTimeOriginal"]
    for name in ("p1.xmp", "p1.jpg.xmp", "p1.nef.xmp"):
        now = read(name)
        assert [now[tag] for tag in kept] == [held[tag] for tag in kept]
        assert now["Subject"] == ["kite", ours]

    exiftool("-overwrite_original", "-Rating=5", library / "a/p3.jpg.xmp")
    collection.edit.rename(picnic, "Lunch")
    collection.remove(str(library / "a/p4.jpg"))
    write(collection, sidecars=True)
    assert read("p3.jpg.xmp")["Subject"] == "2021-05-01 Lunch - Lyon"
    assert not (library / "a/p4.jpg.xmp").exists()
    write(collection, sidecars=True, undo=True)
    assert set(snapshot(library)) == {*before, library / "a/p3.jpg.xmp"}
    assert read("p1.xmp")["Subject"] == "kite" and read("p3.jpg.xmp")["Rating"] == 5
    assert not any("2021-05-01 " in path.read_text() for path in library.rglob("*.xmp"))


@pytest.mark.slow
@needs_exiftool
def test_what_was_written_is_not_read_back(library, tmp_path):
    collection, *_ = detect(tmp_path, library)
    write(collection, folders=library / "Albums", files="copies", sidecars=True)
    exiftool("-overwrite_original", "-Rating=5", library / "a/p3.jpg.xmp")
    fresh = Collection(tmp_path / "fresh")
    fresh.add(library, vision="basic", folder_names=False)
    assert fresh.items().drop("event", "story").equals(collection.items().drop("event", "story"))
    # As Lightroom writes keywords into a JPEG.
    words = [f"-{tag}={w}" for tag in ("Subject", "IPTC:Keywords") for w in ("eventlens", "X", "y")]
    exiftool(
        "-overwrite_original", *words, "-HierarchicalSubject=eventlens|X", library / "a/f0.jpg"
    )
    fresh.add(library)
    assert fresh.items()["tags"].drop_nulls().to_list() == ["y"]


def test_the_command_shows_its_plan_first(library, tmp_path):
    collection, *_ = detect(tmp_path, library)

    def run(*words):
        return CliRunner().invoke(app, ["albums", "--store", *map(str, (collection.store, *words))])

    tree = tmp_path / "tree"
    assert "2021-05-01 Picnic" in run().output
    assert "add 14 files" in run("--folders", tree).output and not tree.exists()
    assert run("--folders", tree, "--yes").exit_code == 0 and len(listing(tree)) == 14
    assert "nothing to change" in run("--folders", tree).output
    assert run("--files", "copies").exit_code == 2
    for place in (library, library / "a", tmp_path, collection.store / "tree"):
        with pytest.raises(InputError):
            collection.albums(folders=place)


def test_a_video_stays_beside_a_still_of_its_name(library, tmp_path):
    film(library / "a/f0.mov", creation_time="2021-09-04T13:10:20Z")  # Too late to be paired.
    collection, picnic, fair = detect(tmp_path, library)
    assert {"f0.jpg.xmp", "f0.mov.xmp"} <= listing(
        collection.share(fair, "xmp", tmp_path / "f").path
    )
    write(collection, folders=tmp_path / "tree")
    assert {"f0.jpg", "f0.mov"} <= listing(tmp_path / "tree" / FAIR)
    assert listing(collection.share(picnic, "xmp", tmp_path / "p").path / "2") == {
        "P0.JPG.xmp",
        "P0.mov.xmp",
    }
