"""Clustering in rounds: score the candidate pairs, link them, and score the groups afresh."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eventlens.base.network import Network
from eventlens.base.threads import in_threads
from eventlens.detection.candidates import find_candidates, merge_pairs
from eventlens.detection.features import AT, measure_pairs, raw_feature, scratch
from eventlens.detection.linkage import link
from eventlens.detection.model import Model, probability
from eventlens.detection.profiles import Profiles, build_profiles
from eventlens.detection.relations import join_replies
from eventlens.detection.sight import Sight
from eventlens.detection.world import World

# Sure links first: the doubtful ones are judged later, between groups with better evidence.
THRESHOLDS = (0.92, 0.8, 0.65, 0.55, 0.5, 0.5)
# A pair less likely than this is not scored again when its groups grow.
HOPELESS = 0.002
LEAST_DOUBT = 0.002
# Pairs whose features fit in a core's cache, and pairs that one thread takes at a time.
BATCH, SHARE = 2048, 32_768


@dataclass(frozen=True)
class Round:
    group: np.ndarray
    """Each burst's group as the round began."""
    profiles: Profiles
    pairs: np.ndarray
    """Those scored in this round."""
    ties: np.ndarray
    """For each pair, how alike in words its bursts were found in the first round, summed."""
    odds: np.ndarray
    joined: np.ndarray
    """Each burst's group as the round ended."""
    doubt: np.ndarray
    """For each of those groups, how many of its pairs of bursts are likely to be wrong."""

    def soundness(self) -> np.ndarray:
        """For each group that the round ended with, the model's `CONFIDENCE_FEATURES`."""
        bursts = np.bincount(self.joined)
        wrong = (self.doubt / bursts**2).clip(LEAST_DOUBT, 1 - LEAST_DOUBT)
        return np.column_stack([np.log(1 / wrong - 1), np.log(bursts)]).astype(np.float32)

    def features(self, rows: np.ndarray) -> np.ndarray:
        return measure_pairs(
            self.profiles, self.pairs[rows], self.ties[rows], scratch(self.profiles)
        )


def run_rounds(
    world: World, model: Model, candidates: np.ndarray | None = None, sight: Sight | None = None
) -> Iterator[Round]:
    fresh = find_candidates(world) if candidates is None else candidates
    fresh_ties = np.zeros(len(fresh), np.float32)
    group = join_replies(world.facts)
    if group.max() + 1 < len(group):
        fresh, fresh_ties = merge_pairs(group[fresh], fresh_ties)
    pairs, ties, chance = fresh[:0], fresh_ties[:0], np.empty(0, np.float32)
    tied = doubt = np.zeros(group.max() + 1)
    for number, threshold in enumerate(THRESHOLDS):
        size = np.bincount(group).astype(np.float64)
        profiles = build_profiles(world, group, fresh, tied)
        odds, cosine = score_pairs(profiles, fresh, fresh_ties, model)
        if sight:
            odds += sight.weigh(group, fresh, odds)
        if not number:
            tied = np.bincount(fresh.ravel(), np.repeat(cosine**2, 2), len(size))
        pairs = np.concatenate([pairs, fresh])
        ties = np.append(ties, fresh_ties if number else cosine**2)
        chance = np.append(chance, probability(odds))
        cluster = link(pairs, chance, size, threshold)
        pairs = cluster.take(pairs)
        doubt = _add_doubt(doubt, size, cluster, pairs, chance)
        yield Round(group, profiles, fresh, fresh_ties, odds, cluster[group], doubt)
        del profiles
        # Groups inherit their members' candidates. Pairs of unchanged groups keep their scores.
        group, tied, grown = cluster[group], np.bincount(cluster, tied), np.bincount(cluster) > 1
        stale = grown[pairs[:, 0]] | grown[pairs[:, 1]]
        again = stale & (chance > HOPELESS)
        fresh, fresh_ties = merge_pairs(pairs.compress(again, axis=0), ties[again])
        pairs, ties, chance = pairs.compress(~stale, axis=0), ties[~stale], chance[~stale]


def link_bursts(
    world: World, model: Model, candidates: np.ndarray | None = None, sight: Sight | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each burst's group after the last round, and the confidence of that group."""
    for step in run_rounds(world, model, candidates, sight):
        group, soundness = step.joined, step.soundness()
        del step  # Its profiles are large, and the next round makes its own.
    return group, probability(model.confidence.log_odds(soundness))[group]


def _add_doubt(
    doubt: np.ndarray, size: np.ndarray, cluster: np.ndarray, ends: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """Each new pair in a cluster is wrong as often as the links inside that cluster are."""
    inside, count = ends[:, 0] == ends[:, 1], cluster.max() + 1
    holder = ends[inside, 0]
    wrong = np.bincount(holder, 1 - chance[inside], count) / np.bincount(holder, None, count).clip(
        1
    )
    new_pairs = np.bincount(cluster, size) ** 2 - np.bincount(cluster, size**2)
    return np.bincount(cluster, doubt) + wrong * new_pairs


def score_pairs(
    profiles: Profiles, pairs: np.ndarray, ties: np.ndarray, model: Model | Network
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's log-odds, and the cosine of its words."""
    (odds, cosine), blank = np.empty((2, len(pairs)), np.float32), scratch(profiles)

    def score_share(first: int) -> None:
        slot_of = blank.copy()
        for start in range(first, min(first + SHARE, len(pairs)), BATCH):
            batch = slice(start, start + BATCH)
            x = measure_pairs(profiles, pairs[batch], ties[batch], slot_of)
            odds[batch], cosine[batch] = model.log_odds(x), raw_feature(x, AT.cosine)

    in_threads(score_share, range(0, len(pairs), SHARE))
    return odds, cosine
