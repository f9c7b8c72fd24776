"""Replay real streams in their own time, and see what `now` ranks first and what alerts.

python -m benchmarks.now --data DIR [dutch] [planted]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from eventlens import Collection

MINUTE = timedelta(minutes=1)
POWER_CUT, ITS_WORDS = datetime(2015, 3, 27, 9, 38), "(?i)stroom"
# Invented news, each told in 25 ways.
SUBJECTS = {
    "ferry": ("ferry", "aground", "Tarbert", "passengers", "lifeboat", "rocks"),
    "blast": ("refinery", "explosion", "Valmora", "smoke", "evacuated", "sirens"),
    "bridge": ("bridge", "collapsed", "Kestwick", "river", "cars", "rescue"),
}
FILLERS = ("just heard", "wow", "can anyone confirm", "my sister says", "oh no", "look", "so sad")


def read_posts(path: Path) -> pl.DataFrame:
    posts = pl.read_csv(path, schema_overrides={"id": pl.String})
    return posts.with_columns(at=pl.col("created_at").str.head(19).str.to_datetime()).sort("at")


def replay(posts: pl.DataFrame, ends: list[datetime]) -> Iterator[tuple[datetime, pl.DataFrame]]:
    """Watch one batch up to each of the `ends`, print its alerts, and give what is rising."""
    with tempfile.TemporaryDirectory() as folder:
        path, collection = Path(folder, "posts.jsonl"), Collection(Path(folder, "store"))
        done, alerts, took = 0, 0, []
        for end in ends:
            batch = posts[done:].filter(pl.col("at") <= end)
            done += batch.height
            if batch.is_empty():
                continue
            with path.open("ab") as file:
                batch.drop("at").write_ndjson(file)
            for alert in collection.alerts(path, once=True):
                alerts += 1
                print("  alert:", alert, flush=True)
            started = time.perf_counter()
            rising = collection.now().events
            took.append(time.perf_counter() - started)
            yield end, rising
        print(f"{alerts} alerts; `now` took {pl.Series(took).median():.3f} s in the median")


def every(minutes: float, first: datetime, last: datetime) -> list[datetime]:
    return pl.datetime_range(first, last, minutes * MINUTE, eager=True).to_list()


def rank_of(rising: pl.DataFrame, pattern: str) -> int | None:
    found = rising["headline"].str.contains(pattern).arg_true()
    return found[0] + 1 if len(found) else None


def dutch(data: Path, minutes: int) -> None:
    posts = read_posts(data / "posts/dutch-stream/items.csv.gz")
    of_cut = posts.filter(pl.col("at") >= POWER_CUT, pl.col("text").str.contains(ITS_WORDS))
    tenth = of_cut["at"][9]
    ends = every(minutes, posts["at"][0], posts["at"][-1] + minutes * MINUTE)
    ends += every(1, tenth - 3 * MINUTE, tenth + 10 * MINUTE)
    ends += every(min(minutes, 20), tenth + 20 * MINUTE, posts["at"][-1])
    print(f"The power cut's tenth post is of {tenth}.")
    for end, rising in replay(posts, sorted(ends)):
        if POWER_CUT <= end <= POWER_CUT + 360 * MINUTE:
            print(f"{end:%H:%M:%S} rank {rank_of(rising, ITS_WORDS)} of {rising.height}")


def planted(data: Path, minutes: int) -> None:
    posts = read_posts(data / "tweets/day.csv.gz")
    starts = {name: datetime(2012, 10, 10, 2 + 9 * n, 15) for n, name in enumerate(SUBJECTS)}
    rows = [
        {
            "id": f"{name}{n}",
            "user": f"{name}{n}",
            "at": (at := start + n * MINUTE / 5),
            "created_at": f"{at.isoformat()}Z",
            "text": f"{FILLERS[n % 7]} {words[0]} {words[1 + n % 2]} {words[3 + n % 3]}",
        }
        for (name, words), start in zip(SUBJECTS.items(), starts.values(), strict=True)
        for n in range(25)
    ]
    posts = pl.concat([posts, pl.DataFrame(rows)], how="diagonal").sort("at")
    checks = {start + 5 * MINUTE: name for name, start in starts.items()}
    ends = every(4 * minutes, posts["at"][0], posts["at"][-1] + 4 * minutes * MINUTE)
    for end, rising in replay(posts, sorted([*ends, *starts.values(), *checks])):
        if name := checks.get(end):
            rank = rank_of(rising, f"(?i){SUBJECTS[name][0]}")
            print(f"{end:%H:%M} {name}: rank {rank} of {rising.height}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--minutes", type=int, default=15, help="stream time to a batch")
    parser.add_argument("parts", nargs="*", default=["dutch", "planted"])
    given = parser.parse_args()
    for part in given.parts:
        {"dutch": dutch, "planted": planted}[part](given.data, given.minutes)


if __name__ == "__main__":
    main()
