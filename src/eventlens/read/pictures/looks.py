"""How a collection's items look: their stacks, and vectors whose dot product is similarity."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import xxhash

from eventlens.base.progress import Progress, silent
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.extra import choose_descriptor, embed
from eventlens.read.pictures.pictures import BASIC, GIVEN, Pictures
from eventlens.read.pictures.stacks import find_stacks

_STACKS = "eventlens:stacks"
_SCENE_WEIGHT = {"siglip": 1.0, "vlad": 0.4}

Vectors = Callable[[np.ndarray], np.ndarray]
"""From item rows to unit float32 vectors. An item of which nothing is known gets zeros."""


@dataclass(frozen=True)
class Looks:
    has: np.ndarray
    """Per item, whether it has a vector."""
    stack: np.ndarray
    """Per item, a number that near-duplicates share; -1 without a picture."""
    cheap: Vectors
    best: Vectors
    """May run a network: ask only for rows that can change a result."""
    cheap_name: str = BASIC
    best_name: str = BASIC


def load_looks(
    items: pl.DataFrame, pictures: Pictures, vision: str = "auto", progress: Progress = silent
) -> Looks | None:
    """None when no item has a picture. Vectors that the user gave replace our own."""
    if "picture" not in items.columns or items["picture"].null_count() == len(items):
        return None
    column = items["picture"]
    ids = column.drop_nulls().unique().sort().to_list()
    best_name = choose_descriptor(vision)
    given = pictures.with_vectors(GIVEN, ids)
    decoded = pictures.with_vectors(BASIC, ids)
    known = given or decoded
    if not known:
        return None
    progress("stacking near-duplicates")
    stacks = _stacks(pictures, sorted(decoded))
    for id in sorted(given - decoded):
        stacks[id] = len(stacks)

    def gather(
        fetch: Callable[[Sequence[str]], dict[str, np.ndarray]], rows: np.ndarray
    ) -> np.ndarray:
        wanted = column.gather(np.asarray(rows, np.int64)).to_list()
        # One vector is fetched in any case, to learn the width.
        found = fetch(sorted(known.intersection(wanted)) or [min(known)])
        blank = np.zeros_like(next(iter(found.values())))
        return unit(np.array([found.get(id, blank) for id in wanted]).reshape(-1, len(blank)))

    cheap_name = GIVEN if given else BASIC
    best = cheap = partial(gather, partial(pictures.vectors, cheap_name))
    if best_name == BASIC or (given and (vision == "auto" or not given <= decoded)):
        best_name = cheap_name
    else:
        best = partial(gather, partial(_with_colours, best_name, pictures, progress))
    has = column.is_in(list(known)).fill_null(False).to_numpy()
    stack = np.array([stacks.get(id, -1) for id in column], np.int32)
    return Looks(has, stack, cheap, best, cheap_name, best_name)


def _stacks(pictures: Pictures, ids: list[str]) -> dict[str, int]:
    """The last answer is kept, so a rerun over the same pictures compares none."""
    stamp = xxhash.xxh3_128_hexdigest(" ".join(ids).encode())
    kept_stamp, note = pictures.recall([_STACKS]).get(_STACKS, ("", ""))
    if kept_stamp != stamp:
        hashes = pictures.hashes(ids)
        note = json.dumps(find_stacks([hashes[id] for id in ids]).tolist())
        pictures.remember(_STACKS, stamp, note)
    return dict(zip(ids, json.loads(note), strict=True))


def _with_colours(
    name: str, pictures: Pictures, progress: Progress, ids: Sequence[str]
) -> dict[str, np.ndarray]:
    """SigLIP and VLAD know the scene; colours tell apart two occasions in one room."""
    scenes, colours = embed(name, pictures, progress, ids), pictures.vectors(BASIC, ids)
    return {id: np.concatenate([_SCENE_WEIGHT[name] * scenes[id], colours[id]]) for id in ids}
