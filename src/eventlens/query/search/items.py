"""Find single items: by their own words, by what their pictures show, or by another picture."""

import logging
import re
from dataclasses import replace

import numpy as np
import polars as pl

from eventlens.base.errors import InputError
from eventlens.base.text.tokens import UNSPACED
from eventlens.query.listing import condition
from eventlens.query.query import Query
from eventlens.query.search.catalogue import catalogue_parts, whole_rows
from eventlens.query.search.parsing import JOINERS, split_words
from eventlens.query.search.sights import showing, sights_of
from eventlens.store.identity import KEY
from eventlens.store.snapshot import Snapshot

WORDS, PICTURE = "words", "picture"
ALIKE = 0.6  # The least cosine of a similar picture.

_LOG = logging.getLogger("eventlens")


def search_items(store: Snapshot, query: Query) -> pl.DataFrame:
    """Those with the words, then those that only show it, as `whole_rows`.

    The times of the query are tested on the item, and its other filters on the item's event.
    """
    test, says = _passing(store, query), _saying(split_words(query.text))
    # Among items with the words, the picture decides, and then how little else they say.
    brevity = 1 + 0.01 / pl.col("words").str.len_bytes().clip(1)
    found = pl.concat(
        part.filter(says).filter(test).with_columns(score=brevity, match=pl.lit(WORDS))
        for part in catalogue_parts(store)
    )
    if query.expand and (shown := try_showing(store, query.text)) is not None:
        both = pl.concat([found, shown.filter(test).with_columns(match=pl.lit(PICTURE))])
        found = both.with_columns(pl.sum("score").over(KEY)).unique(KEY, keep="first")
    ranked = found.sort("score", "time", KEY, descending=True, nulls_last=True)
    return whole_rows(store, ranked.slice(query.offset, query.limit))


def similar_items(store: Snapshot, key: int, limit: int = 24) -> pl.DataFrame:
    """The items whose pictures are most like that of this one, as `whole_rows`."""
    sights = sights_of(store)
    row = sights.items[KEY].index_of(key) if sights else None
    if not sights or row is None:
        raise InputError("this item has no picture to compare, or is hidden")
    if not sights.seen(store)[row]:
        raise InputError("this picture is not indexed yet: run `eventlens index`")
    vectors = sights.vectors(store)
    scores = vectors @ vectors[row]
    scores[row] = 0
    alike = np.flatnonzero(scores >= ALIKE)
    best = alike[np.argsort(-scores[alike], kind="stable")[:limit]]
    score = pl.Series(scores[best], dtype=pl.Float64)
    return whole_rows(store, sights.items[best].with_columns(score=score, match=pl.lit(PICTURE)))


def for_users(store: Snapshot, found: pl.DataFrame) -> pl.DataFrame:
    """With each item's `story`, and the `path` of a picture that was attached to a row."""
    sights, pathless = sights_of(store), found.filter(pl.col("path").is_null())
    if sights and "picture" in found.columns and pathless["picture"].count():
        with store.pictures() as pictures:
            files = {id: at[0] for id, at in pictures.locations(pathless["picture"]).items()}
        file = pl.col("picture").replace_strict(files, default=None, return_dtype=pl.String)
        found = found.with_columns(pl.col("path").fill_null(file))
    return store.with_stories(found)


def try_showing(store: Snapshot, text: str) -> pl.DataFrame | None:
    try:
        return showing(store, text)
    except InputError as error:
        _LOG.warning("Not searching pictures: %s", error)
        return None


def _saying(tokens: list[str]) -> pl.Expr:
    """Every word is there, or all of them run together as a tag."""

    def has(token: str) -> pl.Expr:
        edge = rf"[\W_{UNSPACED}]"
        is_unspaced = pl.Series([token]).str.contains(f"[{UNSPACED}]").item()
        pattern = re.escape(token) if is_unspaced else f"(?:^|{edge}){re.escape(token)}(?:$|{edge})"
        return pl.col("words").str.contains(pattern)

    needed = [token for token in tokens if token not in JOINERS] or tokens
    if not needed:
        return pl.lit(False)
    return pl.all_horizontal(map(has, needed)) | has("".join(tokens))


def _passing(store: Snapshot, query: Query) -> pl.Expr:
    time, tests = pl.col("time").dt.epoch("us"), [pl.lit(True)]
    if query.since is not None:
        tests.append(time >= query.since)
    if query.until is not None:
        tests.append(time < query.until)
    page = {"text": "", "expand": True, "limit": None, "offset": 0, "sort": Query().sort}
    of_events = replace(query, since=None, until=None, worth_listing=False, **page)  # type: ignore[arg-type]
    if of_events != Query():
        test = condition(store.db, of_events)
        rows = store.db.execute(f"SELECT id FROM events WHERE {test.text}", test.values)
        tests.append(
            pl.col("event").is_in(pl.Series([i for (i,) in rows], dtype=pl.Int64).implode())
        )
    return pl.all_horizontal(tests)
