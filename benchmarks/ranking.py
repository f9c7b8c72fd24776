"""Does significance put occasions first? `python -m benchmarks.ranking --data DIR [--top SET]`"""

import argparse
from pathlib import Path

import polars as pl

from eventlens.base.text.words import index_words
from eventlens.describe import describe_events
from eventlens.detection.pipeline import find_events
from eventlens.evaluate.real_sets import load_items
from eventlens.read import read_table

JUDGED, CHATTER = "posts/dutch", "none"
CITIES = ("cities/dresden/items.csv.gz", "lyon/with-users.csv.gz")
TOP, FEWEST_ITEMS, RESAMPLES = 30, 3, 1000


def area_under_roc(score: pl.Series, is_event: pl.Series) -> float:
    """The chance that an event outranks a piece of chatter. A tie counts for half."""
    events, others = int(is_event.sum()), int((~is_event).sum())
    return (
        (float(score.rank().filter(is_event).sum()) - events * (events + 1) / 2) / events / others
    )


def detect(items: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The members and the events."""
    words = index_words(items)
    members = find_events(items, words).members
    return members, describe_events(items, words, members)[0]


def judge(data: Path) -> dict[str, pl.DataFrame]:
    """`significance` and `is_event` of each unit, for three ways to choose the units."""
    items = load_items(data / JUDGED / "items.csv.gz")
    truth = items.select("id").join(
        read_table(data / JUDGED / "truth.csv"), "id", "left", maintain_order="left"
    )
    is_event = truth["kind"] != CHATTER
    members, events = detect(items)
    given = members.with_columns(event=truth["candidate"].rank("dense").cast(pl.Int32) - 1)
    candidates = describe_events(items, index_words(items), given)[0]

    def label(members: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
        votes = members.select("event", is_event=is_event).group_by("event").mean()
        labelled = events.join(votes, "event", maintain_order="left")
        return labelled.select("items", "significance", pl.col("is_event") > 0.5)

    found = label(members, events)
    return {
        f"Detected events of {FEWEST_ITEMS} or more posts": found.filter(
            pl.col("items") >= FEWEST_ITEMS
        ),
        "All detected events": found,
        "The set's own candidates": label(given, candidates),
    }


def report(data: Path) -> None:
    print(
        f"| {JUDGED} | Units | Real | Area under the ROC curve | 95% interval |\n"
        + "|---" * 5
        + "|"
    )
    for name, units in judge(data).items():
        draws = (units.sample(fraction=1, with_replacement=True, seed=n) for n in range(RESAMPLES))
        areas = pl.Series([area_under_roc(d["significance"], d["is_event"]) for d in draws])
        area = area_under_roc(units["significance"], units["is_event"])
        interval = f"{areas.quantile(0.025):.2f} to {areas.quantile(0.975):.2f}"
        print(f"| {name} | {units.height} | {units['is_event'].sum()} | {area:.3f} | {interval} |")
    print(f"\n| City | Events of several people in the top {TOP} |\n|---|---|")
    for city in CITIES:
        top = detect(load_items(data / city))[1].top_k(TOP, by="significance")
        print(f"| {city} | {(top['users'] > 1).sum()} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the real sets")
    parser.add_argument("--top", metavar="SET", help="list a set's first events, to be read")
    options = parser.parse_args()
    if not options.top:
        report(options.data)
        return
    events = detect(load_items(options.data / options.top / "items.csv.gz"))[1]
    top = events.sort("significance", descending=True).head(TOP)
    for significance, items, users, name in top["significance", "items", "users", "name"].rows():
        print(f"{significance:7.1f} {items:6} {users:6}  {name}")


if __name__ == "__main__":
    main()
