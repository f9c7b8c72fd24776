"""Find a large run its workers and its work folder: the one that it left, if it was interrupted."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import polars as pl

from eventlens import __version__
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.base.threads import Threads, Workers
from eventlens.run.ranges import cluster, sizes
from eventlens.run.ranges.jobs import Jobs
from eventlens.run.ranges.run import LargeRun, Load
from eventlens.run.ranges.work import Work
from eventlens.store.files import WORK
from eventlens.store.privacy import make_folder
from eventlens.store.writer import Writer

# A job keeps about two cores busy.
FEWEST_JOBS, MOST_JOBS = 2, 4


@contextmanager
def large_run(
    writer: Writer, settings: Settings, load: Load, size: sizes.Sizes, progress: Progress
) -> Iterator[LargeRun]:
    """The work folder is removed once the run is published."""
    own = writer.folder.resolve() / WORK
    root = (cluster.shared_folder(settings.work) if settings.work else own) / _name(
        writer, settings, load
    )
    for stale in own.glob("*"):
        if stale != root:
            shutil.rmtree(stale)
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, own)
        remote = (
            stack.enter_context(cluster.connect(settings.cluster)) if settings.cluster else None
        )
        if root.exists():
            progress("resuming the interrupted run")
        if not settings.work:
            make_folder(own)
            make_folder(root)
        root.mkdir(parents=True, exist_ok=True)
        if remote:
            remote.check_folder(root)
        width = settings.jobs or min(max(pl.thread_pool_size() // 2, FEWEST_JOBS), MOST_JOBS)
        workers: Workers = remote or Threads(width)
        work = Work(root, "lz4" if size.total > sizes.TIGHT_BYTES else "uncompressed")
        try:
            yield LargeRun(Jobs(work, workers, progress), writer, settings, size)
        except KeyboardInterrupt as stop:
            stop.add_note("Stopped. Give the same command again, and it goes on from here.")
            raise
    writer.afterwards(work.remove)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _name(writer: Writer, settings: Settings, load: Load) -> str:
    """It differs unless the store, the inputs and the settings are all the same."""
    facts: list[object] = [
        __version__,
        pl.__version__,
        writer.folder.resolve(),
        writer.previous,
        dict(settings),
    ]
    for table in (*load.tables, load.fresh, load.leaving.to_frame()):
        if isinstance(table, Path):
            facts += [table.resolve(), table.stat().st_size, table.stat().st_mtime_ns]
        elif not isinstance(table, pl.DataFrame):
            facts.append(uuid4())  # Nothing tells whether it is the same.
        elif table.height:
            facts += [table.schema, hashlib.sha256(table.hash_rows().to_numpy().tobytes()).digest()]
    return f"eventlens-{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}"
