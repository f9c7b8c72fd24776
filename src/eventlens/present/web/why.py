"""Why an item is in its event: what it has in common with the other members.

These are facts about the stored event. The model's weights need the whole store, and are left to
`eventlens explain`.
"""

import polars as pl

from eventlens.base.distances import km_to
from eventlens.detection.explain import lapse
from eventlens.present.web.details import words_of
from eventlens.present.web.models import Signal, Why
from eventlens.store.identity import KEY
from eventlens.store.shown import BURST, STACK, TIME, amended

NEIGHBOURS, WORDS = 500, 6


def why(stored: pl.DataFrame, key: int) -> Why:
    """`stored` are the rows of `Snapshot.stored_members` for the item's event."""
    members = amended(stored).sort(TIME, KEY, nulls_last=True)
    row = (members[KEY] == key).arg_true()[0]
    item, others = members.row(row, named=True), members.filter(pl.col(KEY) != key)
    if others.is_empty():
        return Why(summary="No other item was linked to it, so it is an event alone.", signals=[])

    def sharing(column: str) -> int:
        return 0 if item.get(column) is None else int((others[column] == item[column]).sum())

    evidence = {}
    if item[TIME] and others[TIME].count():
        seconds = others.select((pl.col(TIME) - item[TIME]).dt.total_seconds().abs().min()).item()
        evidence["time"] = f"this item and the closest other: {lapse(seconds / 3600)}"
    if item["lat"] is not None and others["lat"].count():
        km = others.select(km_to(item["lat"], item["lon"]).min()).item()
        distance = f"{km * 1000:.0f} m" if km < 1 else f"{km:,.1f} km"
        evidence["place"] = f"{distance} from the nearest other item"
    near = members[max(0, row - NEIGHBOURS) : row + NEIGHBOURS]
    if shared := _shared_words(near, min(row, NEIGHBOURS)):
        evidence["words"] = f"shared: {', '.join(shared)}"
    if count := sharing("user"):
        evidence["people"] = f"its user has {_others(count)} here"
    if count := sharing("folder"):
        evidence["folder"] = f"in the same folder as {_others(count)}"
    if count := sharing(STACK):
        evidence["pixels"] = f"a near-duplicate of {_others(count)}"

    summary = f"It was linked to {_others(others.height)}, directly or through their links."
    if item[TIME] is None:
        summary = "An undated picture joins the event that it looks like, or else its folder's."
    elif count := sharing(BURST):
        summary = f"It is of one burst with {_others(count)}, and a burst stays in one event."
    signals = [Signal(signal=name, evidence=text) for name, text in evidence.items()]
    return Why(summary=summary, signals=signals)


def _others(count: int) -> str:
    return f"{count:,} other item{'' if count == 1 else 's'}"


def _shared_words(near: pl.DataFrame, row: int) -> list[str]:
    """Those of the row's words that the most of its neighbours use too."""
    words = words_of(near)
    own = words.filter(pl.col("row") == row)
    counts = words.join(own, "word", "semi").group_by("word").len().filter(pl.col("len") > 1)
    return counts.sort("len", "word", descending=[True, False])["word"].head(WORDS).to_list()
