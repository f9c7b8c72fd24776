"""Bursts on disk, in order of time, so that any stretch of them can be read alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.text.distinct import number_hashes
from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts
from eventlens.detection.habits import BurstWords, find_habits, take_spans
from eventlens.detection.world import Material, place_bursts
from eventlens.run.ranges.work import Work

BURST = np.dtype(
    [("facts", "<f8", f.COLUMNS), ("repair", "<f8"), ("name", "<u8"), ("uses", "<i8", 2)]
)
USE = np.dtype([("print", "<u8"), ("novelty", "<f4"), ("presence", "<f4"), ("tagged", "?")])


class Stretch(NamedTuple):
    parcel: str
    start: int
    end: int


def files_of(parcel: str) -> tuple[str, str]:
    return f"bursts-{parcel}", f"uses-{parcel}"


def pack(work: Work, parcel: str, material: Material) -> None:
    bursts, words = material.bursts, material.words
    heads, uses = np.empty(len(bursts.owner), BURST), np.empty(len(words.presence), USE)
    heads["facts"], heads["repair"], heads["name"] = bursts.facts, bursts.repair, bursts.name
    heads["uses"] = np.column_stack([words.uses.starts[:-1], words.uses.starts[1:]])
    uses["print"], uses["novelty"] = material.prints[words.uses.keys], words.uses.novelty
    uses["presence"], uses["tagged"] = words.presence, words.tagged
    for name, array in zip(files_of(parcel), (heads, uses), strict=True):
        work.put_array(name, array)


def unpack(work: Work, stretches: Sequence[Stretch]) -> Material:
    """Merged by time, earlier stretches first. The terms are known by their prints alone."""
    all_heads, all_uses = [], []
    for parcel, start, end in stretches:
        if start < end:
            bursts_file, uses_file = files_of(parcel)
            all_heads.append(heads := work.array(bursts_file, BURST, start, end))
            all_uses.append(work.array(uses_file, USE, heads["uses"][0, 0], heads["uses"][-1, 1]))
    heads, uses = np.concatenate(all_heads), np.concatenate(all_uses)
    order = np.argsort(heads["facts"][:, f.GUESS_START], kind="stable")
    starts, at = take_spans(np.append(0, np.cumsum(np.diff(heads["uses"]))), order)
    heads, uses = heads.take(order), uses.take(at)

    names, none = heads["name"].copy(), np.empty(0, np.int32)
    owner = number_hashes(names | np.uint64(1))[0]
    bursts = Bursts(none, heads["facts"].copy(), owner, heads["repair"].copy(), none, names)
    # A print of 0 stands for no value.
    keys, firsts = number_hashes(np.maximum(uses["print"], 1))
    habits = find_habits(bursts, starts, keys)._replace(novelty=uses["novelty"].copy())
    words = BurstWords(habits, uses["presence"].copy(), uses["tagged"].copy())
    unnamed = pl.Series(dtype=pl.String).clear(len(firsts))
    return Material(unnamed, uses["print"][firsts], bursts, words, *place_bursts(bursts))
