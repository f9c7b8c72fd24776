"""Time whole processes on a collection, on ten times as much, and on the worst cases."""

# This process loads no data and no large library: a child's peak memory starts at its parent's.
import argparse
import os
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.report import note, print_table
from benchmarks.speed import OURS, SMALL, Cost, process, run, summary


def measure(cases: list[tuple[str, int]], folder: Path, rounds: int) -> list[list[Cost]]:
    """The costs of each kind and size of input. Files that are in the folder are used again."""
    sources = [folder / f"{kind}-{rows}.csv" for kind, rows in cases]
    for (kind, rows), source in zip(cases, sources, strict=True):
        if not source.exists():
            note(f"generating {source.name}")
            run("benchmarks.dump", kind, rows, source.with_suffix(".part"))
            source.with_suffix(".part").replace(source)
    process(OURS, sources[0])  # Fills the caches of compiled code.
    costs: list[list[Cost]] = [[] for _ in cases]
    for round_ in range(1, rounds + 1):
        for source, measured in zip(sources, costs, strict=True):
            measured.append(process(OURS, source))
            note(f"round {round_}: {source.name} took {measured[-1].seconds:.2f} s")
    return costs


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows of the usual case")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each process")
    parser.add_argument("--folder", type=Path, help="where to keep the generated files")
    parser.add_argument("--only", choices=["tenfold", "worst"], help="leave out the other")
    options = parser.parse_args(arguments)
    if options.rounds < 1 or options.rows < SMALL:
        parser.error(f"--rounds must be at least 1, and --rows at least {SMALL}")
    if not hasattr(os, "wait4"):
        parser.error("measuring a process's memory needs Linux, macOS or another Unix")

    usual = options.rows
    cases = {"Usual": ("csv", usual)}
    if options.only != "worst":
        cases["Ten times as many"] = ("csv", 10 * usual)
    if options.only != "tenfold":
        cases["One hour, one place, one tag"] = ("crowd", usual // 5)
        cases["The same, each item its own user"] = ("strangers", usual // 5)
        cases["One user"] = ("one-user", usual)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        costs = measure(list(cases.values()), folder, options.rounds)
    table = []
    for (name, (_, rows)), runs in zip(cases.items(), costs, strict=True):
        slower = median(a.seconds / b.seconds for a, b in zip(runs, costs[0], strict=True))
        ratios = [f"{slower:.2f}", f"{slower * usual / rows:.2f}"]
        table.append([name, f"{rows:,}", *summary(runs), *ratios])
    figures = ["Seconds", "Range", "CPU seconds", "Peak MiB", "Time ÷ usual", "Per item ÷ usual"]
    print_table(["Input", "Rows", *figures], table)


if __name__ == "__main__":
    main()
