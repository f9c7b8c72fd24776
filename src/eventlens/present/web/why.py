"""Why an item is in its event: what it has in common with the other members.

These are facts about the stored event. The model's weights need the whole store, and are left to
`eventlens explain`.
"""

from typing import Any

import polars as pl

from eventlens.base.distances import km_to
from eventlens.base.spans import span_in_words
from eventlens.present.web.backend import Backend
from eventlens.present.web.details import words_of
from eventlens.present.web.models import Signal, Why
from eventlens.store.edits.log import GROUPING
from eventlens.store.identity import KEY
from eventlens.store.shown import BURST, STACK, TIME, amended

NEIGHBOURS, WORDS = 500, 6
_HAS_CLOCK = pl.col(TIME).is_not_null() & ~pl.col("precision").is_in(
    ["day", "month", "year"]
).fill_null(False)


def why(store: Backend, event: int, key: int) -> Why:
    members = amended(store.stored_members([event])).sort(TIME, KEY, nulls_last=True)
    members = members.with_columns(_has_clock=_HAS_CLOCK)
    row = (members[KEY] == key).arg_true()[0]
    item, others = members.row(row, named=True), members.filter(pl.col(KEY) != key)
    sentences, evidence = ["It is the only item of its event."], {}
    if others.height:
        near = members[max(0, row - NEIGHBOURS) : row + NEIGHBOURS]
        sentences = [_summary(item, members)]
        evidence = _evidence(item, others, _shared_words(near, min(row, NEIGHBOURS)))
    edits = (edit for edit in store.edits() if edit.kind in GROUPING and not edit.undone)
    if any(event in (edit.event, edit.other) for edit in edits):
        sentences.append("This event was corrected by hand, which may be why.")
    signals = [Signal(signal=name, evidence=text) for name, text in evidence.items()]
    return Why(summary=" ".join(sentences), signals=signals)


def _summary(item: dict[str, Any], members: pl.DataFrame) -> str:
    if item[TIME] is None:
        return "It has no date. Such a picture joins the event that it looks like, or its folder's."
    # Each run numbers its bursts anew, so the number alone may be another's too.
    same = (pl.col(name).eq_missing(item[name]) for name in (BURST, "user", "device"))
    times = members.filter("_has_clock", *same)[TIME]
    if item[BURST] is None or not item["_has_clock"] or len(times) < 2:
        return f"It is in one event with {_others(members.height - 1)}."
    seconds = (times - times[0]).dt.total_seconds()
    run = f"It is one of {len(times):,} items in a row"
    if item["user"] or item["device"]:
        run += f" from the same {'camera' if item['device'] else 'author'}"
    if seconds[-1] < 10 * 60 or len(times) == 2:
        return f"{run}, within {span_in_words(seconds[-1])}. Such a run is kept together."
    pause = span_in_words(seconds.diff().sort()[-1])
    return (
        f"{run}. They go on for {span_in_words(seconds[-1])}, and the longest pause is {pause}. "
        "Such a run is kept together."
    )


def _evidence(item: dict[str, Any], others: pl.DataFrame, words: list[str]) -> dict[str, str]:
    def sharing(column: str) -> int:
        return 0 if item.get(column) is None else int((others[column] == item[column]).sum())

    evidence = {}
    clocked = others.filter("_has_clock")
    if item["_has_clock"] and clocked.height:
        seconds = clocked.select((pl.col(TIME) - item[TIME]).dt.total_seconds().abs().min()).item()
        evidence["time"] = f"{span_in_words(seconds).capitalize()} from the closest other item"
    elif item[TIME] and not item["_has_clock"]:
        evidence["time"] = f"Only its {item['precision']} is known"
    if item["lat"] is not None and others["lat"].count():
        km = others.select(km_to(item["lat"], item["lon"]).min()).item()
        distance = f"{km * 1000:.0f} m" if km < 1 else f"{km:,.1f} km"
        away = "At the same spot as another" if km < 0.001 else f"{distance} from the nearest other"
        evidence["place"] = f"{away} item"
    if words:
        evidence["words"] = f"Others here also say {', '.join(f'“{word}”' for word in words)}"
    if count := sharing("user"):
        evidence["people"] = f"The same as for {_others(count)} here"
    if count := sharing("folder"):
        evidence["folder"] = f"The same as for {_others(count)} here"
    if count := sharing(STACK):
        evidence["pixels"] = f"Nearly the same picture as {_others(count)}"
    return evidence


def _others(count: int) -> str:
    return f"{count:,} other item{'' if count == 1 else 's'}"


def _shared_words(near: pl.DataFrame, row: int) -> list[str]:
    """Those of the row's words that the most of its neighbours use too."""
    words = words_of(near)
    own = words.filter(pl.col("row") == row)
    counts = words.join(own, "word", "semi").group_by("word").len().filter(pl.col("len") > 1)
    return counts.sort("len", "word", descending=[True, False])["word"].head(WORDS).to_list()
