"""Keep an indexed store's index current, on a thread of its own so that no post waits for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from eventlens.base.errors import InputError
from eventlens.base.progress import silent
from eventlens.store.database import connect
from eventlens.store.meanings import has_index

PAUSE_SECONDS = 5


@contextmanager
def keeping_index(store: Path, stop: Event, warn: Callable[[str], None]) -> Iterator[None]:
    """A watch that comes to its end leaves the index whole. A stopped one does not wait."""
    ended, interrupted = Event(), Event()

    def is_stopped() -> bool:
        return stop.is_set() or interrupted.is_set()

    def keep() -> None:
        indexed, is_last = None, False
        while not is_last:
            is_last = ended.wait(PAUSE_SECONDS)
            try:
                with connect(store) as db:
                    run = has_index(db) and db.execute("SELECT max(id) FROM runs").fetchone()[0]
                if run and run != indexed and not is_stopped():
                    from eventlens.run.indexing import update_index

                    update_index(store, silent, is_stopped)
                    indexed = run
            except (InputError, OSError) as error:
                warn(f"The index is no longer kept current: {error}")
                return

    thread = Thread(target=keep, daemon=True)
    thread.start()
    try:
        yield
    except BaseException:
        interrupted.set()
        raise
    finally:
        ended.set()
        thread.join()
