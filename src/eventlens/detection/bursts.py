"""Bursts: one owner's runs of consecutive items, cut early because later stages only join."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.base.kernel import AHEAD, kernel, prefetch
from eventlens.base.text.fingerprints import BASE, fingerprint
from eventlens.base.text.words import Words
from eventlens.base.threads import together
from eventlens.base.units import DAY, EARTH_KM, HOUR, MINUTE
from eventlens.detection import facts as f
from eventlens.detection.relations import hash_links, hash_texts
from eventlens.detection.tracks import lay_tracks, sort_by

LONGEST_PAUSE = HOUR
LONGEST_STEP_KM = 1.0
# After this pause, other words mean another subject.
SUBJECT_PAUSE = 10 * MINUTE
# A day with no time stands for these hours of it, so that it is still apart from the next.
DAYTIME = np.array([11, 19]) * HOUR


@dataclass(frozen=True)
class Bursts:
    """Numbered in order of time, then of `name`, whatever the order of the rows."""

    of_item: np.ndarray
    """-1 for an undated item."""
    facts: np.ndarray
    owner: np.ndarray
    """The user or, for rows with none, the upload batch."""
    repair: np.ndarray
    """Seconds that make a wrong clock end the burst at its upload; NaN for any other clock."""
    shot: np.ndarray
    """Of each item; see `judge_clocks`."""
    name: np.ndarray
    """A hash of the owner, which is the same in any part of a collection."""

    def take(self, rows: np.ndarray) -> "Bursts":
        """These bursts, without their items."""
        facts, owner, repair = self.facts[rows], self.owner[rows], self.repair[rows]
        return Bursts(self.of_item[:0], facts, owner, repair, self.shot[:0], self.name[rows])


def cut_bursts(items: pl.DataFrame, words: Words, instants: bool = True) -> Bursts:
    table, order = lay_tracks(items, words, instants)

    def column(name: str) -> np.ndarray:
        return table[name].gather(order).to_numpy()

    points, clock, uploaded, text = together(
        lambda: _to_points(column("lat"), column("lon")),
        lambda: column("clock").astype(np.float64),
        lambda: column("uploaded").astype(np.float64),
        lambda: words.text.take(order, axis=0),
    )
    is_statement = (pl.col("title") >= f.SENTENCE) & ~pl.col("camera")
    unsure = table.select(pl.col("blind") | pl.col("vague") | is_statement).to_series()
    opens = np.ones(len(order), np.bool_)
    _mark_cuts(
        np.diff(column("track"), prepend=1) != 0, unsure.to_numpy()[order], clock, points,
        text, words.starts, words.terms, np.full(len(words.vocabulary), -1, np.int32), opens,
    )  # fmt: skip
    first = np.flatnonzero(opens)
    heads = table.gather(order[first])
    facts = _burst_facts(heads, first, clock, uploaded, points)
    facts[f.POST] = hash_texts(items["id"].gather(order[first])).to_numpy()
    facts[f.LINK] = hash_links(items, order[first]).to_numpy()
    delay = np.nan_to_num(facts[f.FIRST_UPLOAD] - facts[f.GUESS_END])
    repair = np.where(heads["wrong"], delay, np.nan)
    facts[[f.GUESS_START, f.GUESS_END]] += np.nan_to_num(repair)

    users = fingerprint(items["user"].gather(order[first])).value
    name = np.where(heads["known"], users * BASE, heads["owner"].to_numpy().view(np.uint64))
    ties = name, heads["track"].to_numpy(), heads["tie"].to_numpy()
    by_time = sort_by(facts[f.GUESS_START], *ties)
    number = np.empty(len(first), np.int32)
    number[by_time] = np.arange(len(first))
    of_item = np.full(items.height, -1, np.int32)
    of_item[order] = np.repeat(number, np.diff(first, append=len(order)))
    owner = np.unique_inverse(heads["owner"].to_numpy()).inverse_indices.astype(np.int32)
    facts[f.PACE] = _paces(owner, facts[f.GUESS_START])
    shot = table["shot"].fill_null(0).to_numpy()
    return Bursts(
        of_item,
        np.ascontiguousarray(facts.T).take(by_time, axis=0),
        owner[by_time],
        repair[by_time],
        shot,
        name[by_time],
    )


def _paces(owner: np.ndarray, start: np.ndarray) -> np.ndarray:
    """For each burst, the log of the mean hours between its owner's bursts."""
    bursts = np.bincount(owner)
    first, last = np.full(len(bursts), np.inf), np.full(len(bursts), -np.inf)
    np.minimum.at(first, owner, start)
    np.maximum.at(last, owner, start)
    # A collection shows only part of anyone's life, so a pause is taken to lie around it.
    return np.log(((last - first + 3 * DAY) / bursts).clip(max=2 * DAY) / HOUR)[owner]


