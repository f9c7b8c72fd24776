"""The words of groups of items, such as bursts or events."""

from typing import NamedTuple

import numpy as np

from eventlens.kernel import kernel
from eventlens.text.words import Words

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
    text, size = words.text.take(items, axis=0), len(words.vocabulary)
    room = int(np.diff(words.starts) @ np.bincount(text.ravel(), minlength=len(words.starts) - 1))
    # Untouched pages cost nothing, so the buffers may be far larger than the result.
    starts, terms = np.zeros(groups + 1, np.int64), np.empty(room, np.int32)
    counts, fields = np.empty(room, np.int32), np.empty(room, np.uint8)
    seen = np.full((size, 3), -1, np.int32)
    if wanted is not None:
        seen[~wanted, 0] = _UNWANTED
    _fill(item_starts, text, words.starts, words.terms, seen, starts, terms, counts, fields)
    return Bags(starts, terms[: starts[-1]], counts[: starts[-1]], fields[: starts[-1]])


@kernel
def group_rows(group: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: group g's rows are `rows[starts[g]:starts[g + 1]]`, ascending."""
    starts = np.zeros(groups + 2, np.int64)
    for g in group:
        if g >= 0:
            starts[g + 2] += 1
    for g in range(groups):
        starts[g + 2] += starts[g + 1]
    rows = np.zeros(starts[groups + 1], np.int64)
    for row in range(len(group)):
        if group[row] >= 0:
            rows[starts[group[row] + 1]] = row
            starts[group[row] + 1] += 1
    return starts[: groups + 1], rows


@kernel
def _fill(
    item_starts: np.ndarray,
    text: np.ndarray,
    text_starts: np.ndarray,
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
        for field in range(text.shape[1]):
            item, first_run = item_starts[g], run
            while item < item_starts[g + 1]:
                same, repeats = text[item, field], 0
                while item < item_starts[g + 1] and text[item, field] == same:
                    item, repeats = item + 1, repeats + 1
                for at in range(text_starts[same], text_starts[same + 1]):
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
