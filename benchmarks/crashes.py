"""Kill `detect` and `watch` at random moments, fill their disk, and look at what is left."""

import argparse
import json
import multiprocessing
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from benchmarks.report import note, print_table

ITEMS, WATCHED_BYTES = 300, 24_000
# Each job starts from a copy of the store "base", or from nothing.
JOBS = {
    "first detect": ("detect", "first.jsonl", False),
    "later detect": ("detect", "second.jsonl", True),
    "first watch": ("watch", "first.jsonl", False),
    "later watch": ("watch", "second.jsonl", True),
}


def prepare(folder: Path, seed: int) -> None:
    import eventlens
    from eventlens.evaluate.simulator import simulate

    items = simulate(ITEMS, seed=seed, days=20).items.sort("uploaded", "id")
    items[: ITEMS // 2].write_ndjson(folder / "first.jsonl")
    items[ITEMS // 2 :].write_ndjson(folder / "second.jsonl")
    eventlens.Collection(folder / "base").add(folder / "first.jsonl")


def state(store: Path) -> str:
    """All that a reader can see, or "" before a first run. Raises if the store is unsound."""
    import eventlens
    from eventlens.store.database import connect

    collection = eventlens.Collection(store)
    try:
        items, events = collection.items(), collection.events(all=True)
    except eventlens.InputError as error:
        if "there is no store" in str(error):
            return ""
        raise
    with connect(store) as db:
        if (verdict := db.execute("PRAGMA integrity_check").fetchall()) != [("ok",)]:
            raise RuntimeError(verdict)
        indexed = db.execute("SELECT rowid FROM search ORDER BY 1").fetchall()
    return repr((items.sort("id").rows(), events.sort("id").rows(), indexed))


def job(command: str, source: Path, store: Path, size_limit: int | None, sender: Any) -> None:
    """Run the real command. Its output goes to `sender`, a pipe, which no size limit touches."""
    from eventlens.cli.commands import app
    from eventlens.run.watch import lines

    lines.BATCH_BYTES = WATCHED_BYTES  # Several batches from a small file.
    os.dup2(sender.fileno(), 1)
    os.dup2(sender.fileno(), 2)
    sys.stdout, sys.stderr = (open(n, "w", closefd=False) for n in (1, 2))  # noqa: SIM115
    if size_limit is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))
    app([command, str(source), "--store", str(store), *["--once"] * (command == "watch")])


def stepping(command: str, source: Path, store: Path, log: Path) -> None:
    """An unbroken run that notes the state after each of its transactions."""
    from eventlens.run import stages

    add, states = stages.add, [state(store)]

    def noting(*arguments: Any, **options: Any) -> Any:
        run = add(*arguments, **options)
        states.append(state(store))
        log.write_text(json.dumps(states))
        return run

    stages.add = noting
    with Path(os.devnull).open("w") as nowhere:
        job(command, source, store, None, nowhere)


