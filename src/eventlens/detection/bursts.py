"""Bursts: one owner's runs of consecutive items, cut early because later stages only join."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numba import njit

from eventlens.detection import facts as f
from eventlens.detection.clocks import DAY, HOUR, MINUTE, judge_clocks
from eventlens.text.words import Words, number_distinct

LONGEST_PAUSE = HOUR
LONGEST_STEP_KM = 1.0
# After this pause, other words mean another subject.
SUBJECT_PAUSE = 10 * MINUTE


@dataclass(frozen=True)
class Bursts:
    """Numbered by owner and then by time, whatever the order of the rows."""

    of_item: np.ndarray
    """-1 for an undated item."""
    facts: np.ndarray
    owner: np.ndarray
    """The user or, for rows with none, the upload batch."""
    repair: np.ndarray
    """Seconds to add to a wrong clock so that the burst ends at its upload; NaN for other clocks."""
    shot: np.ndarray
    """Of each item; see `judge_clocks`."""


def cut_bursts(items: pl.DataFrame, words: Words) -> Bursts:
    table = _lay_out(items, words)
    order = table["row"].to_numpy()
    rows = _item_facts(table)
    opens = np.ones(table.height, np.bool_)
    _mark_cuts(
        table.select(pl.col("owner", "track").diff().fill_null(1) != 0).to_numpy().any(axis=1),
        table.select(pl.col("blind") | pl.col("vague") | pl.col("post")).to_series().to_numpy(),
        rows,
        words.text[order],
        words.starts,
        words.terms,
        np.full(len(words.vocabulary), -1, np.int32),
        opens,
    )
    burst = np.cumsum(opens, dtype=np.int32) - 1
    facts = f.pool_facts(rows, burst, int(opens.sum()))
    facts[:, f.ITEMS] = np.bincount(burst)
    hand = (facts[:, f.START] + facts[:, f.END]) * (np.pi / DAY)
    facts[:, f.HAND_X], facts[:, f.HAND_Y] = np.cos(hand), np.sin(hand)
    wrong = table["wrong"].to_numpy()[opens]
    repair = np.where(
        wrong, np.nan_to_num(facts[:, f.FIRST_UPLOAD] - facts[:, f.GUESS_END]), np.nan
    )
    facts[:, [f.GUESS_START, f.GUESS_END]] += np.nan_to_num(repair)[:, None]

    owner = table["owner"].to_numpy()[opens]
    by_time = np.lexsort((facts[:, f.GUESS_START], owner))
    number = np.empty(len(by_time), np.int32)
    number[by_time] = np.arange(len(by_time))
    of_item, shot = np.full(items.height, -1, np.int32), np.zeros(items.height, np.int64)
    of_item[order], shot[order] = number[burst], table["shot"].to_numpy()
    return Bursts(of_item, facts[by_time], owner[by_time], repair[by_time], shot)


def _lay_out(items: pl.DataFrame, words: Words) -> pl.DataFrame:
    """The dated items in an order where each burst is a run. Ids and row order play no part."""
    terms_hash = np.zeros(len(words.starts) - 1, np.int64)
    _hash_texts(words.starts, words.terms, terms_hash)
    tags, title, description = (terms_hash[words.text[:, field]] for field in range(3))
    col, anonymous = pl.col, pl.col("user") < 0
    table = judge_clocks(items).with_columns(
        *items.select("lat", "lon", "utc_offset"),
        row=pl.int_range(items.height, dtype=pl.Int32),
        user=_rank(items["user"]),
        device=_rank(items["device"]),
        post=_find_posts(items, words),
        tags=tags,
        text=tags + 31 * title + 961 * description,
    )
    table = table.filter(col("shot").is_not_null())
    area = _mix((col("lat") * 10).floor(), (col("lon") * 10).floor())
    batch = pl.when(col("uploaded").is_null()).then(col("text")).otherwise(col("uploaded") // HOUR)
    stranger = _mix(batch, pl.when(col("lat").is_null()).then(col("tags")).otherwise(area))
    known = int(table["user"].to_numpy().max(initial=-1)) + 1
    owner = col("user")
    if table["user"].lt(0).any():
        owner = pl.when(anonymous).then(stranger.rank("dense") + known).otherwise(owner)
    # A restarted camera shows the same times on different occasions, so uploads keep those apart.
    track = _mix(
        col("device") * 8 + col("blind") + 2 * col("wrong") + 4 * col("vague"),
        pl.when("blind").then(col("uploaded") // DAY),
        pl.when(anonymous).then("tags"),
    )
    table = table.with_columns(
        owner=owner.cast(pl.Int32),
        track=track,
        tie=_mix(
            col("text"), col("lat") * 1e6, col("lon") * 1e6, col("uploaded"), col("utc_offset")
        ),
    )
    if not table["utc_offset"].has_nulls():
        clock = col("shot") - MINUTE * col("utc_offset").cast(pl.Int64)
        table = table.with_columns(clock=clock, utc_offset=pl.lit(None, pl.Int16))
    else:
        table = table.with_columns(clock=col("shot"))
    return table.drop("device", "tags", "text").sort("owner", "track", "clock", "tie")


def _rank(strings: pl.Series) -> np.ndarray:
    """Each string's place among the sorted distinct ones, -1 for null."""
    number, distinct = number_distinct(strings)
    return np.append(distinct.rank("ordinal").to_numpy().astype(np.int32) - 1, np.int32(-1))[number]


