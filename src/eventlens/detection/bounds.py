"""Plain rules that bound the model's log-odds where it has little to go on."""

import numpy as np

from eventlens.detection.features import SIDES, raw_feature

UNLIKELY = -3.0
# With no word in common, this long a pause ends an occasion: on the web, and in one's own library.
NIGHT_HOURS, LIBRARY_HOURS = 16, 6
# Photos further apart than this are of two occasions, even when uploaded and tagged as one.
LONGEST_PAUSE_HOURS = 6 * 24
SAME_PLACE_KM, SAME_OUTING_KM = 0.5, 3.0
# Files that were taken at once have these log-odds at least, falling to none over so many hours.
TOGETHER, TOGETHER_HOURS = 2.5, 3.0
MOST_COMPANIONS = 30


def bound(x: np.ndarray, odds: np.ndarray, posts: np.ndarray, files: np.ndarray) -> np.ndarray:
    """`files` marks the pairs from a photo library, whose cameras are not those of strangers."""

    def lesser_of(trait: str) -> np.ndarray:
        return np.minimum(*(raw_feature(x, f"{side} {trait}") for side in SIDES))

    gap, distance = raw_feature(x, "gap"), raw_feature(x, "distance")
    sure = sum(raw_feature(x, f"{side} blind") for side in SIDES) < 0.5
    bare = raw_feature(x, "shared words") < 0.5
    apart = np.where(files, gap > LIBRARY_HOURS, (gap > NIGHT_HOURS) & (distance > SAME_PLACE_KM))
    others = raw_feature(x, "shared owners") < 0.01
    # A matinee and an evening show share a stage, but no moment and nobody.
    apart |= files & others & (lesser_of("known") > 0.5) & (gap > TOGETHER_HOURS)
    # Nor is a month or a year in common a meeting.
    period = sum(raw_feature(x, f"{side} vague") for side in SIDES) > 0.5
    strangers = period & others & (distance > SAME_PLACE_KM)
    unlinked = bare & np.where(sure, apart, strangers)
    unlinked |= sure & (gap > LONGEST_PAUSE_HOURS) & ~posts
    odds = np.where(unlinked, np.minimum(odds, np.float32(UNLIKELY)), odds)
    if not files.any():
        return odds
    at_odds = bare & (lesser_of("text") > 0.5)
    near = (distance < SAME_OUTING_KM + lesser_of("spread")) & (gap < TOGETHER_HOURS)
    together = files & sure & near & ~at_odds & (raw_feature(x, "crowd") < MOST_COMPANIONS)
    return np.where(together, np.maximum(odds, TOGETHER * (1 - gap / TOGETHER_HOURS)), odds)
