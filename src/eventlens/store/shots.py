"""Know a photo again by its pixels and time, after new tags have changed its bytes."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

import numpy as np

Times = Mapping[str, datetime | None]
# Saving a picture again moves the grey levels of its sketch by less than this.
_MEAN_NOISE, _MOST_NOISE = 1.0, 6
# A sketch with less contrast, as of a covered lens, could be any picture's.
_FLAT = 2.0


def same_shots(old: Times, new: Times, sketches: Mapping[str, bytes]) -> list[tuple[str, str]]:
    """The pairs of a new and an old id that show one shot, the surest first."""
    by_time, by_pixels = defaultdict(list), defaultdict(list)
    for id in filter(sketches.__contains__, old):
        by_time[old[id]].append(id)
        by_pixels[sketches[id]].append(id)
    exact, close, retimed = [], [], []
    for id in filter(sketches.__contains__, new):
        time, pixels = new[id], np.frombuffer(sketches[id], np.uint8).astype(np.int16)
        is_flat = pixels.std() < _FLAT
        for other in by_pixels[sketches[id]]:
            if old[other] == time and (time or not is_flat):
                exact.append((id, other))
            elif not is_flat and len(by_pixels[sketches[id]]) == 1:
                retimed.append((id, other))
        for other in by_time[time] if time and not is_flat else ():
            gap = np.abs(pixels - np.frombuffer(sketches[other], np.uint8))
            if gap.mean() < _MEAN_NOISE and 0 < gap.max() < _MOST_NOISE:
                close.append((id, other))
    return exact + close + retimed
