"""How often an event's name shares a word with the title that its owner gave the album."""

import argparse
from pathlib import Path

import polars as pl

from benchmarks.report import print_table
from eventlens.base.event_columns import SEPARATOR
from eventlens.base.text.tokens import fold
from eventlens.base.text.words import index_words
from eventlens.describe import describe_events
from eventlens.detection.pipeline import find_events
from eventlens.evaluate.real_sets import LABELLED, load_set
from eventlens.read import read_table

ALBUMS = "libraries/flickr-albums"


def name_albums(data: Path) -> pl.DataFrame:
    """Each album's `user` and `event_name`, and the `name` of the event with most of its photos."""
    items = load_set(data, ALBUMS)
    words = index_words(items)
    members = find_events(items, words).members
    events, _ = describe_events(items, words, members)
    truth = read_table(data / LABELLED[ALBUMS][1]).select("id", "event_name", album="event")
    return (
        items.select("id", "user", members["event"])
        .join(truth, "id")
        .group_by("album")
        .agg(pl.min("user"), pl.first("event_name"), pl.col("event").mode().min())
        .join(events.select("event", "name"), "event")
    )


def judge(albums: pl.DataFrame) -> pl.DataFrame:
    """Add whether the `what` or the `whole` name shares a word, and the album's `half`."""

    def shares(name: pl.Expr) -> pl.Expr:
        ours, theirs = (
            fold(text).str.extract_all(r"\p{L}{4,}") for text in (name, pl.col("event_name"))
        )
        return ours.list.set_intersection(theirs).list.len() > 0

    tuned_on = pl.col("user").rank("dense") % 2 == 0
    return albums.with_columns(
        what=shares(pl.col("name").str.split(SEPARATOR).list.first()),
        whole=shares(pl.col("name")),
        half=pl.when(tuned_on).then(pl.lit("Users tuned on")).otherwise(pl.lit("Other users")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of the real sets")
    albums = judge(name_albums(parser.parse_args().data))
    rows = (
        pl.concat([albums.sort("half"), albums.with_columns(half=pl.lit("All"))])
        .group_by("half", maintain_order=True)
        .agg(pl.len(), pl.mean("whole", "what"), letters=pl.col("name").str.len_chars().mean())
    )
    print_table(
        ("Albums of", "Albums", "Whole name", "Without place and date", "Mean letters"),
        [
            (half, str(n), f"{a:.1%}", f"{b:.1%}", f"{size:.0f}")
            for half, n, a, b, size in rows.rows()
        ],
    )


if __name__ == "__main__":
    main()
