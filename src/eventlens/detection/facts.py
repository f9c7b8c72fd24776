"""What is known of a burst or a group, as the columns of one array. NaN is unknown."""

import numpy as np

from eventlens.base.units import DAY
from eventlens.detection.pooling import LEAST, MEAN, MOST, TOTAL, pool

# Times are seconds. START and END come from trusted clocks alone, the guesses from any.
START, END, GUESS_START, GUESS_END, FIRST_UPLOAD, LAST_UPLOAD, OFFSET = range(7)
# The mean position, in kilometres from the Earth's centre.
X, Y, Z = range(7, 10)
# Shares of the members: with a known user, with a sign of a camera, dated only to the day, and
# files of a library.
KNOWN, CAMERA, VAGUE, FILE = range(10, 14)
# The log of the words in a title, and of the hours that usually pass between the owner's bursts.
PROSE, PACE = range(14, 16)
ITEMS = 16
# A hash of the page that it links to.
LINK = 17
# Hashes of a post's id, and of the id that it replies to or quotes.
POST, PARENT = range(18, 20)

_POOLED = [LEAST, MOST] * 3 + [MEAN] * 10 + [TOTAL, LEAST]
COLUMNS = PARENT + 1
TIMES = slice(START, LAST_UPLOAD + 1)
PLACE = slice(X, Z + 1)
# A title of this many words is a sentence.
SENTENCE = 5
# No occasion pauses for longer. What goes on after such a pause is its next date.
LONGEST_PAUSE = 6 * DAY


def pool_facts(facts: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Each group's facts, up to LINK."""
    return pool(facts, _POOLED, group, groups)


def span(facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best start and end."""
    blind = np.isnan(facts[:, START])
    return (
        np.where(blind, facts[:, GUESS_START], facts[:, START]),
        np.where(blind, facts[:, GUESS_END], facts[:, END]),
    )


def is_statement(facts: np.ndarray) -> np.ndarray:
    """Which bursts are a sentence that someone wrote, with no sign of a camera."""
    return (facts[:, PROSE] >= np.log1p(SENTENCE - 0.5)) & (facts[:, CAMERA] == 0)
