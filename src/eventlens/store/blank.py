"""A store with nothing in it, which stands in for one that its first run has yet to make."""

import json
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from eventlens import __version__
from eventlens.store.database import connect
from eventlens.store.runs import Counts
from eventlens.store.snapshot import Snapshot, T


def read_blank(query: Callable[[Snapshot], T]) -> T:
    """Its only run is number -1. It has a folder of its own, as some readers leave files."""
    now = datetime.now(UTC).replace(microsecond=0).isoformat()
    with TemporaryDirectory() as folder, connect(Path(folder), create=True) as db:
        db.execute(
            "INSERT INTO runs VALUES (-1, ?, ?, 0, '[]', '{}', '{}', ?, NULL)",
            [now, __version__, json.dumps(asdict(Counts.zero()))],
        )
        return query(Snapshot(Path(folder), db))
