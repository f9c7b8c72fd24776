"""A world: the bursts on a timeline, with how usual each word and place is around each of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts, cut_bursts
from eventlens.detection.clocks import DAY, HOUR
from eventlens.detection.habits import BurstWords, Uses, gather_words, single_uses
from eventlens.detection.usage import count_owners, weigh_words
from eventlens.text.words import Words, drop_machine_tags
from eventlens.threads import together

SPOT_KM, TOWN_KM = 0.4, 25.0


@dataclass(frozen=True)
class Material:
    """All that does not change when a user's timeline is moved."""

    vocabulary: pl.Series
    bursts: Bursts
    words: BurstWords
    spots: Uses
    towns: Uses
    everywhere: Uses


@dataclass(frozen=True)
class World:
    """A row for each burst, in order of time."""

    burst: np.ndarray
    """Its number in the material."""
    facts: np.ndarray
    owner: np.ndarray
    lost: np.ndarray
    """A wrong clock and no upload time: nothing says when this was."""
    spot: np.ndarray
    town: np.ndarray
    words: Uses
    weights: np.ndarray
    """For each use of a word, the columns named in `usage`."""
    crowds: np.ndarray
    """For each burst: the owners around its time, then the usual number, at its spot, in its town
    and anywhere; last, the visits at all other times."""


def prepare(items: pl.DataFrame, words: Words, machine_tags: bool) -> Material:
    words = words if machine_tags else drop_machine_tags(words)
    bursts = cut_bursts(items, words)
    return Material(
        words.vocabulary,
        bursts,
        *together(
            lambda: gather_words(bursts, words),
            lambda: single_uses(bursts, _cells(bursts.facts, SPOT_KM)),
            lambda: single_uses(bursts, _cells(bursts.facts, TOWN_KM)),
            lambda: single_uses(bursts, np.zeros(len(bursts.owner), np.int32)),
        ),
    )


def build_world(
    material: Material, shift: np.ndarray | None = None, keep: np.ndarray | None = None
) -> World:
    """The real world or, with each burst moved by `shift` seconds, a decoy.

    `keep` picks bursts by their place in time. The rest still count towards what is usual.
    """
    bursts, words = material.bursts, material.words
    shift = np.zeros(len(bursts.owner)) if shift is None else shift
    when = bursts.facts[:, f.GUESS_START] + shift
    order = np.argsort(when, kind="stable").astype(np.int32)
    timeline = when[order]
    chosen = order if keep is None else order[keep]
    lifetime = timeline[-1 - len(when) // 50] - timeline[len(when) // 50]
    reach = float(np.clip(lifetime / 20, HOUR / 2, DAY))

    crowd, visits = count_owners(material.everywhere, order, timeline, reach)
    elsewhere = np.maximum(visits - crowd, 0) + 1
    crowds = np.full((len(when), 7), np.nan)
    crowds[:, 4] = crowd
    crowds[:, 5] = elsewhere * 2 * reach / np.clip(lifetime, 2 * reach, 3650 * DAY)
    crowds[:, 6] = elsewhere
    cell = np.full((2, len(when)), -1, np.int32)
    for column, cells in ((0, material.spots), (2, material.towns)):
        placed = np.diff(cells.starts) > 0
        near, total = count_owners(cells, order, timeline, reach)
        cell[column // 2, placed] = cells.keys
        crowds[placed, column] = near
        crowds[placed, column + 1] = (
            np.maximum(total[cells.keys] - near, 0) * (crowd / elsewhere)[placed]
        )

    uses, weights = weigh_words(words, order, chosen, timeline, reach, crowd, elsewhere)

    facts = bursts.facts.take(chosen, axis=0)
    facts[:, f.TIMES] += shift[chosen, None]
    lost = ~np.isnan(bursts.repair[chosen]) & np.isnan(facts[:, f.FIRST_UPLOAD])
    spot, town = cell[0][chosen], cell[1][chosen]
    return World(
        chosen, facts, bursts.owner[chosen], lost, spot, town, uses, weights, crowds[chosen]
    )


def _cells(facts: np.ndarray, side_km: float) -> np.ndarray:
    """Numbers for the cubes of a grid through the Earth, which has no pole or date line."""
    placed = ~np.isnan(facts[:, f.X])
    cube = np.floor(facts[placed, f.PLACE] / side_km).astype(np.int64)
    cell = np.full(len(facts), -1, np.int32)
    code = (cube[:, 0] << 40) + (cube[:, 1] << 20) + cube[:, 2]
    cell[placed] = np.unique_inverse(code).inverse_indices
    return cell
