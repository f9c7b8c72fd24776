"""What two groups have in common, as the numbers that the model reads."""

import numpy as np

from eventlens.base.kernel import AHEAD, kernel, prefetch
from eventlens.base.units import HOUR
from eventlens.detection import facts as f
from eventlens.detection.profiles import FOCUSED, SPIKED, TRAITS, Profiles
from eventlens.detection.usage import EVENTFUL, FOCUS, PLAIN, RARITY, SPIKE, TAGGED, WEIGHT

# Name: the signal it belongs to, and what is added before the logarithm is taken.
_PAIR = {
    "shared owners": ("people", 0.3),
    "gap": ("time", 0.25),
    "middles apart": ("time", 0.5),
    "hours of day apart": ("time", 0.1),
    "upload gap": ("upload", 0.1),
    "both uploaded": ("upload", 0.5),
    "distance": ("place", 0.02),
    "both placed": ("place", 0.5),
    "crowd": ("crowd", 1.0),
    "usual crowd": ("crowd", 1.0),
    "history": ("crowd", 1.0),
    "cosine": ("words", 0.05),
    "plain cosine": ("words", 0.2),
    "tag cosine": ("words", 0.2),
    "spike cosine": ("words", 0.05),
    "focus cosine": ("words", 0.05),
    "contained": ("words", 0.1),
    "shared words": ("words", 1.0),
    "shared weight": ("words", 1.0),
    "best weight": ("words", 1.0),
    "best spike": ("words", 0.5),
    "best rarity": ("words", 1.0),
    "best eventful": ("words", 0.5),
    "best for lesser": ("words", 1.0),
    "best for greater": ("words", 1.0),
    "lesser's own": ("words", 2.0),
    "greater's own": ("words", 2.0),
}
SIDES = ("lesser", "greater")
FEATURES = _PAIR | {f"{side} {name}": value for side in SIDES for name, value in TRAITS.items()}
COLUMN = {name: column for column, name in enumerate(FEATURES)}
FLOORS = np.array([floor for _, floor in FEATURES.values()], np.float32)
_FIRST_TRAIT = len(_PAIR)


def measure_pairs(profiles: Profiles, pairs: np.ndarray, slot_of: np.ndarray) -> np.ndarray:
    """The raw features of each pair. `slot_of` is scratch space: -1 for each term."""
    raw = np.empty((len(pairs), len(FEATURES)), np.float32)
    _measure(pairs, slot_of, raw, *profiles)
    return raw


def scratch(profiles: Profiles) -> np.ndarray:
    return np.full(int(profiles.words[: profiles.word_starts[-1]].max(initial=0)) + 1, -1, np.int32)


def logarithms(raw: np.ndarray) -> np.ndarray:
    """The model's input, written over `raw`."""
    return np.log(np.add(raw, FLOORS, out=raw), out=raw)


def raw_feature(x: np.ndarray, name: str) -> np.ndarray:
    """One feature of the model's input, as it was measured."""
    return np.exp(x[:, COLUMN[name]]) - FLOORS[COLUMN[name]]


