"""Items, events and stories as the API shows them: plain text, pictures' addresses, no paths."""

import re
from collections import defaultdict
from pathlib import PureWindowsPath
from typing import Any

import polars as pl

from eventlens.base.event_columns import SEPARATOR, story_numbers
from eventlens.base.items import IS_DOCUMENT, IS_TEXT
from eventlens.base.picture_links import HAS_PICTURE, PICTURE_URL
from eventlens.base.suffixes import VIDEOS
from eventlens.base.text.captions import plain_caption
from eventlens.base.text.tokens import MACHINE_TAG
from eventlens.present.web.backend import Backend
from eventlens.query.summary.duplicates import without_live_videos
from eventlens.read.media.files import suffix_of
from eventlens.store.identity import KEY
from eventlens.store.shown import STACK, TIME, amended, as_members

Row = dict[str, Any]

COVERS, COVER_CANDIDATES = 4, 16
MOST_TAGS = 100
_AS_STORED = ("id", "user", "time", "lat", "lon", "licence")
_FIELDS = (*_AS_STORED, KEY, "event", "title", "description", "tags", "url", "path", "precision")
_OPTIONAL = ("kind", "picture", "stack")

_WEB = r"(?i)^https?://[^\s/]\S*$"
# Sizes up to `b` share a secret, so one's address gives the others'.
_FLICKR = re.compile(
    r"https?://([\w.]+\.static\.?flickr\.com/[\d/]+/\d+_[0-9a-f]+)(?:_[sqtmnwzcb])?\.jpg"
)
_MACHINE = re.compile(MACHINE_TAG)


def show_items(store: Backend, members: pl.DataFrame, loose: str = "photos") -> list[Row]:
    """Rows of `Snapshot.members` as `models.Item`. Those in no event are served at /api/`loose`."""
    is_file = members.schema.get("picture") == pl.String and "kind" in members.columns
    own = [name for name in _OPTIONAL if name in members.columns and (is_file or name != "kind")]
    rows = members.select(*_FIELDS, *own).to_dicts()
    sizes: dict[str, tuple[int, int]] = {}
    if ids := [row["picture"] for row in rows if isinstance(row.get("picture"), str)]:
        with store.pictures() as pictures:
            sizes = pictures.sizes(ids)
    stacks = store.sizes_of([row["stack"] for row in rows if isinstance(row.get("stack"), int)])
    return [_item(row, sizes.get(row.get("picture", "")), stacks, loose) for row in rows]


def show_events(store: Backend, events: pl.DataFrame) -> list[Row]:
    """Rows of a listing or a search as `models.Event`."""
    ids = events["id"].to_list()
    return _with_covers(store, events, dict(zip(ids, ids, strict=True)), ids)


def show_stories(store: Backend, stories: pl.DataFrame) -> list[Row]:
    """Likewise, as `models.Story`. The covers come from each one's largest events."""
    events = store.events_of(stories.select(story_numbers(pl.col("id")))["id"].to_list())
    events = events.sort("items", "id", descending=[True, False])
    largest = events.group_by("story").head(COVERS)["id"].to_list()
    alone = events.filter(pl.col("story").is_unique()).select(id="story", event="id")
    stories = stories.join(alone, "id", "left", maintain_order="left")
    return _with_covers(store, stories, dict(events["id", "story"].rows()), largest)


def what_of(name: str) -> str:
    return name.split(SEPARATOR)[0]


def _with_covers(
    store: Backend, table: pl.DataFrame, id_of: dict[int, Any], sampled: list[int]
) -> list[Row]:
    """`id_of` gives the row of `table` that each event belongs to."""
    sample = amended(store.stored_members(sampled, about=COVER_CANDIDATES))
    sample = sample.with_columns(time=TIME, stack=STACK if STACK in sample.columns else None)
    sample = without_live_videos(sample).sort("time", KEY, nulls_last=True)
    # A screenshot or a document covers only what has nothing else.
    owner = pl.col("event").replace_strict(id_of, default=None)
    sample = sample.filter(~IS_DOCUMENT | IS_DOCUMENT.all().over(owner))
    traits = sample.select(
        "event",
        pictured=HAS_PICTURE.fill_null(False),
        look=pl.coalesce(pl.col("stack").cast(pl.String), "picture", "url", "title", "tags"),
        post=IS_TEXT,
    )
    candidates = defaultdict(list)
    for row, (event, *rest) in enumerate(traits.iter_rows()):
        candidates[id_of[event]].append((row, *rest))
    chosen = [row for rows in candidates.values() for row in _covers(rows)]
    covers = defaultdict(list)
    for event, item in zip(sample["event"][chosen], show_items(store, sample[chosen]), strict=True):
        covers[id_of[event]].append(item)

    pins, pinned_keys = store.pinned_covers(list(id_of)), defaultdict(list)
    for event in sorted(pins):
        [pinned] = show_items(store, as_members(pins[event]))
        pinned_keys[id_of[event]].append(pinned["key"])
        others = [item for item in covers[id_of[event]] if item["key"] != pinned["key"]]
        covers[id_of[event]] = [pinned, *others][:COVERS]

    shown = table.to_dicts()
    for event in shown:
        rows = candidates[event["id"]]
        posts = sum(post and not pictured for _, pictured, _, post in rows)
        event["noun"] = "post" if event["headline"] or 2 * posts > len(rows) else "photo"
        event["what"] = what_of(event["name"])
        event["covers"] = covers[event["id"]]
        event["pinned"] = pinned_keys[event["id"]]
    return shown


def _covers(candidates: list[tuple[Any, ...]]) -> list[int]:
    """Rows that differ, spread over the event: with a picture if any has one, or else words."""
    best = [c for c in candidates if c[1]] or [c for c in candidates if c[2]] or candidates[:1]
    rows = sorted({look: row for row, _, look, _ in reversed(best)}.values())
    count = min(COVERS, len(rows))
    return [rows[(2 * place + 1) * len(rows) // (2 * count)] for place in range(count)]


def _item(row: Row, size: tuple[int, int] | None, stacks: dict[int, int], loose: str) -> Row:
    address = f"/api/events/{row['event']}/items/{row[KEY]}"
    if row["event"] is None:
        address = f"/api/{loose}/{row[KEY]}"
    link = row["url"] if re.match(_WEB, row["url"] or "") else None
    kind = row.get("kind") if row.get("kind") in ("photo", "video") else None
    thumb = full = None
    if link and re.match(PICTURE_URL, link):
        flickr = _FLICKR.fullmatch(link)
        thumb, full = (f"https://{flickr[1]}_{s}.jpg" for s in "nb") if flickr else (link, link)
    elif link and not size and suffix_of(link) in VIDEOS:
        kind, full = "video", link
    if size:
        thumb = f"{address}/thumb?v={row['picture'][:8]}"
    if size or (kind and row.get("picture")):
        full = f"{address}/full"
    tags = (tag for tag in (row["tags"] or "").split(",") if tag and not _MACHINE.match(tag))
    return {name: row[name] for name in _AS_STORED} | {
        "key": row[KEY],
        "file": PureWindowsPath(row["path"]).name if size and row["path"] else None,
        "precision": row["precision"],
        "title": plain_caption(row["title"]) or None,
        "description": plain_caption(row["description"]) or None,
        "tags": list(tags)[:MOST_TAGS],
        "kind": kind or ("photo" if thumb else "post" if row["title"] else None),
        "thumb": thumb,
        "full": full,
        "link": link,
        "width": size and size[0],
        "height": size and size[1],
        "copies": stacks.get(row["stack"], 1) if stacks and "stack" in row else 1,
    }
