"""Write to a terminal, where users' text must stay text."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len

from eventlens.base.progress import Progress

# Control characters, line separators, and the marks that reverse the text after them.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    return UNPRINTABLE.sub(" ", str(text))


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def say(text: str = "") -> None:
    print(plain(text))


def warn(text: str) -> None:
    print("\n".join(map(plain, text.split("\n"))), file=sys.stderr)


def say_json(text: str) -> None:
    """JSON is UTF-8 whatever the terminal's encoding."""
    escaped = UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    sys.stdout.buffer.write(f"{escaped}\n".encode(errors="backslashreplace"))


def say_table(rows: Iterable[Sequence[object]], align: str, indent: str = "") -> None:
    """Print whole cells in columns, each aligned as `align` says: < or >.

    Rich's own tables cut cells to the terminal, and take minutes for a full listing.
    """
    cells = [["" if cell is None else plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        line = []
        for cell, width, side in zip(row, widths, align, strict=True):
            gap = " " * (width - cell_len(cell))
            line.append(cell + gap if side == "<" else gap + cell)
        print((indent + "  ".join(line)).rstrip())


def counted(count: int, noun: str) -> str:
    plural = "stories" if noun == "story" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


@contextmanager
def show_progress() -> Iterator[Progress]:
    """A spinner on a terminal's stderr, and a line for each step in a log."""
    if not sys.stderr.isatty():
        yield lambda step: warn(f"{step}...")
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("starting") as status:
        yield lambda step: status.update(Text(plain(step)))
