"""Numbers for strings, such that the number of two joined strings follows from theirs."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel

BASE = np.uint64(0x9E3779B97F4A7C15)


class Prints(NamedTuple):
    """The print of a + b is `value[a] * shift[b] + value[b]`, modulo 2**64."""

    value: np.ndarray
    shift: np.ndarray


def fingerprint(strings: pl.Series) -> Prints:
    strings = strings.fill_null("")
    letters = np.frombuffer(strings.str.join().item().encode(), np.uint8)
    prints = Prints(np.zeros(len(strings), np.uint64), np.ones(len(strings), np.uint64))
    _fill(letters, strings.str.len_bytes().cast(pl.Int64).to_numpy(writable=True), *prints)
    return prints


@kernel
def _fill(letters: np.ndarray, sizes: np.ndarray, value: np.ndarray, shift: np.ndarray) -> None:
    at = 0
    for i in range(len(sizes)):
        for _ in range(sizes[i]):
            value[i] = value[i] * BASE + letters[at]
            shift[i] *= BASE
            at += 1
