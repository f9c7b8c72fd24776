"""When a run goes out of core, and how finely it is cut. Neither depends on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass

from eventlens.base.items import Input
from eventlens.read.pieces import text_bytes

# What a run may hold at once: about 2.5 million plain rows, in 3 GiB.
IN_MEMORY_BYTES = 512 << 20
ROW_BYTES = 200
# Pieces grow with the input up to the largest, as every piece writes a file for every bucket.
SMALLEST_PIECE, LARGEST_PIECE, MOST_PIECES = 128 << 20, 384 << 20, 100
# From here on, room on the disk matters more than the time that compressing takes.
TIGHT_BYTES = 4 << 30
SAMPLED_TIMES = 20_000


@dataclass(frozen=True)
class Sizes:
    text_bytes: int
    stored_items: int

    @classmethod
    def of(cls, tables: Sequence[Input], stored_items: int) -> "Sizes":
        return cls(sum(map(text_bytes, tables)), stored_items)

    @property
    def total(self) -> int:
        return self.text_bytes + ROW_BYTES * self.stored_items

    @property
    def fits(self) -> bool:
        return self.total <= IN_MEMORY_BYTES

    @property
    def least_memory(self) -> int:
        """For a run in memory. Plain rows take twice this, and long ones less."""
        return 3 * self.total

    @property
    def piece_bytes(self) -> int:
        return min(max(self.total // MOST_PIECES, SMALLEST_PIECE), LARGEST_PIECE)

    @property
    def pieces(self) -> int:
        return -(-self.text_bytes // self.piece_bytes)

    @property
    def buckets(self) -> int:
        return max(-(-self.total // self.piece_bytes), 1)

    @property
    def every(self) -> int:
        return max(self.total // ROW_BYTES // SAMPLED_TIMES, 1)
