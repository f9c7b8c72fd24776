"""SigLIP's picture embeddings (Zhai et al., 2023). Needs the `vision` extra."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import PreTrainedTokenizerFast, SiglipTextModel, SiglipVisionModel

from eventlens.base.pretrained import WEIGHTS, load_pretrained
from eventlens.read.pictures import fast_cpu
from eventlens.read.pictures.basic import unit

MODEL = "google/siglip-base-patch16-224"
_SIZE = 224, 224
_TOKENIZER = ("tokenizer.json", "tokenizer_config.json")


def embed(images: Sequence[Image.Image], arithmetic: str | None = None) -> np.ndarray:
    """A unit vector for each RGB image. By default the `arithmetic` is the machine's fastest."""
    squares = np.stack(
        [np.asarray(image.resize(_SIZE, Image.Resampling.BICUBIC)) for image in images]
    )
    pixels = torch.from_numpy(squares).permute(0, 3, 1, 2) / 127.5 - 1
    tower = _picture_tower(arithmetic or _fastest())
    with torch.inference_mode():
        return unit(tower(pixels).float().cpu().numpy())


def embed_texts(texts: Sequence[str]) -> np.ndarray:
    """A unit vector for each text, in the pictures' space."""
    model = _load(SiglipTextModel).eval()
    # The model reads its answer at the last of 64 places, so it needs all the padding.
    tokens = _load(PreTrainedTokenizerFast, _TOKENIZER)(
        list(texts), padding="max_length", max_length=64, truncation=True, return_tensors="pt"
    )["input_ids"]
    with torch.inference_mode():
        vectors = [model(batch).pooler_output for batch in tokens.split(32)]
    return unit(torch.cat(vectors).numpy())


@cache
def _picture_tower(arithmetic: str) -> Callable[[torch.Tensor], torch.Tensor]:
    if arithmetic == "int8":
        model = _load(SiglipVisionModel).eval()
        fast_cpu.quantize(model)
        return partial(fast_cpu.run, model)
    model = _load(SiglipVisionModel, dtype=getattr(torch, arithmetic)).eval()
    if arithmetic == "float16":
        model.to(torch.accelerator.current_accelerator())
    return lambda pixels: model(pixel_values=pixels.to(model.device, model.dtype)).pooler_output


def _load(part: Any, files: Sequence[str] = WEIGHTS, **options: Any) -> Any:
    load = partial(part.from_pretrained, **options)
    return load_pretrained(load, MODEL, files, "use --vision basic")


def _fastest() -> str:
    if torch.accelerator.is_available():
        return "float16"
    # Emulated bfloat16 is several times slower than float32.
    if torch.cpu._is_avx512_bf16_supported():
        return "bfloat16"
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return "int8" if is_x86 and torch.backends.mkldnn.is_available() else "float32"
