"""Time a server of our own on loopback, then load it with clients while a `detect` runs."""

import argparse
import json
import os
import random
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import quantiles
from typing import Any
from urllib.parse import urlencode, urlsplit

from benchmarks.report import note, print_table
from eventlens import Collection
from eventlens.evaluate.simulator import simulate

EVENTLENS = (sys.executable, "-m", "eventlens")
ADDED_ITEMS, WARM_UP = 2000, 5
TOKEN = secrets.token_urlsafe()
AUTHORIZATION = {"Authorization": f"Bearer {TOKEN}"}


def plan_requests(store: Path, count: int) -> dict[str, list[str]]:
    """Events are drawn in proportion to their items, and queries from their names and tags."""
    rng, events = random.Random(0), Collection(store).events()
    drawn = rng.choices(events.to_dicts(), events["items"].to_list(), k=count)

    def query(event: dict[str, Any]) -> str:
        words = [*event["name"].split(" · ")[:-1], *event["tags"]]
        return " ".join(rng.sample(words, min(len(words), rng.choice((1, 1, 2)))))

    def searches(path: str) -> list[str]:
        return [f"/api/{path}?{urlencode({'q': query(event)})}" for event in drawn]

    return {
        "search": searches("events"),
        "summary": [f"/api/events/{e['id']}/summary?n={rng.randint(4, 24)}" for e in drawn],
        "listing": [f"/api/events?offset={rng.randrange(1000)}" for _ in drawn],
        "event": [f"/api/events/{event['id']}" for event in drawn],
        "timeline": searches("timeline"),
        "map": searches("map"),
    }


@contextmanager
def serving(store: Path) -> Iterator[tuple[str, int]]:
    """The server's address and process id."""
    command = [*EVENTLENS, "serve", "--store", str(store), "--port", "0"]
    variables = os.environ | {"EVENTLENS_TOKEN": TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as server:
        try:
            assert server.stdout
            yield urlsplit(server.stdout.readline().split()[-1]).netloc, server.pid
        finally:
            server.terminate()


def get(connection: HTTPConnection, path: str) -> Any:
    connection.request("GET", path, headers=AUTHORIZATION)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise HTTPException(f"{response.status} {body[:200]!r}")
    return json.loads(body)


def latencies(address: str, paths: list[str]) -> list[str]:
    milliseconds = []
    with closing(HTTPConnection(address, timeout=60)) as connection:
        for path in paths:
            started = time.perf_counter()
            get(connection, path)
            milliseconds.append(1000 * (time.perf_counter() - started))
    cuts = quantiles(milliseconds[WARM_UP:], n=20)
    return [f"{cuts[9]:.0f}", f"{cuts[18]:.0f}"]


def load(address: str, store: Path, paths: list[str], clients: int, seconds: int) -> Counter[str]:
    """The outcomes of requests sent without a pause until a `detect` has ended."""
    added = store.with_name("added.csv")
    simulate(ADDED_ITEMS, seed=time.time_ns() % 2**31).items.write_csv(added)
    deadline = time.monotonic() + seconds

    def client(seed: int) -> Counter[str]:
        rng, outcomes, left = random.Random(seed), Counter[str](), 3
        with closing(HTTPConnection(address, timeout=60)) as connection:
            while left and time.monotonic() < deadline:
                left -= detect.poll() is not None  # The last few meet the new run.
                try:
                    get(connection, rng.choice(paths))
                    outcomes["answered"] += 1
                except (OSError, HTTPException) as error:
                    outcomes[f"error: {error}"] += 1
                    connection.close()
        return outcomes

    command = [*EVENTLENS, "detect", str(added), "--store", str(store)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as detect:
        with ThreadPoolExecutor(clients) as pool:
            outcomes = sum(pool.map(client, range(clients)), Counter[str]())
        if detect.poll() != 0:
            detect.terminate()
            sys.exit(f"detect failed or took over {seconds} s. Until then: {dict(outcomes)}")
    return outcomes


def state(address: str, pid: int) -> list[str]:
    with closing(HTTPConnection(address, timeout=60)) as connection:
        overview = get(connection, "/api/overview")
    kibibytes = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)]))
    return [str(overview["runs"][-1]["id"]), f"{overview['items']:,}", f"{kibibytes >> 10:,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="it is copied, and stays as it is")
    parser.add_argument("--requests", type=int, default=200, help="of each kind")
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--runs", type=int, default=1, help="of detect under load")
    parser.add_argument("--seconds", type=int, default=120, help="at most, for each run")
    asked = parser.parse_args()
    plans = plan_requests(asked.store, asked.requests + WARM_UP)
    mixed = [path for paths in plans.values() for path in paths]
    with tempfile.TemporaryDirectory() as folder:
        store = shutil.copytree(asked.store, Path(folder, "store"))
        with serving(store) as (address, pid):
            rows = [[kind, *latencies(address, paths)] for kind, paths in plans.items()]
            print_table(["Request", "Median ms", "95th percentile ms"], rows)
            rows = [[*state(address, pid), "", ""]]
            for _ in range(asked.runs):
                outcomes = load(address, store, mixed, asked.clients, asked.seconds)
                answered = outcomes.pop("answered", 0)
                rows.append([*state(address, pid), f"{answered:,}", f"{outcomes.total():,}"])
                for error, count in outcomes.items():
                    note(f"{count} times {error}")
            print_table(["Run", "Items", "Server MiB", "Answered", "Errors"], rows)


if __name__ == "__main__":
    main()
