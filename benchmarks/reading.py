"""Time each command and route on a store of any size. Only `--write` changes the store."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

import polars as pl

from benchmarks.report import note, print_table
from benchmarks.server import EVENTLENS, get, serving, state
from eventlens import Collection

ADDED_ITEMS = 1000
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
Row = dict[str, Any]


def commonest_word(events: pl.DataFrame) -> str:
    return str(events["tags"].explode().drop_nulls().mode().min())


def commands(store: Collection, events: pl.DataFrame, folder: Path) -> Iterator[tuple[str, Any]]:
    event = events.row(0, named=True)
    id, items = event["id"], store.event(event["id"]).members["id"]
    day = f"{event['start']:%Y-%m-%d}"
    yield "events", ["events"]
    yield "events of a day", ["events", "--from", day, "--to", day]
    yield "events near a place", ["events", "--near", f"{event['lat']},{event['lon']},10"]
    yield "search a name", ["search", event["name"].split(" · ")[0]]
    yield "search a common word", ["search", commonest_word(events)]
    yield "show", ["show", id]
    yield "summary", ["summary", id]
    yield "share", ["share", id, "-o", folder / "story.html"]
    yield "explain", ["explain", items[0], items[-1]]
    yield "series", ["series"]
    yield "series again", ["series"]


def long_commands(folder: Path) -> Iterator[tuple[str, Any]]:
    yield "cameras", ["cameras"]
    yield "check", ["check"]
    for what in ("events", "items"):
        yield f"export {what}", ["export", what, "-o", folder / "export.parquet"]


def changes(store: Collection, events: pl.DataFrame, folder: Path) -> Iterator[tuple[str, Any]]:
    first, second = events["id"][:2]
    members = store.event(first).members
    yield "rename", ["edit", "rename", first, "A new name"]
    yield "merge", ["edit", "merge", first, second]
    yield "undo", ["edit", "undo"]
    yield "hide", ["edit", "hide", members["id"][0]]
    rng, fields = random.Random(0), ("user", "taken", "uploaded", "lat", "lon", "title", "tags")
    others = [store.event(id).members.head(10) for id in rng.choices(events["id"], k=100)]
    for name, items in (("together", members), ("scattered", pl.concat(others, how="diagonal"))):
        added = items.head(ADDED_ITEMS).select(*fields, id=pl.col("id") + f"-{time.time_ns()}")
        added.write_csv(path := folder / f"{name}.csv")
        yield f"add {added.height:,} items, {name}", ["detect", path]
    yield "remove an item", ["remove", members["id"][1]]


def timed(store: Path, name: str, arguments: list[Any]) -> list[str]:
    started, command = (
        time.perf_counter(),
        [*EVENTLENS, *map(str, arguments), "--store", str(store)],
    )
    done = subprocess.run([sys.executable, "-c", MEASURE, *command], capture_output=True, text=True)
    status, cpu, peak = map(float, done.stdout.split())
    if status:
        note(done.stderr[-1000:])
    seconds = (time.perf_counter() - started, cpu)
    mebibytes = int(peak) >> (20 if sys.platform == "darwin" else 10)
    row = [name + " (failed)" * bool(status), *(f"{s:.1f}" for s in seconds), f"{mebibytes:,}"]
    note(" ".join(row))
    return row


def routes(event: Row, word: str, key: int) -> dict[str, str]:
    lat, lon, day, own = event["lat"], event["lon"], event["start"], f"events/{event['id']}"
    box = (max(lon - 0.2, -180), max(lat - 0.2, -90), min(lon + 0.2, 180), min(lat + 0.2, 90))
    town = {"bbox": ",".join(map(str, box))}
    views = {
        "all": {},
        "name": {"q": event["name"].split(" · ")[0]},
        "common word": {"q": word},
        "town": town,
        "common word in a town": {"q": word, **town},
        "week": {"from": f"{day:%Y-%m-%d}", "to": f"{day + timedelta(6):%Y-%m-%d}"},
    }
    paths = {
        f"{route}, {view}": f"{route}?{urlencode(asked)}"
        for route in ("events", "map", "timeline", "types")
        for view, asked in views.items()
    }
    paths |= {f"events by {sort}": f"events?sort={sort}" for sort in ("start", "items", "users")}
    paths |= {"events, later page": f"events?offset={event['id'] % 1000}", "event": own}
    paths |= {part: f"{own}/{part}" for part in ("summary", "items", "parts")}
    paths |= {"why": f"{own}/items/{key}/why", "event's series": f"{own}/series"}
    paths |= {"suggest": f"suggest?{urlencode({'q': event['name'][:2]})}"}
    return {name: name for name in ("overview", "now", "series", "edits")} | paths


def time_routes(store: Path, events: pl.DataFrame, rounds: int) -> None:
    taken: dict[str, list[float]] = {}
    with serving(store) as (address, pid), closing(HTTPConnection(address, timeout=600)) as server:
        for event in events.sample(rounds, seed=0).to_dicts():
            key = get(server, f"/api/events/{event['id']}/items?limit=1")["items"][0]["key"]
            for name, path in routes(event, commonest_word(events), key).items():
                started = time.perf_counter()
                get(server, f"/api/{path}")
                taken.setdefault(name, []).append(1000 * (time.perf_counter() - started))
        rows = [[name, f"{median(ms):,.0f}", f"{max(ms):,.0f}"] for name, ms in taken.items()]
        print_table(["Route", "Median ms", "Slowest ms"], rows)
        print(f"The server holds {state(address, pid)[-1]} MiB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--rounds", type=int, default=5, help="of the routes, each on a new event")
    parser.add_argument("--long", action="store_true", help="also cameras, check and export")
    parser.add_argument("--write", action="store_true", help="also edit, add and remove, for good")
    parser.add_argument("--only", help="the commands whose names begin with this")
    asked = parser.parse_args()
    store = Collection(asked.store)
    events = store.events(limit=20_000).drop_nulls(["lat", "start"])
    if asked.rounds:
        time_routes(asked.store, events, asked.rounds)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        wanted = [*commands(store, events, folder), *(long_commands(folder) if asked.long else [])]
        wanted += changes(store, events, folder) if asked.write else []
        rows = [timed(asked.store, *one) for one in wanted if one[0].startswith(asked.only or "")]
    print_table(["Command", "Seconds", "CPU seconds", "Peak MiB"], rows)


if __name__ == "__main__":
    main()
