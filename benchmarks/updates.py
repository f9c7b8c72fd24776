"""What adding in parts costs in accuracy and ids, and what a small add to a large store takes."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.report import note, print_table
from eventlens import Collection
from eventlens.base.settings import LIMITS, Limits
from eventlens.evaluate.scores import score
from eventlens.evaluate.simulator import simulate

PARTS, FEW = 10, 1000


def ordered(items: pl.DataFrame, order: str) -> pl.DataFrame:
    if order == "shuffled":
        return items.sample(fraction=1, shuffle=True, seed=0)
    return items.sort(order, "id")


def in_parts(
    items: pl.DataFrame, parts: int, limits: Limits = LIMITS
) -> tuple[pl.DataFrame, float, int]:
    """The items' events at the end, the least share of ids that an add kept, and windowed adds."""
    kept, windowed, before = [1.0], 0, None
    with tempfile.TemporaryDirectory() as folder:
        collection = Collection(folder, limits=limits)
        for part in items.iter_slices(-(-items.height // parts)):
            counts = collection.add(part).counts
            windowed += counts.recomputed < counts.items
            now = collection.items().select("id", "event")
            if before is not None:
                same = before["event"].eq_missing(now["event"][: len(before)])
                kept.append(float(same.to_numpy().mean()))
            before = now
    return now, min(kept), windowed


def accuracy(size: int, seed: int) -> None:
    simulated = simulate(size, seed=seed)
    items, truth = simulated.items, simulated.truth
    whole = score(truth, in_parts(items, 1)[0], shuffles=1).f1
    rows = [["one batch", "", "", f"{whole:.4f}", ""]]
    # Otherwise parts of a tenth seldom take the windowed path.
    forced = Limits(window_items=size // 4)
    for name, limits in (("default", LIMITS), ("window preferred", forced)):
        for order in ("uploaded", "shuffled", "taken"):
            note(f"{order}, {name}")
            found, kept, windowed = in_parts(ordered(items, order), PARTS, limits)
            f1 = score(truth, found, shuffles=1).f1
            rows.append([order, name, str(windowed), f"{f1:.4f}", f"{kept:.1%}"])
    print_table(["Order", "Limits", "Windowed adds", "F1", "Ids kept, worst add"], rows)


def scattered(size: int, seed: int) -> None:
    """Many small adds, each scattered over the whole time, against one batch."""
    simulated = simulate(size, seed=seed)
    whole, rows = in_parts(simulated.items, 1)[0], []
    for order in ("uploaded", "shuffled"):
        items = ordered(simulated.items, order)
        late = items.tail(FEW).select("id")
        with tempfile.TemporaryDirectory() as folder:
            collection = Collection(folder)
            collection.add(items.head(-FEW))
            over = [
                collection.add(part).counts.recomputed
                for part in items.tail(FEW).iter_slices(FEW // 5)
            ]
            found = collection.items().select("id", "event")
        met = simulated.truth.join(late, "id", "semi")
        truth = simulated.truth.join(met, "event", "semi")
        scores = (score(truth, events, shuffles=1).f1 for events in (whole, found))
        rows.append(
            [order, f"{median(over):,}", f"{truth.height:,}", *(f"{f1:.4f}" for f1 in scores)]
        )
    print_table(["Last by", "Detected over", "Items scored", "F1, one batch", "F1, added"], rows)


def timed(store: Path, source: Path) -> tuple[float, float, int]:
    wall, cpu = time.perf_counter(), time.process_time()
    counts = Collection(store).add(source).counts
    return time.perf_counter() - wall, time.process_time() - cpu, counts.recomputed


def speed(items: pl.DataFrame, repeats: int) -> None:
    Collection(warm := tempfile.mkdtemp()).add(items.head(20_000))
    shutil.rmtree(warm)
    rows = []
    for order in ("taken", "uploaded", "shuffled"):
        note(f"the last {FEW:,}, {order}")
        with tempfile.TemporaryDirectory() as name:
            folder, table = Path(name), ordered(items, order)
            table.head(-FEW).write_csv(folder / "most.csv")
            table.tail(FEW).write_csv(folder / "few.csv")
            full = timed(folder / "store", folder / "most.csv")
            copies = (shutil.copytree(folder / "store", folder / str(n)) for n in range(repeats))
            adds = [timed(copy, folder / "few.csv") for copy in copies]
        wall, cpu, over = map(median, zip(*adds, strict=True))
        times = (f"{value:.2f}" for value in (full[0], wall, wall / full[0], cpu / full[1]))
        rows.append([order, f"{over:,.0f}", *times])
    print_table(["Last by", "Detected over", "Full, s", "Add, s", "Share", "Share of CPU"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["accuracy", "scattered", "speed"])
    parser.add_argument("--items", type=int, help="100,000, 300,000 or a million by default")
    parser.add_argument("--csv", type=Path, help="for speed: these items, not simulated ones")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    if asked.what == "accuracy":
        accuracy(asked.items or 100_000, asked.seed)
    elif asked.what == "scattered":
        scattered(asked.items or 300_000, asked.seed)
    elif asked.csv:
        speed(pl.read_csv(asked.csv, infer_schema=False), asked.repeats)
    else:
        speed(simulate(asked.items or 1_000_000, seed=asked.seed).items, asked.repeats)


if __name__ == "__main__":
    main()
