"""Time each command, Python call and route at two sizes, and flag what outgrows its job."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import jobs, operations, photos
from benchmarks.operations import Operation, Subject
from benchmarks.report import note, print_table
from benchmarks.server import AUTHORIZATION, EVENTLENS, get, serving
from eventlens import Collection
from eventlens.evaluate.simulator import simulate, simulate_posts

SEED = 7000
# The larger size of each kind of input. The smaller is a tenth of it.
SIZES = {"photos": 1_000_000, "posts": 200_000, "folder": 1200}
REAL_SIZES = {"lyon": 1_000_000, "dutch": 1_000_000}
SAMPLE = 0.01
# With ten times the items, a job on all of them and any other may take so many times as long.
ALLOWED_GROWTH = {True: 15, False: 3}
NOTICEABLE_SECONDS = 0.1
STORELESS = ("--help", "classify", "reproduce", "train", "watch")
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.check_call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Timing(NamedTuple):
    seconds: float
    work: float  # CPU seconds, which a busy machine disturbs less. For a route, its seconds.
    reads_all: bool
    mebibytes: int = 0


Timings = dict[str, Timing]


def time_command(store: Path, operation: Operation) -> Timing:
    assert operation.command
    command = [*EVENTLENS, *map(str, operation.command)]
    command += [] if operation.command[0] in STORELESS else ["--store", str(store)]
    done = subprocess.run([sys.executable, "-c", MEASURE, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{operation.name} failed:\n{done.stderr}")
    seconds, cpu, peak = map(float, done.stdout.split())
    mebibytes = int(peak) >> (20 if sys.platform == "darwin" else 10)
    return Timing(seconds, cpu, operation.reads_all, mebibytes)


def time_call(function: Callable[[], object], reads_all: bool = False) -> Timing:
    started, used = time.perf_counter(), time.process_time()
    function()
    return Timing(time.perf_counter() - started, time.process_time() - used, reads_all)


def time_routes(store: Collection, rounds: int, write: bool) -> Timings:
    taken: dict[str, list[float]] = {}

    def ask(name: str, path: str, body: object = None) -> None:
        started, headers = (
            time.perf_counter(),
            {"Content-Type": "application/json", **AUTHORIZATION},
        )
        method, content = ("POST", json.dumps(body)) if body else ("GET", None)
        server.request(method, f"/api/{path}", content, headers)
        response = server.getresponse()
        answer = response.read()
        if response.status != 200:
            raise HTTPException(f"{path}: {response.status} {answer[:200]!r}")
        taken.setdefault(name, []).append(time.perf_counter() - started)

    subjects = [Subject.of(store, turn) for turn in range(2, 2 + rounds)]
    with serving(store.store) as (address, _), closing(HTTPConnection(address)) as server:
        for about in subjects:
            key = get(server, f"/api/events/{about.event.id}/items?limit=1")["items"][0]["key"]
            for name, path in operations.routes(about, key).items():
                ask(name, path)
        for one in get(server, "/api/series")["series"][:rounds]:
            ask("one series", f"series/{one['id']}")
        for about in subjects if write else []:
            ask("rename", "edits", {"kind": "rename", "event": about.event.id, "name": "New"})
    # These count or draw all the events that match.
    tallies = (
        *("events", "stories", "photos", "map", "timeline", "types", "overview", "cameras"),
        *("series", "one series"),
    )
    return {
        name: Timing(median(seconds), median(seconds), name.startswith(tallies))
        for name, seconds in taken.items()
    }


def time_store(store: Collection, asked: argparse.Namespace, is_ours: bool) -> dict[str, Timings]:
    """A store that is not ours is changed, or read through, only if `asked`."""

    def wanted(turn: int) -> Iterator[Operation]:
        about = Subject.of(store, turn)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            yield from operations.questions(store, about, folder)
            if is_ours or asked.long:
                yield from operations.surveys(store, folder)
            if is_ours and (rows := int(SAMPLE * store.runs()[-1].counts.items)) >= 200:
                yield from operations.on_sample(store, rows, folder)
            if is_ours or asked.write:
                yield from operations.changes(store, about, folder)

    found: dict[str, Timings] = {}
    if "commands" in asked.through:
        note(f"{store.store.name}: commands")
        found["commands"] = {o.name: time_command(store.store, o) for o in wanted(0) if o.command}
    if "calls" in asked.through:
        note(f"{store.store.name}: calls")
        found["calls"] = {o.name: time_call(o.call, o.reads_all) for o in wanted(1) if o.call}
    if "routes" in asked.through:
        note(f"{store.store.name}: routes")
        found["routes"] = time_routes(store, asked.rounds, is_ours or asked.write)
    return found


def make_input(kind: str, size: int, folder: Path, data: Path | None) -> Path:
    path = folder / f"{kind}-{size}.csv"
    if kind == "folder":
        photos.generate(str(path := path.with_suffix("")), str(size))
    elif kind in REAL_SIZES:
        jobs.copy(kind, str(data), str(size), str(path))
    else:
        world = {"photos": simulate, "posts": simulate_posts}[kind](size, seed=SEED)
        world.items.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    return path


def time_input(source: Path, asked: argparse.Namespace) -> dict[str, Timings]:
    store = Collection(source.with_suffix(".store"))
    detect = Operation("detect", ["detect", source, "--vision", "basic"], None, reads_all=True)
    first = {"detect": time_command(store.store, detect)}
    found = time_store(store, asked, is_ours=True)
    return found | {"commands": first | found.get("commands", {})}


def outgrows(small: Timing, large: Timing) -> bool:
    allowed = ALLOWED_GROWTH[large.reads_all] * small.work
    return large.work > max(allowed, small.work + NOTICEABLE_SECONDS)


def show(what: str, found: Timings) -> None:
    rows = [[name, f"{1000 * t.seconds:,.0f}", f"{t.mebibytes or ''}"] for name, t in found.items()]
    print_table([what, "ms", "Peak MiB"], rows)


def compare(what: str, sizes: list[int], small: Timings, large: Timings) -> None:
    rows = [
        [
            name,
            *(f"{1000 * timing.seconds:,.0f}" for timing in (before, after)),
            f"{after.work / max(before.work, 1e-4):.1f}" + " ⚠" * outgrows(before, after),
        ]
        for name, after in large.items()
        if (before := small.get(name))
    ]
    print_table([what, *(f"{size:,} items, ms" for size in sizes), "Growth"], rows)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    ways = ["commands", "calls", "routes"]
    add = parser.add_argument
    add("store", type=Path, nargs="?", help="time this store, in place of generated ones")
    add("--only", nargs="+", choices=[*SIZES, *REAL_SIZES], help="these kinds of input")
    add("--through", nargs="+", choices=ways, default=ways, help="these interfaces")
    add("--items", type=int, help="the larger size")
    add("--data", type=Path, help="the folder of the real sets, for lyon and dutch")
    add("--rounds", type=int, default=3, help="of the routes, each on a new event")
    add("--long", action="store_true", help="on a given store, also cameras, check and export")
    add("--write", action="store_true", help="on a given store, also edit and add, for good")
    asked = parser.parse_args(arguments)
    if asked.store:
        for what, found in time_store(Collection(asked.store), asked, is_ours=False).items():
            show(what.capitalize(), found)
        return
    largest = SIZES | REAL_SIZES if asked.data else SIZES
    kinds = asked.only or list(largest)
    if not largest.keys() >= set(kinds):
        parser.error("lyon and dutch need --data")
    with tempfile.TemporaryDirectory() as scratch:
        make = partial(make_input, folder=Path(scratch), data=asked.data)
        # Imports and compiled code would otherwise count against the smaller size.
        warming = argparse.Namespace(through=["calls"] if "calls" in asked.through else [])
        time_input(make("photos", 20_001), warming)
        for kind in kinds:
            sizes = [(asked.items or largest[kind]) // share for share in (10, 1)]
            small, large = (time_input(make(kind, size), asked) for size in sizes)
            for what in large:
                compare(f"{what.capitalize()} on {kind}", sizes, small[what], large[what])
        if not asked.only and "commands" in asked.through:
            store = Path(scratch, "demo")
            show("Commands", {o.name: time_command(store, o) for o in operations.DEMONSTRATIONS})


if __name__ == "__main__":
    main()
