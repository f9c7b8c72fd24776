"""Write tests/stores/format-N.zip: a small generated store, and the answers that it gave.

Run it once for each new format number. Later versions must still open the earlier archives.
"""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import polars as pl
from PIL import ExifTags, Image

import eventlens
from eventlens.evaluate.simulator import simulate
from eventlens.evaluate.simulator.pictures import paint
from eventlens.event_types.classifier import untrained
from eventlens.store.database import FORMAT

ARCHIVES = Path(__file__).parents[1] / "tests" / "stores"
ALBUM = "photos/Lake walk"
WORDS = ("regatta", "kites", "parade", "market", "fête", "eclipse")
START = datetime(2021, 6, 5, 10)


def outing(word: str, week: int, numbers: range = range(8)) -> list[dict[str, Any]]:
    return [
        {
            "id": f"{word}{n}",
            "user": f"user{week}{n % 2}",
            "taken": (START + timedelta(weeks=week, minutes=5 * n)).isoformat(),
            "title": f"The {word}",
            "tags": word,
            "lat": 45 + week / 10,
            "lon": 5.0,
        }
        for n in numbers
    ]


def append(path: Path, rows: list[dict[str, Any]]) -> None:
    with path.open("ab") as file:
        file.writelines(f"{json.dumps(row)}\n".encode() for row in rows)


def build(folder: Path) -> eventlens.Collection:
    """Fill `folder` with inputs, and with a store that uses every table of a small one."""
    _write_inputs(folder)
    collection = eventlens.Collection(folder / "store")
    collection.add(
        *(folder / name for name in ("photos", "table.csv", "copy.csv", "bluesky.jsonl")),
        model=folder / "model.npz",
        type_model=folder / "types.npz",
        people={"Alpha 1": "owner"},
        clocks={"Alpha 1": "+1h"},
        vision="basic",
    )
    append(folder / "watched.jsonl", outing("circus", 9))
    list(collection.watch(folder / "watched.jsonl", once=True, vision="basic"))

    event, edit = events_by_item(collection), collection.edit
    edit.rename(event["regatta0"], "Zephyr cup")
    edit.type(event["kites0"], "picnic")
    edit.merge(event["parade0"], event["market0"])
    edit.split(event["fête0"], "fête0", "fête1")
    edit.split(event["eclipse0"], at=outing("eclipse", 5)[4]["taken"])
    edit.move("kites7", to=event["regatta0"])
    edit.hide("regatta6", "regatta7")
    edit.unhide("regatta6")
    edit.cover(folder / ALBUM / "3.jpg")
    story = dict(collection.items().select("id", "story").rows())
    joined = edit.merge(story["eclipse0"], story["eclipse7"], story["circus0"]).story
    edit.rename(joined, "Quince season")
    edit.rename(event["kites0"], "A mistake")
    edit.undo()
    return collection


def events_by_item(collection: eventlens.Collection) -> dict[str, int | None]:
    return dict(collection.items().select("id", "event").rows())


def answers(collection: eventlens.Collection) -> dict[str, Any]:
    """What users can read of a store, as JSON holds it."""
    tables = {
        "items": collection.items(),
        "events": collection.events(all=True),
        "stories": collection.stories(min_events=2, all=True),
        "hidden": collection.edit.hidden(),
        "cameras": collection.cameras(corrected=True),
    }
    found: dict[str, Any] = {name: table.to_dicts() for name, table in tables.items()}
    found["edits"] = [(edit.id, edit.kind, edit.undone) for edit in collection.edit.log()]
    found["runs"] = [(run.id, run.finished, run.counts.items) for run in collection.runs()]
    return json.loads(json.dumps(found, default=str))


def _write_inputs(folder: Path) -> None:
    (folder / ALBUM).mkdir(parents=True)
    for n in range(4):
        exif = Image.Exif()
        exif[ExifTags.Base.Model] = "Alpha 1"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2020:05:01 14:0{n}:00"
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        gps[ExifTags.GPS.GPSDateStamp], gps[ExifTags.GPS.GPSTimeStamp] = "2020:05:01", (13, n, 0)
        # The first two make a stack.
        paint(max(n, 1), size=(128, 96)).save(folder / ALBUM / f"{n}.jpg", exif=exif)
    shutil.copy(folder / ALBUM / "0.jpg", folder / "photos" / "copy.jpg")
    sidecar = {"title": "2.jpg", "people": [{"name": "owner"}], "favorited": True}
    append(
        folder / ALBUM / "2.jpg.json", [sidecar | {"photoTakenTime": {"timestamp": "1588341720"}}]
    )

    rows = [row for week, word in enumerate(WORDS) for row in outing(word, week)]
    table = pl.DataFrame([*rows, {"id": "undated", "taken": "never"}]).with_columns(note=1)
    table.write_csv(folder / "table.csv")
    table.head(2).write_csv(folder / "copy.csv")

    post = {"text": "Fireworks on the quay", "createdAt": "2021-05-01T21:00:00Z"}
    repost = {"subject": {"uri": "at://did:plc:a/app.bsky.feed.post/1"}}
    commits = [
        ("a", {"operation": "create", "collection": "app.bsky.feed.post", "record": post}),
        ("b", {"operation": "create", "collection": "app.bsky.feed.repost", "record": repost}),
        ("c", {"operation": "delete", "collection": "app.bsky.feed.post"}),
    ]
    frame = {"time_us": 1_619_902_800_000_000, "kind": "commit"}
    append(
        folder / "bluesky.jsonl",
        [frame | {"did": f"did:plc:{by}", "commit": body | {"rkey": "1"}} for by, body in commits],
    )

    world = simulate(1000, seed=1)
    eventlens.train(world.items, labels=world.truth, output=folder / "model.npz")
    untrained(["gala", "sports"], sees=False).save(folder / "types.npz")


if __name__ == "__main__":
    # A store records its inputs' paths, so they lie where no path says whose machine this is.
    folder = Path(gettempdir(), "eventlens-sample")
    folder.mkdir()
    try:
        (folder / "answers.json").write_text(json.dumps(answers(build(folder))), "utf-8")
        for model in folder.glob("*.npz"):
            model.unlink()  # The store has its own copies.
        print(shutil.make_archive(str(ARCHIVES / f"format-{FORMAT}"), "zip", folder))
    finally:
        shutil.rmtree(folder)
