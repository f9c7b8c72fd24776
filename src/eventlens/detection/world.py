"""A world: the bursts on a timeline, with how usual each word and place is around each of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.words import Words, drop_machine_tags
from eventlens.base.threads import in_threads, together
from eventlens.base.units import DAY, HOUR
from eventlens.detection import facts as f
from eventlens.detection.bursts import Bursts, cut_bursts
from eventlens.detection.habits import BurstWords, Uses, gather_words, single_uses, take_uses
from eventlens.detection.usage import Usual, count_owners, find_spikes, weigh_words

SPOT_KM, TOWN_KM = 0.4, 25.0


@dataclass(frozen=True)
class Material:
    """All that does not change when a user's timeline is moved."""

    vocabulary: pl.Series
    prints: np.ndarray
    """Each term's fingerprint, which is the same in any part of a collection."""
    bursts: Bursts
    words: BurstWords
    spots: Uses
    towns: Uses
    everywhere: Uses

    def take(self, rows: np.ndarray) -> "Material":
        """These bursts alone, in order, with their keys numbered as they were."""
        cells = (take_uses(uses, rows)[0] for uses in (self.spots, self.towns, self.everywhere))
        bursts, words = self.bursts.take(rows), self.words.take(rows)
        return Material(self.vocabulary, self.prints, bursts, words, *cells)


class Crowds(NamedTuple):
    """The owners around each burst's time, and how many there usually are. NaN without a place."""

    at_spot: np.ndarray
    usually_at_spot: np.ndarray
    in_town: np.ndarray
    usually_in_town: np.ndarray
    anywhere: np.ndarray
    usually_anywhere: np.ndarray
    at_other_times: np.ndarray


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
    """A column for each field of `Crowds`."""
    prints: np.ndarray
    usual: Usual


def prepare(
    items: pl.DataFrame, words: Words, machine_tags: bool, instants: bool = True
) -> Material:
    """Without `instants`, some items elsewhere have none, so local times are compared."""
    words = words if machine_tags else drop_machine_tags(words)
    bursts = cut_bursts(items, words, instants)
    gathered, places = together(lambda: gather_words(bursts, words), lambda: place_bursts(bursts))
    prints = fingerprint(words.vocabulary).value
    return Material(words.vocabulary, prints, bursts, gathered, *places)


def place_bursts(bursts: Bursts) -> list[Uses]:
    """The uses of spots, of towns and of everywhere."""
    cells = [_cells(bursts.facts, side) for side in (SPOT_KM, TOWN_KM)]
    return [single_uses(bursts, key) for key in (*cells, np.zeros(len(bursts.owner), np.int32))]


def lifetime_of(timeline: np.ndarray) -> float:
    """The span of these sorted times, less the strays."""
    return float(timeline[-1 - len(timeline) // 50] - timeline[len(timeline) // 50])


def reach_of(lifetime: float) -> float:
    """How far around a burst its crowd is counted."""
    return float(np.clip(lifetime / 20, HOUR / 2, DAY))


def build_world(
    material: Material,
    shift: np.ndarray | None = None,
    keep: np.ndarray | None = None,
    usual: Usual | None = None,
) -> World:
    """The real world or, with each burst moved by `shift` seconds, a decoy.

    `keep` picks bursts by their place in time. The rest still count towards what is usual, unless
    that is given, as it must be where the material is only a part of a collection.
    """
    bursts, words = material.bursts, material.words
    shift = np.zeros(len(bursts.owner)) if shift is None else shift
    when = bursts.facts[:, f.GUESS_START] + shift
    order = np.argsort(when, kind="stable").astype(np.int32)
    timeline = when[order]
    chosen = order if keep is None else order[keep]
    lifetime = usual.lifetime if usual else lifetime_of(timeline)
    reach = reach_of(lifetime)
    (near, visits), (spots_now, spots), (towns_now, towns), (crowd, everyone) = in_threads(
        lambda uses: count_owners(uses, order, timeline, reach),
        [words.uses, material.spots, material.towns, material.everywhere],
    )
    total = usual.visits if usual else float(everyone[0])
    elsewhere = np.maximum(total - crowd, 0) + 1
    spike, spikes = find_spikes(
        words.uses, near, usual.words if usual else visits, crowd / elsewhere
    )
    usual = usual or Usual(lifetime, total, float(visits.max()), spots, towns, visits, spikes)

    def at_cells(cells: Uses, now: np.ndarray, ever: np.ndarray) -> list[np.ndarray]:
        """Each burst's cell, the owners in it, and its usual share of a crowd like this one."""
        placed = np.diff(cells.starts) > 0
        cell, (owners, expected) = np.full(len(when), -1, np.int32), np.full((2, len(when)), np.nan)
        cell[placed], owners[placed] = cells.keys, now
        expected[placed] = np.maximum(ever[cells.keys] - now, 0) * (crowd / elsewhere)[placed]
        return [cell, owners, expected]

    spot, at_spot, usually_at_spot = at_cells(material.spots, spots_now, usual.spots)
    town, in_town, usually_in_town = at_cells(material.towns, towns_now, usual.towns)
    usually = elsewhere * 2 * reach / np.clip(lifetime, 2 * reach, 3650 * DAY)
    crowds = np.column_stack(
        Crowds(at_spot, usually_at_spot, in_town, usually_in_town, crowd, usually, elsewhere)
    )

    uses, weights = weigh_words(words, chosen, near, spike, usual)

    facts = bursts.facts.take(chosen, axis=0)
    facts[:, f.TIMES] += shift[chosen, None]
    lost = ~np.isnan(bursts.repair[chosen]) & np.isnan(facts[:, f.FIRST_UPLOAD])
    spot, town = spot[chosen], town[chosen]
    owner, crowds = bursts.owner[chosen], crowds[chosen]
    return World(
        chosen, facts, owner, lost, spot, town, uses, weights, crowds, material.prints, usual
    )


def cell_codes(facts: np.ndarray, side_km: float) -> np.ndarray:
    """For each placed burst, its cube in a grid through the Earth: no pole and no date line."""
    cube = np.floor(facts[~np.isnan(facts[:, f.X]), f.PLACE] / side_km).astype(np.int64)
    return (cube[:, 0] << 40) + (cube[:, 1] << 20) + cube[:, 2]


def _cells(facts: np.ndarray, side_km: float) -> np.ndarray:
    """Cells are numbered in the order of their codes."""
    cell = np.full(len(facts), -1, np.int32)
    cell[~np.isnan(facts[:, f.X])] = np.unique_inverse(cell_codes(facts, side_km)).inverse_indices
    return cell
