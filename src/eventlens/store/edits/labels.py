"""The names, types and covers that users chose.

A name or type, a label, belongs to the items that its event had, and shows on the event that has
most of them now. A labelled row of `events` has MARK and the name's words at the end of its
`terms`, and the table `detected` holds the name and type that it had before.
"""

import sqlite3
from collections.abc import Sequence

import polars as pl

from eventlens.base.event_columns import MARK, SEPARATOR, type_weight
from eventlens.store.edits import log, replaced
from eventlens.store.edits.log import LABELLING, NEW
from eventlens.store.edits.placing import placed, stored_places
from eventlens.store.events import among, replace_events, with_terms
from eventlens.store.runs import Run
from eventlens.store.snapshot import Snapshot

LABELS = pl.Schema({"id": pl.Int64(), "_name": pl.String(), "_type": pl.String()})


def before_run(store: Snapshot) -> None:
    """Format 1 tied labels to ids. Tie those with no `next_key` to their events' present items."""
    db = store.db
    old = db.execute(
        "SELECT edits.id, kind, coalesce(redirects.event, edits.event), name FROM edits "
        "LEFT JOIN redirects ON redirects.id = edits.event "
        f"WHERE kind IN {LABELLING} AND NOT undone AND next_key IS NULL ORDER BY edits.id"
    ).fetchall()
    if not old:
        return
    ids = list({event for _, _, event, _ in old})
    items, hidden = stored_places(store, ids, []), log.hidden(db)
    for edit, _, event, _ in old:
        keys = [*items.filter(event=event)["key"], *hidden.filter(home=event)["key"]]
        db.executemany(f"INSERT INTO edit_items VALUES ({edit}, ?, NULL, NULL)", zip(keys))
        db.execute("UPDATE edits SET next_key = 0 WHERE id = ?", [edit])
    names = {event: name for _, kind, event, name in old if kind == "rename"}
    events = with_terms(store, ids)
    words = _words(pl.Series([names.get(id) for id in events["id"]], dtype=pl.String))
    terms = [
        (terms.replace(f"; {said}", ";", 1) if said else terms) + MARK
        for terms, said in zip(events["terms"], words, strict=True)
    ]
    events = events.with_columns(terms=pl.Series(terms, dtype=pl.String))
    replace_events(db, [events], events["id"].to_list(), store.runs(last=1)[0].id + 1)
    # What was detected is not known until these events are described again.
    db.executemany("INSERT INTO detected VALUES (?, NULL, NULL)", zip(events["id"]))


def after_run(store: Snapshot, run: Run) -> None:
    """Give an edit's events their earlier rows where they had one, and put each label in place."""
    db, counts, edited = store.db, run.counts, placed(store.db)
    if edited is None and (counts.updated or counts.removed or counts.recomputed >= counts.items):
        replaced.forget(db)  # They are out of date, and may quote items that are gone.
    recalled = [] if edited is None else replaced.recall(db, edited.rename({"part": "event"}))
    labels = _labels(store)
    had = [id for (id,) in db.execute("SELECT id FROM detected")]
    if not (ids := list({*had, *labels["id"], *(row["id"].item() for row in recalled)})):
        return
    stored = events = with_terms(store, ids)
    if recalled:
        events = events.update(pl.concat(recalled).drop("story"), "id", include_nulls=True)
    is_labelled = pl.col("terms").str.contains(MARK, literal=True)
    newly = events.filter(~is_labelled)
    described = set(had) - set(events.filter(is_labelled)["id"])
    db.execute(f"DELETE FROM detected {among(list(described))}")
    events = as_detected(db, events)
    db.executemany("INSERT INTO detected VALUES (?, ?, ?)", newly["id", "name", "type"].rows())
    db.execute(f"DELETE FROM detected {among(list(set(ids) - set(labels['id'])))}")
    changed = labelled(events, labels).filter(pl.struct(pl.all()) != stored.to_struct())
    if changed.height:
        replace_events(db, [changed], changed["id"].to_list(), run.id)


