"""SigLIP's two networks as graphs. That for pictures can take fewer patches."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from eventlens.base.networks import HEADS, Graph, start

WIDTH, PATCH, PLACES = 768, 16, 64
SIDE = 14  # In patches, as it was trained.
_LAYERS = 12


def as_patches(images: Sequence[Image.Image], side: int = SIDE) -> np.ndarray:
    """Pictures by patches by their values, from -1 to 1."""
    size = side * PATCH, side * PATCH
    squares = np.stack([np.asarray(one.resize(size, Image.Resampling.BICUBIC)) for one in images])
    grid = squares.reshape(-1, side, PATCH, side, PATCH, 3).transpose(0, 1, 3, 5, 2, 4)
    return grid.reshape(len(images), side * side, -1) / np.float32(127.5) - 1


def made_up_picture() -> Image.Image:
    """Noise at every scale, as photographs have."""
    dice = np.random.default_rng(0)
    octaves = (dice.normal(128, 48, (side, side, 3)) for side in (3, 7, 14, 28, 56, 112))
    images = (Image.fromarray(one.clip(0, 255).astype(np.uint8)) for one in octaves)
    total = sum(np.asarray(image.resize((224, 224))) - 128.0 for image in images)
    return Image.fromarray(np.clip(128 + 0.7 * total, 0, 255).astype(np.uint8))


def find_centres(weights: Any, tower: Callable[[Graph], str], sample: np.ndarray) -> dict[str, Any]:
    """The usual input of each of the encoder's linear layers, for the `sample`."""
    graph = Graph(weights)
    tower(graph)
    layers = {name: value for name, value in graph.linear_inputs.items() if "encoder" in name}
    seen = start(graph.written(*layers.values())).run(None, {"inputs": sample})
    return {
        name: np.median(inputs.reshape(-1, inputs.shape[-1]), axis=0)
        for name, inputs in zip(layers, seen, strict=True)
    }


def picture_tower(graph: Graph, side: int = SIDE) -> str:
    """From `as_patches` to a vector for each picture."""
    name = "vision_model.embeddings"
    kernel = graph.weight(f"{name}.patch_embedding.weight").reshape(WIDTH, -1)
    sources, places = fit_places(graph.weight(f"{name}.position_embedding.weight"), side)
    pixels = graph.input("inputs", "pictures", side * side, kernel.shape[1])
    patches = graph.MatMul(graph.Gather(pixels, sources, axis=1), kernel.T)
    patches = graph.Add(patches, places + graph.weight(f"{name}.patch_embedding.bias"))
    for number in range(_LAYERS):
        layer = f"vision_model.encoder.layers.{number}"
        patches = _attend(graph, patches, layer)
        patches = _feed(graph, patches, f"{layer}.layer_norm2", f"{layer}.mlp")
    return _pool(graph, graph.norm(patches, "vision_model.post_layernorm"))


def text_tower(graph: Graph) -> str:
    """From the embeddings of 64 tokens to a vector for each text, which is read at the last."""
    places = graph.weight("text_model.embeddings.position_embedding.weight")
    states = graph.Add(graph.input("inputs", "texts", PLACES, WIDTH), places)
    for number in range(_LAYERS):
        layer = f"text_model.encoder.layers.{number}"
        states = _attend(graph, states, layer)
        if number == _LAYERS - 1:
            states = graph.Slice(states, [PLACES - 1], [PLACES], [1])
        states = _feed(graph, states, f"{layer}.layer_norm2", f"{layer}.mlp")
    last = graph.linear(graph.norm(states, "text_model.final_layer_norm"), "text_model.head")
    return graph.Flatten(last)


def fit_places(places: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """For a grid of another `side`: the patch that each token shows, and its place's embedding.

    The network keeps notes on the whole picture at a few places, whose embeddings are far longer
    than the rest. Those would spoil a blend, so they become tokens of their own.
    """
    known, lengths = round(len(places) ** 0.5), np.linalg.norm(places, axis=1)
    if side == known:
        return np.arange(len(places)), places
    notes = np.flatnonzero(lengths > 3 * np.median(lengths))
    plain = places.copy()
    plain[notes] = places[notes - 1]
    distance = np.linspace(0, known - 1, side)[:, None] - np.arange(known)
    mix = np.sinc(distance) * np.sinc(distance / 3) * (np.abs(distance) < 3)  # Lanczos.
    mix /= mix.sum(axis=1, keepdims=True)
    row, column = np.array(np.divmod(notes, known)) * side // known
    sources = np.append(np.arange(side * side), row * side + column)
    return sources, np.vstack([np.kron(mix, mix) @ plain, places[notes]])


def _attend(graph: Graph, states: str, layer: str) -> str:
    names = (f"{layer}.self_attn.{part}_proj" for part in "qkv")
    parts = graph.parts(graph.linear(graph.norm(states, f"{layer}.layer_norm1"), *names), WIDTH, 3)
    mixed = graph.linear(graph.attend(parts, WIDTH), f"{layer}.self_attn.out_proj")
    return graph.Add(states, mixed)


def _feed(graph: Graph, states: str, norm: str, name: str) -> str:
    wide = graph.linear(graph.norm(states, norm), f"{name}.fc1")
    return graph.Add(states, graph.linear(graph.Gelu(wide), f"{name}.fc2"))


def _pool(graph: Graph, patches: str) -> str:
    """Attention with one fixed query, so that its product with the keys' weights is a constant."""
    name = "vision_model.head"
    weights = graph.weight(f"{name}.attention.in_proj_weight").reshape(3, HEADS, -1, WIDTH)
    biases = graph.weight(f"{name}.attention.in_proj_bias").reshape(3, HEADS, 1, -1)
    query = (weights[0] @ graph.weight(f"{name}.probe").ravel())[:, None] + biases[0]
    asked = (query @ weights[1])[:, 0] / (WIDTH // HEADS) ** 0.5
    shares = graph.Softmax(graph.MatMul(patches, asked.T), axis=1)
    means = graph.Unsqueeze(graph.MatMul(graph.Transpose(shares, perm=[0, 2, 1]), patches), [2])
    mixed = graph.Add(graph.MatMul(means, weights[2].transpose(0, 2, 1)), biases[2])
    pooled = graph.linear(graph.Reshape(mixed, [0, 1, WIDTH]), f"{name}.attention.out_proj")
    return graph.Flatten(_feed(graph, pooled, f"{name}.layernorm", f"{name}.mlp"))
