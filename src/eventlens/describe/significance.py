"""How much each event matters, so that real occasions come before snapshots."""

import numpy as np
import polars as pl

from eventlens.describe.keywords import Keywords
from eventlens.describe.ranks import find_best
from eventlens.describe.voices import Voices

MOMENT_SECONDS = 600
# An author counts for half once they have this many other events.
ROUTINE_EVENTS = 40


def rate_events(time: pl.Series, voices: Voices, found: Keywords) -> np.ndarray:
    """Activity times the root of the crowd, in which people who share a rare word count most."""
    items = np.diff(voices.row_starts)
    moment = time.dt.epoch("s").fill_null(0).to_numpy()[voices.rows] // MOMENT_SECONDS
    keys = np.sort(np.repeat(np.arange(voices.events) << 32, items) + moment % 2**32)
    moments = np.add.reduceat(np.diff(keys, prepend=-1) > 0, voices.row_starts[:-1])
    activity = np.log2(1 + np.sqrt(items * moments))

    others = np.bincount(voices.author)[voices.author] - 1
    # In thousandths, to add up the same in any order.
    rarely_out = 1000 * ROUTINE_EVENTS // (ROUTINE_EVENTS + others)
    # Bursts with no user may all be the same person.
    present = (
        voices.total(rarely_out * voices.known) / 1000 + voices.total(~voices.known) ** 0.5 / 2
    )
    top = find_best(found.starts, found.score, found.terms, 1).nth(0, found.score, 0)
    agreeing = top * np.minimum(present, 1)
    return np.round(activity * np.sqrt(present / 2 + agreeing), 3)
