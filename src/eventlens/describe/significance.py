"""How much each event matters, so that real occasions come before snapshots."""

import numpy as np

from eventlens.describe.keywords import Keywords
from eventlens.describe.ranks import find_best
from eventlens.describe.voices import Voices

# An author counts for half once they have this many other events.
ROUTINE_EVENTS = 40


def rate_events(voices: Voices, found: Keywords, moments: np.ndarray) -> np.ndarray:
    """Activity times the root of the crowd, in which people who share a rare word count most."""
    activity = np.log2(1 + np.sqrt(np.diff(voices.row_starts) * moments))
    others = np.bincount(voices.author)[voices.author] - 1
    presence = voices.people() * ROUTINE_EVENTS / (ROUTINE_EVENTS + others)
    # In millionths, to add up the same in any order.
    present = voices.total(1e6 * presence) / 1e6
    top = find_best(found.starts, found.score, found.terms, 1).nth(0, found.score, 0)
    agreeing = top * np.minimum(present, 1)
    return np.round(activity * np.sqrt(present / 2 + agreeing), 3)
