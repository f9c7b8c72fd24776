"""SigLIP's picture embeddings (Zhai et al., 2023). Needs the `vision` extra."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import PreTrainedTokenizerFast, SiglipTextModel, SiglipVisionModel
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


def embed_texts(texts: Sequence[str]) -> np.ndarray:
    """A unit vector for each text, in the pictures' space."""
    device, precision = _hardware()
    model = _load(SiglipTextModel, dtype=precision).to(device).eval()
    # The model reads its answer at the last of 64 places, so it needs all the padding.
    tokens = _load(PreTrainedTokenizerFast)(
        list(texts), padding="max_length", max_length=64, truncation=True, return_tensors="pt"
    )["input_ids"]
    with torch.inference_mode():
        vectors = [model(batch.to(device)).pooler_output for batch in tokens.split(32)]
    return unit(torch.cat(vectors).float().cpu().numpy())


@cache
def _model() -> Any:
    device, precision = _hardware()
    return _load(SiglipVisionModel, dtype=precision).to(device).eval()


def _load(part: Any, **options: Any) -> Any:
    # The checkpoint holds both towers, and the other one's weights would be listed as unused.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    for offline in (True, False):
        with suppress(OSError):
            return part.from_pretrained(MODEL, local_files_only=offline, **options)
    raise InputError(f"cannot download {MODEL}: go online once, or use --vision basic")


def _hardware() -> tuple[torch.device, torch.dtype]:
    if gpu := torch.accelerator.current_accelerator(check_available=True):
        return gpu, torch.float16
    # Emulated bfloat16 is several times slower than float32.
    native = torch.cpu._is_avx512_bf16_supported()
    return torch.device("cpu"), torch.bfloat16 if native else torch.float32
