"""Results as Markdown tables, ready for the docs."""

import sys
from collections.abc import Sequence


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for line in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print(flush=True)


def note(step: str) -> None:
    print(step, file=sys.stderr, flush=True)
