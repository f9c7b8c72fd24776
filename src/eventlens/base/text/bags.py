"""The words of groups of items, such as bursts or events."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eventlens.base.kernel import AHEAD, kernel, prefetch
from eventlens.base.text.words import Words
from eventlens.base.threads import in_threads

BATCH = 65_536
_UNWANTED = -2


class Bags(NamedTuple):
    """Group g holds `terms[starts[g]:starts[g + 1]]`, in order of appearance."""

    starts: np.ndarray
    terms: np.ndarray
    counts: np.ndarray
    """How many of the group's items hold the term, in the field where most do."""
    fields: np.ndarray
    """Bit f is set when the term was seen in FIELDS[f]."""


def bag_words(
    words: Words, group: np.ndarray, groups: int, wanted: np.ndarray | None = None
) -> Bags:
    """`group` gives each item's group, or -1 for none. `wanted` is a mask of the terms to keep."""
    item_starts, items = group_rows(group.astype(np.int32), groups)
    blank = np.full((len(words.vocabulary), 3), -1, np.int32)
    if wanted is not None:
        blank[~wanted, 0] = _UNWANTED

    def fill_batch(bounds: tuple[int, int]) -> Bags:
        held = item_starts[bounds[0] : bounds[1] + 1]
        text = words.text.take(items[held[0] : held[-1]], axis=0)
        # Looking all texts up at once is far quicker than waiting for each in the kernel.
        first, last = words.subjects.take(text), words.starts[1:].take(text)
        room = int((last - first).sum())
        starts, terms = np.zeros(len(held), np.int64), np.empty(room, np.int32)
        counts, fields = np.empty(room, np.int32), np.empty(room, np.uint8)
        _fill(held - held[0], first, last, words.terms, blank.copy(), starts, terms, counts, fields)
        return Bags(np.diff(starts), *(column[: starts[-1]] for column in (terms, counts, fields)))

    batch = max(BATCH, len(blank))
    cuts = np.searchsorted(item_starts, np.arange(batch, len(items), batch))
    sizes, *columns = map(
        np.concatenate,
        zip(*in_threads(fill_batch, list(pairwise([0, *cuts, groups]))), strict=True),
    )
    return Bags(np.append(0, np.cumsum(sizes)), *columns)


def group_rows(group: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: group g's rows are `rows[starts[g]:starts[g + 1]]`, ascending."""
    starts, rows = np.zeros(groups + 2, np.int64), np.empty(len(group), np.int64)
    _count_and_place(np.require(group, np.int32, ["C", "W"]), starts, rows)
    return starts[:-1], rows[: starts[-1]]


@kernel
def _count_and_place(group: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> None:
    for g in group:
        if g >= 0:
            starts[g + 2] += 1
    for g in range(2, len(starts)):
        starts[g] += starts[g - 1]
    for row in range(len(group)):
        if group[row] >= 0:
            rows[starts[group[row] + 1]] = row
            starts[group[row] + 1] += 1


@kernel
def _fill(
    item_starts: np.ndarray,
    first_term: np.ndarray,
    last_term: np.ndarray,
    text_terms: np.ndarray,
    seen: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    fields: np.ndarray,
) -> None:
    """`seen` holds each term's slot, the last run of equal texts with it, and its field's count."""
    end = run = 0
    for g in range(len(item_starts) - 1):
        first = end
        for field in range(first_term.shape[1]):
            item, first_run = item_starts[g], run
            while item < item_starts[g + 1]:
                low, high, repeats = first_term[item, field], last_term[item, field], 0
                while (
                    item < item_starts[g + 1]
                    and first_term[item, field] == low
                    and last_term[item, field] == high
                ):
                    prefetch(text_terms, first_term[min(item + AHEAD, len(first_term) - 1), field])
                    item, repeats = item + 1, repeats + 1
                for at in range(low, high):
                    term = text_terms[at]
                    if seen[term, 0] == _UNWANTED:
                        continue
                    if seen[term, 0] < first:
                        seen[term, 0] = end
                        terms[end], counts[end], fields[end] = term, 0, 0
                        end += 1
                    slot, last_run = seen[term, 0], seen[term, 1]
                    held = seen[term, 2] * (last_run >= first_run) + repeats * (last_run != run)
                    seen[term, 1], seen[term, 2] = run, held
                    counts[slot] = max(counts[slot], held)
                    fields[slot] |= 1 << field
                run += 1
        starts[g + 1] = end
