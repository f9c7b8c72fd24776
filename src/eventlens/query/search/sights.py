"""What the shown pictures of a store look like to SigLIP, held in memory for searches."""

import threading
from functools import cache, lru_cache

import numpy as np
import polars as pl

from eventlens.base.errors import need_extra
from eventlens.base.networks import NEEDS
from eventlens.event_types.classifier import WIDTH, load
from eventlens.query.search.catalogue import catalogue
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.pictures import BASIC, SEEN
from eventlens.store.snapshot import Snapshot

# A picture matches from this cosine on, unless others fit so much better.
NEAR, BEHIND = 0.06, 0.05
# Some pictures are near to any text. They lose this share of their cosine with the usual scene.
_VAGUENESS = 0.5
_TEMPLATE = "a photo of {}."
_READ_AT_ONCE = 10_000


class Sights:
    """The `items` of the catalogue that have a picture. It takes in vectors as they are made."""

    def __init__(self, store: Snapshot) -> None:
        items = catalogue(store).drop_nulls("picture")
        with store.pictures() as pictures:
            decoded = pictures.with_vectors(BASIC, items["picture"])
        self.items = items.filter(pl.col("picture").is_in(list(decoded)))
        self._is_seen, self._is_loaded = np.zeros((2, self.items.height), np.bool_)
        self._vectors = np.zeros((self.items.height, WIDTH), np.float32)
        self._last, self._lock = -1, threading.Lock()

    def seen(self, store: Snapshot) -> np.ndarray:
        """Whether each item's picture has a vector."""
        with self._lock, store.pictures() as pictures:
            if (last := pictures.last_vector()) != self._last:
                ids = self.items["picture"]
                held = pictures.with_vectors(SEEN, ids.filter(~self._is_seen))
                self._is_seen = self._is_seen | ids.is_in(list(held)).to_numpy()
                self._last = last
            return self._is_seen

    def vectors(self, store: Snapshot) -> np.ndarray:
        """A row for each item, of zeros if its picture is yet to be seen."""
        is_seen, blank = self.seen(store), np.zeros(WIDTH, np.float32)
        with self._lock:
            new = np.flatnonzero(is_seen & ~self._is_loaded)
            for first in range(0, len(new), _READ_AT_ONCE):
                rows = new[first : first + _READ_AT_ONCE]
                ids = self.items["picture"].gather(rows)
                with store.pictures() as pictures:
                    found = pictures.vectors(SEEN, ids)
                self._vectors[rows] = [found.get(id, blank) for id in ids]
                self._is_loaded[rows] = True
        return self._vectors


def sights_of(store: Snapshot) -> Sights | None:
    """None for a store without pictures."""
    if not store.cached("has pictures", lambda: store.runs(last=1)[0].settings.descriptor):
        return None
    return store.cached("sights", lambda: Sights(store))


def showing(store: Snapshot, text: str) -> pl.DataFrame | None:
    """The catalogue's rows whose pictures show this, with a `score`. None if none was seen."""
    sights = sights_of(store)
    if not (sights and sights.seen(store).any() and any(map(str.isalpha, text))):
        return None
    rows, scores = find_matches(sights.vectors(store), ask(text))
    return sights.items[rows].with_columns(score=pl.Series(scores, dtype=pl.Float64))


def find_matches(vectors: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the pictures that match a text's vector, and their scores."""
    cosines = vectors @ asked
    rows = np.flatnonzero(cosines >= NEAR)
    scores = cosines[rows] - _VAGUENESS * (vectors[rows] @ _usual_scene())
    is_close = scores >= scores.max(initial=-1) - BEHIND
    return rows[is_close], scores[is_close]


@cache
def _usual_scene() -> np.ndarray:
    return unit(load().scenes.mean(axis=0))


@lru_cache  # A page asks several routes for the same words.
def ask(text: str) -> np.ndarray:
    need_extra("a search of pictures", "vision", *NEEDS)
    from eventlens.read.pictures import siglip

    return siglip.embed_texts([_TEMPLATE.format(text.encode(errors="replace").decode())])[0]
