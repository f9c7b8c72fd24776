"""Everything that a user can ask of a store: as a command, as a Python call and as a route."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial as call
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import polars as pl

import eventlens
from eventlens import Collection

ADDED_ITEMS = 1000
LINK = pl.lit("https://example.org/picture.jpg")  # A cover needs a picture. Nothing fetches it.
FIELDS = ("user", "taken", "uploaded", "lat", "lon", "title", "tags")


class Operation(NamedTuple):
    name: str
    command: list[Any] | None
    call: Callable[[], object] | None
    reads_all: bool = False  # Then its job grows with the store or the input.


@dataclass(frozen=True)
class Subject:
    """An event to ask about. Each turn takes another, so that no answer is in a cache."""

    event: eventlens.Event
    others: list[int]
    word: str  # The commonest tag.

    @classmethod
    def of(cls, store: Collection, turn: int) -> "Subject":
        events = store.events(limit=20_000, min_items=10).drop_nulls("start")
        ids = events["id"].to_list()
        word = events["tags"].explode().drop_nulls().mode().min() or "day"
        at = turn % len(ids)
        return cls(store.event(ids[at]), ids[:at:-1] + ids[:at], str(word))

    @property
    def name(self) -> str:
        return self.event.name.split(" · ")[0]

    @property
    def place(self) -> tuple[float, float]:
        return self.event.lat or 0, self.event.lon or 0

    def day(self, later: int = 0) -> str:
        assert self.event.start
        return f"{self.event.start + timedelta(later):%Y-%m-%d}"


def questions(store: Collection, about: Subject, folder: Path) -> Iterator[Operation]:
    id, items, day = about.event.id, about.event.members["id"], about.day()
    near, name, word = "{},{},10".format(*about.place), about.name, about.word
    yield Operation("--help", ["--help"], None)
    yield Operation("runs", ["runs"], store.runs)
    yield Operation("events", ["events"], call(store.events, limit=50))
    of_day = call(store.events, since=day, until=day, limit=50)
    yield Operation("events of a day", ["events", "--from", day, "--to", day], of_day)
    nearby = call(store.events, near=near, limit=50)
    yield Operation("events near a place", ["events", f"--near={near}"], nearby)
    yield Operation("search a name", ["search", name], call(store.search, name, limit=50))
    yield Operation("search a common word", ["search", word], call(store.search, word, limit=50))
    yield Operation("stories", ["stories"], call(store.stories, limit=50))
    in_stories = call(store.search, word, stories=True, limit=50)
    yield Operation("search --stories", ["search", word, "--stories"], in_stories)
    yield Operation("search --items", ["search", word, "--items"], call(store.search_items, word))
    yield Operation("now", ["now"], store.now)
    stats = call(store.search_stats, word)
    yield Operation("search --stats", ["search", word, "--stats"], stats, reads_all=True)
    shutil.rmtree(store.store / "series", ignore_errors=True)  # It is only a cache.
    yield Operation("series, first", ["series"], store.series, reads_all=True)
    yield Operation("series", ["series"], store.series, reads_all=True)
    yield Operation("show", ["show", id], call(store.parts, id))
    yield Operation(
        "show a story", ["show", about.event.story], call(store.story, about.event.story)
    )
    yield Operation("summary", ["summary", id], call(store.summary, id))
    story = call(store.share, id, "story", folder / "story.html")
    yield Operation("share", ["share", id, "-o", folder / "story.html"], story)
    pair = items[0], items[-1]
    yield Operation("explain", ["explain", *pair], call(store.explain, *pair))
    yield Operation("edit log", ["edit", "log"], store.edit.log)
    yield Operation("edit hidden", ["edit", "hidden"], store.edit.hidden)


def surveys(store: Collection, folder: Path) -> Iterator[Operation]:
    yield Operation("cameras", ["cameras"], store.cameras, reads_all=True)
    yield Operation("check", ["check"], store.check, reads_all=True)
    if "picture" in store.event(store.events(limit=1)["id"][0]).members.columns:
        yield Operation("albums, the plan", ["albums"], store.albums, reads_all=True)
    path = folder / "export.parquet"
    for what in ("events", "items"):
        export = call(store.export, what, path)
        yield Operation(f"export {what}", ["export", what, "-o", path], export, reads_all=True)
    score = call(eventlens.score, path, path)
    yield Operation("score", ["score", path], score, reads_all=True)


def changes(store: Collection, about: Subject, folder: Path) -> Iterator[Operation]:
    members, id, other = about.event.members, about.event.id, about.others[0]
    items = members["id"]
    edits: list[tuple[Any, ...]] = [
        *(("rename", id, "A new name"), ("type", id, "party")),
        *(("hide", items[1]), ("unhide", items[1]), ("split", id, items[2])),
        *(("merge", id, other), ("undo",)),
    ]
    for kind, *arguments in edits:
        edit = call(getattr(store.edit, kind), *arguments)
        yield Operation(f"edit {kind}", ["edit", kind, *arguments], edit)
    move = call(store.edit.move, items[3], to=other)
    yield Operation("edit move", ["edit", "move", items[3], "--to", other], move)
    yield Operation("remove an item", ["remove", items[4]], call(store.remove, items[4]))
    yield Operation("readmit an item", ["readmit", items[4]], call(store.readmit, items[4]))
    scattered = [store.event(id).members.head(10) for id in about.others[: ADDED_ITEMS // 10]]
    for name, rows in (("together", members), ("scattered", pl.concat(scattered, how="diagonal"))):
        added = rows.head(ADDED_ITEMS).select(*FIELDS, id=pl.col("id") + f"-{name}-{id}", url=LINK)
        added.write_csv(path := folder / f"{name}.csv")
        add = call(store.add, path, vision="basic")
        yield Operation(f"add items, {name}", ["detect", path, "--vision", "basic"], add)
    cover = f"{items[0]}-together-{id}"
    yield Operation("edit cover", ["edit", "cover", cover], call(store.edit.cover, cover))


def on_sample(store: Collection, rows: int, folder: Path) -> Iterator[Operation]:
    """What takes a table and no store. The table holds some of the store's smaller events."""
    items = store.items().filter(pl.len().over("event").is_between(2, 20))
    sample = items.sort(pl.col("event").hash()).head(rows).select("id", "event", *FIELDS)
    table, lines, model = (folder / name for name in ("sample.csv", "sample.jsonl", "model.npz"))
    sample.drop("event").write_csv(table)
    sample.drop("event").write_ndjson(lines)
    sample.select("id", "event").write_csv(labels := folder / "labels.csv")

    def watch() -> object:
        return list(Collection(folder / "watched").watch(lines, once=True))

    train = call(eventlens.train, table, labels=labels, output=model)
    for name, command, function in (
        ("detect", None, call(eventlens.detect, table)),
        ("summarize", None, call(eventlens.summarize, table)),
        ("classify", ["classify", table], call(eventlens.classify, table)),
        ("watch", ["watch", lines, "--once", "--store", folder / "watched"], watch),
        ("train", ["train", table, "--labels", labels, "-o", model], train),
    ):
        yield Operation(f"{name} a sample", command, function, reads_all=True)


