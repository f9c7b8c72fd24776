"""What two groups have in common and what parts them, as the numbers that the model reads.

Each feature speaks FOR a link or AGAINST it, and the model can use it in no other way. A feature
is 0 where a field is missing, and one that speaks for a link is 0 unless something is shared.
CONTEXT says what kind of groups these are, and holds nothing about the crowd around them.
"""

from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from eventlens.base.kernel import AHEAD, kernel, prefetch
from eventlens.base.logarithm import logarithm
from eventlens.base.units import HOUR
from eventlens.detection import facts as f
from eventlens.detection.profiles import (
    COHESION,
    FOCUSED,
    KEY_WEIGHT,
    PEAK,
    SPIKED,
    TRAIT,
    Profiles,
)
from eventlens.detection.usage import EVENTFUL, FOCUS, SPEAKERS, SPIKE, STRESS, TAGGED, WEIGHT

FOR, AGAINST, CONTEXT = 1, -1, 0


class Feature(NamedTuple):
    signal: str
    direction: int
    floor: float
    """Added before the logarithm is taken."""


# Of a pair's two groups, the lesser is the one with fewer bursts.
FEATURES = {
    # One author alone is no evidence. It takes their camera, their place, or no sentences.
    "shared_owners": Feature("people", AGAINST, 0.3),
    "one_outing": Feature("people", FOR, 0.3),
    "shared_camera": Feature("people", FOR, 0.3),
    "owner_haste": Feature("people", FOR, 1.0),
    "gap": Feature("time", AGAINST, 0.25),
    "middles_apart": Feature("time", AGAINST, 0.5),
    "joint_hours": Feature("time", AGAINST, 2.0),
    "too_early": Feature("time", AGAINST, 1.0),
    "rare_moment": Feature("time", FOR, 1.0),
    "uploaded_together": Feature("upload", FOR, 1.0),
    "uploaded_apart": Feature("upload", AGAINST, 24.0),
    "nearness": Feature("place", FOR, 0.5),
    "distance": Feature("place", AGAINST, 1.0),
    "rare_meeting": Feature("place", FOR, 1.0),
    "gathering": Feature("place", FOR, 1.0),
    # Within a gathering's own ground and hours: its people over the town's usual few, and over all.
    "outnumbering": Feature("place", FOR, 0.3),
    "holding_town": Feature("place", FOR, 0.05),
    "cosine": Feature("words", FOR, 0.05),
    "stress_cosine": Feature("words", FOR, 0.05),
    "stressed_cosine": Feature("words", FOR, 0.03),
    "tag_cosine": Feature("words", FOR, 0.2),
    "spike_cosine": Feature("words", FOR, 0.05),
    "focus_cosine": Feature("words", FOR, 0.05),
    "shared_words": Feature("words", FOR, 1.0),
    "shared_weight": Feature("words", FOR, 1.0),
    "best_weight": Feature("words", FOR, 1.0),
    "best_spike": Feature("words", FOR, 0.5),
    "best_stress": Feature("words", FOR, 0.2),
    "widely_said": Feature("words", FOR, 1.0),
    "best_widely_said": Feature("words", FOR, 0.2),
    "best_focus": Feature("words", FOR, 0.1),
    "spike_total": Feature("words", FOR, 0.5),
    "best_eventful": Feature("words", FOR, 0.1),
    "best_for_lesser": Feature("words", FOR, 1.0),
    "best_for_greater": Feature("words", FOR, 1.0),
    # How much each stresses the other's weightiest words: two hurricanes share all but their names.
    "lesser_key_word": Feature("words", FOR, 0.05),
    "both_key_words": Feature("words", FOR, 0.05),
    "lesser_neighbours": Feature("words", FOR, 0.03),
    "greater_neighbours": Feature("words", FOR, 0.01),
    "shared_link": Feature("words", FOR, 0.5),
    "unshared": Feature("words", AGAINST, 2.0),
    "unshared_stress": Feature("words", AGAINST, 0.5),
    "lesser_peak_sharing": Feature("words", FOR, 0.1),
    "greater_peak_sharing": Feature("words", FOR, 0.1),
    "lesser_unshared_spike": Feature("words", AGAINST, 2.0),
    "greater_unshared_spike": Feature("words", AGAINST, 2.0),
    "crowd": Feature("crowd", AGAINST, 1.0),
    "excess_sharing": Feature("crowd", FOR, 1.0),
    "lesser_bursts": Feature("size", AGAINST, 0.0),
    "greater_bursts": Feature("size", AGAINST, 0.0),
    "lesser_owners": Feature("size", AGAINST, 0.0),
    "greater_owners": Feature("size", AGAINST, 0.0),
    "lesser_bursts_sharing": Feature("size", FOR, 1.0),
    "greater_bursts_sharing": Feature("size", FOR, 1.0),
    "lesser_owners_sharing": Feature("size", FOR, 1.0),
    "history": Feature("kind", CONTEXT, 1.0),
    "burst_items": Feature("kind", CONTEXT, 0.0),
    "known": Feature("kind", CONTEXT, 0.5),
    "blind": Feature("kind", CONTEXT, 0.5),
    "vague": Feature("kind", CONTEXT, 0.5),
    "files": Feature("kind", CONTEXT, 0.5),
    "prose": Feature("kind", CONTEXT, 1.0),
    "lesser_hours": Feature("kind", CONTEXT, 0.5),
    "greater_hours": Feature("kind", CONTEXT, 0.5),
    "spread": Feature("kind", CONTEXT, 0.2),
    "lesser_cohesion": Feature("kind", CONTEXT, 0.2),
    "greater_cohesion": Feature("kind", CONTEXT, 0.2),
}
# Each feature's column, by name. A named tuple is what a kernel can read.
AT: Any = namedtuple("AT", FEATURES)(*range(len(FEATURES)))
FLOORS = np.array([feature.floor for feature in FEATURES.values()], np.float32)
DIRECTIONS = np.array([feature.direction for feature in FEATURES.values()], np.float32)
# Of the lesser group's owners, so many are looked up among the greater's.
OWNERS_ASKED = 16
# The share of a town's visitors that pass any one spot, however seldom it is photographed.
PASSERS_BY = 0.005
# In kilometres: a gathering may fill a town centre, and no more.
WIDEST_GROUND = 1.5
# The cosine at which words count as half shared.
ALIKE = 0.15
# As `facts.PROSE`: a title of two words is a label, and one of five a sentence.
LABEL, FULL_SENTENCE = np.log1p([2, f.SENTENCE])
# How far apart two items may be that are dated only to their month or year.
MONTH_HOURS = 360


