"""The summary of a stored event, from what the store holds: no picture is opened."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Protocol

import numpy as np
import polars as pl

from eventlens.describe.seen_documents import with_seen_documents
from eventlens.query.summary.pixels import PixelFacts
from eventlens.query.summary.selection import Bound, select
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.looks import comparable_sets
from eventlens.read.pictures.pictures import BASIC, PictureReader


class Pictured(Protocol):
    def pictures(self) -> AbstractContextManager[PictureReader]: ...


def summarize_members(
    store: Pictured,
    members: pl.DataFrame,
    n: int = 12,
    *,
    since: Bound = None,
    until: Bound = None,
    method: str = "auto",
) -> pl.DataFrame:
    """The chosen rows of `Snapshot.members`, in time order."""
    choose = partial(select, n=n, since=since, until=until, method=method)
    # A plain table's own columns may go by these names.
    if not {"picture", "stack", "gps_time", "kind"} <= set(members.columns):
        plain = members.with_columns(stack=pl.lit(None, pl.Int32), seen=False)
        return members[choose(plain, pixels=PixelFacts())]
    with store.pictures() as pictures:
        items = members.with_columns(seen=pl.col("picture").is_not_null())
        items = with_seen_documents(items, pictures)
        return members[choose(items, pixels=pixel_facts(members["picture"], pictures))]


def pixel_facts(ids: pl.Series, pictures: PictureReader) -> PixelFacts:
    """By the kind of vectors that compares most of these pictures: the user's own, or colours."""
    held = ids.drop_nulls().to_list()
    sets = comparable_sets(pictures, held, pictures.with_vectors(BASIC, held))
    name, known = sets[0] if sets else (BASIC, set())
    blank = np.zeros_like(pictures.vectors(name, [min(known)])[min(known)] if known else [])

    def vectors(rows: np.ndarray) -> np.ndarray:
        wanted = ids.gather(rows)
        found = pictures.vectors(name, known.intersection(wanted))
        return unit(np.array([found.get(id, blank) for id in wanted]))

    def sharpness(rows: np.ndarray) -> np.ndarray:
        wanted = ids.gather(rows)
        found = pictures.sharpness(wanted.drop_nulls())
        return np.array([found.get(id, np.nan) for id in wanted], float)

    return PixelFacts(vectors, sharpness)
