"""SigLIP on fewer pixels, for the index, which has to see every picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from eventlens.read.pictures import siglip

SIDE = 11  # In patches. Stored vectors do not mix with those of another size.


def embed(images: Sequence[Image.Image]) -> np.ndarray:
    return siglip.embed(images, SIDE)
