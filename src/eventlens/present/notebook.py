"""Events and items as HTML, for Jupyter and other notebooks. It loads nothing and has no script."""

from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.text.captions import plain_caption
from eventlens.present.export import as_exported
from eventlens.present.templates import render
from eventlens.query.finding import members_of
from eventlens.query.summary.stored import summarize_members
from eventlens.store.snapshot import Snapshot, read

# A notebook keeps every thumbnail in its file.
MOST_EVENTS, MOST_ITEMS = 10, 60
_HEADING = ("id", "name", "items", "users", "type")
_CARD = ("id", "user", "taken", "precision", "uploaded", "title", "description", "tags", "path")


@dataclass(frozen=True)
class Gallery:
    """What a notebook shows. Elsewhere, write its `html` into a page."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html


def gallery(store: Snapshot, table: pl.DataFrame, n: int) -> Gallery:
    """A table of items, or one of events or stories with a summary of `n` items each."""
    if set(_CARD) <= set(table.columns):
        cards = _cards(store, table.head(MOST_ITEMS))
        return _render([(None, cards)], len(cards), table.height, "items")
    if not set(_HEADING) <= set(table.columns):
        raise InputError("give a table of events, stories or items, with all of its columns")
    sections = []
    for event in table.head(MOST_EVENTS).iter_rows(named=True):
        members = members_of(store, event["id"])
        picks = summarize_members(store, members, n) if members.height else members
        sections.append((event, _cards(store, picks)))
    noun = "stories" if table.schema["id"] == pl.String else "events"
    return _render(sections, len(sections), table.height, noun)


def of_event(folder: Path, event: dict[str, Any]) -> Gallery:
    shown = [*_HEADING, "headline", "events"]
    table = pl.DataFrame([{name: event[name] for name in shown if name in event}])
    return read(folder, lambda store: gallery(store, table, n=12))


def headings(events: pl.DataFrame) -> Gallery:
    """The first events by name alone, where no store holds their pictures."""
    sections: list[Any] = [(event, []) for event in events.head(MOST_EVENTS).to_dicts()]
    return _render(sections, len(sections), events.height, "events")


def _cards(store: Snapshot, items: pl.DataFrame) -> list[dict[str, str]]:
    cards = []
    ids = items.get_column("picture", default=pl.repeat(None, items.height, eager=True))
    with store.pictures() as pictures:
        for row, id in zip(as_exported(items.select(_CARD)).to_dicts(), ids, strict=True):
            jpeg = pictures.thumbnail(id) if isinstance(id, str) else None
            words = plain_caption(row["title"] or row["description"])
            cards.append(
                {
                    "jpeg": b64encode(jpeg or b"").decode(),
                    "words": words or (row["tags"] or "").replace(",", ", "),
                    "name": PureWindowsPath(row["path"]).name if row["path"] else row["id"],
                    "time": (row["taken"] or row["uploaded"] or "").replace("T", " ")[:16],
                    "user": row["user"] or "",
                }
            )
    return cards


def _render(sections: list[Any], shown: int, total: int, noun: str) -> Gallery:
    return Gallery(render("notebook.html", sections=sections, shown=shown, total=total, noun=noun))
