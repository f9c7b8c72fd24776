"""How much each event matters, so that real occasions come before snapshots."""

import numpy as np
import polars as pl

from eventlens.base.text.bags import Bags
from eventlens.describe.contributions import Contributions
from eventlens.describe.keywords import Keywords
from eventlens.describe.ranks import find_best

# An author counts for half once they have this many other events.
ROUTINE_EVENTS = 40
# In a crowd of this size, those who use the very same words, and this many, did not choose them.
CROWD, TEMPLATE_WORDS = 10, 4


def rate_events(
    contributions: Contributions, bags: Bags, found: Keywords, moments: np.ndarray
) -> np.ndarray:
    """Activity times the root of the crowd, in which people who share a rare word count most."""
    activity = np.log2(1 + np.sqrt(np.diff(contributions.row_starts) * moments))
    others = np.bincount(contributions.author)[contributions.author] - 1
    presence = contributions.people() * ROUTINE_EVENTS / (ROUTINE_EVENTS + others)
    # In millionths, to add up the same in any order.
    present = contributions.total(1e6 * presence) / 1e6
    top = find_best(found.starts, found.score, found.terms, 1).nth(0, found.score, 0)
    agreeing = top * np.minimum(present, 1)
    own = _share_in_own_words(contributions, bags, found.prints)
    return np.round(activity * own * np.sqrt(present / 2 + agreeing), 3)


def _share_in_own_words(contributions: Contributions, bags: Bags, prints: np.ndarray) -> np.ndarray:
    """Each event's distinct wordings per contribution. An app posts the same words for everyone."""
    crowd, size = np.diff(contributions.starts), np.diff(bags.starts)
    event = np.repeat(np.arange(contributions.events), crowd)
    judged = contributions.known & (crowd[event] >= CROWD) & (size >= TEMPLATE_WORDS)
    said = prints[bags.terms[np.repeat(judged, size)]]
    wording = np.add.reduceat(said, np.cumsum(size[judged]) - size[judged])
    first = pl.Series(wording + event[judged].astype(np.uint64)).is_first_distinct().to_numpy()
    return 1 - np.bincount(event[judged][~first], minlength=contributions.events) / crowd
