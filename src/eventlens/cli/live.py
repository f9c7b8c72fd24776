"""The live demo: generated posts are written to a file, watched and served, all in one process."""

import json
import secrets
import signal
import sys
import threading
import time
from _thread import interrupt_main
from bisect import bisect
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import eventlens
from eventlens.cli.terminal import at_terminal, say, show_progress, warn
from eventlens.evaluate.simulator.newsday import LENGTH, START, newsday
from eventlens.run.watch.alerts import Wanted, follow_alerts
from eventlens.run.watch.feed import Change
from eventlens.run.watch.follow import follow


def live_demo(speed: int, serves: bool) -> None:
    # So that `kill` clears up as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Not among temporary files: a browser in a sandbox must see the page that opens the app.
    with (
        suppress(KeyboardInterrupt),
        TemporaryDirectory(prefix="eventlens-live-", dir=".") as folder,
    ):
        replay = _Replay(Path(folder), speed)
        with show_progress() as progress:
            progress("reading two ordinary days")
            replay.begin()
        _tell("This stream is generated: the towns are real, its posts and news are not.")
        _tell(f"An hour of it takes about {LENGTH.total_seconds() / speed:.0f} seconds.")
        if serves:
            _serve(replay)
        else:
            replay.play()


class _Replay:
    def __init__(self, folder: Path, speed: int) -> None:
        self.store, self.stop = folder / "store", threading.Event()
        self._file, self._waiting = folder / "posts.jsonl", newsday()
        self._step = timedelta(seconds=speed)

    def begin(self) -> None:
        deque(self._changes_until(START), maxlen=0)

    def play(self) -> None:
        """A step of the stream each second, if this computer can keep up."""
        moment = START
        while self._waiting:
            due, moment = time.monotonic() + 1, moment + self._step
            changes = self._changes_until(moment)
            for alert in follow_alerts(self.store, changes, Wanted(), None, warn):
                _tell(str(alert))
            if self.stop.wait(due - time.monotonic()):
                return
        _tell("The replay has ended.")

    def _changes_until(self, moment: datetime) -> Iterator[Change]:
        count = bisect(self._waiting, moment.isoformat(), key=itemgetter("created_at"))
        with self._file.open("a") as file:
            file.writelines(f"{json.dumps(post)}\n" for post in self._waiting[:count])
        del self._waiting[:count]
        return follow(
            self.store, self._file, {}, once=True, after=None, stop=self.stop, warn=warn, demo=True
        )


def _serve(replay: _Replay) -> None:
    with ThreadPoolExecutor(1) as aside:
        playing = aside.submit(replay.play)
        # A replay that fails ends the server, so that its error shows.
        playing.add_done_callback(lambda done: interrupt_main() if done.exception() else None)
        try:
            eventlens.Collection(replay.store).serve(
                token=secrets.token_urlsafe(),
                open=at_terminal(),
                announce=lambda link: _tell(f"Follow it at {link} and stop with Ctrl+C."),
            )
        finally:
            replay.stop.set()
            playing.result()


def _tell(text: str) -> None:
    say(text)
    sys.stdout.flush()
