"""Tables and files that are slow to build, kept in the user's cache folder."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from platformdirs import user_cache_path


def cached_table(stem: str, build: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """`stem` names the file, and must change whenever what `build` gives does."""
    path = user_cache_path("eventlens") / f"{stem}.arrow"
    with suppress(OSError, pl.exceptions.PolarsError):
        return pl.read_ipc(path)
    table = build()
    # Without a writable cache every run builds the table again.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            table.write_ipc(Path(folder, path.name))
            Path(folder, path.name).replace(path)
    return table


def cached_file(name: str, build: Callable[[], bytes]) -> Path | bytes:
    """The file of this name, built on first use, or its content where it cannot be kept."""
    path = user_cache_path("eventlens") / name
    if path.exists():
        return path
    content = build()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            Path(folder, name).write_bytes(content)
            Path(folder, name).replace(path)
    return content