def _mix(*parts: pl.Expr) -> pl.Expr:
    """A wrapping hash of whole numbers that, unlike polars' own, is the same in every release."""
    mixed = pl.lit(0, pl.Int64)
    for part in parts:
        mixed = (mixed + part.cast(pl.Int64).fill_null(-(2**40))) * 0x2545F4914F6CDD1D
    return mixed


def _find_posts(items: pl.DataFrame, words: Words) -> pl.Series:
    """Which items come from a source of posts: sentences, with no sign of a camera or an upload."""
    title = words.text[:, 1]
    length, no_camera = pl.col("length"), pl.col("no_camera")
    table = items.select(
        "source",
        instant=pl.col("utc_offset").is_not_null(),
        no_camera=pl.col("device").is_null()
        & pl.col("path").is_null()
        & (pl.col("uploaded") - pl.col("taken")).dt.total_seconds().fill_null(0).eq(0),
    )
    if not table["no_camera"].any():
        return table["no_camera"]
    prose = (pl.col("instant").mean() > 0.5) & (length.median() >= 4) | (
        (length.median() >= 8) & (pl.col("title").n_unique() > 0.5 * pl.len())
    )
    table = table.with_columns(title=title, length=np.diff(words.starts)[title])
    return table.select((prose & (no_camera.mean() > 0.5)).over("source")).to_series()


def _item_facts(table: pl.DataFrame) -> np.ndarray:
    col, clock = pl.col, pl.col("clock")
    lat, lon = col("lat").radians(), col("lon").radians()
    # A day with no time stands for its middle hours, so that it is still apart from the next.
    start, end = clock + col("vague") * 11 * HOUR, clock + col("vague") * 19 * HOUR
    columns = {
        f.START: pl.when(~col("blind")).then(start),
        f.END: pl.when(~col("blind")).then(end),
        f.GUESS_START: start,
        f.GUESS_END: end,
        f.FIRST_UPLOAD: col("uploaded"),
        f.LAST_UPLOAD: col("uploaded"),
        f.OFFSET: col("utc_offset") * float(MINUTE),
        f.X: f.EARTH_KM * lat.cos() * lon.cos(),
        f.Y: f.EARTH_KM * lat.cos() * lon.sin(),
        f.Z: f.EARTH_KM * lat.sin(),
        f.KNOWN: col("user") >= 0,
        f.POST: col("post"),
        f.VAGUE: col("vague"),
    }
    chosen = (columns[c].cast(pl.Float64).alias(str(c)) for c in sorted(columns))
    return table.select(chosen).to_numpy(order="c", writable=True)


@njit(cache=True, nogil=True)
def _hash_texts(starts: np.ndarray, terms: np.ndarray, hashes: np.ndarray) -> None:
    for text in range(len(hashes)):
        for at in range(starts[text], starts[text + 1]):
            hashes[text] = hashes[text] * 1_000_003 + terms[at] + 1


@njit(cache=True, nogil=True)
def _mark_cuts(
    new_track: np.ndarray,
    by_words: np.ndarray,
    rows: np.ndarray,
    text: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    seen_in: np.ndarray,
    opens: np.ndarray,
) -> None:
    """`by_words` marks items whose times cannot show that they belong with the one before."""
    placed = 0
    for i in range(1, len(opens)):
        pause = rows[i, f.GUESS_START] - rows[i - 1, f.GUESS_START]
        step = 0.0
        for axis in range(f.X, f.Z + 1):
            step += (rows[i, axis] - rows[placed, axis]) ** 2
        cut = new_track[i] or pause > LONGEST_PAUSE or step > LONGEST_STEP_KM**2
        if not cut and (by_words[i] or pause > SUBJECT_PAUSE):
            shared = before = now = 0
            for field in range(text.shape[1]):
                for at in range(starts[text[i - 1, field]], starts[text[i - 1, field] + 1]):
                    seen_in[terms[at]] = i
                    before += 1
            for field in range(text.shape[1]):
                for at in range(starts[text[i, field]], starts[text[i, field] + 1]):
                    shared += seen_in[terms[at]] == i
                    now += 1
            cut = shared < (0.85 if by_words[i] else 0.5) * max(before, now)
        opens[i] = cut
        if cut or not np.isnan(rows[i, f.X]):
            placed = i
