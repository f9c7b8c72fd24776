"""Turn files and data frames into the item table."""

from eventlens.read.batches import read_lines
from eventlens.read.filters import parse_bound
from eventlens.read.model import InputRecord, Reading
from eventlens.read.reader import read, read_table

__all__ = [
    "InputRecord",
    "Reading",
    "parse_bound",
    "read",
    "read_lines",
    "read_table",
]
