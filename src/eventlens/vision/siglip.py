"""SigLIP's picture embeddings (Zhai et al., 2023). Needs the `vision` extra."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import SiglipVisionModel
from transformers.utils import logging

from eventlens.errors import InputError
from eventlens.vision.basic import unit

MODEL = "google/siglip-base-patch16-224"
_SIZE = 224, 224


def embed(images: Sequence[Image.Image]) -> np.ndarray:
    """A unit vector for each RGB image."""
    model = _model()
    squares = np.stack(
        [np.asarray(image.resize(_SIZE, Image.Resampling.BICUBIC)) for image in images]
    )
    pixels = torch.from_numpy(squares).permute(0, 3, 1, 2) / 127.5 - 1
    with torch.inference_mode():
        output = model(pixel_values=pixels.to(model.device, model.dtype))
    return unit(output.pooler_output.float().cpu().numpy())


@cache
def _model() -> Any:
    # The checkpoint also holds the text tower, whose weights would be listed as unused.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    device, precision = _hardware()
    for offline in (True, False):
        with suppress(OSError):
            model: Any = SiglipVisionModel.from_pretrained(
                MODEL, dtype=precision, local_files_only=offline
            )
            return model.to(device).eval()
    raise InputError(f"cannot download {MODEL}: go online once, or use --vision basic")


def _hardware() -> tuple[torch.device, torch.dtype]:
    if gpu := torch.accelerator.current_accelerator(check_available=True):
        return gpu, torch.float16
    # Emulated bfloat16 is several times slower than float32.
    native = torch.cpu._is_avx512_bf16_supported()
    return torch.device("cpu"), torch.bfloat16 if native else torch.float32
