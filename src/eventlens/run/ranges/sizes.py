"""When a run goes out of core, and how finely it is divided. Neither depends on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass

from eventlens.base.items import Input
from eventlens.base.settings import LIMITS, Limits
from eventlens.read.pieces import text_bytes

# What a plain row takes as text.
ROW_BYTES = 200
# Every piece writes a file for every bucket, so pieces grow with the input, up to this factor.
MOST_PIECES, MOST_GROWTH = 100, 3
# From here on, room on the disk matters more than the time that compressing takes.
TIGHT_BYTES = 4 << 30
SAMPLED_TIMES = 20_000


@dataclass(frozen=True)
class Sizes:
    text_bytes: int
    stored_items: int
    limits: Limits = LIMITS

    @classmethod
    def of(cls, tables: Sequence[Input], stored_items: int, limits: Limits = LIMITS) -> "Sizes":
        return cls(sum(map(text_bytes, tables)), stored_items, limits)

    @property
    def total(self) -> int:
        return self.text_bytes + ROW_BYTES * self.stored_items

    @property
    def fits(self) -> bool:
        return self.total <= ROW_BYTES * self.limits.memory_items

    @property
    def is_tight(self) -> bool:
        return self.total > TIGHT_BYTES

    @property
    def least_memory(self) -> int:
        """For a run in memory. Plain rows take twice this, and long ones less."""
        return 3 * self.total

    @property
    def piece_bytes(self) -> int:
        least = self.limits.piece_bytes
        return min(max(self.total // MOST_PIECES, least), MOST_GROWTH * least)

    @property
    def pieces(self) -> int:
        return -(-self.text_bytes // self.piece_bytes)

    @property
    def buckets(self) -> int:
        """There are as many batches."""
        return max(-(-self.total // self.piece_bytes), 1)

    @property
    def every(self) -> int:
        """One row in so many is enough to tell the collection's lifetime."""
        return max(self.total // ROW_BYTES // SAMPLED_TIMES, 1)
