"""What short texts mean, as vectors that some fifty languages share. Needs the `meaning` extra.

The network is the multilingual MiniLM of Reimers and Gurevych (2020).
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from eventlens.base.errors import need_extra
from eventlens.base.networks import NEEDS, Graph, look_up, open_weights, start_cached
from eventlens.base.pretrained import WEIGHTS, load_pretrained

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LONGEST, _BATCH = 128, 32  # Tokens of a text, and texts at a time.
_WIDTH, _LAYERS, _EPSILON = 384, 12, 1e-12


def embed(texts: Sequence[str]) -> np.ndarray:
    """A unit vector for each text."""
    need_extra("an index by meaning", "meaning", *NEEDS)
    tokenizer, words, session = _network()
    # Texts of like length need little padding.
    order = np.argsort([len(text) for text in texts], kind="stable")
    sums = np.empty((len(texts), _WIDTH), np.float32)
    for rows in (order[first : first + _BATCH] for first in range(0, len(texts), _BATCH)):
        encoded = tokenizer.encode_batch([texts[row] for row in rows])
        mask = np.array([text.attention_mask for text in encoded], np.float32)
        tokens = look_up(words, [text.ids for text in encoded])
        [states] = session.run(None, {"inputs": tokens, "bias": (mask - 1) * 1e9})
        sums[rows] = (states * mask[..., None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def without(usual: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Unit vectors with no part along `usual`. With it, chatter is near to everything."""
    usual, vectors = usual.astype(np.float32), vectors.astype(np.float32)
    rest = vectors - np.outer(vectors @ usual, usual) / (usual @ usual)
    return rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-6)


@cache
def _network() -> tuple[Any, Any, Any]:
    files = [*WEIGHTS, "tokenizer.json"]
    return load_pretrained(_load, MODEL, files, "search by words alone, with --no-expand")


def _load(folder: str) -> tuple[Any, Any, Any]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.enable_truncation(_LONGEST)
    tokenizer.enable_padding()
    weights = open_weights(folder)
    session = start_cached("meaning-1", folder, lambda: _bert(Graph(weights)))
    return tokenizer, weights.get_slice("embeddings.word_embeddings.weight"), session


def _bert(graph: Graph) -> bytes:
    """From the embeddings of tokens to their last states."""
    tokens = graph.input("inputs", "texts", "tokens", _WIDTH)
    bias = graph.input("bias", "texts", "tokens")
    places = graph.weight("embeddings.position_embeddings.weight")
    places = places + graph.weight("embeddings.token_type_embeddings.weight")[0]
    states = graph.Add(tokens, graph.Slice(places, [0], graph.Shape(tokens, start=1, end=2)))
    states = graph.norm(states, "embeddings.LayerNorm", _EPSILON)

    def add(states: str, found: str, name: str) -> str:
        total = graph.Add(states, graph.linear(found, f"{name}.dense"))
        return graph.norm(total, f"{name}.LayerNorm", _EPSILON)

    for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
        names = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
        parts = graph.parts(graph.linear(states, *names), _WIDTH, 3)
        states = add(states, graph.attend(parts, _WIDTH, bias), f"{layer}.attention.output")
        wide = graph.Gelu(graph.linear(states, f"{layer}.intermediate.dense"))
        states = add(states, wide, f"{layer}.output")
    return graph.written(states)
