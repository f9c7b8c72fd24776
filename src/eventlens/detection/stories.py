"""Stories by their words: the events of one piece of news as it develops, or of one festival.

This is a second clustering, of whole events, with a network of its own. Each event is compared
only with the largest events of its month that share its key words.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eventlens.base.network import Network
from eventlens.base.ranks import find_best
from eventlens.base.units import DAY, HOUR
from eventlens.detection import facts as f
from eventlens.detection.candidates import distinct_pairs
from eventlens.detection.linkage import link
from eventlens.detection.model import Model, probability
from eventlens.detection.profiles import TRAIT, Profiles, build_profiles
from eventlens.detection.rounds import Round, score_pairs
from eventlens.detection.usage import SPIKE, STRESS, WEIGHT
from eventlens.detection.world import World


class Stage(NamedTuple):
    bursts: int
    """The fewest that a group needs to take part."""
    leader_bursts: int
    leader_stress: float
    """A leader of a word has that many bursts, and this share of them use it."""
    threshold: float


# Lone bursts are many and say little, so they wait until the stories have formed. The last
# threshold is below even odds, as most labels that the network learnt from part a story's events.
STAGES = (Stage(2, 3, 0, 0.5), Stage(1, 10, 0.15, 0.2))
# A group leads no more than so many of its best words.
LED_WORDS = 12
# A group meets this many leaders of each of this many of its best words.
LEADERS, KEY_WORDS = 2, 5
# They are compared only if that word alone adds this much to the cosine of their words.
LEAST_COSINE = 0.03
PERIOD = 30 * DAY


def find_stories(world: World, event: np.ndarray, model: Model) -> np.ndarray:
    """Each burst's story, given its `event`."""
    for step in story_rounds(world, event, model.stories):
        event = step.joined
    return event


def story_rounds(world: World, event: np.ndarray, network: Network) -> Iterator[Round]:
    group = event
    for stage in STAGES:
        size = np.bincount(group).astype(np.float64)
        if size.max() < stage.leader_bursts:
            return
        taking_part = np.flatnonzero(size >= stage.bursts)
        profiles = build_profiles(world, group, taking_part, np.zeros(len(size)))
        pairs = _meet_leaders(profiles, size, stage)
        # A library's words are folders and captions. Its stories are trips, found by rule.
        is_library = profiles.facts[:, f.FILE] >= 0.5
        pairs = pairs[~(is_library[pairs[:, 0]] & is_library[pairs[:, 1]])]
        ties = np.zeros(len(pairs), np.float32)
        odds = score_pairs(profiles, pairs, ties, network)[0]
        joined = link(pairs, probability(odds), size, stage.threshold)[group]
        yield Round(group, profiles, pairs, ties, odds, joined, np.empty(0))
        group = joined


def _meet_leaders(profiles: Profiles, size: np.ndarray, stage: Stage) -> np.ndarray:
    starts = profiles.word_starts
    words, weights = profiles.words[: starts[-1]], profiles.weights[: starts[-1]]
    holder = np.repeat(np.arange(len(size), dtype=np.int32), np.diff(starts))
    share = weights[:, WEIGHT] / (profiles.norms[:, WEIGHT] + 1e-6)[holder]
    strength = share * (1 + weights[:, SPIKE] / 2)
    # Equal words keep their order in the text, which is the same in any part of a collection.
    place = np.arange(len(words), dtype=np.int32)
    can_lead = (size >= stage.leader_bursts)[holder] & (weights[:, STRESS] >= stage.leader_stress)
    led = find_best(starts, strength * can_lead, place, LED_WORDS).entries
    led = led[np.argsort(-size[holder[led]] * weights[led, WEIGHT], kind="stable")]
    best_share = np.zeros(words.max(initial=0) + 1, np.float32)
    np.maximum.at(best_share, words[led], share[led])
    keys = find_best(starts, strength, place, KEY_WORDS).entries
    keys = keys[share[keys] * best_share[words[keys]] > LEAST_COSINE]
    middle = profiles.facts[:, f.START] + profiles.traits[:, TRAIT.middle] * HOUR
    found = [np.empty((0, 2), np.int32)]
    for shift in (0, 0.5):  # So that no border between periods parts two events that are close.
        period = np.floor(middle / PERIOD + shift).astype(np.int64) << 32
        cells = period[holder[led]] + words[led]
        order = np.argsort(cells, kind="stable")
        cells, leads = cells[order], led[order]
        wanted = period[holder[keys]] + words[keys]
        first = np.searchsorted(cells, wanted)
        for rank in range(LEADERS):
            at = (first + rank).clip(max=len(cells) - 1)
            met = (cells[at] == wanted) & (share[keys] * share[leads[at]] > LEAST_COSINE)
            found.append(np.column_stack([holder[keys[met]], holder[leads[at[met]]]]))
    return distinct_pairs(np.concatenate(found))
