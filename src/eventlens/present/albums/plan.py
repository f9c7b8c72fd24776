"""Which pictures belong in which album, whatever the target."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import polars as pl

from eventlens.base.choices import LISTED_ITEMS, LISTED_USERS
from eventlens.base.event_columns import SEPARATOR
from eventlens.base.items import with_media
from eventlens.base.suffixes import RAWS
from eventlens.query.listing import list_events
from eventlens.query.query import Query
from eventlens.read.media.files import MediaFile, suffix_of
from eventlens.read.media.pairs import live_partners, shot_of
from eventlens.store.edits import log
from eventlens.store.edits.labels import pinned_covers
from eventlens.store.file_copies import IN_ARCHIVE
from eventlens.store.identity import KEY
from eventlens.store.originals import find_original
from eventlens.store.shown import amended
from eventlens.store.snapshot import Snapshot

NOT_AT_HAND = "passed over, as the original is gone or changed (`detect` finds it again)"
_COLUMNS = (KEY, "id", "source", "path", "picture", "kind", "taken")


@dataclass(frozen=True)
class Original:
    """One file's content. A RAW has the `item` and `source` of its JPEG."""

    item: str
    source: str
    picture: str | None  # The content's id, if the store has read it.
    location: str
    copies: tuple[MediaFile, ...]  # The files that still hold it, the one at `location` first.

    @property
    def key(self) -> str:
        return self.picture or f"{self.source}:{self.item}"


@dataclass(frozen=True)
class Shot:
    """The files that stay together: a picture, then its RAW or its Live Photo's video."""

    files: tuple[Original, ...]
    taken: datetime | None


@dataclass(frozen=True)
class Album:
    """An event, or a story of several."""

    id: int | str
    name: str
    start: datetime | None
    end: datetime | None
    place: str | None
    shots: list[Shot] = field(repr=False)  # In order of time. A story has those of its events.
    events: list["Album"] = field(default_factory=list)  # Those of a story that merit an album.

    @property
    def title(self) -> str:
        """The day in figures, then the name: it sorts well, and is no keyword of the owner's."""
        parts = self.name.split(SEPARATOR)
        if not self.start:
            return " - ".join(parts)
        if len(parts) > 1 and str(self.start.year) in parts[-1]:
            parts.pop()
        return f"{self.start.date()} {' - '.join(parts)}"


@dataclass(frozen=True)
class Plan:
    """A target holds the `albums`, and takes back whatever else it made, unless it is `spared`."""

    albums: list[Album] = field(default_factory=list)  # Stories and lone events, in order of time.
    loose: list[Shot] = field(default_factory=list)  # Chosen, but in no album.
    spared: list[Shot] = field(default_factory=list)  # What the filters leave out.
    spared_albums: frozenset[int | str] = frozenset()  # Likewise, ids of events and stories.
    sources: frozenset[str] = frozenset()  # The store's inputs.
    pinned: frozenset[str] = frozenset()  # The items that the user chose as covers.
    summary: Callable[[int | str, int], pl.DataFrame] | None = field(default=None, repr=False)

    def placed(self) -> Iterator[tuple[tuple[Album, ...], Shot]]:
        """Each shot of the albums once, with its story and event, or the one album that it has."""
        for album in self.albums:
            inner = {id(shot): event for event in album.events for shot in event.shots}
            for shot in album.shots:
                yield ((album, inner[id(shot)]) if id(shot) in inner else (album,)), shot

    def cover(self, album: Album) -> Original:
        """The user's choice, or else a summary's, which takes some milliseconds."""
        for shot in album.shots:
            if any(file.item in self.pinned for file in shot.files):
                return shot.files[0]
        picks = set(self.summary(album.id, 1)["id"]) if self.summary else set()
        stills = [shot.files[0] for shot in album.shots]
        return next((still for still in stills if still.item in picks), stills[0])