def as_detected(db: sqlite3.Connection, events: pl.DataFrame) -> pl.DataFrame:
    """Stored events, with an `id` and any other columns, as they would be without labels."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'detected'").fetchone():
        return events
    if not (rows := db.execute("SELECT id, name, type FROM detected").fetchall()):
        return events
    both = events.join(
        pl.DataFrame(rows, LABELS, orient="row"), "id", "left", maintain_order="left"
    )
    if "name" in events.columns:
        both = both.with_columns(name=pl.coalesce("_name", "name"))
    if "terms" in events.columns:
        both = both.with_columns(pl.col("terms").str.split(MARK).list.first())
    return (typed(both) if "type" in events.columns else both).select(events.columns)


def undetected(db: sqlite3.Connection) -> list[int]:
    """The labelled events of which format 1 kept no detected name."""
    return [id for (id,) in db.execute("SELECT id FROM detected WHERE name IS NULL")]


def pinned_covers(store: Snapshot, events: Sequence[int]) -> dict[int, pl.DataFrame]:
    """For each of `events` that has one, the stored row of the latest cover that is still in it."""
    found = {}
    for event, key in log.covers(store.db):
        if event in events and (item := store.stored_members([event], key=key)).height:
            found[event] = item
    return found


def _labels(store: Snapshot) -> pl.DataFrame:
    """The `_name` and `_type` that each `id` is to show.

    Where labels meet, those whose items a later edit brought in give way, and then the older ones.
    """
    db = store.db
    query = f"SELECT id, kind, name, event FROM edits WHERE kind IN {LABELLING} AND NOT undone"
    schema = {"edit": pl.Int64, "kind": pl.String, "label": pl.String, "first": pl.Int64}
    if (edits := pl.DataFrame(db.execute(query).fetchall(), schema, orient="row")).is_empty():
        return LABELS.to_frame()
    query = f"SELECT edit, key FROM edit_items WHERE edit IN (SELECT id FROM ({query}))"
    items = log.table(db, "edit key", query).join(edits.select("edit", "kind"), "edit")
    items = items.with_columns(size=pl.len().over("edit"))
    moves = log.table(
        db,
        "edit key",
        "SELECT edit, key FROM edits JOIN edit_items ON edit = id "
        f"WHERE kind IN ('merge', 'move') AND NOT undone AND part IS NOT was AND part != {NEW}",
    )
    brought = _covered(items, moves, ["key"]).group_by("edit").agg("later")
    brought_by = {edit: sorted(later, reverse=True) for edit, later in brought.rows()}
    items = items.join(_covered(items, items, ["key", "kind"]), "edit", "anti")

    places = stored_places(store, [], items["key"].unique()).join(log.hidden(db), "key", "left")
    holders = (
        items.join(places.select("key", id=pl.coalesce("event", "home")).drop_nulls(), "key")
        .group_by("edit", "id")
        .len()
        .join(edits, "edit")
        .sort("len", pl.col("id") == pl.col("first"), "id", descending=[True, True, False])
        .unique("edit", keep="first")
    )
    chosen: dict[int, dict[str, str]] = {}
    rows = holders["edit", "id", "kind", "label"].rows()
    for _, id, kind, label in sorted(rows, key=lambda row: (brought_by.get(row[0], []), -row[0])):
        chosen.setdefault(id, {}).setdefault(kind, label)
    shown = [(id, own.get("rename"), own.get("type")) for id, own in chosen.items()]
    return pl.DataFrame(shown, LABELS, orient="row")


def _covered(items: pl.DataFrame, others: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """Each label's `edit` with each `later` edit of `others` that has most of its items."""
    pairs = items.join(others.select(*on, later="edit"), on).filter(
        pl.col("later") > pl.col("edit")
    )
    return pairs.group_by("edit", "later", "size").len().filter(2 * pl.col("len") > pl.col("size"))


def labelled(events: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """A user's name replaces what the event was. Where and when stay current."""
    labels = labels.with_columns(_words=_words(labels["_name"]))
    both = typed(events.join(labels, "id", "left", maintain_order="left"))
    setting = pl.col("name").str.extract(f"({SEPARATOR}.*)").fill_null("")
    return both.with_columns(
        name=pl.coalesce(pl.col("_name") + setting, "name"),
        terms=pl.coalesce(pl.col("terms") + MARK + pl.col("_words"), "terms"),
    ).select(events.columns)


def typed(events: pl.DataFrame) -> pl.DataFrame:
    given = pl.coalesce("_type", "type")
    weight = type_weight(given) / type_weight(pl.col("type"))
    return events.with_columns(pl.col("^significance$") * weight, type=given)


def _words(names: pl.Series) -> pl.Series:
    """Each name's search terms."""
    from eventlens.base.text.tokens import tokenize

    words = dict(tokenize(names).group_by("row").agg(pl.col("token").str.join(" ")).rows())
    return pl.Series([words.get(row, "") for row in range(len(names))], dtype=pl.String)
