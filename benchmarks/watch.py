"""Time `eventlens watch` on a simulated stream: its rate, its memory, and its delay to a search."""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

import eventlens
from benchmarks.report import note, print_table
from eventlens.evaluate.simulator import simulate

STEPS = 5


def stored(store: Path) -> int:
    uri = f"{(store / 'eventlens.db').as_uri()}?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as db:
        query = "SELECT counts ->> 'items' FROM runs ORDER BY id DESC LIMIT 1"
        return next(db.execute(query), [0])[0]
    return 0


def usage(child: subprocess.Popen[bytes]) -> tuple[float, float]:
    """CPU seconds and peak MiB so far, from Linux's /proc."""
    if child.poll() is not None:
        sys.exit("watch ended early")
    ticks = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(map(int, ticks)) / 100, int(peak) / 1024


def rates(child: subprocess.Popen[bytes], store: Path, total: int) -> list[list[str]]:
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


def delay(
    child: subprocess.Popen[bytes], source: Path, store: Path, word: str, at: datetime
) -> float:
    """Seconds from writing an item with a word of its own to finding it."""
    item = {"id": word, "user": word[::-1], "taken": at.isoformat(), "title": word, "tags": word}
    with source.open("a") as file:
        print(json.dumps(item), file=file)
    started = time.perf_counter()
    while eventlens.Collection(store).search(word, all=True, expand=False).is_empty():
        if child.poll() is not None or time.perf_counter() > started + 60:
            sys.exit(f"{word} was never found")
        time.sleep(0.05)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--per-day", type=int, default=2000, help="items a day of stream time")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, store = Path(folder, "stream.jsonl"), Path(folder, "store")
        note("simulating")
        items = simulate(asked.items, days=asked.items // asked.per_day).items
        items = items.sort("uploaded", "id")
        items.write_ndjson(source)
        latest = items["taken"].tail(1000).drop_nulls().sort()[500]
        command = [sys.executable, "-m", "eventlens", "watch", str(source), "--store", str(store)]
        with subprocess.Popen([*command, "--no-machine-tags"], stdout=subprocess.DEVNULL) as child:
            try:
                header = ["Items stored", "Items a second", "Items a CPU second", "Peak MiB"]
                print_table(header, rates(child, store, asked.items))
                before = usage(child)[0]
                delays = [delay(child, source, store, f"zyxqu{c}v", latest) for c in "abcde"]
                figures = (median(delays), max(delays), (usage(child)[0] - before) / len(delays))
            finally:
                child.terminate()
        header = ["Median seconds to a search", "Longest", "CPU seconds"]
        print_table(header, [[f"{figure:.2f}" for figure in figures]])


if __name__ == "__main__":
    main()
