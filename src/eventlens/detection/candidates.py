"""The pairs worth scoring: a bounded few for each burst, from words, place, owner and time."""

from typing import NamedTuple

import numpy as np
from numba import njit

from eventlens.detection import facts as f
from eventlens.detection.clocks import HOUR
from eventlens.detection.world import SPIKE, WEIGHT, World
from eventlens.threads import in_threads


class Route(NamedTuple):
    """One way to meet: visiting bursts in `order`, pair each with up to `count` recent groups that
    share its keys. A key remembers only its last few groups, so a busy one costs no more."""

    order: np.ndarray
    hours: np.ndarray
    starts: np.ndarray
    keys: np.ndarray
    weight: np.ndarray
    horizon: float
    count: int  # type: ignore[assignment]


def plan_routes(world: World) -> list[Route]:
    words, owner, everyone = world.words, world.owner, np.arange(len(world.owner), dtype=np.int32)
    taken, uploaded = (world.facts[:, c] / HOUR for c in (f.GUESS_START, f.FIRST_UPLOAD))
    taken, uploaded = (
        (hours - taken[len(taken) // 2]).astype(np.float32) for hours in (taken, uploaded)
    )
    by_time = everyone[~world.lost]
    by_upload = everyone[~np.isnan(uploaded)]
    by_upload = by_upload[np.argsort(uploaded[by_upload], kind="stable")]
    strength = world.weights[:, WEIGHT] * (1 + world.weights[:, SPIKE] / 2)
    one_each, even = np.arange(len(owner) + 1), np.ones(len(owner), np.float32)
    placed = world.spot[by_time] >= 0
    return [
        Route(by_time, taken, words.starts, words.keys, strength, 30 * 24.0, 5),
        Route(by_time[placed], taken, one_each, world.spot, even, 24.0, 2),
        Route(by_time[placed], taken, one_each, world.town, even, 6.0, 1),
        Route(by_time[~placed], taken, one_each, owner * 0, even, 24.0, 2),
        Route(everyone, taken, one_each, owner, even, 4 * 24.0, 2),
        Route(by_upload, uploaded, one_each, owner, even, 6.0, 1),
        Route(by_upload, uploaded, words.starts, words.owned, strength, 3 * 24.0, 2),
    ]


def find_candidates(routes: list[Route], group: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Distinct pairs (later, earlier) of the bursts' groups, sorted, with a `wanted` group in each."""

    def follow(route: Route) -> np.ndarray:
        slots = min(route.count, 4)
        memory = np.full((int(route.keys.max(initial=0)) + 1, slots, 3), -1, np.float32)
        votes, voted = np.zeros(len(wanted), np.float32), np.empty(len(wanted), np.int32)
        found = np.empty(len(route.order) * route.count, np.int64)
        return found[
            : _sweep(*route, group, wanted, memory, memory.view(np.int32), votes, voted, found)
        ]

    packed = np.sort(np.concatenate(in_threads(follow, routes)))
    packed = packed[np.diff(packed, prepend=-1) != 0]
    return np.stack([packed >> 32, packed & 0xFFFFFFFF], axis=1).astype(np.int32)


@njit(cache=True, nogil=True)
def _sweep(
    order: np.ndarray,
    hours: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    weight: np.ndarray,
    horizon: float,
    count: int,
    group: np.ndarray,
    wanted: np.ndarray,
    memory: np.ndarray,
    holder: np.ndarray,
    votes: np.ndarray,
    voted: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """A slot of `memory` is a group (read through `holder`), its time and its weight."""
    found = 0
    for burst in order:
        own, now, voters = group[burst], hours[burst], 0
        for at in range(starts[burst], starts[burst + 1]):
            key, oldest = keys[at], 0
            for slot in range(memory.shape[1]):
                other, age = holder[key, slot, 0], now - memory[key, slot, 1]
                if other == own or (other < 0 and holder[key, oldest, 0] != own):
                    oldest = slot
                elif other >= 0:
                    rival = holder[key, oldest, 0]
                    if rival >= 0 and rival != own and age > now - memory[key, oldest, 1]:
                        oldest = slot
                    if age <= horizon:
                        if votes[other] == 0:
                            voted[voters] = other
                            voters += 1
                        votes[other] += (1e-6 + weight[at] * memory[key, slot, 2]) / (24 + age)
            holder[key, oldest, 0], memory[key, oldest, 1] = own, now
            memory[key, oldest, 2] = weight[at]
        for _ in range(min(count, voters)):
            best = voted[0]
            for i in range(1, voters):
                if votes[voted[i]] > votes[best]:
                    best = voted[i]
            votes[best] = 0
            if wanted[own] or wanted[best]:
                pairs[found] = (np.int64(max(own, best)) << 32) | min(own, best)
                found += 1
        for i in range(voters):
            votes[voted[i]] = 0
    return found
