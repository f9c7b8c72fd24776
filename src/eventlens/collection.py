"""The public face of a store."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

import polars as pl

from eventlens.base.choices import STORE
from eventlens.base.errors import InputError
from eventlens.base.progress import Progress, silent
from eventlens.base.settings import LIMITS, Limits
from eventlens.event import Event
from eventlens.present.export import check_target, write_parts
from eventlens.query.listing import list_cameras, list_events, query_for
from eventlens.query.near import Circle
from eventlens.query.query import Filters
from eventlens.store.database import open_pictures
from eventlens.store.lookup import find_event, protect_files
from eventlens.store.runs import Run
from eventlens.store.shown import as_shown, corrections_of
from eventlens.store.snapshot import Snapshot, read

if TYPE_CHECKING:
    from eventlens.base.items import Input
    from eventlens.evaluate.chance import ChanceCheck
    from eventlens.present.notebook import Gallery
    from eventlens.present.servers.access import Servers
    from eventlens.present.servers.publishing import Publication
    from eventlens.present.share import Shared
    from eventlens.query.series.graph import Series
    from eventlens.query.series.parts import Parts
    from eventlens.run.editor import Editor
    from eventlens.run.replay.explaining import Explanation
    from eventlens.run.watch.feed import Change

_LOG = logging.getLogger("eventlens")


class Collection:
    """Items and their events, kept in the folder `store`. Only `add` creates it."""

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
        stop: Flag | None = None,
        warn: Callable[[str], None] = _LOG.warning,
        **options: Any,
    ) -> "Iterator[Change]":
        """Add items from a folder, a JSON Lines file or "-" as they arrive, and yield changes."""
        from eventlens.run.watch.follow import follow

        stop, options = stop or Flag(), {"limits": self._limits} | options
        return follow(self.store, source, options, once=once, after=after, stop=stop, warn=warn)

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
        """Rename, type, merge and split events, move and hide items, pin covers, and undo."""
        from eventlens.run.editor import Editor

        return Editor(self.store, self._progress, self._limits)

    def events(
        self,
        *,
        all: bool = False,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        bbox: tuple[float, float, float, float] | None = None,
        near: Circle | str | None = None,
        min_items: int | None = None,
        min_users: int | None = None,
        reach: str | None = None,
        audience: str | None = None,
        type: str | Sequence[str] | None = None,
        sort: str = "significance",
        limit: int | None = None,
        offset: int = 0,
    ) -> pl.DataFrame:
        """Events of 5 or more items or 2 or more users, unless `all` or a size is asked for."""
        filters = Filters(
            all=all,
            since=since,
            until=until,
            bbox=bbox,
            near=near,
            min_items=min_items,
            min_users=min_users,
            reach=reach,
            audience=audience,
            type=type,
        )

        def find(store: Snapshot) -> pl.DataFrame:
            asked = query_for(store, None, **filters)
            return list_events(store, replace(asked, sort=sort, limit=limit, offset=offset))

        return read(self.store, find)

    def search(
        self,
        query: str,
        *,
        expand: bool = True,
        sort: str = "relevance",
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> pl.DataFrame:
        """The events with the query's words, then related ones. Adds `score`, `match` and `via`."""
        from eventlens.query.search import match, search

        def find(store: Snapshot) -> pl.DataFrame:
            asked = query_for(store, query, **filters)
            asked = replace(asked, expand=expand, sort=sort, limit=limit, offset=offset)
            return search(store, match(store, asked))

        return read(self.store, find)

    def search_stats(self, query: str, **filters: Unpack[Filters]) -> pl.DataFrame:
        """How many events and items a query finds, without expansion and with it."""
        from eventlens.query.search import search_stats

        return read(self.store, lambda s: search_stats(s, query_for(s, query, **filters)))

    def event(self, id: int | str) -> Event:
        """One event with its items. The id of a merged event leads to the event that took it."""

        def query(store: Snapshot) -> Event:
            found = find_event(store, id)
            timed = store.members(found["id"].item(), guests=True)
            members, row = timed.drop("_key", "time"), found.row(0, named=True)
            cameras = corrections_of(members, store.cameras())
            html = partial(_event_as_html, self.store)
            return Event(**row, members=members, cameras=cameras, _times=timed["time"], _html=html)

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
        """Up to `n` items that stand for the event or a part of its time, in time order."""
        from eventlens.query.summary.stored import summarize_members

        def query(store: Snapshot) -> pl.DataFrame:
            members = store.members(find_event(store, id)["id"].item())
            return summarize_members(store, members, n, since=since, until=until, method=method)

        return read(self.store, query).drop("_key", "time")

    def show(self, table: pl.DataFrame, n: int = 4) -> "Gallery":
        """For a notebook: a summary or other items, or events with `n` items of each."""
        from eventlens.present.notebook import gallery

        return read(self.store, lambda store: gallery(store, table, n))

    @overload
    def series(self, *, event: int | str | None = None) -> list["Series"]: ...
    @overload
    def series(self, id: int | str) -> "Series": ...
    def series(
        self, id: int | str | None = None, *, event: int | str | None = None
    ) -> "Series | list[Series]":
        """One series by its `id`, those of an `event`, or all, the most significant first."""
        from eventlens.query.series.graph import find_series, graph_of

        def query(store: Snapshot) -> "Series | list[Series]":
            if id is not None:
                return find_series(store, id)
            if event is None:
                return list(graph_of(store).series.values())
            found = find_event(store, event)["id"].item()
            return list(graph_of(store).of_event.get(found, []))

        return read(self.store, query)

    def parts(self, id: int | str) -> "Parts":
        """The `days` and `sub_events` of an event that lasted several days."""
        return self.event(id).parts

    def items(self) -> pl.DataFrame:
        """Every item in order of arrival, with the id of its `event` (null if it is in none)."""
        return as_shown(read(self.store, Snapshot.items))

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

    def export(self, what: Literal["items", "events"], path: str | Path) -> int:
        """Write all items or all events in the format of the suffix. Returns the row count."""
        if what not in ("items", "events"):
            raise InputError(f"export items or events, not {what!r}")
        path = Path(path).expanduser()
        check_target(path)

        def write(store: Snapshot) -> int:
            protect_files(store, path)
            order = "ORDER BY significance DESC, id" if store.fits_memory else "ORDER BY id"
            parts = store.shown_parts() if what == "items" else store.event_batches(order)
            return write_parts(parts, path)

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
        """Write an event as a "story", a "sheet", or a folder of "copies" or "xmp" sidecars."""
        from eventlens.present.share import Shareable, write

        event = self.event(id)
        shareable = Shareable(
            event, partial(self.summary, event.id), partial(open_pictures, self.store)
        )
        options = {"exact_places": exact_places, "paths": paths, "overwrite": overwrite}
        return write(self.store, shareable, format, Path(path).expanduser(), n=n, **options)


def _event_as_html(folder: Path, event: Event) -> str:
    from eventlens.present.notebook import of_event

    return of_event(folder, vars(event)).html
