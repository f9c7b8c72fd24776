"""One account for an input that was read in several pieces."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from eventlens.read.model import InputRecord

_COUNTS = ("rows", "kept", "filtered", "unreadable", "repeated")


def one_per_source(records: Iterable[InputRecord]) -> list[InputRecord]:
    merged: dict[str, InputRecord] = {}
    for record in records:
        if first := merged.get(record.source):
            sums = {name: getattr(first, name) + getattr(record, name) for name in _COUNTS}
            others = dict(Counter(first.others) + Counter(record.others))
            record = replace(first, others=others, **sums)
        merged[record.source] = record
    return list(merged.values())
