"""A store with nothing in it, which stands in for one that its first run has yet to make."""

import atexit
import json
import shutil
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from eventlens import __version__
from eventlens.store.database import connect
from eventlens.store.runs import Counts


@cache
def blank_store() -> Path:
    """Its folder, which lasts as long as the process. Its only run is number -1."""
    folder = Path(mkdtemp(prefix="eventlens-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    now = datetime.now(UTC).replace(microsecond=0).isoformat()
    with connect(folder, create=True) as db:
        db.execute(
            "INSERT INTO runs VALUES (-1, ?, ?, 0, '[]', '{}', '{}', ?, NULL)",
            [now, __version__, json.dumps(asdict(Counts.zero()))],
        )
    return folder
