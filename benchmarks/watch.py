"""Time `eventlens watch` on a simulated stream: its rate, its memory, and its delay to a search."""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from itertools import pairwise, product
from pathlib import Path
from statistics import median

import polars as pl

import eventlens
from benchmarks.report import note, print_table
from eventlens.evaluate.simulator import simulate

STEPS = 5
RATE, LIVE_SECONDS = 20_000, 10
Child = subprocess.Popen[bytes]


def stored(store: Path) -> int:
    uri = f"{(store / 'eventlens.db').as_uri()}?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as db:
        query = "SELECT counts ->> 'items' FROM runs ORDER BY id DESC LIMIT 1"
        return next(db.execute(query), [0])[0]
    return 0


def usage(child: Child) -> tuple[float, float]:
    """CPU seconds and peak MiB so far, from Linux's /proc."""
    if child.poll() is not None:
        sys.exit("watch ended early")
    ticks = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(map(int, ticks)) / 100, int(peak) / 1024


def rates(child: Child, store: Path, total: int) -> list[list[str]]:
    """The watcher works through a backlog. Its start-up and first batch are left out."""
    marks: list[tuple[int, float, float, float]] = []
    while not marks or marks[-1][0] < total:
        time.sleep(0.05)
        items, used = stored(store), usage(child)
        if items >= (min(marks[-1][0] + total // STEPS, total) if marks else 1):
            marks.append((items, time.perf_counter(), *used))
    return [
        [f"{n:,.0f}" for n in (b[0], *((b[0] - a[0]) / (b[i] - a[i]) for i in (1, 2)), b[3])]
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


def append(source: Path, lines: str) -> None:
    with source.open("ab", buffering=0) as file:
        file.write(lines.encode())


def send(source: Path, items: pl.DataFrame) -> None:
    started = time.perf_counter()
    for tenth, part in enumerate(items.iter_slices(RATE // 10)):
        time.sleep(max(started + tenth / 10 - time.perf_counter(), 0))
        append(source, part.write_ndjson())


def delays(child: Child, source: Path, store: Path, live: pl.DataFrame) -> list[list[str]]:
    at = live["taken"].drop_nulls().sort()[live.height // 2]
    words = ("zyxqu" + "".join(letters) for letters in product("bcdfghk", repeat=3))
    idle, busy = [delay(child, source, store, next(words), at) for _ in range(5)], []
    with ThreadPoolExecutor(1) as sender:
        sending = sender.submit(send, source, live)
        while not sending.done():
            busy.append(delay(child, source, store, next(words), at))
        sending.result()
    return [
        [name, f"{median(seconds):.2f}", f"{max(seconds):.2f}"]
        for name, seconds in (("None", idle), (f"{RATE:,} items a second", busy))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--per-day", type=int, default=2000, help="items a day of stream time")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, store = Path(folder, "stream.jsonl"), Path(folder, "store")
        note("simulating")
        total = asked.items + RATE * LIVE_SECONDS
        items = simulate(total, days=total // asked.per_day).items.sort("uploaded", "id")
        items[: asked.items].write_ndjson(source)
        command = [sys.executable, "-m", "eventlens", "watch", str(source), "--store", str(store)]
        with subprocess.Popen([*command, "--no-machine-tags"], stdout=subprocess.DEVNULL) as child:
            try:
                header = ["Items stored", "Items a second", "Items a CPU second", "Peak MiB"]
                print_table(header, rates(child, store, asked.items))
                header = ["Other traffic", "Median seconds to a search", "Longest"]
                print_table(header, delays(child, source, store, items[asked.items :]))
            finally:
                child.terminate()


if __name__ == "__main__":
    main()
