"""Problems with whole files, which have no line or field."""

from collections.abc import Iterable

import polars as pl

from eventlens.read.model import PROBLEMS


def file_problems(causes: Iterable[tuple[str, str]]) -> pl.DataFrame:
    """A table of problems from pairs of a file and a cause."""
    rows = [
        (file.encode(errors="replace").decode(), None, None, None, cause, False)
        for file, cause in causes
    ]
    return pl.DataFrame(rows, PROBLEMS, orient="row")
