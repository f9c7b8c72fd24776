"""What each command prints."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import polars as pl

from eventlens.base.choices import UNKNOWN, StoryKind
from eventlens.base.offsets import format_offset
from eventlens.base.settings import Settings
from eventlens.cli.terminal import counted, say, say_json, say_table, shorten, warn
from eventlens.collection import Collection
from eventlens.event import Event, Story
from eventlens.present.export import as_exported
from eventlens.store.runs import Run
from eventlens.store.snapshot import read

if TYPE_CHECKING:
    from eventlens.evaluate.chance import ChanceCheck
    from eventlens.evaluate.scores import ClassScores, Scores
    from eventlens.run.replay.explaining import Explanation

TOP_EVENTS, TOP_STORIES = 15, 5
LONGEST_HEADLINE = 100
TOP_CAMERAS = 5
TOP_MAPPINGS = 5
MOST_ROWS = 500_000
# Items that a run kept out on purpose, by their key in `InputRecord.others`.
LEFT_OUT = {
    "locked": "locked",
    "hidden": "hidden",
    "archived": "archived",
    "trashed": "trashed",
    "gone": "locked or deleted in Immich",
    "messages": "from private messages",
    "removed": "removed earlier",
}


def bounded(table: pl.DataFrame) -> pl.DataFrame:
    if table.height > MOST_ROWS:
        warn(f"These are the first {MOST_ROWS:,}. `eventlens export` writes them all.")
    return table.head(MOST_ROWS)


def as_json(value: Any) -> None:
    if isinstance(value, pl.DataFrame):
        say_json(as_exported(value).write_json())
    else:
        say_json(json.dumps(value, default=_jsonable, ensure_ascii=False))


def _jsonable(value: Any) -> Any:
    if isinstance(value, pl.DataFrame):
        return json.loads(as_exported(value).write_json())
    if isinstance(value, Settings):
        return dict(value)
    if is_dataclass(value):
        return vars(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def run_summary(collection: Collection, run: Run) -> None:
    from eventlens.query.series.graph import (
        periods_if_quick,  # No other listing waits for this import.
    )

    counts = run.counts
    say(
        f"{counted(counts.items, 'item')}, {counted(counts.users, 'user')} -> "
        f"{counted(counts.events, 'event')}, "
        f"{counts.shared_events:,} of them shared by several users"
    )
    top = collection.events(limit=TOP_EVENTS)
    if top.is_empty():
        top = collection.events(all=True, limit=TOP_EVENTS)
    if top.height:
        events(top, indent="  ", marks=read(collection.store, periods_if_quick))
    if (stories := collection.stories(min_events=2, limit=TOP_STORIES)).height:
        say("Stories of several events (`eventlens stories` lists more):")
        events(stories, indent="  ")
    if run.inputs and (counts.added != counts.items or counts.unchanged):
        say(
            f"This run: {counts.added:,} new, {counts.updated:,} updated, "
            f"{counts.unchanged:,} already known or repeated."
        )
    _mappings(run.inputs)
    _method(run.settings)
    if run.settings.prune:
        say(f"Removed {counted(counts.removed, 'item')} that had no file left in these inputs.")
    elif counts.removed:
        say(f"Removed {counted(counts.removed, 'item')} that the inputs delete.")
    _corrections(collection.cameras(corrected=True))
    if counts.filtered:
        say(f"{counted(counts.filtered, 'row')} fell outside --from, --to or --bbox.")
    others = sum((Counter(source.get("others", {})) for source in run.inputs), Counter[str]())
    left_out = {kind: n for kind, n in others.items() if kind in LEFT_OUT and n}
    if rest := sorted((+others).keys() - left_out.keys()):
        say(f"Not items: {', '.join(f'{others[kind]:,} {kind}' for kind in rest)}.")
    if left_out:
        say(f"Left out: {', '.join(f'{n:,} {LEFT_OUT[kind]}' for kind, n in left_out.items())}.")
    if counts.undated:
        say(f"{counted(counts.undated, 'item')} without a time: kept, in no event.")
    if run.report:
        say(
            f"{counted(counts.unreadable, 'unreadable row')} and "
            f"{counted(counts.bad_fields, 'bad field')}: see {run.report}"
        )


def events(
    table: pl.DataFrame, indent: str = "", marks: Mapping[Any, str] | None = None, marked: str = ""
) -> None:
    """Events, or stories with their headlines below their names."""
    are_stories = "events" in table.columns
    sizes = ["events"] * are_stories + ["items", "users"]
    lines: list[Sequence[object]] = [("id", *sizes, "type", "name", marked)]
    for row in table.iter_rows(named=True):
        type = row["kind"] if row.get("kind") == StoryKind.trip else row["type"]
        counts = (f"{row[name]:,}" for name in sizes)
        mark = (marks or {}).get(row["id"])
        lines.append((row["id"], *counts, "-" if type == UNKNOWN else type, row["name"], mark))
        if are_stories and row["headline"]:
            lines.append([*[None] * 5, "  " + shorten(row["headline"], LONGEST_HEADLINE), None])
    say_table(lines, ">" * (1 + len(sizes)) + "<<<", indent)


def _mappings(inputs: list[dict[str, Any]]) -> None:
    """How each table was read. Tables that were read alike share their lines."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for source in inputs:
        lines = []
        if pairs := [f"{field}={name}" for field, name in source.get("columns", {}).items()]:
            lines.append(f"Columns of {{}}: {', '.join(pairs)}")
        if unused := [f"{name} (a {kind}?)" for name, kind in source.get("unused", {}).items()]:
            lines.append(f"  Not used: {', '.join(unused)}. --column FIELD=COLUMN picks a column.")
        if pairs and source.get("encoding"):
            lines.append(f"  Read as {source['encoding']}. --encoding NAME picks another.")
        if pairs:
            alike.setdefault(tuple(lines), []).append(PurePath(source["source"]).name)
    for (first, *rest), names in list(alike.items())[:TOP_MAPPINGS]:
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        for line in (first.replace("{}", names[0] + more, 1), *rest):
            say(line)
    if len(alike) > TOP_MAPPINGS:
        say("`eventlens runs --json` has the columns of the other tables.")


