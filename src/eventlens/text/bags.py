"""The words of groups of items, such as bursts or events."""

from typing import NamedTuple

import numpy as np
from numba import njit

from eventlens.text.words import Words


class Bags(NamedTuple):
    """Group g holds `terms[starts[g]:starts[g + 1]]`, ascending."""

    starts: np.ndarray
    terms: np.ndarray
    counts: np.ndarray
    """How many of the group's items hold the term."""
    fields: np.ndarray
    """Bit f is set when the term was seen in FIELDS[f]."""


def bag_words(words: Words, group: np.ndarray, groups: int) -> Bags:
    """`group` gives each item's group, or -1 for none."""
    item_starts, items = group_rows(group.astype(np.int32), groups)
    size = len(words.vocabulary)
    room = int(np.diff(words.starts)[words.text].sum())
    # Untouched pages cost nothing, so the buffers may be far larger than the result.
    starts, terms = np.zeros(groups + 1, np.int64), np.empty(room, np.int32)
    counts, fields = np.empty(room, np.int32), np.empty(room, np.uint8)
    seen = np.full((size, 2), -1, np.int64)
    _fill(
        item_starts,
        words.text[items],
        words.starts,
        words.terms,
        seen,
        starts,
        terms,
        counts,
        fields,
    )
    return Bags(starts, terms[: starts[-1]], counts[: starts[-1]], fields[: starts[-1]])


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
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
    end = 0
    for g in range(len(item_starts) - 1):
        first = end
        for item in range(item_starts[g], item_starts[g + 1]):
            for field in range(text.shape[1]):
                for at in range(text_starts[text[item, field]], text_starts[text[item, field] + 1]):
                    term = text_terms[at]
                    if seen[term, 0] < first:
                        seen[term, 0] = end
                        terms[end], counts[end], fields[end] = term, 0, 0
                        end += 1
                    slot = seen[term, 0]
                    counts[slot] += seen[term, 1] != item
                    fields[slot] |= 1 << field
                    seen[term, 1] = item
        # Shell sort: in place on three arrays, and quick to compile.
        step = 1
        while step < (end - first) // 9:
            step = 3 * step + 1
        while step:
            for i in range(first + step, end):
                term, count, mask = terms[i], counts[i], fields[i]
                j = i
                while j - step >= first and terms[j - step] > term:
                    terms[j], counts[j], fields[j] = (
                        terms[j - step],
                        counts[j - step],
                        fields[j - step],
                    )
                    j -= step
                terms[j], counts[j], fields[j] = term, count, mask
            step //= 3
        starts[g + 1] = end
