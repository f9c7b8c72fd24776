"""Stories by their words: the events of one piece of news as it develops, or of one festival.

This is a second clustering, of whole events, with a network of its own. Each event is compared
only with the largest events of its month that share its key words.
"""

from collections.abc import Iterator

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
from eventlens.detection.usage import SPIKE, WEIGHT
from eventlens.detection.world import World

# They end below even odds, as most labels that the network learnt from part a story's events.
THRESHOLDS = (0.8, 0.5, 0.3, 0.2)
# A group can lead a word if it has this many bursts, and the word is among so many of its best.
LEADER_BURSTS, LED_WORDS = 3, 12
# A group meets this many leaders of each of this many of its best words.
LEADERS, KEY_WORDS = 2, 5
PERIOD = 30 * DAY


def find_stories(world: World, event: np.ndarray, model: Model) -> np.ndarray:
    """Each burst's story, given its `event`."""
    for step in story_rounds(world, event, model.stories):
        event = step.joined
    return event


def story_rounds(world: World, event: np.ndarray, network: Network) -> Iterator[Round]:
    group = event
    for number, threshold in enumerate(THRESHOLDS, 1):
        size = np.bincount(group).astype(np.float64)
        if size.max() < LEADER_BURSTS:
            return
        # Lone bursts are many and say little, so they wait until the stories have formed.
        taking_part = np.flatnonzero(size >= (1 if number == len(THRESHOLDS) else 2))
        profiles = build_profiles(world, group, taking_part, np.zeros(len(size)))
        pairs = _meet_leaders(profiles, size)
        # A library's words are folders and captions. Its stories are trips, found by rule.
        pairs = pairs[profiles.facts[:, f.FILE][pairs].min(axis=1, initial=1) < 0.5]
        ties = np.zeros(len(pairs), np.float32)
        odds = score_pairs(profiles, pairs, ties, network)[0]
        joined = link(pairs, probability(odds), size, threshold)[group]
        yield Round(group, profiles, pairs, ties, odds, joined, np.empty(0))
        group = joined


def _meet_leaders(profiles: Profiles, size: np.ndarray) -> np.ndarray:
    starts = profiles.word_starts
    words, weights = profiles.words[: starts[-1]], profiles.weights[: starts[-1]]
    holder = np.repeat(np.arange(len(size), dtype=np.int32), np.diff(starts))
    strength = weights[:, WEIGHT] * (1 + weights[:, SPIKE] / 2)
    # Equal words keep their order in the text, which is the same in any part of a collection.
    place = np.arange(len(words))
    keys = find_best(starts, strength, place, KEY_WORDS).entries
    led = find_best(starts, strength * (size[holder] >= LEADER_BURSTS), place, LED_WORDS).entries
    keys = keys[np.isin(words[keys], words[led], kind="table")]
    if not len(keys):
        return np.empty((0, 2), np.int32)
    middle = profiles.facts[:, f.START] + profiles.traits[:, TRAIT.middle] * HOUR
    found = []
    for shift in (0, 0.5):  # So that no border between periods parts two events that are close.
        period = np.floor(middle / PERIOD + shift).astype(np.int64) << 32
        cells = period[holder[led]] + words[led]
        order = np.lexsort([-size[holder[led]] * weights[led, WEIGHT], cells])
        cells, leaders = cells[order], holder[led][order]
        wanted = period[holder[keys]] + words[keys]
        first = np.searchsorted(cells, wanted)
        for rank in range(LEADERS):
            at = (first + rank).clip(max=len(cells) - 1)
            found.append(np.column_stack([holder[keys], leaders[at]])[cells[at] == wanted])
    return distinct_pairs(np.concatenate(found))