def _method(settings: Settings) -> None:
    """A store keeps its method, so a run may use one that it was not given."""
    parts = [f"{name}={value}" for name, value in settings.tuning.items()]
    parts += ["a trained model"] if settings.model else []
    if parts or settings.method != "auto":
        say(f"Method: {', '.join([settings.method, *parts])}.")


def listing(table: pl.DataFrame, shown: int | None, hides_small: bool) -> None:
    if table.is_empty():
        noun = "stories" if "events" in table.columns else "events"
        say(f"No {noun} match." + (" --all includes the small ones." if hides_small else ""))
        return
    events(table[:shown])
    if shown and table.height > shown:
        warn(f"These are the first {shown}. --limit N lists more, and --json all of them.")


def events_of(story: Story) -> None:
    say()
    top = story.event_rows.top_k(TOP_EVENTS, by=["significance", "id"])
    events(top.sort("start", "id", nulls_last=True), indent="  ")
    if more := story.events - top.height:
        say(f"  ... and {counted(more, 'smaller event')}: eventlens events --story {story.id}")


def event(event: Event | Story, collection: Collection) -> None:
    centre = None if event.lat is None else f"{event.lat:.5f}, {event.lon:.5f}"
    span = " to ".join(t.isoformat(" ", "minutes") for t in (event.start, event.end) if t)
    # A bare date is no midnight, and the name already gives it.
    only_dates = (event.members["precision"] != "time").fill_null(False).all()
    guests = event.members.height - event.items
    facts = {
        "id": event.id,
        "headline": event.headline,
        "story": _story(event, collection),
        "time": None if only_dates else span or "undated",
        "place": " · ".join(filter(None, [event.place, centre])),
        "size": f"{counted(event.items, 'item')}, {counted(event.users, 'known user')}",
        "type": event.type,
        "shares": counted(guests, "more item") + " of other events" if guests else None,
        "kind": ", ".join(filter(None, [event.reach, event.audience])),
        "tags": ", ".join(event.tags),
        "significance": f"{event.significance:.2f}",
        "confidence": None if event.confidence is None else f"{event.confidence:.0%}",
    }
    say(event.name)
    say_table([fact for fact in facts.items() if fact[1]], "<<", "  ")
    _corrections(event.cameras, "  ")


def _story(event: Event | Story, collection: Collection) -> str | None:
    if isinstance(event, Story) and event.events == 1:
        return f"of event {event.event_rows['id'][0]} alone"
    if isinstance(event, Story):
        return ", ".join(filter(None, [event.kind, counted(event.events, "event")]))
    for story in collection.stories(story=event.story, min_events=2).iter_rows(named=True):
        return f"{story['id']}, {story['name']} ({counted(story['events'], 'event')})"
    return None


