"""The public face of a store."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING, Any, Unpack, overload

import polars as pl

from eventlens.base.choices import ALERT_PEOPLE, STORE, Exported
from eventlens.base.errors import InputError
from eventlens.base.progress import Progress, silent
from eventlens.base.relative_times import Bound, made_absolute
from eventlens.base.settings import LIMITS, Limits
from eventlens.base.story_ids import story_number
from eventlens.base.units import from_microseconds
from eventlens.event import Event, Occasion, Story
from eventlens.present.export import check_target, write_parts
from eventlens.query.finding import find_either, find_story, members_of
from eventlens.query.listing import list_cameras, list_events, query_for
from eventlens.query.query import Filters, Query
from eventlens.store.database import open_pictures
from eventlens.store.lookup import protect_files
from eventlens.store.runs import Run
from eventlens.store.shown import as_shown, corrections_of
from eventlens.store.snapshot import Snapshot, read

if TYPE_CHECKING:
    from eventlens.base.items import Input
    from eventlens.evaluate.chance import ChanceCheck
    from eventlens.present.albums.target import Target, Update
    from eventlens.present.notebook import Gallery
    from eventlens.present.servers.access import Servers
    from eventlens.present.servers.publishing import Publication
    from eventlens.present.share import Shared
    from eventlens.query.course import Course
    from eventlens.query.near import Circle
    from eventlens.query.series.graph import Series
    from eventlens.run.editor import Editor
    from eventlens.run.indexing import Indexed
    from eventlens.run.replay.explaining import Explanation
    from eventlens.run.watch.alerts import Alert
    from eventlens.run.watch.feed import Change
    from eventlens.run.watch.now import Now

_LOG = logging.getLogger("eventlens")


class Collection:
    """Items with their events and stories, kept in the folder `store`. Only `add` creates it."""

    def __init__(
        self, store: str | Path = STORE, *, progress: Progress = silent, limits: Limits = LIMITS
    ) -> None:
        self.store = Path(store).expanduser()
        self._progress, self._limits = progress, limits

    def __repr__(self) -> str:
        return f"Collection({str(self.store)!r})"

    def add(self, *inputs: "Input", **options: Any) -> Run:
        """Add files, folders or data frames, and bring the events up to date."""
        from eventlens.run import stages

        return stages.add(self.store, inputs, {"limits": self._limits} | options, self._progress)

    def watch(
        self,
        source: str | Path,
        *,
        once: bool = False,
        after: int | None = None,
        keep_days: float | None = None,
        stop: Flag | None = None,
        warn: Callable[[str], None] = _LOG.warning,
        **options: Any,
    ) -> "Iterator[Change]":
        """Add items from a folder, a JSON Lines file, "-" or a wss:// address; yield changes."""
        from eventlens.run.watch.follow import follow

        stop, options = stop or Flag(), {"limits": self._limits} | options
        return follow(
            self.store,
            source,
            options,
            once=once,
            after=after,
            stop=stop,
            warn=warn,
            keep_days=keep_days,
        )

    def alerts(
        self,
        source: str | Path,
        *,
        people: int = ALERT_PEOPLE,
        words: str | Sequence[str] = (),
        near: "Circle | str | None" = None,
        webhook: str | None = None,
        warn: Callable[[str], None] = _LOG.warning,
        **options: Any,
    ) -> "Iterator[Alert]":
        """As `watch`, but yield only that an event broke or grew a lot, and tell the `webhook`."""
        from eventlens.run.watch.alerts import Wanted, follow_alerts

        wanted = Wanted(people, [words] if isinstance(words, str) else words, near)
        changes = self.watch(source, warn=warn, **options)
        return follow_alerts(self.store, changes, wanted, webhook, warn)

    def now(self) -> "Now":
        """The `events` that are rising, the most surprising first, and if the stream `stopped`."""
        from eventlens.run.watch.now import read_now

        return read(self.store, read_now)

    def remove(self, *items: str | int, users: str | Sequence[str] = ()) -> Run:
        """Erase items, each named by id, file or `SOURCE:ID`, and every item of the `users`.

        Later runs leave them out, until `readmit`.
        """
        from eventlens.run import stages

        users = [users] if isinstance(users, str) else users
        return stages.remove(self.store, list(map(str, items)), users, self._progress, self._limits)

    def readmit(self, *items: str | int, users: str | Sequence[str] = (), all: bool = False) -> int:
        """Let later runs read removed items and `users` again. Returns how many it let in."""
        from eventlens.run import stages

        users = [users] if isinstance(users, str) else users
        return stages.readmit(self.store, list(map(str, items)), users, all, self._progress)

    @property
    def edit(self) -> "Editor":
        """Rename, type, merge and split events and stories, move and hide items, and undo."""
        from eventlens.run.editor import Editor

        return Editor(self.store, self._progress, self._limits)

    def events(
        self,
        *,
        sort: str = "significance",
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> pl.DataFrame:
        """Events of 5 or more items or 2 or more users, unless `all` or a size is asked for."""
        return self._list(filters, sort=sort, limit=limit, offset=offset)

    def stories(
        self,
        *,
        sort: str = "significance",
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> pl.DataFrame:
        """As `events`. An event that belongs with no other is listed too, unless `min_events=2`."""
        return self._list(filters, stories=True, sort=sort, limit=limit, offset=offset)

    def _list(self, filters: Filters, **page: Any) -> pl.DataFrame:
        def find(store: Snapshot) -> pl.DataFrame:
            return list_events(store, replace(_query(store, None, filters), **page))

        return read(self.store, find)

    def search(
        self,
        query: str,
        *,
        stories: bool = False,
        expand: bool = True,
        sort: str = "relevance",
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> pl.DataFrame:
        """Events or `stories` with the words, then related ones. Adds `score`, `match`, `via`."""
        from eventlens.query.search import match, search

        def find(store: Snapshot) -> pl.DataFrame:
            asked = _query(store, query, filters)
            asked = replace(
                asked, stories=stories, expand=expand, sort=sort, limit=limit, offset=offset
            )
            return search(store, match(store, asked))

        return read(self.store, find)

    def search_items(
        self,
        query: str,
        *,
        expand: bool = True,
        limit: int | None = 100,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> pl.DataFrame:
        """Items with the words, then pictures that show it. Adds `score` and `match`."""
        from eventlens.query.search.items import for_users, search_items

        def find(store: Snapshot) -> pl.DataFrame:
            asked = replace(
                _query(store, query, filters), expand=expand, limit=limit, offset=offset
            )
            return for_users(store, search_items(store, asked))

        return read(self.store, find).drop("_key", "time")

    def similar(self, item: str | int | Path, *, limit: int = 24) -> pl.DataFrame:
        """The pictures most like an item's. Name it by id, file or `SOURCE:ID`."""
        from eventlens.query.search.items import for_users, similar_items
        from eventlens.store.lookup import find_keys

        def find(store: Snapshot) -> pl.DataFrame:
            [key] = find_keys(store, [str(item)], [])
            return for_users(store, similar_items(store, key, limit))

        return read(self.store, find).drop("_key", "time")

    def index(self) -> "Indexed":
        """Let searches find by meaning and by what pictures show. It embeds only what is new."""
        from eventlens.run.indexing import update_index

        return update_index(self.store, self._progress)

    def search_stats(
        self, query: str, *, stories: bool = False, **filters: Unpack[Filters]
    ) -> pl.DataFrame:
        """How many events or `stories`, and items, a query finds, without expansion and with it."""
        from eventlens.query.search import search_stats

        def count(store: Snapshot) -> pl.DataFrame:
            return search_stats(store, replace(_query(store, query, filters), stories=stories))

        return read(self.store, count)

    @overload
    def event(self, id: int) -> Event: ...
    @overload
    def event(self, id: str) -> Event | Story: ...
    def event(self, id: int | str) -> Event | Story:
        """One event with its items, or the story of such an id. A merged one leads to its heir."""
        if story_number(id) is not None:
            return self.story(id)

        def query(store: Snapshot) -> Event:
            row = find_either(store, id).row(0, named=True)
            return Event(**row, **_contents(store, store.members(row["id"], guests=True)))

        return read(self.store, query)

    def story(self, id: int | str) -> Story:
        """One story with its events and items, by its id or by that of one of its events."""

        def query(store: Snapshot) -> Story:
            row = find_story(store, id).row(0, named=True)
            events = list_events(store, Query(story=story_number(row["id"]), sort="start"))
            return Story(**row, event_rows=events, **_contents(store, members_of(store, row["id"])))

        return read(self.store, query)

    def summary(
        self,
        id: int | str,
        n: int = 12,
        *,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        method: str = "auto",
    ) -> pl.DataFrame:
        """Up to `n` items that stand for an event, a story or a part of its time, in time order."""
        from eventlens.query.summary.stored import summarize_members

        def query(store: Snapshot) -> pl.DataFrame:
            members = members_of(store, find_either(store, id)["id"].item())
            first, last = _absolute(store, since, until)
            return summarize_members(store, members, n, since=first, until=last, method=method)

        return read(self.store, query).drop("_key", "time")

    def show(self, table: pl.DataFrame, n: int = 4) -> "Gallery":
        """For a notebook: a summary or other items, or events or stories with `n` items of each."""
        from eventlens.present.notebook import gallery

        return read(self.store, lambda store: gallery(store, table, n))

    @overload
    def series(self, *, event: int | str | None = None) -> list["Series"]: ...
    @overload
    def series(self, id: int | str) -> "Series": ...
    def series(
        self, id: int | str | None = None, *, event: int | str | None = None
    ) -> "Series | list[Series]":
        """One series by `id`, those of an `event` or story, or all, the most significant first."""
        from eventlens.query.series.graph import find_series, graph_of

        def query(store: Snapshot) -> "Series | list[Series]":
            if id is not None:
                return find_series(store, id)
            if event is None:
                return list(graph_of(store).series.values())
            found, held = find_either(store, event)["id"].item(), graph_of(store).of_event
            events = (
                [found] if (story := story_number(found)) is None else store.story_events(story)
            )
            return list({one.id: one for each in events for one in held.get(each, [])}.values())

        return read(self.store, query)

    def parts(self, id: int | str) -> "Course":
        """An event's or story's `days`, and as `sub_events` its developments, stops or spots."""
        return self.event(id).parts

    def items(self) -> pl.DataFrame:
        """Every item in order of arrival, with the ids of its `event` and `story`, or nulls."""
        return read(self.store, lambda store: store.with_stories(as_shown(store.items())))

    def cameras(self, *, corrected: bool = False) -> pl.DataFrame:
        """Each camera, or only the `corrected` ones, with the `seconds` added to its times."""
        if corrected:
            return read(self.store, Snapshot.cameras).drop_nulls("seconds")
        return read(self.store, list_cameras)

    def runs(self) -> list[Run]:
        """What each `add` read, used and counted, oldest first."""
        return read(self.store, Snapshot.runs)

    def explain(self, a: str | int, b: str | int) -> "Explanation":
        """Why two items share an event or do not. Name each by id, file or `SOURCE:ID`."""
        from eventlens.run.replay.explaining import explain

        return explain(self.store, str(a), str(b), self._progress)

    def check(self) -> "ChanceCheck":
        """Count the joins between users, and estimate without labels how many are chance."""
        from eventlens.run.replay.checking import check

        return check(self.store, self._progress)

    def export(self, what: str, path: str | Path, **filters: Unpack[Filters]) -> int:
        """Write "items", "events", "stories" or "attendance" in the format of the suffix.

        All of them, however small, or what the filters leave. Returns the number of rows.
        """
        from eventlens.query.tables import table_parts

        if what not in list(Exported):
            raise InputError(f"export items, events, stories or attendance, not {what!r}")
        path = Path(path).expanduser()
        check_target(path)

        def write(store: Snapshot) -> int:
            protect_files(store, path)
            asked = replace(_query(store, None, filters), worth_listing=False)
            return write_parts(table_parts(store, what, asked), path)

        return read(self.store, write)

    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        port: int | None = None,
        token: str | None = None,
        tiles: str | None = None,
        open: bool = False,
        read_only: bool = False,
        announce: Callable[[str], None] = print,
    ) -> None:
        """Serve the web app and its API until interrupted. `announce` gets the link to it."""
        from eventlens.present.web.server import serve

        serve(self, host, port, announce, token=token, tiles=tiles, open=open, read_only=read_only)

    def publish(self, servers: "Servers", *, replace: bool = False) -> "Publication":
        """Bring the copy in MongoDB and OpenSearch up to date. `replace` erases another store's."""
        from eventlens.present.servers.publishing import publish

        return publish(self.store, servers.connect(), replace, self._progress)

    def share(
        self,
        id: int | str,
        format: str,
        path: str | Path,
        *,
        n: int | None = None,
        exact_places: bool = False,
        paths: bool = False,
        overwrite: bool = False,
    ) -> "Shared":
        """Write an event or story as a "story" page, a "sheet", or "copies" or "xmp" sidecars."""
        from eventlens.present.share import Shareable, write
        from eventlens.store.edits.labels import pinned_covers

        event = self.event(id)
        ids = [event.id] if isinstance(event.id, int) else event.members["event"].unique().to_list()
        pins = read(self.store, lambda store: pinned_covers(store, ids))
        summary, pictures = partial(self.summary, event.id), partial(open_pictures, self.store)
        shareable = Shareable(event, event.members, summary, pictures, pins)
        options = {"exact_places": exact_places, "paths": paths, "overwrite": overwrite}
        return write(self.store, shareable, format, Path(path).expanduser(), n=n, **options)

    def albums(
        self,
        *,
        folders: str | Path | None = None,
        files: str | None = None,
        sidecars: bool = False,
        immich: str | None = None,
        undo: bool = False,
        **filters: Unpack[Filters],
    ) -> "Update":
        """Plan a tree of `folders`, XMP `sidecars` or albums at an `immich` address, for `apply`.

        `files` is "links", "hard-links" or "copies". `undo` takes back all that was written.
        """
        from eventlens.present.albums.folders import Folders
        from eventlens.present.albums.plan import make_plan
        from eventlens.present.albums.sidecars import Sidecars
        from eventlens.present.albums.target import Update

        targets: list[Target] = []
        if folders is not None:
            targets.append(Folders(self.store, Path(folders).expanduser(), files))
        if sidecars:
            targets.append(Sidecars(self.store))
        if immich is not None:
            from eventlens.present.albums.immich.target import ImmichAlbums

            targets.append(ImmichAlbums(immich, self.store))
        self._progress("finding the albums' files")
        plan = read(self.store, lambda store: make_plan(store, _query(store, None, filters), undo))
        plan = replace(plan, summary=self.summary)
        return Update(plan, [one.changes(plan, self._progress) for one in targets], self._progress)


def _query(store: Snapshot, text: str | None, filters: Filters) -> Query:
    since, until = _absolute(store, filters.get("since"), filters.get("until"))
    absolute: Filters = {**filters, "since": since, "until": until}
    return query_for(store, text, **absolute)


def _absolute(store: Snapshot, *bounds: Bound) -> list[Bound]:
    def now() -> datetime | None:
        from eventlens.run.watch.now import present

        time = present(store)
        return None if time is None else from_microseconds(time)

    return made_absolute(now, *bounds)


def _contents(store: Snapshot, timed: pl.DataFrame) -> dict[str, Any]:
    members = timed.drop("_key", "time")
    return {
        "members": members,
        "cameras": corrections_of(members, store.cameras()),
        "_times": timed["time"],
        "_html": partial(_event_as_html, store.folder),
    }


def _event_as_html(folder: Path, event: Occasion) -> str:
    from eventlens.present.notebook import of_event

    return of_event(folder, vars(event)).html
