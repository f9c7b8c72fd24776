"""The features of pairs of nodes."""

import numpy as np

from eventlens.base.gazetteer import chord
from eventlens.base.kernel import kernel
from eventlens.base.text.words import FIELDS
from eventlens.base.units import DAY, EARTH_KM, HOUR
from eventlens.detection.papers.recipe import CERTH2013, CERTH2015
from eventlens.detection.papers.traits import Terms, Traits

_COSINES = tuple(f"{field} cosine" for field in FIELDS)
_ENTITIES = ("shared people", "shared places", "shared organisations")
_BM25 = tuple(f"{field} BM25" for field in FIELDS)
_FACTS = ("same user", "hours apart", "upload hours apart", "km apart", "place missing")
_TIMES = ("days apart", "within 3 h", "within 12 h", "within 24 h")
_VISUAL = ("visual distance", "picture missing")
COLUMNS = (*_COSINES, *_ENTITIES, *_BM25, *_FACTS, *_TIMES, *_VISUAL)
FEATURES = {
    CERTH2013: (*_FACTS, *_COSINES, *_BM25, *_VISUAL),
    CERTH2015: (*_TIMES, *_COSINES, *_ENTITIES, *_VISUAL),
}
_FIRST_BM25, _FIRST_FACT = COLUMNS.index(_BM25[0]), COLUMNS.index(_FACTS[0])


def pair_features(traits: Traits, pairs: np.ndarray) -> np.ndarray:
    """Pairs by COLUMNS. Quickest when pairs of one first node follow each other."""
    t, x = traits, _compare_terms(traits.fields, pairs, len(COLUMNS))
    _compare_facts(pairs, t.user, t.taken, t.uploaded, t.point, t.seen, t.vectors, x)
    return x


def text_cosine(traits: Traits, pairs: np.ndarray) -> np.ndarray:
    return _compare_terms(traits.text, pairs, _FIRST_BM25 + 1)[:, 0]


def _compare_terms(terms: Terms, pairs: np.ndarray, columns: int) -> np.ndarray:
    x = np.zeros((len(pairs), columns), np.float32)
    _sum_shared(pairs, *terms[:5], np.zeros(terms.width, np.int64), x)
    return x


@kernel
def _sum_shared(
    pairs: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    field: np.ndarray,
    weight: np.ndarray,
    bm25: np.ndarray,
    slot: np.ndarray,
    x: np.ndarray,
) -> None:
    """`slot` holds one more than the entry at which a term was last seen in a first node."""
    for p in range(len(pairs)):
        a, b = pairs[p, 0], pairs[p, 1]
        first, last = starts[a], starts[a + 1]
        if p == 0 or a != pairs[p - 1, 0]:
            for i in range(first, last):
                slot[terms[i]] = i + 1
        for j in range(starts[b], starts[b + 1]):
            i = slot[terms[j]] - 1
            if first <= i < last:
                x[p, field[j]] += weight[i] * weight[j]
                if bm25[j] > 0:
                    x[p, _FIRST_BM25 + field[j]] += (bm25[i] + bm25[j]) / 2


@kernel
def _compare_facts(
    pairs: np.ndarray,
    user: np.ndarray,
    taken: np.ndarray,
    uploaded: np.ndarray,
    point: np.ndarray,
    seen: np.ndarray,
    vectors: np.ndarray,
    x: np.ndarray,
) -> None:
    at = _FIRST_FACT
    for p in range(len(pairs)):
        a, b = pairs[p, 0], pairs[p, 1]
        gap, upload_gap = abs(taken[a] - taken[b]), abs(uploaded[a] - uploaded[b])
        x[p, at] = user[a] == user[b] and user[a] > 0
        x[p, at + 1] = gap / HOUR
        x[p, at + 2] = (gap if np.isnan(upload_gap) else upload_gap) / HOUR
        sine = chord(point, a, point, b) / (2 * EARTH_KM)
        x[p, at + 3] = -1 if np.isnan(sine) else 2 * EARTH_KM * np.arcsin(min(sine, 1.0))
        x[p, at + 4] = np.isnan(sine)
        x[p, at + 5] = gap / DAY
        x[p, at + 6], x[p, at + 7], x[p, at + 8] = gap < 3 * HOUR, gap < 12 * HOUR, gap < DAY
        if seen[a] < 0 or seen[b] < 0:
            x[p, at + 9], x[p, at + 10] = 2, 1
        else:
            square = 0.0
            for k in range(vectors.shape[1]):
                square += (vectors[seen[a], k] - vectors[seen[b], k]) ** 2
            x[p, at + 9] = np.sqrt(square)