def item_lines(members: pl.DataFrame, limit: int) -> None:
    """A line for each item, or for the first of each stack of near-duplicates."""
    has_pictures = {"picture", "stack", "gps_time"} <= set(members.columns)
    stack = pl.col("stack") if has_pictures else pl.repeat(None, pl.len(), dtype=pl.Int32)
    stacks = members.select(stack=stack).select(
        first=pl.col("stack").is_null() | pl.col("stack").is_first_distinct(),
        size=pl.when(pl.col("stack").is_null()).then(1).otherwise(pl.len().over("stack")),
    )
    shown = as_exported(members.filter(stacks["first"]).head(limit))
    sizes = stacks.filter("first")["size"].head(limit)
    rows = [("item", "time", "user", "words")]
    for item, size in zip(shown.iter_rows(named=True), sizes, strict=True):
        is_file = has_pictures and item["id"] == item["picture"] and item["path"]
        name = PurePath(item["path"]).name if is_file else item["id"]
        alike = f" (+{size - 1} alike)" if size > 1 else ""
        words = shorten(item["title"] or item["tags"] or item["description"] or "", 60)
        if isinstance(others := item.get("other_events"), list):
            alike += f" (in events {', '.join(map(str, sorted([item['event'], *others])))})"
        rows.append((name + alike, item["taken"] or item["uploaded"], item["user"], words))
    say_table(rows, "<<<<", "  ")
    if more := members.height - int(sizes.sum()):
        say(f"  ... and {more:,} more (--limit N)")


def cameras(table: pl.DataFrame) -> None:
    if table.is_empty():
        say("No item names a camera or a user.")
        return
    rows = [
        (camera, f"{items:,}", _correction(seconds, evidence), evidence)
        for camera, _, _, items, seconds, evidence, _ in table.rows()
    ]
    say_table([("camera", "items", "correction", "evidence"), *rows], "<>><")


def _correction(seconds: int | None, evidence: str | None) -> str:
    if seconds is None:
        return "possible" if evidence else "none"
    return format_offset(seconds)


def _corrections(table: pl.DataFrame, indent: str = "") -> None:
    moved = table.filter(pl.col("seconds") != 0)
    for camera, seconds, evidence in moved[:TOP_CAMERAS, ["camera", "seconds", "evidence"]].rows():
        say(f"{indent}Clock of {camera} corrected by {format_offset(seconds)}: {evidence}")
    if moved.height > TOP_CAMERAS:
        say(f"{indent}... and {moved.height - TOP_CAMERAS:,} more: see `eventlens cameras`")


def explanation(explanation: "Explanation") -> None:
    say(explanation.summary)
    signals = explanation.signals.select("signal", "weight", "evidence").rows()
    if signals:
        rows = [(name, _effect(weight), f"{weight:+z.2f}", text) for name, weight, text in signals]
        say_table([("signal", "speaks", "weight", "evidence"), *rows], "<<><", "  ")
        total = sum(weight for _, weight, _ in signals)
        say(f"The weights add up to {total:+.2f}. Over 0, together is likelier than apart.")


def _effect(log_odds: float) -> str:
    """A weight of 2 makes the odds seven times as high."""
    if abs(log_odds) < 0.1:
        return "neither way"
    strength = "a little " if abs(log_odds) < 0.7 else "strongly " if abs(log_odds) >= 2 else ""
    return strength + ("for" if log_odds > 0 else "against")


def scores(scores: "Scores | ClassScores") -> None:
    measures = dict(vars(scores))
    measures |= {f"f1 of {name}": f1 for name, f1 in measures.pop("class_f1", {}).items()}
    rows = [
        (name.replace("_", " "), f"{value:.4f}" if isinstance(value, float) else f"{value:,}")
        for name, value in measures.items()
        if value is not None
    ]
    say_table(rows, "<>")


def check(result: "ChanceCheck") -> None:
    say(
        f"{counted(result.joins, 'join')} in {counted(result.shared_events, 'shared event')}, "
        f"among {counted(result.users, 'known user')}"
    )
    if result.chance_share is None or result.interval is None:
        say(f"No chance share. {result.caveat}")
    else:
        interval = "95% interval {:.1%} to {:.1%}".format(*result.interval)
        say(f"Chance share: {result.chance_share:.1%} ({interval}, from {result.draws} draws)")
        if result.caveat:
            say(result.caveat)
    if result.draws and result.sampled:
        say(f"The draws take a sample of time, with {counted(result.sampled, 'item')}.")


def runs(runs: list[Run]) -> None:
    rows = [
        (
            run.id,
            f"{run.finished:%Y-%m-%d %H:%M}",
            *(f"{n:,}" for n in (run.counts.added, run.counts.updated, run.counts.unreadable)),
            *(f"{n:,}" for n in (run.counts.items, run.counts.events)),
            "generated demo" if run.demo else _sources(run),
        )
        for run in runs
    ]
    header = ("run", "finished (UTC)", "new", "updated", "unreadable", "items", "events", "inputs")
    say_table([header, *rows], "><>>>>><")


def _sources(run: Run) -> str:
    names = [source["source"] for source in run.inputs]
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