def make_plan(store: Snapshot, query: Query, undo: bool = False) -> Plan:
    """To `undo`, what the query chooses is in no album."""
    unlisted = replace(query, worth_listing=False, sort="start")
    chosen = list_events(store, unlisted)
    is_whole = unlisted == Query(sort="start")
    shots, sources = _shots(store)
    stories = {row["id"]: row for row in store.stories("", table="stories").iter_rows(named=True)}

    def merits_album(row: dict[str, Any]) -> bool:
        is_large = row["items"] >= LISTED_ITEMS or row["users"] >= LISTED_USERS
        return is_large or not query.worth_listing

    by_story = defaultdict(list)
    for row in chosen.iter_rows(named=True):
        if own := shots.pop(row["id"], None):
            by_story[row["story"]].append((row, own))
    albums, loose = [], shots.pop(None, []) if is_whole else []
    for story, events in by_story.items():
        row = stories.get(story, events[0][0])
        own = [shot for _, some in events for shot in some]
        if merits_album(row):
            inner = [_album(*one) for one in events if story in stories and merits_album(one[0])]
            albums.append(replace(_album(row, own), events=inner))
        else:
            loose += own
    others = store.events("").join(chosen, "id", "anti")
    spared = [shot for some in shots.values() for shot in some]
    if undo:
        albums, loose = [], []
    covers = pinned_covers(store, chosen["id"].to_list())
    pinned = frozenset(row["id"][0] for row in covers.values())
    return Plan(
        albums, loose, spared, frozenset([*others["id"], *others["story"]]), sources, pinned
    )


def _album(row: dict[str, Any], shots: list[Shot]) -> Album:
    return Album(row["id"], row["name"], row["start"], row["end"], row["place"], shots)


def _shots(store: Snapshot) -> tuple[dict[int | None, list[Shot]], frozenset[str]]:
    """The shots of each event, and of none. Hidden items are in no shot."""
    items = with_media(amended(store.items(_COLUMNS))).select(*_COLUMNS, "event")
    items = items.filter(pl.any_horizontal(pl.col("picture", "kind").is_not_null()))
    known = set(items["picture"].drop_nulls())
    items = items.filter(~pl.col(KEY).is_in(log.hidden(store.db)["key"].implode()))
    items = items.filter(pl.col("picture").is_null() | pl.col("picture").is_first_distinct())
    items = items.sort("path", "id")  # So each archive is listed once.
    with store.pictures() as pictures:
        places, raws = defaultdict[str | None, list[str]](list), defaultdict(list)
        for location, picture in sorted(pictures.files().items()):
            if picture and picture != location:
                places[picture].append(location)
                if picture not in known and suffix_of(location) in RAWS:
                    raws[shot_of(location)].append((picture, location))

        def original(item: str, source: str, picture: str | None, path: str) -> Original:
            tried = sorted(places[picture], key=lambda place: place != path)
            found = (find_original(pictures, picture, [place]) for place in tried if picture)
            copies = tuple(filter(None, found))
            return Original(item, source, picture, copies[0].location if copies else path, copies)

        files = []
        for item, source, picture, path in items.select("id", "source", "picture", "path").rows():
            partners = [raw for place in places[picture] for raw in raws.pop(shot_of(place), [])]
            both = {picture: path or item} | dict(partners)
            files.append([original(item, source, *one) for one in both.items()])
    # An export may put a still and its video in different parts.
    pairs = live_partners(items.with_columns(pl.col("path").str.replace(f"^.*{IN_ARCHIVE}", "")))
    for still, video in pairs.unique("video", keep="first", maintain_order=True).rows():
        files[still] += files[video]
        files[video] = []
    shots = defaultdict(list)
    timed = items.with_row_index().sort("taken", nulls_last=True, maintain_order=True)
    for row, event, taken in timed.select("index", "event", "taken").rows():
        if files[row]:
            shots[event].append(Shot(tuple(files[row]), taken))
    inputs = (one["source"] for run in store.runs() for one in run.inputs)
    return dict(shots), frozenset([*inputs, *items["source"].unique()])
