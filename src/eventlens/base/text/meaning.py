"""What short texts mean, as vectors that some fifty languages share. Needs the `meaning` extra.

The network is the multilingual MiniLM of Reimers and Gurevych (2020).
"""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from eventlens.base.errors import need_extra
from eventlens.base.pretrained import WEIGHTS, load_pretrained

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NEEDS = ("torch", "transformers")
_LONGEST, _BATCH = 128, 32  # Tokens of a text, and texts at a time.
_ONE_AT_A_TIME = threading.Lock()  # A server has several threads, but one model.


def embed(texts: Sequence[str]) -> np.ndarray:
    """A unit vector for each text."""
    need_extra("an index by meaning", "meaning", *NEEDS)
    import torch

    # Texts of like length need little padding.
    order = np.argsort([len(text) for text in texts], kind="stable")
    with _ONE_AT_A_TIME, torch.inference_mode():
        tokenizer, model = _network()
        sums = torch.empty(len(texts), model.config.hidden_size)
        for rows in np.split(order, range(_BATCH, len(texts), _BATCH)):
            encoded = tokenizer.encode_batch([texts[row] for row in rows])
            mask = torch.tensor([text.attention_mask for text in encoded])
            states = model(torch.tensor([text.ids for text in encoded]), mask).last_hidden_state
            sums[rows] = (states * mask[..., None]).sum(1)
        return torch.nn.functional.normalize(sums).numpy()


def without(usual: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Unit vectors with no part along `usual`. With it, chatter is near to everything."""
    usual, vectors = usual.astype(np.float32), vectors.astype(np.float32)
    rest = vectors - np.outer(vectors @ usual, usual) / (usual @ usual)
    return rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-6)


@cache
def _network() -> tuple[Any, Any]:
    files = [*WEIGHTS, "tokenizer.json"]
    return load_pretrained(_load, MODEL, files, "search by words alone, with --no-expand")


def _load(folder: str) -> tuple[Any, Any]:
    from tokenizers import Tokenizer
    from transformers import BertModel

    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.enable_truncation(_LONGEST)
    tokenizer.enable_padding()
    return tokenizer, BertModel.from_pretrained(folder).eval()
