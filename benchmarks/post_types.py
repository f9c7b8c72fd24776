"""The types of the listed events of `posts/dutch`, by words alone and with the index.

python -m benchmarks.post_types DATA
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import eventlens
from benchmarks.report import note, print_table

# The types that count as right for each `kind`. Incidents and chatter have no type of ours.
RIGHT = {
    "sport": ["sports"],
    "meeting": ["conference", "exhibition", "protest", "other"],
    "entertainment": ["concert", "theater_dance", "exhibition", "fashion", "other"],
    "incident": [],
    "none": ["non_event"],
}


def score(collection: eventlens.Collection, truth: pl.DataFrame) -> dict[str, str]:
    """An event has the kind of most of its posts."""
    posts = collection.items().select("id", "event").join(truth.select("id", "kind"), "id")
    kinds = posts.group_by("event").agg(pl.col("kind").mode().min())
    events = collection.events().join(kinds, left_on="id", right_on="event")
    cells = {}
    for kind, right in RIGHT.items():
        types = events.filter(kind=kind)["type"]
        typed = (types != "unknown").sum()
        cells[kind] = f"{typed} of {len(types)} typed, {types.is_in(right).sum()} right"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "posts/dutch"
    truth = pl.read_csv(folder / "truth.csv", infer_schema=False)
    with TemporaryDirectory() as store:
        collection = eventlens.Collection(store, progress=note)
        collection.add(folder / "items.csv.gz")
        by_words = score(collection, truth)
        collection.index()
        indexed = score(collection, truth)
    rows = [(kind, by_words[kind], indexed[kind]) for kind in RIGHT]
    print_table(("Kind", "By words", "With the index"), rows)


if __name__ == "__main__":
    main()
