"""A picture's perceptual hash: a tiny grey copy, without any plain border."""

import numpy as np
from PIL import Image

SIDE = 32
_PLAIN = 12
"""Grey levels within which a line counts as one colour, allowing for compression."""


def sketch(grey: Image.Image) -> bytes:
    """SIDE x SIDE grey levels, row by row."""
    levels = np.asarray(grey)
    top, bottom = _inside(levels)
    left, right = _inside(levels.T)
    box = left, top, right, bottom
    return grey.crop(box).resize((SIDE, SIDE), Image.Resampling.BILINEAR).tobytes()


def _inside(lines: np.ndarray) -> tuple[int, int]:
    """The lines between two borders of one colour. A plain sky, on one side only, stays."""
    colour = int(np.median(lines[0]))
    if abs(int(lines[-1, 0]) - colour) > _PLAIN:
        return 0, len(lines)
    busy = np.flatnonzero((np.abs(lines.astype(np.int16) - colour) > _PLAIN).mean(axis=1) > 0.05)
    if len(busy) < len(lines) / 3 or busy[0] == 0 or busy[-1] == len(lines) - 1:
        return 0, len(lines)
    return int(busy[0]), int(busy[-1]) + 1