class Trial:
    """One job, and what it gives when nothing breaks it."""

    def __init__(self, folder: Path, name: str) -> None:
        self.command, source, self.has_base = JOBS[name]
        self.folder, self.source, self.store = folder, folder / source, folder / "disk" / "store"
        # Forking is what makes a trial cheap. polars cannot be forked once it has threads, so
        # the parent of the jobs has only imported it.
        self.processes = multiprocessing.get_context("forkserver")
        self.processes.set_forkserver_preload(
            [f"eventlens.{m}" for m in ("cli.commands", "cli.views", "watch.follow", "describe")]
            + ["eventlens.detection.pipeline"]
        )
        self.reset()
        log = folder / "states.json"
        noting = self.processes.Process(
            target=stepping, args=(self.command, self.source, self.store, log)
        )
        noting.start()
        noting.join()
        self.states = json.loads(log.read_text())
        self.reset()
        started = time.perf_counter()
        self.feed = feed_of(self.run(writing=True)[1])
        self.seconds = [time.perf_counter() - since for since in (started, self.since)]
        self.bytes = sum(path.stat().st_size for path in self.store.rglob("*"))

    def reset(self) -> None:
        shutil.rmtree(self.store, ignore_errors=True)
        if self.has_base:
            shutil.copytree(self.folder / "base", self.store)

    def run(
        self, kill_at: float | None = None, writing: bool = False, size_limit: int | None = None
    ) -> tuple[Any, str]:
        """`kill_at` counts seconds from the start or, if `writing`, from the first new file."""
        files = set(self.store.glob("*/*.parquet"))
        receiver, sender = self.processes.Pipe(duplex=False)
        child = self.processes.Process(
            target=job, args=(self.command, self.source, self.store, size_limit, sender)
        )
        child.start()
        sender.close()
        while writing and child.is_alive() and set(self.store.glob("*/*.parquet")) <= files:
            time.sleep(0.001)
        self.since = time.perf_counter()
        if kill_at is not None:
            child.join(kill_at)
            child.kill()
        with receiver, open(receiver.fileno(), errors="replace", closefd=False) as pipe:
            output = pipe.read()
        child.join()
        return child.exitcode, output

    def run_on_full_disk(self, room: int) -> tuple[Any, str]:
        if not self.store.parent.is_mount():
            return self.run(size_limit=room)
        filler = self.store.with_name("filler")
        filler.write_bytes(bytes(shutil.disk_usage(filler.parent).free - room))
        try:
            outcome = self.run()
            state(self.store)  # It must open while the disk is still full.
        finally:
            filler.unlink()
        return outcome

    def judge(self, output: str) -> str:
        """Which state a broken run left. Raises if it is none, or if a rerun ends differently."""
        left = state(self.store)
        if "Traceback" in output:
            raise RuntimeError(f"the broken run gave no clear message:\n{output}")
        if left not in self.states:
            raise RuntimeError("the store holds a state that no unbroken run passes through")
        code, more = self.run()
        if code or state(self.store) != self.states[-1]:
            raise RuntimeError(f"the rerun ended differently:\n{more}")
        # Lines may come twice, and then are the same lines.
        if list(dict.fromkeys(feed_of(output) + feed_of(more))) != self.feed:
            raise RuntimeError("the feed differs")
        return {self.states[0]: "old", self.states[-1]: "new"}.get(left, "between batches")


def feed_of(output: str) -> list[str]:
    return [line for line in output.splitlines() if line.startswith('{"seq"') and line[-1] == "}"]


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    """Mount a tmpfs on `folder`, where that is allowed."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", str(folder)]
    mounted = shutil.which("mount") and not subprocess.run(command, check=False).returncode
    note(f"the full disk is {'a tmpfs' if mounted else 'a limit on the size of files'}")
    try:
        yield
    finally:
        if mounted:
            subprocess.run(["umount", str(folder)], check=True)


def suffer(trial: Trial, mishap: str, count: int, dice: random.Random) -> Counter[str]:
    """The outcomes of `count` broken runs. A run that ends before its mishap is drawn again."""
    tally = Counter[str]()
    while tally.total() < count:
        trial.reset()
        try:
            if mishap == "killed":
                # Loading takes most of a small run, so half of the kills wait for it to write.
                writing = bool(tally.total() % 2)
                code, output = trial.run(dice.uniform(0, trial.seconds[writing]), writing)
            else:
                code, output = trial.run_on_full_disk(dice.randrange(trial.bytes))
            if code:
                tally[trial.judge(output)] += 1
        except Exception as error:
            note(f"{trial.command}, {mishap}: {error}")
            tally["faults"] += 1
    return tally


def survey(
    kills: int, full: int, seed: int, names: list[str], mount: bool = True
) -> dict[str, Counter[str]]:
    dice, outcomes = random.Random(seed), {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        prepare(folder, seed)
        with small_disk(folder / "disk") if mount else nullcontext():
            for name in names:
                trial = Trial(folder, name)
                for mishap, count in (("killed", kills), ("disk full", full)):
                    share = -(-count // len(names))
                    outcomes[f"{name}, {mishap}"] = suffer(trial, mishap, share, dice)
                    note(f"{name}, {mishap}: {dict(outcomes[f'{name}, {mishap}'])}")
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--full", type=int, default=20, help="runs that meet a full disk")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--job", choices=JOBS, action="append")
    asked = parser.parse_args()
    outcomes = survey(asked.kills, asked.full, asked.seed, asked.job or list(JOBS))
    columns = ["old", "between batches", "new", "faults"]
    rows = [[name, *(str(tally[c]) for c in columns)] for name, tally in outcomes.items()]
    print_table(["Run", *map(str.capitalize, columns)], rows)
    sys.exit(any(tally["faults"] for tally in outcomes.values()))


if __name__ == "__main__":
    main()
