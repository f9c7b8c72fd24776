"""Time `eventlens watch` on simulated photos or real posts: its rate, memory, disk and delays."""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime, timedelta
from itertools import pairwise, product
from pathlib import Path
from statistics import median

import polars as pl

import eventlens
from benchmarks.copies import real_posts
from benchmarks.report import note, print_table
from eventlens.evaluate.simulator import simulate

STEPS = 5
LIVE_SECONDS = 10
Child = subprocess.Popen[bytes]


def stored(store: Path) -> int:
    """How many items have come in, whether or not they are still kept."""
    uri = f"{(store / 'eventlens.db').as_uri()}?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as db:
        query = "SELECT next - 1 FROM counters WHERE name = 'item'"
        return next(db.execute(query), [0])[0]
    return 0


def usage(child: Child) -> tuple[float, float]:
    """CPU seconds and peak MiB so far, from Linux's /proc."""
    if child.poll() is not None:
        sys.exit("watch ended early")
    ticks = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(map(int, ticks)) / 100, int(peak) / 1024


def disk(store: Path) -> float:
    size = 0
    for path in store.rglob("*"):
        with suppress(FileNotFoundError):  # A run has replaced it.
            size += path.stat().st_size
    return size / 2**20


def rates(child: Child, store: Path, total: int) -> list[list[str]]:
    """The watcher works through a backlog. Its start-up and first batch are left out."""
    marks: list[tuple[float, ...]] = []
    while not marks or marks[-1][0] < total:
        time.sleep(0.05)
        items, used = stored(store), usage(child)
        if items >= (min(marks[-1][0] + total // STEPS, total) if marks else 1):
            marks.append((items, time.perf_counter(), *used, disk(store), os.getloadavg()[0]))
    return [
        [f"{n:,.0f}" for n in (b[0], *((b[0] - a[0]) / (b[i] - a[i]) for i in (1, 2)), *b[3:5])]
        + [f"{b[5]:.1f}"]
        for a, b in pairwise(marks)
    ]


def delay(child: Child, source: Path, store: Path, word: str, at: datetime) -> float:
    """Seconds from writing an item with a word of its own to finding it."""
    item = {"id": word, "user": word[::-1], "taken": at.isoformat(), "title": word, "tags": word}
    append(source, f"{json.dumps(item)}\n")
    started = time.perf_counter()
    while eventlens.Collection(store).search(word, all=True, expand=False).is_empty():
        if child.poll() is not None or time.perf_counter() > started + 60:
            sys.exit(f"{word} was never found")
        time.sleep(0.05)
    return time.perf_counter() - started


def delay_to_now(source: Path, store: Path, word: str, at: datetime) -> float:
    """Seconds from writing 25 people's posts on a new subject to seeing it in `now`."""
    posts = (
        {"id": f"{word}{n}", "user": f"{n}{word}", "text": f"{word} {word}en {word}heid {n}"}
        | {"created_at": (at + timedelta(seconds=n)).isoformat()}
        for n in range(25)
    )
    append(source, "".join(f"{json.dumps(post)}\n" for post in posts))
    started, collection = time.perf_counter(), eventlens.Collection(store)
    while not collection.now().events["headline"].str.contains(f"(?i){word}").any():
        if time.perf_counter() > started + 60:
            sys.exit(f"{word} never rose")
        time.sleep(0.05)
    return time.perf_counter() - started


def append(source: Path, lines: str) -> None:
    with source.open("ab", buffering=0) as file:
        file.write(lines.encode())


def send(source: Path, items: pl.DataFrame, rate: int) -> None:
    started = time.perf_counter()
    for tenth, part in enumerate(items.iter_slices(rate // 10)):
        time.sleep(max(started + tenth / 10 - time.perf_counter(), 0))
        append(source, part.write_ndjson())


def delays(child: Child, source: Path, store: Path, live: pl.DataFrame) -> list[list[str]]:
    rate, is_real = live.height // LIVE_SECONDS, "created_at" in live.columns
    times = live["created_at" if is_real else "taken"].drop_nulls().sort()
    at = times[0 if is_real else live.height // 2]
    words = ("zyxqu" + "".join(letters) for letters in product("bcdfghk", repeat=3))
    idle, busy = [delay(child, source, store, next(words), at) for _ in range(5)], []
    found = {"A search, no other traffic": idle}
    if is_real:
        starts = (at + timedelta(minutes=n) for n in range(5))
        found["`now`, no other traffic"] = [
            delay_to_now(source, store, next(words), start) for start in starts
        ]
    with ThreadPoolExecutor(1) as sender:
        sending, started = sender.submit(send, source, live, rate), time.perf_counter()
        while not sending.done():
            if is_real:  # Stream time races on.
                at = times[min(int((time.perf_counter() - started) * rate), live.height - 1)]
            busy.append(delay(child, source, store, next(words), at))
        sending.result()
    found[f"A search, at {rate:,} items a second"] = busy
    return [[name, f"{median(took):.2f}", f"{max(took):.2f}"] for name, took in found.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--per-day", type=int, default=2000, help="simulated items a day")
    parser.add_argument("--data", type=Path, help="watch real posts, from this folder of sets")
    parser.add_argument("--keep-days", help="as for `watch`")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, store = Path(folder, "stream.jsonl"), Path(folder, "store")
        note("writing the stream")
        total = asked.items + (10_000 if asked.data else 20_000) * LIVE_SECONDS
        if asked.data:
            items = real_posts(asked.data, total)
        else:
            items = simulate(total, days=total // asked.per_day).items.sort("uploaded", "id")
        items[: asked.items].write_ndjson(source)
        command = [sys.executable, "-m", "eventlens", "watch", str(source), "--store", str(store)]
        command += ["--keep-days", asked.keep_days] if asked.keep_days else []
        with subprocess.Popen([*command, "--no-machine-tags"], stdout=subprocess.DEVNULL) as child:
            try:
                header = ["Items", "A second", "A CPU second", "Peak MiB", "Disk MiB", "Load"]
                print_table(header, rates(child, store, asked.items))
                header = ["Until an item shows in", "Median seconds", "Longest"]
                print_table(header, delays(child, source, store, items[asked.items :]))
            finally:
                child.terminate()


if __name__ == "__main__":
    main()
