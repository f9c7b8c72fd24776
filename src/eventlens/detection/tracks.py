"""Tracks: each owner's items from one clock, in the order shot. Ids and row order play no part."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.text.distinct import number_distinct, number_hashes
from eventlens.base.text.fingerprints import BASE, fingerprint
from eventlens.base.text.words import FIELDS, Words
from eventlens.base.threads import together
from eventlens.base.units import DAY, HOUR, MINUTE
from eventlens.detection.relations import hash_parents
from eventlens.detection.times import judge_clocks

TITLE = FIELDS.index("title")


class Tracks(NamedTuple):
    table: pl.DataFrame
    """For each item, the columns of `judge_clocks` and: `clock` (`shot`, or its instant where all
    items have one), `zone` (seconds still to take from it), `known`, `camera`, `file`, the
    number of words in its `title`, and hashes for its `owner` (the user, else the upload batch),
    its `parent` post, its `track` and its content (`tie`)."""
    order: np.ndarray
    """The dated rows, track after track."""


def lay_tracks(items: pl.DataFrame, words: Words, instants: bool) -> Tracks:
    text_hash = np.zeros(len(words.starts) - 1, np.int64)
    # Hashes of content, never numberings, so that any part of a collection is laid as the whole.
    prints = fingerprint(words.vocabulary).value.view(np.int64)
    _hash_texts(words.starts, words.terms, prints, text_hash)
    hashes, col = text_hash[words.text], pl.col
    clocks, user, device = together(
        lambda: judge_clocks(items), lambda: _hash(items["user"]), lambda: _hash(items["device"])
    )
    table = clocks.with_columns(
        *items.select("lat", "lon"),
        zone=items["utc_offset"].cast(pl.Int64) * MINUTE,
        user=user,
        device=device,
        camera=shows_camera(items),
        title=np.diff(words.starts)[words.text[:, TITLE]],
        parent=hash_parents(items),
        file=items["kind"].is_not_null(),
        tags=hashes[:, 0],
        text=hashes[:, 0] + 31 * hashes[:, 1] + 961 * hashes[:, 2],
    )
    if instants and table.select((col("zone").is_not_null() | col("shot").is_null()).all()).item():
        table = table.with_columns(clock=col("shot") - col("zone"), zone=pl.lit(None, pl.Int64))
    else:
        table = table.with_columns(clock="shot")
    known = col("user") >= 0
    area = _mix(((col("lat") + 90) * 10), ((col("lon") + 180) * 10))
    batch = _mix(
        pl.coalesce(col("uploaded") // HOUR, "text"),
        pl.when(col("lat").is_null()).then("tags").otherwise(area),
    )
    owner = pl.when(known).then("user").otherwise(batch)
    kind = col("blind") + 2 * col("wrong").cast(pl.Int64) + 4 * col("vague").cast(pl.Int64)
    # A restarted camera shows the same times on different occasions, so uploads keep those apart.
    apart = (pl.when("blind").then(col("uploaded") // DAY), pl.when(~known).then("tags"))
    table = (
        table.lazy()
        .with_columns(owner=owner, known=known)
        .with_columns(
            track=_mix(col("owner"), 8 * col("device") + kind, col("parent"), *apart),
            tie=_mix(col("text"), col("lat") * 1e6, col("lon") * 1e6, col("uploaded"), col("zone")),
        )
        .drop("user", "device", "tags", "text")
        .collect(engine="in-memory")
        .rechunk()
    )
    dated = np.flatnonzero(table["shot"].is_not_null().to_numpy())
    track = number_hashes((table["track"].to_numpy() | 1).view(np.uint64))[0].astype(np.int64)
    # Seconds of the years 1 to 9999 take 39 bits, and the rest holds the track.
    key = (track << 39) + table["clock"].fill_null(0).to_numpy() + 2**36
    return Tracks(table, dated[sort_by(key[dated], table["tie"].to_numpy()[dated])])


def sort_by(key: np.ndarray, *ties: np.ndarray) -> np.ndarray:
    """The order by `key`, then by `ties`. As few rows tie, this is far quicker than a lexsort."""
    order = np.argsort(key)
    same = np.diff(key[order]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rows = order[tied]
    order[tied] = rows[np.lexsort([column[rows] for column in (*ties[::-1], key)])]
    return order


def _hash(strings: pl.Series) -> np.ndarray:
    """A number from 0 for each string, -1 for null."""
    number, distinct = number_distinct(strings)
    return np.append((fingerprint(distinct).value * BASE >> 1).view(np.int64), -1)[number]


def _mix(*parts: pl.Expr) -> pl.Expr:
    """A wrapping hash of whole numbers that, unlike polars' own, is the same in every release."""
    mixed = pl.lit(1, pl.Int64)
    for part in parts:
        mixed = (mixed + part.cast(pl.Int64).fill_null(-(2**40))) * 0x2545F4914F6CDD1D
    return mixed * 2


def shows_camera(items: pl.DataFrame) -> pl.Series:
    """Which items have a device or a file, or were uploaded at another time than they were made."""
    zone = pl.duration(minutes=pl.col("utc_offset").fill_null(0))
    delay = (pl.col("uploaded") - pl.col("taken") + zone).dt.total_seconds().abs()
    sent_later = (delay > MINUTE).fill_null(False)
    return items.select(sent_later | pl.coalesce("device", "kind").is_not_null()).to_series()


@kernel
def _hash_texts(
    starts: np.ndarray, terms: np.ndarray, prints: np.ndarray, hashes: np.ndarray
) -> None:
    for text in range(len(hashes)):
        value = 0
        for at in range(starts[text], starts[text + 1]):
            value = value * 1_000_003 + prints[terms[at]]
        hashes[text] = value