def _to_points(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Three rows of kilometres from the Earth's centre, which know no date line and no pole."""
    points, placed = np.full((3, len(lat)), np.nan), np.flatnonzero(~np.isnan(lat + lon))
    north, east = np.radians(lat[placed]), np.radians(lon[placed])
    ring = EARTH_KM * np.cos(north)
    for axis, value in enumerate(
        (ring * np.cos(east), ring * np.sin(east), EARTH_KM * np.sin(north))
    ):
        points[axis, placed] = value
    return points


def _burst_facts(
    heads: pl.DataFrame,
    first: np.ndarray,
    clock: np.ndarray,
    uploaded: np.ndarray,
    points: np.ndarray,
) -> np.ndarray:
    """A row for each fact. `heads` holds each burst's first item, which stands at `first`."""
    facts = np.empty((f.COLUMNS, len(first)))
    copied = {
        f.OFFSET: "zone", f.KNOWN: "known", f.CAMERA: "camera", f.VAGUE: "vague", f.FILE: "file",
        f.PARENT: "parent",
    }  # fmt: skip
    facts[list(copied)] = heads.select(pl.col(*copied.values()).cast(pl.Float64)).to_numpy().T
    facts[f.PROSE] = np.log1p(heads["title"].to_numpy())
    facts[f.ITEMS] = sizes = np.diff(first, append=len(clock))
    times = clock[[first, first + sizes - 1],] + np.outer(DAYTIME, facts[f.VAGUE])
    facts[[f.GUESS_START, f.GUESS_END]] = times
    facts[[f.START, f.END]] = np.where(heads["blind"], np.nan, times)
    facts[f.FIRST_UPLOAD] = np.fmin.reduceat(uploaded, first)
    facts[f.LAST_UPLOAD] = np.fmax.reduceat(uploaded, first)
    placed = ~np.isnan(points[0])
    count = np.add.reduceat(placed, first)
    facts[f.PLACE] = np.add.reduceat(np.where(placed, points, 0), first, axis=1)
    facts[f.PLACE] /= np.where(count, count, np.nan)
    return facts


@kernel
def _mark_cuts(
    new_track: np.ndarray,
    by_words: np.ndarray,
    clock: np.ndarray,
    points: np.ndarray,
    text: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    seen_in: np.ndarray,
    opens: np.ndarray,
) -> None:
    """`by_words` marks items whose times cannot show that they belong with the one before."""
    placed = 0
    for i in range(1, len(opens)):
        for field in range(text.shape[1]):
            prefetch(starts, text[min(i + 2 * AHEAD, len(opens) - 1), field])
            prefetch(terms, starts[text[min(i + AHEAD, len(opens) - 1), field]])
        pause = clock[i] - clock[i - 1]
        step = 0.0
        for axis in range(3):
            step += (points[axis, i] - points[axis, placed]) ** 2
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
        if cut or not np.isnan(points[0, i]):
            placed = i