# These make their own input.
DEMONSTRATIONS = [
    Operation("demo", ["demo", "--no-serve"], None),
    Operation("reproduce", ["reproduce", "--simulate", 2000], None),
]


def routes(about: Subject, key: int) -> dict[str, str]:
    """Each route's path. `key` is that of one of the event's items."""
    lat, lon = about.place
    box = (max(lon - 0.2, -180), max(lat - 0.2, -90), min(lon + 0.2, 180), min(lat + 0.2, 90))
    town = {"bbox": ",".join(map(str, box))}
    views = {
        "all": {},
        "name": {"q": about.name},
        "common word": {"q": about.word},
        "town": town,
        "common word in a town": {"q": about.word, **town},
        "week": {"from": about.day(), "to": about.day(6)},
    }
    plain = ("overview", "run", "problems", "now", "series", "cameras", "basemap", "index")
    paths = {name: name for name in (*plain, "edits", "edits/history", "hidden")}
    paths |= {
        f"{route}, {view}": f"{route}?{urlencode(asked)}"
        for route in ("events", "stories", "map", "timeline", "types")
        for view, asked in views.items()
    }
    paths |= {f"events by {sort}": f"events?sort={sort}" for sort in ("start", "items", "users")}
    paths["events, later page"] = f"events?offset={about.event.id % 1000}"
    paths["event's series"] = f"events/{about.event.id}/series"
    paths["edit's choices"] = f"edits/choices/{about.event.id}"
    has_pictures = "picture" in about.event.members.columns
    of_item = ["why", "thumb", "full"] if has_pictures else ["why"]
    parts = {part: part for part in ("summary", "items", "parts")}
    parts |= {"offer": "share", "page": "share/story", "item": f"items/{key}"}
    parts |= {f"item's {part}": f"items/{key}/{part}" for part in of_item}
    levels = {"event": f"events/{about.event.id}", "story": f"stories/{about.event.story}"}
    for level, own in levels.items():
        paths |= {level: own} | {f"{level}'s {name}": f"{own}/{to}" for name, to in parts.items()}
    if has_pictures:
        paths |= {"photos": "photos", "photos by month": "photos/months", "photo": f"photos/{key}"}
        paths |= {f"photo's {part}": f"photos/{key}/{part}" for part in of_item}
        paths["photos, common word"] = f"photos/search?{urlencode({'q': about.word})}"
    return paths | {"suggest": f"suggest?{urlencode({'q': about.name[:2]})}"}
