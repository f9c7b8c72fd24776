"""Jobs on Dask distributed. Needs the `cluster` extra, which is loaded only on connecting."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from eventlens import __version__
from eventlens.base.errors import InputError, need_extra
from eventlens.base.threads import Argument, Result, in_order
from eventlens.run.ranges.jobs import Work

if TYPE_CHECKING:
    from eventlens.read.pictures.pictures import Pictures

CONNECT_SECONDS = 10.0
WORKERLESS_SECONDS = 60.0
"""How long a cluster may be without a worker, as when one is starting."""
_QUIET = {"distributed.admin.large-graph-warning-threshold": "1TB"}  # Jobs carry their bytes.
_GONE = "the Dask scheduler went away: start it, and run this again"


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """The workers of the scheduler at `address`, once they are found fit for our jobs."""
    need_extra("--cluster", "cluster", "distributed")
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("--cluster needs an address, such as tcp://HOST:8786")
    if "@" in address or "?" in address:
        raise InputError("--cluster takes no user or password: Dask's tls:// uses certificates")
    import dask.config
    from distributed import Client

    logging.getLogger("distributed.client").addFilter(_is_news)
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)  # Its INFO has a traceback.
    dask_client: Any = Client
    try:
        client = dask_client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client, dask.config.set(_QUIET):
        _await_worker(client)
        cluster = Cluster(client, sum(client.nthreads().values()))
        cluster.check_versions()
        yield cluster


@contextmanager
def picture_work(address: str | None, pictures: "Pictures") -> Iterator[None]:
    """Meanwhile, `pictures` are decoded and embedded on this cluster, if there is one."""
    if address is None:
        yield
        return
    with connect(address) as pictures.workers:
        yield


def shared_folder(url: str) -> Path:
    """A folder or an fsspec URL, in a form that means the same on every worker."""
    if "://" not in url:
        return Path(url).expanduser().resolve()
    need_extra("a URL as --work", "cluster", "upath")
    from eventlens.run.ranges.remote import open_folder

    return open_folder(url)


@dataclass(frozen=True)
class Cluster:
    client: Any
    width: int

    def map(
        self, job: Callable[[Argument], Result], arguments: Iterable[Argument]
    ) -> Iterator[Result]:
        # Twice the width, so that a worker's next job is at hand when it ends one.
        return in_order(partial(self._submit, job), arguments, 2 * self.width)

    def check_versions(self) -> None:
        found = self.client.run(resolve_name, "eventlens:__version__", on_error="return")
        for worker, version in sorted(found.items()):
            if version != __version__ and not isinstance(version, OSError):  # Or it just left.
                has = f"eventlens {version}" if isinstance(version, str) else "no eventlens"
                raise InputError(
                    f"the worker at {worker} has {has}: "
                    f"install eventlens {__version__} with its cluster extra on every worker"
                )

    def check_folder(self, root: Path) -> None:
        """Each worker must read what we write in `root`, and we what it writes."""
        from distributed.comm import CommClosedError

        work, name = Work(root), f"probe-{uuid4().hex}"
        work.put(name, b"")
        answers = self.client.run(_answer, work, name, on_error="return")
        seen = [
            answer for answer in answers.values() if isinstance(answer, str) and work.has(answer)
        ]
        work.discard(name, *seen)
        for worker, answer in sorted(answers.items()):
            if answer not in seen and not isinstance(answer, CommClosedError):  # Or it just left.
                is_telling = not isinstance(answer, str | FileNotFoundError)
                cause = f" ({answer})" if is_telling else ""
                raise InputError(
                    f"the worker at {worker} cannot use the work folder {root}{cause}: "
                    "give --work a folder or URL that all machines share"
                )

    def _submit(self, job: Callable[[Any], Any], argument: Any) -> "_Job":
        # Sealed, so that Dask neither searches the argument for its own keys nor logs it, and the
        # scheduler needs none of our code. The scheduler keeps it, to give a lost job to another.
        sealed = pickle.dumps(partial(job, argument), pickle.HIGHEST_PROTOCOL)
        name = getattr(getattr(job, "func", job), "__name__", "job").strip("_")
        if self.client.status != "running":
            raise InputError(_GONE)
        with _explaining():
            key = f"{name}-{uuid4().hex}"
            return _Job(self.client.submit(lambda call: pickle.loads(call)(), sealed, key=key))


@dataclass(frozen=True)
class _Job:
    future: Any

    def result(self) -> Any:
        with _explaining():
            while not self.future.done():
                try:
                    self.future.exception(timeout=WORKERLESS_SECONDS / 10)
                except TimeoutError:
                    _await_worker(self.future.client)
            return self.future.result()

    def cancel(self) -> None:
        self.future.release()


@contextmanager
def _explaining() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker as error:
        raise InputError(
            "one job ended each worker that ran it. Most likely they ran out of memory: "
            "give each thread 2 GiB, and run this again"
        ) from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise InputError(_GONE) from error


def _await_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
    except TimeoutError:
        address = client.scheduler.address
        raise InputError(
            f"the cluster has no workers: start some with `dask worker {address}`"
        ) from None
    except OSError as error:
        raise InputError(_GONE) from error


def _is_news(record: logging.LogRecord) -> bool:
    """Closing a client that has lost its scheduler logs a traceback, which we explain better."""
    import asyncio

    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)


def _answer(work: Work, name: str) -> str:
    work.put(answer := f"{name}-{uuid4().hex}", work.get(name))
    return answer
