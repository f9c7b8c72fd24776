"""How much each event matters, how far it reached, and whom."""

import numpy as np
import polars as pl

from eventlens.base.ranks import find_best
from eventlens.base.text.bags import Bags
from eventlens.describe.background import Tally
from eventlens.describe.chatter import discount_chatter
from eventlens.describe.contributions import Contributions
from eventlens.describe.keywords import VOTE, Keywords
from eventlens.describe.place import LOCAL_KM, REGIONAL_KM

# An author counts for half once they have this many other events.
ROUTINE_EVENTS = 40
# Among so many users, what one person does alone counts for half, and never for less than this.
PUBLIC_USERS, LEAST_ALONE = 20, 0.05
# So many of an event's words count as shared. An occasion has several, and a greeting one.
SHARED_WORDS = 3
# What each further person adds by merely being there.
COMPANY = 0.2


def rate_events(
    contributions: Contributions,
    bags: Bags,
    found: Keywords,
    moments: np.ndarray,
    posts: np.ndarray,
    said: pl.DataFrame,
    tally: Tally,
) -> np.ndarray:
    """Activity times the root of what people share, and in a private collection of what they did.

    `said` holds each item's `title` and `time`.
    """
    events = contributions.per_author("user events", np.ones(len(contributions.author)), tally)
    others = events[contributions.author] - 1
    presence = contributions.people() * ROUTINE_EVENTS / (ROUTINE_EVENTS + others)
    present = _add_up(contributions, presence)
    top = find_best(found.starts, found.score, found.terms, 1).nth(0, found.score, 0)
    done = present / 2 + top * np.minimum(present, 1)
    company = present - np.maximum.reduceat(presence, contributions.starts[:-1])
    shared = COMPANY * company.clip(0) + _share_words(found) * present / _people(contributions)
    users = tally.total("users", int(np.count_nonzero(events[: len(contributions.users)])))
    alone = max(LEAST_ALONE, 1 / (1 + (users / PUBLIC_USERS) ** 2))
    weight = np.sqrt(alone * done + (1 - alone) * shared)
    kept = discount_chatter(contributions, bags, found.prints, posts, said, tally)
    return np.round(_activity(contributions, moments, posts) * weight * kept, 3)


def reach(spread: pl.Expr) -> pl.Expr:
    """From the items' mean distance to their centre, after Schinas et al. (ACM MM 2015)."""
    return (
        pl.when(spread < LOCAL_KM)
        .then(pl.lit("local"))
        .when(spread <= REGIONAL_KM)
        .then(pl.lit("regional"))
        .when(spread > REGIONAL_KM)
        .then(pl.lit("global"))
    )


def audience(users: pl.Expr) -> pl.Expr:
    return pl.when(users >= 2).then(pl.lit("social")).otherwise(pl.lit("personal"))


def _add_up(contributions: Contributions, of_contribution: np.ndarray) -> np.ndarray:
    """In millionths, to add up the same in any order."""
    return contributions.total(1e6 * of_contribution) / 1e6


def _people(contributions: Contributions) -> np.ndarray:
    return _add_up(contributions, contributions.people())


def _activity(contributions: Contributions, moments: np.ndarray, posts: np.ndarray) -> np.ndarray:
    """More photos show a longer occasion. More posts by one author mostly show a talker."""
    items = np.diff(contributions.row_starts)
    if posts.any():
        each = np.bincount(contributions.of_item[contributions.rows])
        items = np.where(posts, _add_up(contributions, np.sqrt(each)), items)
    return np.log2(1 + np.sqrt(items * np.minimum(moments, items)))


def _share_words(found: Keywords) -> np.ndarray:
    """The score that an event's best words owe to further people, in it or in the days around."""
    at = np.flatnonzero((found.votes > VOTE) | (found.rise > 0))
    votes, terms = found.votes[at], found.terms[at]
    inside = (1 - VOTE / votes).clip(0)
    around = found.rise[at] * np.minimum(VOTE / votes, 1) * (1 - 1 / found.usage[terms].clip(1))
    # People agree on a tag in order to speak of one thing.
    value = found.score[at] * (inside + around) * (1 + found.tagged[at] / votes)
    best = find_best(np.searchsorted(at, found.starts), value, terms, SHARED_WORDS)
    return np.sum([best.nth(n, value, 0) for n in range(SHARED_WORDS)], axis=0) / SHARED_WORDS
