"""Clustering in rounds: score the candidate pairs, link them, and score the clusters afresh."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eventlens.base.threads import in_threads
from eventlens.detection import facts as f
from eventlens.detection.bounds import bound
from eventlens.detection.candidates import distinct_pairs, find_candidates
from eventlens.detection.features import logarithms, measure_pairs, scratch
from eventlens.detection.linkage import link
from eventlens.detection.model import Model, probability
from eventlens.detection.profiles import Profiles, build_profiles
from eventlens.detection.sight import Sight
from eventlens.detection.world import World

# Sure links first: the doubtful ones are judged later, between clusters with better evidence.
THRESHOLDS = (0.85, 0.65, 0.5, 0.5)
# A pair less likely than this is not scored again when its groups grow.
HOPELESS = 0.002
# Pairs whose features fit in a core's cache, and pairs that one thread takes at a time.
BATCH, SHARE = 2048, 32_768


@dataclass(frozen=True)
class Round:
    group: np.ndarray
    """Each burst's group as the round began."""
    profiles: Profiles
    pairs: np.ndarray
    """Those scored in this round, and their log-odds."""
    odds: np.ndarray
    joined: np.ndarray
    """Each burst's group as the round ended."""


def run_rounds(
    world: World, model: Model, candidates: np.ndarray | None = None, sight: Sight | None = None
) -> Iterator[Round]:
    fresh = find_candidates(world) if candidates is None else candidates
    group = np.arange(len(world.burst), dtype=np.int32)
    pairs, chance = fresh[:0], np.empty(0, np.float32)
    for threshold in THRESHOLDS:
        size = np.bincount(group).astype(np.float64)
        profiles = build_profiles(world, group, fresh)
        odds = score_pairs(profiles, fresh, model)
        if sight:
            odds += sight.weigh(group, fresh, odds)
        pairs, chance = np.concatenate([pairs, fresh]), np.append(chance, probability(odds))
        cluster = link(pairs, chance, size, threshold)
        yield Round(group, profiles, fresh, odds, cluster[group])
        del profiles
        # Clusters inherit their members' candidates. Pairs of unchanged groups keep their scores.
        group, pairs, grown = cluster[group], cluster.take(pairs), np.bincount(cluster) > 1
        stale = grown[pairs[:, 0]] | grown[pairs[:, 1]]
        fresh = distinct_pairs(pairs.compress(stale & (chance > HOPELESS), axis=0))
        pairs, chance = pairs.compress(~stale, axis=0), chance[~stale]


def pair_features(
    profiles: Profiles, pairs: np.ndarray, slot_of: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The model's two arguments."""
    raw = measure_pairs(profiles, pairs, scratch(profiles) if slot_of is None else slot_of)
    return logarithms(raw), _both(profiles, pairs, f.POST)


def _both(profiles: Profiles, pairs: np.ndarray, fact: int) -> np.ndarray:
    return np.minimum(*profiles.facts[pairs.T, fact]) > 0.5


def score_pairs(profiles: Profiles, pairs: np.ndarray, model: Model) -> np.ndarray:
    odds, blank = np.empty(len(pairs), np.float32), scratch(profiles)

    def score_share(first: int) -> None:
        slot_of = blank.copy()
        for start in range(first, min(first + SHARE, len(pairs)), BATCH):
            batch = slice(start, start + BATCH)
            x, posts = pair_features(profiles, pairs[batch], slot_of)
            odds[batch] = bound(
                x, model.log_odds(x, posts), posts, _both(profiles, pairs[batch], f.FILE)
            )

    in_threads(score_share, range(0, len(pairs), SHARE))
    return odds
