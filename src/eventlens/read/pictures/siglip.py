"""SigLIP's vectors of pictures and texts (Zhai et al., 2023). Needs the `vision` extra."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from PIL import Image

from eventlens.base.networks import Graph, has_gpu, look_up, open_weights, start_cached
from eventlens.base.pretrained import WEIGHTS, load_pretrained
from eventlens.read.pictures import towers
from eventlens.read.pictures.basic import unit

MODEL = "google/siglip-base-patch16-224"
_LAYOUT = 1  # Raise this when a tower changes: it names the cached graphs.
_END = "</s>"


def embed(images: Sequence[Image.Image], side: int = towers.SIDE) -> np.ndarray:
    """A unit vector for each RGB image, seen as a square of so many patches a `side`."""
    return _run(_picture_network(side), towers.as_patches(images, side))


def embed_texts(texts: Sequence[str]) -> np.ndarray:
    """A unit vector for each text, in the pictures' space."""
    tokenizer, words, session = _text_network()
    return _run(session, look_up(words, [text.ids for text in tokenizer.encode_batch(texts)]))


def _run(session: Any, inputs: np.ndarray) -> np.ndarray:
    # A few at a time stay in the processor's cache.
    few = np.split(inputs, range(4, len(inputs), 4))
    return unit(np.concatenate([session.run(None, {"inputs": some})[0] for some in few]))


@cache
def _picture_network(side: int) -> Any:
    def load(folder: str) -> Any:
        sample = towers.as_patches([towers.made_up_picture()], side)
        return _start(f"pictures{side}", folder, partial(towers.picture_tower, side=side), sample)

    return load_pretrained(load, MODEL, WEIGHTS, "use --vision basic")


@cache
def _text_network() -> tuple[Any, Any, Any]:
    def load(folder: str) -> tuple[Any, Any, Any]:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
        tokenizer.enable_truncation(towers.PLACES)
        end = tokenizer.token_to_id(_END)
        tokenizer.enable_padding(length=towers.PLACES, pad_id=end, pad_token=_END)
        words = open_weights(folder).get_slice("text_model.embeddings.token_embedding.weight")
        sample = look_up(words, [tokenizer.encode("a photo of people in a park").ids])
        return tokenizer, words, _start("texts", folder, towers.text_tower, sample)

    return load_pretrained(load, MODEL, (*WEIGHTS, "tokenizer.json"), "use words alone")


def _start(name: str, folder: str, tower: Callable[[Graph], str], sample: np.ndarray) -> Any:
    """A processor multiplies bytes fastest, and a GPU floats."""

    def write() -> bytes:
        weights = open_weights(folder)
        graph = Graph(weights, None if has_gpu() else towers.find_centres(weights, tower, sample))
        return graph.written(tower(graph))

    return start_cached(
        f"siglip-{name}-{'floats' if has_gpu() else 'bytes'}-{_LAYOUT}", folder, write
    )