@kernel
def _measure(
    pairs: np.ndarray,
    slot_of: np.ndarray,
    raw: np.ndarray,
    facts: np.ndarray,
    crowds: np.ndarray,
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
        prefetch(crowds, soon)
        prefetch(traits, soon)
        prefetch(norms, soon)
        prefetch(owners, owner_starts[soon])
        prefetch(words, word_starts[soon])
        for at in range(word_starts[soon], min(word_starts[soon + 1], word_starts[soon] + 12), 2):
            prefetch(weights, at)
        if p == 0 or pairs[p - 1, 0] != a:
            for at in range(word_starts[a], word_starts[a + 1]):
                slot_of[words[at]] = at
        dot = plain = tagged = spiked = focused = count = total = 0.0
        best = eventful = best_spike = best_rarity = best_a = best_b = used_a = used_b = 0.0
        for j in range(word_starts[b], word_starts[b + 1]):
            i = slot_of[words[j]]
            if i >= 0:
                weight_a, weight_b = weights[i, WEIGHT], weights[j, WEIGHT]
                weight = np.sqrt(weight_a * weight_b)
                spike = min(weights[i, SPIKE], weights[j, SPIKE])
                dot += weight_a * weight_b
                plain += weights[i, PLAIN] * weights[j, PLAIN]
                tagged += weights[i, TAGGED] * weights[j, TAGGED]
                spiked += weight_a * weight_b * spike
                focused += weight_a * weight_b * min(weights[i, FOCUS], weights[j, FOCUS])
                count += 1
                total += weight
                best, best_spike = max(best, weight), max(best_spike, weight * spike)
                rarity = min(weights[i, RARITY], weights[j, RARITY])
                best_rarity = max(best_rarity, np.sqrt(weight * rarity))
                eventful = max(eventful, weight * min(weights[i, EVENTFUL], weights[j, EVENTFUL]))
                best_a, best_b = max(best_a, weight_a), max(best_b, weight_b)
                used_a += weight_a * weight_a * weights[i, SPIKE]
                used_b += weight_b * weight_b * weights[j, SPIKE]
        if p + 1 == len(pairs) or pairs[p + 1, 0] != a:
            for at in range(word_starts[a], word_starts[a + 1]):
                slot_of[words[at]] = -1
        if (traits[a, 0], norms[a, WEIGHT]) > (traits[b, 0], norms[b, WEIGHT]):
            a, b, best_a, best_b, used_a, used_b = b, a, best_b, best_a, used_b, used_a

        # Up to 16 of the lesser group's owners, looked up among the greater's.
        asked = min(owner_starts[a + 1] - owner_starts[a], 16)
        shared = 0
        for i in range(owner_starts[a], owner_starts[a] + asked):
            low, high = owner_starts[b], owner_starts[b + 1] - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if owners[middle] < owners[i] else (low, middle)
            shared += owners[low] == owners[i]

        zones = facts[a, f.OFFSET] - facts[b, f.OFFSET]
        zones = 0.0 if np.isnan(zones) else zones
        after = facts[a, f.START] - facts[b, f.END] - zones
        before = facts[b, f.START] - facts[a, f.END] + zones
        uploads = max(
            facts[a, f.FIRST_UPLOAD] - facts[b, f.LAST_UPLOAD],
            facts[b, f.FIRST_UPLOAD] - facts[a, f.LAST_UPLOAD],
        )
        hands = np.hypot(
            facts[a, f.HAND_X] - facts[b, f.HAND_X], facts[a, f.HAND_Y] - facts[b, f.HAND_Y]
        )
        square = 0.0
        for axis in range(f.X, f.Z + 1):
            square += (facts[a, axis] - facts[b, axis]) ** 2
        values = (
            shared / asked,
            max(after, before, 0.0) / HOUR,
            abs(after - before) / (2 * HOUR),
            1.0 if np.isnan(hands) else hands,
            24.0 if np.isnan(uploads) else max(uploads, 0.0) / HOUR,
            0.0 if np.isnan(uploads) else 1.0,
            2.0 if np.isnan(square) else np.sqrt(square),
            0.0 if np.isnan(square) else 1.0,
            (crowds[a, 4] + crowds[b, 4]) / 2,
            (crowds[a, 5] + crowds[b, 5]) / 2,
            min(crowds[a, 6] + crowds[b, 6], 600.0),
            dot / (norms[a, WEIGHT] * norms[b, WEIGHT] + 1e-6),
            plain / (norms[a, PLAIN] * norms[b, PLAIN] + 1e-6),
            tagged / (norms[a, TAGGED] * norms[b, TAGGED] + 1e-6),
            spiked / (norms[a, SPIKED] * norms[b, SPIKED] + 1e-6),
            focused / (norms[a, FOCUSED] * norms[b, FOCUSED] + 1e-6),
            dot / (min(norms[a, WEIGHT], norms[b, WEIGHT]) ** 2 + 1e-6),
            count,
            total,
            best,
            best_spike,
            best_rarity,
            eventful,
            best_a,
            best_b,
            np.sqrt(max(norms[a, SPIKED] ** 2 - used_a, 0.0)),
            np.sqrt(max(norms[b, SPIKED] ** 2 - used_b, 0.0)),
        )
        for c in range(_FIRST_TRAIT):
            raw[p, c] = values[c]
        for c in range(traits.shape[1]):
            raw[p, _FIRST_TRAIT + c] = traits[a, c]
            raw[p, _FIRST_TRAIT + traits.shape[1] + c] = traits[b, c]
