"""What each stage of one detection costs, and how far out of core agrees with in memory."""

import argparse
import resource
import shutil
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.report import note, print_table
from eventlens.cli.memory import reuse_freed_memory


def costs(inputs: list[Path], store: Path) -> None:
    import eventlens

    marks = [("starting", time.perf_counter(), time.process_time(), 0)]
    free = [shutil.disk_usage(store.parent).free]

    def progress(step: str) -> None:
        note(step)
        free.append(shutil.disk_usage(store.parent).free)
        if (stage := step.split(",")[0].split(":")[0]) != marks[-1][0]:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            peak >>= 20 if sys.platform == "darwin" else 10
            marks.append((stage, time.perf_counter(), time.process_time(), peak))

    counts = eventlens.Collection(store, progress=progress).add(inputs, machine_tags=False).counts
    progress("All")
    spans = [*pairwise(marks), (("All", *marks[0][1:]), marks[-1])]
    rows = [[a[0], f"{b[1] - a[1]:,.0f}", f"{b[2] - a[2]:,.0f}", f"{b[3]:,}"] for a, b in spans]
    print_table(["Stage", "Seconds", "CPU seconds", "Peak MiB so far"], rows)
    size = sum(path.stat().st_size for path in store.rglob("*"))
    print(f"{counts.items:,} items, {counts.events:,} events, a store of {size / 1e9:.1f} GB")
    print(f"At most {(free[0] - min(free)) / 1e9:.1f} GB of the disk in use")


def agreement(inputs: list[Path], ranges: int) -> None:
    import eventlens
    from eventlens.base.settings import Limits
    from eventlens.run.ranges.sizes import Sizes

    whole = eventlens.detect(inputs, machine_tags=False).items.select("id", "event")
    piece, bursts = Sizes.of(inputs, 0).total // ranges, whole.height // 6 // ranges
    with tempfile.TemporaryDirectory() as folder:
        store = eventlens.Collection(folder, limits=Limits(piece_bytes=piece, range_bursts=bursts))
        store.add(inputs, machine_tags=False, out_of_core=True)
        f1 = eventlens.score(whole, store.items().select("id", "event")).f1
    print(f"F1 between the two: {f1:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stages", description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--store", type=Path, help="time a run into this new store")
    parser.add_argument("--ranges", type=int, default=8, help="else compare, in about so many")
    asked = parser.parse_args()
    reuse_freed_memory()
    if asked.store:
        costs(asked.inputs, asked.store.resolve())
    else:
        agreement(asked.inputs, asked.ranges)


if __name__ == "__main__":
    main()
