"""A profile of each group of bursts: its facts, owners, leading words and traits."""

from typing import Any, NamedTuple

import numpy as np

from eventlens.base.kernel import AHEAD, kernel, prefetch
from eventlens.base.text.bags import group_rows
from eventlens.base.text.fingerprints import BASE
from eventlens.base.threads import together
from eventlens.base.units import EARTH_KM, HOUR
from eventlens.detection import facts as f
from eventlens.detection.pooling import MEAN, pool
from eventlens.detection.usage import EVENTFUL, FOCUS, SPEAKERS, SPIKE, STRESS, TAGGED, WEIGHT
from eventlens.detection.world import Crowds, World, reach_of

MOST_WORDS = 40
# However empty a collection is, a stranger is taken to turn up this often.
FEWEST_AN_HOUR = 0.005
# The columns of Profiles.norms, after those of WEIGHT, STRESS and TAGGED.
SPIKED, FOCUSED, COHESION, PEAK, KEY_WEIGHT = range(3, 8)


class Traits(NamedTuple):
    """What a group is like, apart from its facts and words."""

    bursts: Any
    owners: Any
    ties: Any
    """How alike in words its bursts are to all their candidates, summed."""
    blind: Any
    """1 if none of its clocks is trusted."""
    middle: Any
    """The hours from its start to its bursts' mean time."""
    scatter: Any
    """Their standard deviation, in hours."""
    pace: Any
    """The hours that usually pass between its owners' bursts."""
    spread: Any
    """In kilometres."""
    crowd: Any
    history: Any
    spot_excess: Any
    """The owners at its spot beyond the usual number, over that number."""
    town_excess: Any
    in_town: Any
    usually_in_town: Any
    others_an_hour: Any
    """How often a stranger turns up anywhere, in its town and at its spot."""
    in_town_an_hour: Any
    at_spot_an_hour: Any


# Each trait's column, by name.
TRAIT = Traits(*range(len(Traits._fields)))


class Profiles(NamedTuple):
    facts: np.ndarray
    """With the best START and END filled in."""
    traits: np.ndarray
    owner_starts: np.ndarray
    owners: np.ndarray
    word_starts: np.ndarray
    words: np.ndarray
    weights: np.ndarray
    norms: np.ndarray


def build_profiles(
    world: World, group: np.ndarray, pairs: np.ndarray, ties: np.ndarray
) -> Profiles:
    """Words are pooled only for the groups in `pairs`."""
    groups = int(group.max()) + 1
    (word_starts, words, weights, norms), (held, facts, crowds) = together(
        lambda: _words_of(world, group, groups, pairs), lambda: _facts_of(world, group, groups)
    )
    owner_counts = np.bincount(held >> 32, minlength=groups)
    blind = np.isnan(facts[:, f.START])
    facts[:, f.START], facts[:, f.END] = f.span(facts)
    # The mean of points on a sphere sinks below its surface as they spread.
    depth = EARTH_KM**2 - np.einsum("ij,ij->i", facts[:, f.PLACE], facts[:, f.PLACE])
    bursts, around = np.bincount(group), Crowds(*crowds.T)
    since = (world.facts[:, f.GUESS_START] - facts[group, f.START]) / HOUR
    since = since.clip(0, (facts[:, f.END] - facts[:, f.START])[group] / HOUR)
    middle = np.bincount(group, since) / bursts
    hours = 2 * reach_of(world.usual.lifetime) / HOUR
    # The two that may be meeting are no strangers, and a collection may have missed a few.
    others = np.fmax(around.anywhere - 2, around.usually_anywhere) / hours + FEWEST_AN_HOUR
    in_town = np.fmax(around.in_town - 2, around.usually_in_town) / hours + FEWEST_AN_HOUR
    traits = Traits(
        bursts=bursts,
        owners=owner_counts,
        ties=ties,
        blind=blind,
        middle=middle,
        scatter=np.sqrt(np.abs(np.bincount(group, since**2) / bursts - middle**2)),
        pace=np.exp(facts[:, f.PACE]),
        spread=np.sqrt(np.abs(depth)),
        crowd=around.anywhere,
        history=around.at_other_times,
        spot_excess=(around.at_spot - 1 - around.usually_at_spot) / (around.usually_at_spot + 1),
        town_excess=(around.in_town - 1 - around.usually_in_town) / (around.usually_in_town + 1),
        in_town=around.in_town,
        usually_in_town=around.usually_in_town,
        others_an_hour=others,
        in_town_an_hour=in_town,
        at_spot_an_hour=around.usually_at_spot / hours,
    )
    return Profiles(
        facts,
        np.fmax(np.array(traits, np.float32).T, 0, order="C"),
        np.append(0, np.cumsum(owner_counts)),
        held.astype(np.int32),
        word_starts,
        words,
        weights,
        norms,
    )


