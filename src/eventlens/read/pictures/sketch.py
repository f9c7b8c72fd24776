"""A picture's perceptual hash: a tiny grey copy, without any plain border."""

import numpy as np
from PIL import Image

SIDE = 48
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
    if len(busy) < len(lines) / 3:
        return 0, len(lines)
    border = int(min(busy[0], len(lines) - 1 - busy[-1]))
    return border, len(lines) - border
