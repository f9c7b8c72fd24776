"""How a collection's items look: their stacks, and vectors whose dot product is similarity."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from eventlens.base.progress import Progress, silent
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.extra import choose_descriptor, embed
from eventlens.read.pictures.pictures import BASIC, GIVEN, PictureReader, Pictures
from eventlens.read.pictures.stacks import describe_sketches, grow_stacks

_STACKS, _OUTLINE = "eventlens:stacks", "outline"
_SCENE_WEIGHT = {"siglip": 1.0, "vlad": 0.4}
_REFERENCE = 48  # So many pictures show how alike any two usually are.

Vectors = Callable[[np.ndarray], np.ndarray]
"""From item rows to unit float32 vectors. An item of which nothing is known gets zeros."""


@dataclass(frozen=True)
class Looks:
    has: np.ndarray
    """Per item, whether it has a vector."""
    stack: np.ndarray
    """Per item, a number that near-duplicates share, in order of content id; -1 for no picture."""
    cheap: Vectors
    best: Vectors
    """May run a network: ask only for rows that can change a result."""
    cheap_name: str = BASIC
    best_name: str = BASIC
    others: tuple["Looks", ...] = ()
    """Those of the items whose vectors are of another kind or width, so cannot be compared."""
    whole: "Looks | None" = None
    """The collection's, if these are of some of its items."""

    @property
    def kinds(self) -> tuple["Looks", ...]:
        return self, *self.others

    @cached_property
    def usual(self) -> tuple[float, float]:
        """The mean and spread of the likeness of two of the collection's pictures."""
        if self.whole:
            return self.whole.usual
        # Content ids are hashes, so the first stacks are a random sample that seldom changes.
        rows = np.flatnonzero(self.has)
        first = rows[np.unique(self.stack[rows], return_index=True)[1][:_REFERENCE]]
        vectors = self.best(first)
        likeness = (vectors @ vectors.T)[np.triu_indices(len(vectors), int(len(vectors) > 1))]
        return float(likeness.mean()), float(likeness.std()) + 0.02

    def take(self, rows: np.ndarray) -> "Looks":
        return replace(
            self,
            has=self.has[rows],
            stack=self.stack[rows],
            cheap=lambda asked: self.cheap(rows[asked]),
            best=lambda asked: self.best(rows[asked]),
            others=tuple(other.take(rows) for other in self.others),
            whole=self,
        )


def load_looks(
    items: pl.DataFrame,
    pictures: Pictures,
    vision: str = "auto",
    progress: Progress = silent,
    *,
    is_whole: bool = True,
) -> Looks | None:
    """None when no item has a picture. The stacks are kept only of a collection that `is_whole`."""
    if "picture" not in items.columns or items["picture"].null_count() == len(items):
        return None
    column = items["picture"]
    ids = column.drop_nulls().unique().sort().to_list()
    descriptor, decoded = choose_descriptor(vision), pictures.with_vectors(BASIC, ids)
    if not (kinds := comparable_sets(pictures, ids, decoded)):
        return None
    progress("stacking near-duplicates")
    stacks = _stacks(pictures, sorted(decoded), is_whole)
    for id in sorted(set().union(*(known for _, known in kinds)) - decoded):
        stacks[id] = len(stacks)
    stack = np.array([stacks.get(id, -1) for id in column], np.int32)

    def of_kind(name: str, known: set[str]) -> Looks:
        has = column.is_in(list(known)).fill_null(False).to_numpy()
        cheap = partial(_gather, column, known, partial(pictures.vectors, name))
        if descriptor == BASIC or (name == GIVEN and (vision == "auto" or not known <= decoded)):
            return Looks(has, stack, cheap, cheap, name, name)
        best = partial(
            _gather, column, known, partial(_with_colours, descriptor, pictures, progress)
        )
        return Looks(has, stack, cheap, best, name, descriptor)

    largest, *others = (of_kind(*kind) for kind in kinds)
    return replace(largest, others=tuple(others))


def comparable_sets(
    pictures: PictureReader, ids: Sequence[str], decoded: set[str]
) -> list[tuple[str, set[str]]]:
    """The pictures by the name of the vectors that compare them, the largest set first.

    A user's vectors replace ours only if most of the `decoded` pictures have one of that width.
    """
    by_width = defaultdict(set)
    for id, width in pictures.widths(GIVEN, ids).items():
        by_width[width].add(id)
    given = [
        own if 2 * len(own & decoded) > len(decoded) else own - decoded
        for _, own in sorted(by_width.items())
    ]
    sets = [(BASIC, decoded.difference(*given)), *((GIVEN, own) for own in given)]
    return sorted((kind for kind in sets if kind[1]), key=lambda kind: -len(kind[1]))


def _gather(
    column: pl.Series,
    known: set[str],
    fetch: Callable[[Sequence[str]], dict[str, np.ndarray]],
    rows: np.ndarray,
) -> np.ndarray:
    wanted = column.gather(np.asarray(rows, np.int64)).to_list()
    # One vector is fetched in any case, to learn the width.
    found = fetch(sorted(known.intersection(wanted)) or [min(known)])
    blank = np.zeros_like(next(iter(found.values())))
    return unit(np.array([found.get(id, blank) for id in wanted]).reshape(-1, len(blank)))


def _stacks(pictures: Pictures, ids: list[str], is_whole: bool) -> dict[str, int]:
    """The last answer is kept, so only new pictures are compared."""
    rows = {id: row for row, id in enumerate(ids)}
    _, note = pictures.recall([_STACKS]).get(_STACKS, ("", "[]"))
    known = np.full(len(ids), -1)
    for stack in json.loads(note):
        # Earlier versions noted numbers.
        held = [rows[id] for id in stack if id in rows] if isinstance(stack, list) else []
        # A stack that lost a picture may fall apart.
        if held and (len(held) == len(stack) or not is_whole):
            known[held] = min(held)
    if (known < 0).any():
        known = grow_stacks(_outlines(pictures, ids), partial(_hashes, pictures, ids), known)
        if is_whole:
            stacks = pl.DataFrame({"id": ids, "first": known}).group_by("first").agg("id")
            pictures.remember(_STACKS, "", json.dumps(stacks.sort("first")["id"].to_list()))
    return dict(zip(ids, known.tolist(), strict=True))


def _outlines(pictures: Pictures, ids: list[str]) -> np.ndarray:
    found = pictures.vectors(_OUTLINE, ids)
    if missing := [id for id in ids if id not in found]:
        hashes = pictures.hashes(missing)
        described = describe_sketches([hashes[id] for id in missing])
        pictures.put_vectors(_OUTLINE, missing, described)
        found |= zip(missing, described, strict=True)
    return np.array([found[id] for id in ids], np.float32)


def _hashes(pictures: Pictures, ids: list[str], rows: np.ndarray) -> list[bytes]:
    found = pictures.hashes(ids[row] for row in rows)
    return [found[ids[row]] for row in rows]


def _with_colours(
    name: str, pictures: Pictures, progress: Progress, ids: Sequence[str]
) -> dict[str, np.ndarray]:
    """SigLIP and VLAD know the scene; colours tell apart two occasions in one room."""
    scenes, colours = embed(name, pictures, progress, ids), pictures.vectors(BASIC, ids)
    return {id: np.concatenate([_SCENE_WEIGHT[name] * scenes[id], colours[id]]) for id in ids}
