"""The loop: take a batch, store it with its position, hand out the changes."""

import os
import sqlite3
import sys
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.progress import silent
from eventlens.base.settings import DEFAULTS, Settings
from eventlens.read import read
from eventlens.read.media.files import printable
from eventlens.read.text_filters import lacks_language
from eventlens.run import stages
from eventlens.run.settings import make_settings
from eventlens.run.watch.batches import Batch, Source, Warn
from eventlens.run.watch.direct.address import is_address
from eventlens.run.watch.expiry import Expiry, check_days
from eventlens.run.watch.feed import Change, advance, begin, changes_after, recall, remember, tick
from eventlens.run.watch.folder import Folder
from eventlens.run.watch.indexer import keeping_index
from eventlens.run.watch.lines import GrowingFile, Pipe
from eventlens.store import erasing, snapshot
from eventlens.store.database import check_folder, connect
from eventlens.store.turns import writers_turn
from eventlens.store.writer import writing

if TYPE_CHECKING:
    from eventlens.run.watch.direct.service import Service

POLL_SECONDS = 0.1
SHOWN_PROBLEMS = 10
# Erasing goes over the whole database, so it waits this many times as long as it last took.
ERASING_PAUSE = 10


def follow(
    store: Path,
    source: str | Path,
    options: Mapping[str, Any],
    *,
    once: bool,
    after: int | None,
    stop: threading.Event,
    warn: Warn,
    keep_days: float | None = None,
    demo: bool = False,
) -> Iterator[Change]:
    check_folder(store)
    check_days(keep_days)
    settings = make_settings(options, _last_settings(store))
    if settings.prune or settings.attaches:
        raise InputError("watch neither prunes nor attaches pictures to rows: use detect")
    read([], settings)  # Refuses bad options, which would otherwise spoil every batch.
    checked = _checked(source)
    with ExitStack() as stack:
        with writers_turn(store, warn):
            db = stack.enter_context(connect(store, create=True))
        origin = _open(checked, store, settings, db, warn, stack, once)
        seq = recall(db, "delivered", 0) if after is None else after
        begin(db)
        stack.enter_context(keeping_index(store, stop, warn))
        _warn_of_lost_lines(db, seq, warn)
        expiry = Expiry(store, db, keep_days, settings.limits, warn) if keep_days else None
        erase_at, checks_language = 0.0, bool(settings.languages)
        while True:
            advance(db)
            if time.monotonic() >= erase_at:
                took = _erase(store, db)
                erase_at = time.monotonic() + ERASING_PAUSE * took
            seq = yield from _deliver(db, seq)
            started, stopping = time.monotonic(), stop.is_set()
            if batch := origin.take(stopping):
                save = partial(_checkpoint, batch)
                add = partial(stages.add, store, [], options, silent, demo, within=save)
                reading = expiry.admit(batch.reading) if expiry else batch.reading
                run = add(reading=reading, appended=not isinstance(origin, Folder))
                options = {
                    **options,
                    "model": None,
                    "type_model": None,
                }  # The store has its own copy now.
                _report(batch.reading.problems, run.report, warn)
                if checks_language and lacks_language(batch.reading):
                    warn("--language leaves out every item that states no language")
                    checks_language = False
                if expiry:
                    advance(db)  # The batch's lines name events that may be dropped now.
                    expiry.drop()
            elif expiry and not stopping and expiry.drop(once):
                continue
            elif stopping or origin.is_over(once):
                _erase(store, db)
                return
            else:
                # Listing a large folder again and again must not take up a core.
                time.sleep(max(POLL_SECONDS, min(4 * (time.monotonic() - started), 2)))


def _erase(store: Path, db: sqlite3.Connection) -> float:
    """Clear what deleted posts have left behind. Gives the seconds that it took."""
    if not erasing.is_owed(db):
        return 0
    started = time.monotonic()
    with writing(store, silent):
        pass  # A writer's turn begins with it.
    return time.monotonic() - started


def _warn_of_lost_lines(db: sqlite3.Connection, seq: int, warn: Warn) -> None:
    (first,) = db.execute("SELECT min(seq) FROM feed").fetchone()
    if first and first > seq + 1:
        warn(f"the feed's lines before {first} were dropped by --keep-days")


def _last_settings(store: Path) -> Settings:
    try:
        return snapshot.read(store, lambda held: held.runs(last=1))[0].settings
    except InputError:  # There is no store yet; any other fault comes up again.
        return DEFAULTS


def _checked(source: str | Path) -> "Path | Service | None":
    """None stands for standard input."""
    if str(source) == "-":
        return None
    if is_address(source):
        from eventlens.run.watch.direct.connection import service_at

        return service_at(str(source))
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
        is_named_lines = path.suffix.lower() in (".jsonl", ".ndjson")
        if start[:1] not in (b"", b"{") and not is_named_lines:
            raise InputError(f"{path} is not JSON Lines. Watch its folder, or use detect.")
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _open(
    path: "Path | Service | None",
    store: Path,
    options: Settings,
    db: sqlite3.Connection,
    warn: Warn,
    stack: ExitStack,
    once: bool,
) -> Source:
    if path is None:
        return Pipe(sys.stdin.fileno(), "stdin", options)
    if not isinstance(path, Path):
        from eventlens.run.watch.direct.connection import Connection

        return stack.enter_context(closing(Connection(path, options, db, warn, once)))
    if path.is_dir():
        return Folder(path, store, options, db, warn)
    if path.is_file():
        return GrowingFile(path, options, db, warn)
    descriptor = os.open(path, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    return Pipe(descriptor, printable(str(path)), options)


def _checkpoint(batch: Batch, db: sqlite3.Connection) -> None:
    for name, value in batch.position.items():
        remember(db, name, value)
    tick(db, batch.reading.items)


def _deliver(db: sqlite3.Connection, seq: int) -> Generator[Change, None, int]:
    """A change counts as delivered once the next is asked for, so none is ever lost."""
    while changes := changes_after(db, seq):
        try:
            for change in changes:
                yield change
                seq = change.seq
        finally:
            remember(db, "delivered", seq)
    return seq


def _report(problems: pl.DataFrame, report: Path | None, warn: Warn) -> None:
    for file, line, field, _, cause, _ in problems.head(SHOWN_PROBLEMS).iter_rows():
        warn(f"{', '.join(filter(None, [file, line and f'line {line}', field]))}: {cause}")
    if problems.height > SHOWN_PROBLEMS:
        warn(f"{problems.height - SHOWN_PROBLEMS:,} more problems are listed in {report}")
