"""The program that `isolation` runs. It imports nothing of ours, so that it starts fast."""

import pickle
import signal
import sys
from collections.abc import Callable
from typing import Any

import polars as pl


def check_parquet(source: str | bytes, rows: int | None) -> None:
    for _ in pl.scan_parquet(source, n_rows=rows, glob=False).collect_batches():
        pass


def load_workbook(data: bytes) -> dict[str, pl.DataFrame]:
    import fastexcel

    book = fastexcel.read_excel(data)
    return {
        name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        for name in book.sheet_names
    }


_TASKS: dict[str, Callable[..., Any]] = {"parquet": check_parquet, "workbook": load_workbook}


def _answer(task: str, arguments: Any) -> tuple[Any, str | None]:
    try:
        return _TASKS[task](*arguments), None
    except BaseException as error:  # Each Rust library has a panic type of its own.
        return None, str(error) or type(error).__name__


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
