"""How much each event matters, how far it reached, and whom."""

import numpy as np
import polars as pl

from eventlens.base.ranks import find_best
from eventlens.base.text.bags import Bags
from eventlens.describe.background import Tally
from eventlens.describe.contributions import Contributions
from eventlens.describe.keywords import Keywords
from eventlens.describe.place import LOCAL_KM, REGIONAL_KM

# An author counts for half once they have this many other events.
ROUTINE_EVENTS = 40
# Among at least CROWD people, TEMPLATE_WORDS or more words that are all alike come from an app.
CROWD, TEMPLATE_WORDS = 10, 4


def rate_events(
    contributions: Contributions, bags: Bags, found: Keywords, moments: np.ndarray, tally: Tally
) -> np.ndarray:
    """Activity times the root of the crowd, in which people who share a rare word count most."""
    activity = np.log2(1 + np.sqrt(np.diff(contributions.row_starts) * moments))
    events = contributions.per_author("user events", np.ones(len(contributions.author)), tally)
    others = events[contributions.author] - 1
    presence = contributions.people() * ROUTINE_EVENTS / (ROUTINE_EVENTS + others)
    # In millionths, to add up the same in any order.
    present = contributions.total(1e6 * presence) / 1e6
    top = find_best(found.starts, found.score, found.terms, 1).nth(0, found.score, 0)
    agreeing = top * np.minimum(present, 1)
    own = _share_in_own_words(contributions, bags, found.prints)
    return np.round(activity * own * np.sqrt(present / 2 + agreeing), 3)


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


def _share_in_own_words(contributions: Contributions, bags: Bags, prints: np.ndarray) -> np.ndarray:
    """Each event's distinct wordings per contribution. An app posts the same words for everyone."""
    crowd, size = np.diff(contributions.starts), np.diff(bags.starts)
    event = np.repeat(np.arange(contributions.events), crowd)
    judged = contributions.known & (crowd[event] >= CROWD) & (size >= TEMPLATE_WORDS)
    said = prints[bags.terms[np.repeat(judged, size)]]
    wording = np.add.reduceat(said, np.cumsum(size[judged]) - size[judged])
    first = pl.Series(wording + event[judged].astype(np.uint64)).is_first_distinct().to_numpy()
    return 1 - np.bincount(event[judged][~first], minlength=contributions.events) / crowd
