"""Sentence embeddings for the peer that uses them. Each text is embedded once, and kept on disk."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from eventlens.base.pretrained import WEIGHTS, load_pretrained

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WIDTH, MOST_TOKENS, BATCH = 384, 128, 64


def available() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers"))


def embed(texts: list[str]) -> np.ndarray:
    """A vector of length 1 for each text, and zeros for an empty one."""
    folder = Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "eventlens-benchmarks"
    )
    folder.mkdir(parents=True, exist_ok=True)
    keys = {text: sha256(f"{MODEL} {text}".encode()).digest() for text in texts if text}
    with closing(sqlite3.connect(folder / "embeddings.sqlite")) as kept:
        kept.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

        def stored(text: str) -> tuple[bytes] | None:
            return kept.execute("SELECT vector FROM vectors WHERE key = ?", [keys[text]]).fetchone()

        # Texts of like length need the least padding.
        missing = sorted((text for text in keys if not stored(text)), key=len)
        for start in range(0, len(missing), BATCH):
            batch = missing[start : start + BATCH]
            rows = zip(
                map(keys.get, batch), map(np.ndarray.tobytes, _encoder()(batch)), strict=True
            )
            with kept:
                kept.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        vectors = np.zeros((len(texts), WIDTH), np.float32)
        for row, text in enumerate(texts):
            if text:
                vectors[row] = np.frombuffer(stored(text)[0], np.float32)
    return vectors


@cache
def _encoder() -> Callable[[list[str]], np.ndarray]:
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, network = load_pretrained(
        lambda folder: (AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)),
        MODEL,
        (*WEIGHTS, "tokenizer.json", "tokenizer_config.json"),
        "choose other methods with --only",
    )

    @torch.inference_mode()
    def encode(texts: list[str]) -> np.ndarray:
        """The mean over the tokens, as the model was trained."""
        tokens = tokenizer(
            texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        )
        states = network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(dim=1)).numpy()

    return encode