def _words_of(
    world: World, group: np.ndarray, groups: int, pairs: np.ndarray
) -> tuple[np.ndarray, ...]:
    paired = np.zeros(groups, np.bool_)
    paired[pairs] = True
    uses = world.words
    member_starts, members = group_rows(np.where(paired[group], group, np.int32(-1)), groups)
    word_starts, norms = (
        np.zeros(groups + 1, np.int64),
        np.zeros((groups, KEY_WEIGHT + 1), np.float32),
    )
    words, weights = np.empty_like(uses.keys), np.empty_like(world.weights)
    slot_of = np.full(int(uses.keys.max(initial=0)) + 1, -1, np.int32)
    nudge = (1 + world.prints * BASE // 2**60 / 32).astype(np.float32)
    _pool_words(
        member_starts, members, uses.starts, uses.keys, world.weights, slot_of, nudge,
        word_starts, words, weights, norms,
    )  # fmt: skip
    return word_starts, words, weights, norms


def _facts_of(world: World, group: np.ndarray, groups: int) -> tuple[np.ndarray, ...]:
    """The distinct pairs of group and owner, packed and sorted; then facts and crowds by group."""
    held = np.sort((group.astype(np.int64) << 32) | world.owner)
    crowds = pool(world.crowds, [MEAN] * world.crowds.shape[1], group, groups)
    return held[np.diff(held, prepend=-1) != 0], f.pool_facts(world.facts, group, groups), crowds


@kernel
def _pool_words(
    member_starts: np.ndarray,
    members: np.ndarray,
    use_starts: np.ndarray,
    keys: np.ndarray,
    use_weights: np.ndarray,
    slot_of: np.ndarray,
    nudge: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    norms: np.ndarray,
) -> None:
    """Average the word vectors of each group's bursts, and keep the MOST_WORDS heaviest words."""
    for g in range(len(starts) - 1):
        first = end = starts[g]
        worded, length = 0, 0.0
        for member in range(member_starts[g], member_starts[g + 1]):
            burst, square = members[member], 0.0
            soon = use_starts[members[min(member + AHEAD // 2, len(members) - 1)]]
            prefetch(keys, soon)
            for at in range(soon, soon + 8, 2):
                prefetch(use_weights, at)
            for at in range(use_starts[burst], use_starts[burst + 1]):
                slot = slot_of[keys[at]]
                square += use_weights[at, WEIGHT] ** 2
                if slot < 0:
                    slot_of[keys[at]], words[end] = end, keys[at]
                    for c in range(FOCUS + 1):
                        weights[end, c] = use_weights[at, c]
                    end += 1
                else:
                    for c in (WEIGHT, STRESS, TAGGED):
                        weights[slot, c] += use_weights[at, c]
                    for c in (SPIKE, SPEAKERS, EVENTFUL, FOCUS):
                        weights[slot, c] = max(weights[slot, c], use_weights[at, c])
            worded += square > 0
            length += np.sqrt(square)
        for slot in range(first, end):
            slot_of[words[slot]] = -1
            for c in (WEIGHT, STRESS, TAGGED):
                weights[slot, c] /= max(worded, 1)
        # Raise a bar until few enough words clear it: no sort. The `nudge` parts equal words.
        bar, kept = 0.0, end - first
        while kept > MOST_WORDS:
            bar, kept = bar * 1.15 + 0.02, 0
            for slot in range(first, end):
                kept += (
                    weights[slot, WEIGHT] * (1 + weights[slot, SPIKE]) * nudge[words[slot]] >= bar
                )
        kept = first
        for slot in range(first, end):
            weight, spike = weights[slot, WEIGHT], weights[slot, SPIKE]
            for c in (WEIGHT, STRESS, TAGGED):
                norms[g, c] += weights[slot, c] ** 2
            norms[g, SPIKED] += weight * weight * spike
            norms[g, FOCUSED] += weight * weight * weights[slot, FOCUS]
            norms[g, KEY_WEIGHT] = max(norms[g, KEY_WEIGHT], weight)
            norms[g, PEAK] = max(norms[g, PEAK], weights[slot, STRESS] * spike)
            if weight * (1 + spike) * nudge[words[slot]] >= bar:
                words[kept] = words[slot]
                for c in range(FOCUS + 1):
                    weights[kept, c] = weights[slot, c]
                kept += 1
        for c in range(COHESION):
            norms[g, c] = np.sqrt(norms[g, c])
        norms[g, COHESION] = norms[g, WEIGHT] * worded / length if worded else 1.0
        starts[g + 1] = kept
