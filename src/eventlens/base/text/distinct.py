"""Number the distinct strings of a column, or their distinct chunks, by hash."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import AHEAD, kernel, prefetch


class Chunks(NamedTuple):
    """Text t is `distinct[numbers[starts[t]:starts[t + 1]]]`."""

    starts: np.ndarray
    numbers: np.ndarray
    distinct: pl.Series


def number_distinct(strings: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each string's number (-1 for null), in order of appearance, and the strings by number."""
    if strings.null_count() == len(strings):
        return np.full(len(strings), -1, np.int32), strings.clear()
    hashes = (strings.hash() | 1).to_numpy() * strings.is_not_null().to_numpy()
    numbers, firsts = number_hashes(hashes)
    is_first = np.zeros(len(strings), np.bool_)
    is_first[firsts] = True
    return numbers, strings.filter(is_first)


def cut_chunks(texts: pl.Series, separator: str) -> Chunks:
    """Split texts at an ASCII separator, leaving out empty chunks."""
    ended = pl.concat([texts, pl.Series([""])])
    letters = np.frombuffer(ended.str.join(separator).cast(pl.Binary).item(), np.uint8)
    room = len(letters) // 2 + 1
    starts, hashes, places = (
        np.zeros(len(texts) + 1, np.int64),
        np.empty(room, np.uint64),
        np.empty(room, np.int64),
    )
    sizes = texts.str.len_bytes().cast(pl.Int64).to_numpy(writable=True)
    _hash_chunks(letters, sizes, ord(separator), starts, hashes, places)
    numbers, firsts = number_hashes(hashes[: starts[-1]])
    spelled = np.empty(len(letters), np.uint8)
    size = _copy_chunks(letters, places[firsts], ord(separator), spelled)
    distinct = spelled[:size].tobytes().decode().split(separator)[:-1]
    return Chunks(starts, numbers, pl.Series(distinct, dtype=pl.String))


def number_hashes(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each hash's number (-1 for 0), and where each number first appears."""
    numbers, firsts = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int32)
    seen = np.empty(len(hashes), np.uint64)
    done = count = 0
    bits = 12
    # A table that fits the distinct values stays in the cache, so start small and grow.
    while done < len(hashes):
        done, count = _number(
            hashes, done, count, np.full(2**bits, -1, np.int32), seen, firsts, numbers
        )
        bits += 2
    return numbers, firsts[:count]


@kernel
def _number(
    hashes: np.ndarray,
    done: int,
    count: int,
    table: np.ndarray,
    seen: np.ndarray,
    firsts: np.ndarray,
    numbers: np.ndarray,
) -> tuple[int, int]:
    """Go on from `done` until the open-addressed `table` is half full."""
    mask = len(table) - 1
    for number in range(count):
        slot = np.int64(seen[number] >> np.uint64(24)) & mask
        while table[slot] >= 0:
            slot = (slot + 1) & mask
        table[slot] = number
    while done < len(hashes) and 2 * count < mask:
        value, coming = hashes[done], hashes[min(done + 2 * AHEAD, len(hashes) - 1)]
        prefetch(table, np.int64(coming >> np.uint64(24)) & mask)
        slot = np.int64(value >> np.uint64(24)) & mask
        while table[slot] >= 0 and seen[table[slot]] != value:
            slot = (slot + 1) & mask
        if table[slot] < 0 and value:
            table[slot], seen[count], firsts[count] = count, value, done
            count += 1
        numbers[done] = table[slot]
        done += 1
    return done, count


@kernel
def _hash_chunks(
    letters: np.ndarray,
    sizes: np.ndarray,
    separator: int,
    starts: np.ndarray,
    hashes: np.ndarray,
    places: np.ndarray,
) -> None:
    at = count = 0
    for text in range(len(sizes)):
        end = at + sizes[text]
        while at <= end:
            first, value = at, np.uint64(0xCBF29CE484222325)
            while letters[at] != separator:
                value = (value ^ np.uint64(letters[at])) * np.uint64(0x9E3779B97F4A7C15)
                at += 1
            hashes[count], places[count] = value | np.uint64(1), first
            count += at > first
            at += 1
        starts[text + 1] = count


@kernel
def _copy_chunks(letters: np.ndarray, places: np.ndarray, separator: int, copy: np.ndarray) -> int:
    size = 0
    for at in places:
        while letters[at] != separator:
            copy[size] = letters[at]
            size, at = size + 1, at + 1
        copy[size] = separator
        size += 1
    return size
