"""The pairs worth scoring: a bounded few for each burst, from words, place, owner and time."""

from typing import NamedTuple

import numpy as np

from eventlens.base.kernel import kernel, prefetch
from eventlens.base.threads import in_threads
from eventlens.base.units import HOUR
from eventlens.detection import facts as f
from eventlens.detection.usage import SPIKE, WEIGHT
from eventlens.detection.world import World

# A key remembers only its last few bursts, so a busy word or place costs no more than a rare one.
MEMORY = 4


class Route(NamedTuple):
    """One way to meet: visit bursts in `order`, and pair each with the `partners` bursts of the
    last `horizon` hours that share the most `weight` of keys with it."""

    order: np.ndarray
    hours: np.ndarray
    starts: np.ndarray
    keys: np.ndarray
    weight: np.ndarray
    horizon: float
    partners: int


def find_candidates(world: World) -> np.ndarray:
    words, owner = world.words, world.owner
    everyone = np.arange(len(owner), dtype=np.int32)
    middle = world.facts[len(owner) // 2, f.GUESS_START]
    taken, uploaded = (
        ((world.facts[:, column] - middle) / HOUR).astype(np.float32)
        for column in (f.GUESS_START, f.FIRST_UPLOAD)
    )
    by_time = everyone[~world.lost]
    by_upload = everyone[~np.isnan(uploaded)]
    by_upload = by_upload[np.argsort(uploaded[by_upload], kind="stable")]
    strength = world.weights[:, WEIGHT] * (1 + world.weights[:, SPIKE] / 2)
    one_each, even = np.arange(len(owner) + 1), np.ones(len(owner), np.float32)
    placed = world.spot[by_time] >= 0
    # Sentences that share neither a word, an owner nor a spot are not worth a look.
    quiet = ~f.is_statement(world.facts)[by_time]
    link = world.facts[:, f.LINK]
    linking = everyone[~np.isnan(link)]
    page = np.zeros(len(owner), np.int32)
    page[linking] = np.unique_inverse(link[linking]).inverse_indices
    routes = [
        Route(linking, taken, one_each, page, even, 3 * 24.0, 1),
        Route(by_time, taken, words.starts, words.keys, strength, 30 * 24.0, 5),
        # An owner's upload batch and own words find what a wrong clock hides.
        Route(by_upload, uploaded, words.starts, words.owned, strength, 3 * 24.0, 2),
        Route(by_upload, uploaded, one_each, owner, even, 6.0, 1),
        Route(everyone, taken, one_each, owner, even, 4 * 24.0, 2),
        Route(by_time[placed], taken, one_each, world.spot, even, 24.0, 2),
        Route(by_time[placed & quiet], taken, one_each, world.town, even, 6.0, 1),
        Route(by_time[~placed & quiet], taken, one_each, owner * 0, even, 24.0, 1),
        # So that a camera with no place meets those that have one.
        Route(by_time[quiet], taken, one_each, owner * 0, even, 24.0, 1),
    ]
    found = in_threads(lambda route: follow(route, len(owner)), routes)
    return distinct_pairs(np.concatenate(found))


def follow(route: Route, bursts: int) -> np.ndarray:
    """The route's pairs, which may repeat."""
    slots = min(route.partners, MEMORY)
    memory = np.full((int(route.keys.max(initial=0)) + 1, slots, 2), -1, np.int32)
    ballot = np.zeros((bursts, 2), np.float32)
    ballot[:, 1] = route.hours
    pairs = np.empty((len(route.order) * route.partners, 2), np.int32)
    voted = np.empty(bursts + 1, np.int32)
    return pairs[: _sweep(*route, memory, memory.view(np.float32), ballot, voted, pairs)]


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each pair of different nodes once, as sorted rows (later, earlier)."""
    a, b = pairs.T
    packed = (np.maximum(a, b).astype(np.int64) << 32 | np.minimum(a, b))[a != b]
    packed.sort()
    packed = packed[np.diff(packed, prepend=-1) != 0]
    distinct = np.empty((len(packed), 2), np.int32)
    distinct[:, 0], distinct[:, 1] = packed >> 32, packed
    return distinct


def merge_pairs(pairs: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `distinct_pairs`, with the sum of each pair's `values`."""
    a, b = pairs.T
    packed = (np.maximum(a, b).astype(np.int64) << 32 | np.minimum(a, b))[a != b]
    order = np.argsort(packed)
    first = np.flatnonzero(np.diff(packed[order], prepend=-1))
    packed = packed[order[first]]
    distinct = np.empty((len(packed), 2), np.int32)
    distinct[:, 0], distinct[:, 1] = packed >> 32, packed
    return distinct, np.add.reduceat(values[a != b][order], first, dtype=np.float64).astype(
        np.float32
    )


@kernel
def _sweep(
    order: np.ndarray,
    hours: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    weight: np.ndarray,
    horizon: float,
    partners: int,
    holder: np.ndarray,
    held: np.ndarray,
    ballot: np.ndarray,
    voted: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """`holder` and `held` are one array: each key's last bursts and their weights, newest first.

    `ballot` has each burst's votes beside its time.
    """
    found = 0
    for step, burst in enumerate(order):
        voters, coming = 0, order[min(step + 1, len(order) - 1)]
        prefetch(keys, starts[order[min(step + 4, len(order) - 1)]])
        for at in range(starts[coming], starts[coming + 1]):
            prefetch(holder, keys[at])
        for at in range(starts[burst], starts[burst + 1]):
            key, other, its_weight = keys[at], burst, weight[at]
            for slot in range(holder.shape[1]):
                other, holder[key, slot, 0] = holder[key, slot, 0], other
                its_weight, held[key, slot, 1] = held[key, slot, 1], its_weight
                if other < 0:
                    break
                voted[voters] = other
                voters += ballot[other, 0] == 0
                ballot[other, 0] += np.float32(1e-6) + weight[at] * its_weight
        first = found
        for i in range(voters):
            other = voted[i]
            age = hours[burst] - ballot[other, 1]
            ballot[other, 0] *= (age <= horizon) / (np.float32(24) + age)
            # Insertion among the best so far.
            at = found
            while at > first and ballot[pairs[at - 1, 1], 0] < ballot[other, 0]:
                if at < first + partners:
                    pairs[at, 0], pairs[at, 1] = burst, pairs[at - 1, 1]
                at -= 1
            if at < first + partners and ballot[other, 0] > 0:
                pairs[at, 0], pairs[at, 1] = burst, other
                found = min(found + 1, first + partners)
        for i in range(voters):
            ballot[voted[i], 0] = 0
    return found
