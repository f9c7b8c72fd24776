"""Time eventlens, a peer and the floor as whole processes, taking turns."""

# This process loads no data and no large library: a child's peak memory starts at its parent's.
import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.report import note, print_table

ROOT = Path(__file__).parents[1]
OURS = "eventlens"
METHODS = ["floor", "dbscan", "tf-idf", OURS]
# Each input and its peer. All but the first are copies of real sets.
PEERS = {"simulated": "dbscan", "lyon": "dbscan", "dutch": "tf-idf", "dutch-distinct": "tf-idf"}
SMALL = 100
CACHE_VARIABLES = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(*arguments: object, environment: dict[str, str] | None = None) -> Cost:
    """Run a Python module to its end. A process that fails has no time worth reporting."""
    command = [sys.executable, "-m", *map(str, arguments)]
    variables = os.environ | (environment or {})
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=ROOT, env=variables, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read().decode(errors='replace')}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)


def process(method: str, source: Path, *, cold: bool = False) -> Cost:
    """Take a CSV file to a new store, or to a Parquet file for the other methods."""
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "result")
        if method != OURS:
            return run("benchmarks.jobs", method, source, target)
        caches = {name: str(Path(folder, name)) for name in CACHE_VARIABLES if cold}
        arguments = ["detect", source, "--store", target, "--no-machine-tags"]
        return run("eventlens", *arguments, environment=caches)


def summary(costs: list[Cost]) -> list[str]:
    seconds = [cost.seconds for cost in costs]
    return [
        f"{median(seconds):.2f}",
        f"{min(seconds):.2f}–{max(seconds):.2f}" if len(costs) > 1 else "",
        f"{median(cost.cpu_seconds for cost in costs):.2f}",
        f"{max(cost.peak_bytes for cost in costs) / 2**20:,.0f}",
    ]


def ratio(costs: dict[str, list[Cost]], slower: str, faster: str) -> str:
    """The median of each round's ratio, which a machine's changing load disturbs least."""
    if slower not in costs or faster not in costs:
        return ""
    rounds = zip(costs[slower], costs[faster], strict=True)
    return f"{median(a.seconds / b.seconds for a, b in rounds):.2f}"


def compare(name: str, source: Path, peer: str, options: argparse.Namespace) -> list[list[str]]:
    costs: dict[str, list[Cost]] = {m: [] for m in ("floor", peer, OURS) if m in options.only}
    # Round 0 fills the caches, of the disk and of code that only large inputs reach.
    for round_ in range(options.rounds + 1):
        for method, measured in costs.items():
            if round_:
                measured.append(process(method, source))
                note(f"{name}, round {round_}: {method} took {measured[-1].seconds:.2f} s")
            elif method == peer:
                run("benchmarks.peers")
            else:
                process(method, source)
    name += f" ({source.stat().st_size / 1e6:,.0f} MB)"
    return [
        [name, method, *summary(runs), ratio(costs, method, "floor"), ratio(costs, peer, method)]
        for method, runs in costs.items()
    ]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows of each input")
    parser.add_argument("--csv", type=Path, help="simulated photos generated earlier")
    parser.add_argument("--data", type=Path, help="the folder of the real sets, to copy them too")
    parser.add_argument("--inputs", nargs="+", choices=list(PEERS), help="only these")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each process")
    parser.add_argument("--only", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--no-first-run", action="store_true", help="skip the run with no caches")
    options = parser.parse_args(arguments)
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not hasattr(os, "wait4"):
        parser.error("measuring a process's memory needs Linux, macOS or another Unix")
    inputs = options.inputs or (list(PEERS) if options.data else ["simulated"])
    if not options.data and set(inputs) != {"simulated"}:
        parser.error("real inputs need --data")

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        for kind in inputs:
            name, source = f"{kind}, {options.rows:,} rows", large
            if kind != "simulated":
                run("benchmarks.jobs", "copy", kind, options.data.resolve(), options.rows, large)
            elif options.csv:
                name, source = options.csv.name, options.csv.resolve()
            else:
                run("benchmarks.jobs", "generate", options.rows, large)
            rows += compare(name, source, PEERS[kind], options)
        if OURS in options.only:
            run("benchmarks.jobs", "generate", SMALL, small)
            warm = [process(OURS, small) for _ in range(options.rounds + 1)][1:]
            rows.append([f"{SMALL} rows", OURS, *summary(warm), "", ""])
            if not options.no_first_run:
                first = process(OURS, small, cold=True)
                rows.append([f"{SMALL} rows, empty caches", OURS, *summary([first]), "", ""])
    figures = ["Seconds", "Range", "CPU seconds", "Peak MiB", "Time ÷ floor's", "Speed ÷ peer's"]
    print_table(["Input", "Process", *figures], rows)


if __name__ == "__main__":
    main()