def measure_pairs(
    profiles: Profiles, pairs: np.ndarray, ties: np.ndarray, slot_of: np.ndarray
) -> np.ndarray:
    """The model's input for each pair. `slot_of` is scratch space: -1 for each term."""
    raw = np.empty((len(pairs), len(FEATURES)), np.float32)
    _measure(pairs, ties, slot_of, raw, *profiles)
    return logarithm(np.add(raw, FLOORS, out=raw))


def scratch(profiles: Profiles) -> np.ndarray:
    return np.full(int(profiles.words[: profiles.word_starts[-1]].max(initial=0)) + 1, -1, np.int32)


def raw_feature(x: np.ndarray, column: int) -> np.ndarray:
    """One feature of the model's input, as it was measured."""
    return np.exp(x[..., column]) - FLOORS[column]


@kernel
def _measure(
    pairs: np.ndarray,
    ties: np.ndarray,
    slot_of: np.ndarray,
    raw: np.ndarray,
    facts: np.ndarray,
    traits: np.ndarray,
    owner_starts: np.ndarray,
    owners: np.ndarray,
    word_starts: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    norms: np.ndarray,
) -> None:
    last = len(pairs) - 1
    for p in range(len(pairs)):
        a, b = pairs[p, 0], pairs[p, 1]
        later, soon = pairs[min(p + AHEAD, last), 1], pairs[min(p + AHEAD // 2, last), 1]
        prefetch(word_starts, later)
        prefetch(owner_starts, later)
        prefetch(facts, soon)
        prefetch(facts[soon], f.Z)
        prefetch(traits, soon)
        prefetch(norms, soon)
        prefetch(owners, owner_starts[soon])
        prefetch(words, word_starts[soon])
        for at in range(word_starts[soon], min(word_starts[soon + 1], word_starts[soon] + 12), 2):
            prefetch(weights, at)
        # Pairs come sorted by their first group, whose words are marked once for all its pairs.
        if p == 0 or pairs[p - 1, 0] != a:
            for at in range(word_starts[a], word_starts[a + 1]):
                slot_of[words[at]] = at
        row = raw[p]
        swap = (traits[a, TRAIT.bursts], norms[a, WEIGHT]) > (
            traits[b, TRAIT.bursts],
            norms[b, WEIGHT],
        )
        _compare_words(row, a, b, swap, slot_of, word_starts, words, weights, norms)
        if p == last or pairs[p + 1, 0] != a:
            for at in range(word_starts[a], word_starts[a + 1]):
                slot_of[words[at]] = -1
        if swap:
            a, b = b, a
        row[AT.shared_owners] = _shared_owners(a, b, owner_starts, owners)
        tied = ties[p] * (row[AT.shared_words] > 0)
        row[AT.lesser_neighbours] = tied / (traits[a, TRAIT.ties] + 0.05)
        row[AT.greater_neighbours] = tied / (traits[b, TRAIT.ties] + 0.05)
        row[AT.lesser_cohesion] = norms[a, COHESION]
        row[AT.greater_cohesion] = norms[b, COHESION]
        _compare_times(row, facts[a], facts[b], traits[a], traits[b])
        _compare_places(row, facts[a], facts[b], traits[a], traits[b])
        _weigh_owners(row, facts[a], facts[b], traits[a])
        _size_up(row, facts[a], facts[b], traits[a], traits[b])


@kernel
def _compare_words(
    row: np.ndarray,
    a: int,
    b: int,
    swap: bool,
    slot_of: np.ndarray,
    word_starts: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    norms: np.ndarray,
) -> None:
    """`slot_of` marks the words of `a`, which is the lesser group unless `swap`."""
    dot = stress_dot = stressed = tagged = spiked = focused = count = total = spike_total = 0.0
    best = best_a = best_b = best_spike = best_stress = best_focus = eventful = 0.0
    widely_said = best_said = used_a = used_b = spiked_a = spiked_b = stress_a = stress_b = 0.0
    key_a = key_b = 0.0
    for j in range(word_starts[b], word_starts[b + 1]):
        i = slot_of[words[j]]
        if i >= 0:
            weight_a, weight_b = weights[i, WEIGHT], weights[j, WEIGHT]
            weight = np.sqrt(weight_a * weight_b)
            stress = np.sqrt(weights[i, STRESS] * weights[j, STRESS])
            spike = min(weights[i, SPIKE], weights[j, SPIKE])
            focus = min(weights[i, FOCUS], weights[j, FOCUS])
            dot += weight_a * weight_b
            stress_dot += stress * stress
            stressed += weight_a * weight_b * stress
            tagged += weights[i, TAGGED] * weights[j, TAGGED]
            spiked += weight_a * weight_b * spike
            focused += weight_a * weight_b * focus
            count += 1
            total += weight * stress
            spike_total += stress * spike
            best, best_spike = max(best, weight), max(best_spike, stress * spike)
            best_stress = max(best_stress, stress)
            speakers = min(weights[i, SPEAKERS], weights[j, SPEAKERS])
            widely_said += weight * stress * speakers
            best_said = max(best_said, stress * speakers * np.sqrt(focus))
            best_focus = max(best_focus, stress * focus)
            eventful = max(eventful, stress * min(weights[i, EVENTFUL], weights[j, EVENTFUL]))
            best_a, best_b = max(best_a, weight_a), max(best_b, weight_b)
            used_a += weight_a * weight_a
            used_b += weight_b * weight_b
            spiked_a += weight_a * weight_a * weights[i, SPIKE]
            spiked_b += weight_b * weight_b * weights[j, SPIKE]
            common = min(weights[i, STRESS], weights[j, STRESS])
            stress_a += common * (2 * weights[i, STRESS] - common)
            stress_b += common * (2 * weights[j, STRESS] - common)
            key_a = max(key_a, weights[j, STRESS] * (weight_a / norms[a, KEY_WEIGHT]) ** 4)
            key_b = max(key_b, weights[i, STRESS] * (weight_b / norms[b, KEY_WEIGHT]) ** 4)
    row[AT.cosine] = cosine = dot / (norms[a, WEIGHT] * norms[b, WEIGHT] + 1e-6)
    row[AT.stress_cosine] = stress_dot / (norms[a, STRESS] * norms[b, STRESS] + 1e-6)
    row[AT.stressed_cosine] = stressed / (norms[a, WEIGHT] * norms[b, WEIGHT] + 1e-6)
    row[AT.tag_cosine] = tagged / (norms[a, TAGGED] * norms[b, TAGGED] + 1e-6)
    row[AT.spike_cosine] = spiked / (norms[a, SPIKED] * norms[b, SPIKED] + 1e-6)
    row[AT.focus_cosine] = focused / (norms[a, FOCUSED] * norms[b, FOCUSED] + 1e-6)
    row[AT.shared_words] = count
    row[AT.shared_weight] = total
    row[AT.spike_total] = spike_total
    row[AT.best_weight] = best
    row[AT.best_spike] = best_spike
    row[AT.best_stress] = best_stress
    row[AT.widely_said] = widely_said
    row[AT.best_widely_said] = best_said
    row[AT.best_focus] = best_focus
    row[AT.best_eventful] = eventful
    row[AT.lesser_peak_sharing] = norms[b if swap else a, PEAK] * cosine / (cosine + ALIKE)
    row[AT.greater_peak_sharing] = norms[a if swap else b, PEAK] * cosine / (cosine + ALIKE)
    row[AT.lesser_key_word] = key_b if swap else key_a
    row[AT.both_key_words] = min(key_a, key_b)
    row[AT.best_for_lesser] = best_b if swap else best_a
    row[AT.best_for_greater] = best_a if swap else best_b
    # Words disagree only where both sides have some.
    unshared = min(norms[a, WEIGHT] ** 2 - used_a, norms[b, WEIGHT] ** 2 - used_b)
    row[AT.unshared] = np.sqrt(max(unshared, 0.0))
    unshared = min(norms[a, STRESS] ** 2 - stress_a, norms[b, STRESS] ** 2 - stress_b)
    row[AT.unshared_stress] = np.sqrt(max(unshared, 0.0))
    own_a = np.sqrt(max(norms[a, SPIKED] ** 2 - spiked_a, 0.0)) * (norms[b, WEIGHT] > 0)
    own_b = np.sqrt(max(norms[b, SPIKED] ** 2 - spiked_b, 0.0)) * (norms[a, WEIGHT] > 0)
    row[AT.lesser_unshared_spike] = own_b if swap else own_a
    row[AT.greater_unshared_spike] = own_a if swap else own_b


@kernel
def _shared_owners(a: int, b: int, owner_starts: np.ndarray, owners: np.ndarray) -> float:
    asked = min(owner_starts[a + 1] - owner_starts[a], OWNERS_ASKED)
    shared = 0
    for i in range(owner_starts[a], owner_starts[a] + asked):
        low, high = owner_starts[b], owner_starts[b + 1] - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if owners[middle] < owners[i] else (low, middle)
        shared += owners[low] == owners[i]
    return shared / asked


@kernel
def _compare_times(
    row: np.ndarray, a: np.ndarray, b: np.ndarray, of_a: np.ndarray, of_b: np.ndarray
) -> None:
    """`a` and `b` are the facts of the lesser and the greater group, `of_a` and `of_b` traits."""
    zones = a[f.OFFSET] - b[f.OFFSET]
    zones = 0.0 if np.isnan(zones) else zones
    start, end = a[f.START] - zones, a[f.END] - zones
    gap = max(start - b[f.END], b[f.START] - end, 0.0) / HOUR
    lead = (b[f.START] - start) / HOUR + of_b[TRAIT.middle] - of_a[TRAIT.middle]
    shared = row[AT.shared_owners]
    # Two people's photos of "June 2015" are most likely days apart.
    unknown = MONTH_HOURS / 3 * _by_month(a, b, of_a, of_b) * (1 - shared)
    row[AT.gap] = max(gap, unknown)
    row[AT.middles_apart] = max(abs(lead), unknown)
    row[AT.joint_hours] = (max(end, b[f.END]) - min(start, b[f.START])) / HOUR
    # News breaks at once and fades slowly, so being early says more than being late.
    row[AT.too_early] = max(lead, 0.0) / (of_b[TRAIT.scatter] + 0.5)
    row[AT.lesser_hours] = (a[f.END] - a[f.START]) / HOUR
    row[AT.greater_hours] = (b[f.END] - b[f.START]) / HOUR

    # A link that one person repeats is a signature.
    row[AT.shared_link] = (a[f.LINK] == b[f.LINK]) * (1 - shared)
    uploads = max(a[f.FIRST_UPLOAD] - b[f.LAST_UPLOAD], b[f.FIRST_UPLOAD] - a[f.LAST_UPLOAD]) / HOUR
    row[AT.uploaded_together] = row[AT.uploaded_apart] = 0.0
    if not np.isnan(uploads):
        # Only one person's uploads say anything, and rows with no user may be one person's.
        one_person = max(shared, 1 - min(a[f.KNOWN], b[f.KNOWN]))
        row[AT.uploaded_together] = one_person * 24 / (max(uploads, 0.0) + 0.1)
        row[AT.uploaded_apart] = max(uploads, 0.0)


@kernel
def _by_month(a: np.ndarray, b: np.ndarray, of_a: np.ndarray, of_b: np.ndarray) -> float:
    return max(of_a[TRAIT.blind] * a[f.VAGUE], of_b[TRAIT.blind] * b[f.VAGUE])


@kernel
def _compare_places(
    row: np.ndarray, a: np.ndarray, b: np.ndarray, of_a: np.ndarray, of_b: np.ndarray
) -> None:
    """A meeting counts by how seldom a stranger comes as close as this, in time and in place."""
    hours = row[AT.gap] + 0.25 + min(row[AT.lesser_hours], row[AT.greater_hours]) / 4
    hours += MONTH_HOURS * _by_month(a, b, of_a, of_b)
    others = max(of_a[TRAIT.others_an_hour], of_b[TRAIT.others_an_hour])
    row[AT.rare_moment] = 1 / (others * hours)
    km = np.sqrt((a[f.X] - b[f.X]) ** 2 + (a[f.Y] - b[f.Y]) ** 2 + (a[f.Z] - b[f.Z]) ** 2)
    row[AT.nearness] = row[AT.distance] = row[AT.rare_meeting] = 0.0
    row[AT.gathering] = row[AT.outnumbering] = row[AT.holding_town] = 0.0
    if np.isnan(km):
        return
    row[AT.nearness] = 1 / (km + 0.02)
    row[AT.distance] = km
    in_town = max(of_a[TRAIT.in_town_an_hour], of_b[TRAIT.in_town_an_hour])
    usual = max(of_a[TRAIT.at_spot_an_hour], of_b[TRAIT.at_spot_an_hour])
    within = (km + 0.1) / 0.3
    row[AT.rare_meeting] = 0.1 / ((usual + PASSERS_BY * in_town) * within * np.sqrt(within) * hours)
    row[AT.gathering] = min(of_a[TRAIT.spot_excess], of_b[TRAIT.spot_excess]) / (1 + km * 4)
    reach = km / (1.5 * min(of_b[TRAIT.spread], WIDEST_GROUND) + 0.15)
    inside = (of_b[TRAIT.owners] - 1) / (1 + reach**4) / (1 + row[AT.gap] / 2)
    row[AT.outnumbering] = inside / (of_b[TRAIT.usually_in_town] + 1)
    row[AT.holding_town] = inside / max(of_b[TRAIT.in_town], of_b[TRAIT.owners])


@kernel
def _weigh_owners(row: np.ndarray, a: np.ndarray, b: np.ndarray, of_a: np.ndarray) -> None:
    camera = min(a[f.CAMERA], b[f.CAMERA])
    sentences = min(max((min(a[f.PROSE], b[f.PROSE]) - LABEL) / (FULL_SENTENCE - LABEL), 0.0), 1.0)
    near = row[AT.nearness] / (row[AT.nearness] + 0.1)
    row[AT.shared_camera] = row[AT.shared_owners] * camera
    row[AT.one_outing] = row[AT.shared_owners] * max(camera, 1 - sentences, near)
    row[AT.owner_haste] = row[AT.one_outing] * of_a[TRAIT.pace] / (row[AT.gap] + 0.1)


@kernel
def _size_up(
    row: np.ndarray, a: np.ndarray, b: np.ndarray, of_a: np.ndarray, of_b: np.ndarray
) -> None:
    """A crowd or a large group may strengthen what is shared, and is no evidence without it."""
    by_words = row[AT.cosine] / (row[AT.cosine] + ALIKE)
    by_place = row[AT.nearness] / (row[AT.nearness] + 5)
    sharing = 1 - (1 - by_words) * (1 - by_place / 2) * (1 - row[AT.one_outing] / 2)
    crowd = (of_a[TRAIT.crowd] + of_b[TRAIT.crowd]) / 2
    row[AT.crowd] = crowd
    row[AT.excess_sharing] = sharing * min(of_a[TRAIT.town_excess], of_b[TRAIT.town_excess])
    row[AT.lesser_bursts] = of_a[TRAIT.bursts]
    row[AT.greater_bursts] = of_b[TRAIT.bursts]
    row[AT.lesser_owners] = of_a[TRAIT.owners]
    row[AT.greater_owners] = of_b[TRAIT.owners]
    row[AT.lesser_bursts_sharing] = sharing * (of_a[TRAIT.bursts] - 1)
    row[AT.greater_bursts_sharing] = sharing * (of_b[TRAIT.bursts] - 1)
    row[AT.lesser_owners_sharing] = sharing * (of_a[TRAIT.owners] - 1)
    row[AT.history] = min(of_a[TRAIT.history], of_b[TRAIT.history], 300.0)
    row[AT.burst_items] = min(a[f.ITEMS] / of_a[TRAIT.bursts], b[f.ITEMS] / of_b[TRAIT.bursts])
    row[AT.known] = min(a[f.KNOWN], b[f.KNOWN])
    row[AT.blind] = max(of_a[TRAIT.blind], of_b[TRAIT.blind])
    row[AT.vague] = max(a[f.VAGUE], b[f.VAGUE])
    row[AT.files] = min(a[f.FILE], b[f.FILE])
    row[AT.prose] = min(a[f.PROSE], b[f.PROSE])
    row[AT.spread] = max(of_a[TRAIT.spread], of_b[TRAIT.spread])
