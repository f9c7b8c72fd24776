"""Other ways to find events. Each gives a label for every row, and has a grid to be tuned over."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.embeddings import embed
from eventlens.base.units import EARTH_KM

LEAST_COSINE = 0.2
NEAREST = 10
# The weights of the winning entry of MediaEval 2013.
WEIGHTS = {
    "taken": 2.1,
    "uploaded": 1.8,
    "tags": 1.7,
    "place": 1.4,
    "description": 0.7,
    "title": 0.3,
}
TEXT_FIELDS = ("tags", "description", "title")


class Rows:
    """An item table, and the work that a peer's settings share while it is tuned."""

    def __init__(self, items: pl.DataFrame) -> None:
        self.items = items
        self.size = items.height
        self.similar_texts = cache(self._similar_texts)
        self.nearest_meanings = cache(self._nearest_meanings)

    def hours(self, *columns: str) -> np.ndarray:
        return self.items.select(pl.coalesce(columns).dt.epoch("s") / 3600).to_series().to_numpy()

    @cached_property
    def time(self) -> np.ndarray:
        return np.nan_to_num(self.hours("taken", "uploaded"))

    @cached_property
    def user(self) -> np.ndarray:
        """Users numbered from 1; 0 for the rows that have none."""
        return self.items["user"].rank("dense").fill_null(0).cast(pl.Int64).to_numpy()

    @cached_property
    def position(self) -> np.ndarray:
        """Kilometres from the Earth's centre on three axes; NaN for rows with no place."""
        lat, lon = (np.radians(self.items[column].to_numpy()) for column in ("lat", "lon"))
        flat = np.cos(lat)
        return EARTH_KM * np.column_stack([flat * np.cos(lon), flat * np.sin(lon), np.sin(lat)])

    def texts(self, *fields: str) -> pl.Series:
        joined = self.items.select(pl.concat_str(fields, separator=" ", ignore_nulls=True))
        return joined.to_series().str.replace_all(r"https?://\S+|<[^>]*>", " ").str.strip_chars()

    def tf_idf(self, *fields: str) -> sparse.csr_array:
        vectorizer = TfidfVectorizer(
            strip_accents="unicode", stop_words="english", sublinear_tf=True, dtype=np.float32
        )
        try:
            return sparse.csr_array(vectorizer.fit_transform(self.texts(*fields)))
        except ValueError:  # No row has a word.
            return sparse.csr_array((self.size, 1), dtype=np.float32)

    @cached_property
    def words(self) -> sparse.csr_array:
        return self.tf_idf(*TEXT_FIELDS)

    def _similar_texts(self, days: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every pair within that many days whose cosine could matter, and the cosine."""
        order = np.argsort(self.time, kind="stable").astype(np.int32)
        words, time = self.words[order], self.time[order]
        ends = np.searchsorted(time, time + 24 * days, side="right")
        found = []
        for start in range(0, self.size, 1000):
            stop = min(start + 1000, self.size)
            block = (words[start:stop] @ words[start : ends[stop - 1]].T).tocoo()
            close = block.data >= LEAST_COSINE
            a, b = block.row[close] + start, block.col[close] + start
            kept = (a < b) & (b < ends[a])
            found.append((order[a[kept]], order[b[kept]], block.data[close][kept]))
        a, b, cosine = map(np.concatenate, zip(*found, strict=True))
        return a, b, cosine

    @cached_property
    def meanings(self) -> np.ndarray:
        return embed(self.texts(*reversed(TEXT_FIELDS)).to_list())

    def _nearest_meanings(self, days: float) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest earlier rows within that many days, best first, and their cosines."""
        order = np.argsort(self.time, kind="stable")
        vectors, time = self.meanings[order], self.time[order]
        firsts = np.searchsorted(time, time - 24 * days)
        nearest = np.zeros((self.size, NEAREST), np.int64)
        cosines = np.zeros((self.size, NEAREST), np.float32)
        for start in range(0, self.size, 500):
            rows = np.arange(start, min(start + 500, self.size))
            others = np.arange(firsts[start], rows[-1] + 1)
            block = vectors[rows] @ vectors[others[0] : others[-1] + 1].T
            block *= (others >= firsts[rows, None]) & (others < rows[:, None])
            count = min(NEAREST, len(others))
            best = np.argpartition(block, -count)[:, -count:]
            best = np.take_along_axis(best, np.argsort(-np.take_along_axis(block, best, 1)), 1)
            nearest[order[rows], :count] = order[others[best]]
            cosines[order[rows], :count] = np.take_along_axis(block, best, 1)
        return nearest, cosines

    @cached_property
    def candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """Neighbours in taken time, upload time and place, and similar texts within three days."""
        cells = np.floor(np.nan_to_num(self.position) / 2).T
        a, b, cosine = self.similar_texts(3)
        firsts, seconds = [a[cosine >= 0.4]], [b[cosine >= 0.4]]
        for keys, reach in (
            ([self.time], 50),
            ([self.time, self.hours("uploaded")], 20),
            ([self.time, *cells], 20),
        ):
            order = np.lexsort(keys)
            firsts += [order[:-step] for step in range(1, reach + 1)]
            seconds += [order[step:] for step in range(1, reach + 1)]
        a, b = np.concatenate(firsts), np.concatenate(seconds)
        pairs = pl.Series(np.minimum(a, b) * self.size + np.maximum(a, b)).sort().unique()
        return np.divmod(pairs.to_numpy(), self.size)

    @cached_property
    def evidence(self) -> dict[str, np.ndarray]:
        """Each candidate pair's gaps (minutes, metres) and cosines; NaN if a side lacks one."""
        a, b = self.candidates
        found = {"place": 1000 * np.sqrt(sum((x[a] - x[b]) ** 2 for x in self.position.T))}
        for field in ("taken", "uploaded"):
            hours = self.hours(field)
            found[field] = 60 * np.abs(hours[a] - hours[b])
        for field in TEXT_FIELDS:
            words = self.tf_idf(field)
            worded = np.diff(words.indptr) > 0
            both = np.flatnonzero(worded[a] & worded[b])
            found[field] = np.full(len(a), np.nan)
            for part in np.array_split(both, len(both) // 200_000 + 1):
                found[field][part] = words[a[part]].multiply(words[b[part]]).sum(axis=1)
        return {field: values.astype(np.float32) for field, values in found.items()}


def user_gap(rows: Rows, hours: float = 36, pool_unknown: bool = True) -> np.ndarray:
    """Cut each user's timeline at long gaps, as LibrePhotos does.

    Rows with no user are pooled as one user's, or else left single.
    """
    order = np.lexsort([rows.time, rows.user])
    user = rows.user[order]
    starts = (np.diff(rows.time[order], prepend=0) > hours) | (np.diff(user, prepend=-1) != 0)
    labels = np.empty(rows.size, np.int64)
    labels[order] = np.cumsum(starts | ((user == 0) & (not pool_unknown)))
    return labels


def time_and_place(rows: Rows, hours: float = 3, km: float = 1, min_samples: int = 1) -> np.ndarray:
    """scikit-learn's DBSCAN. A row with no place stands at a far point that is its user's own."""
    points = np.column_stack([rows.time / hours, rows.position / km])
    unplaced = np.isnan(points[:, 1])
    points[unplaced, 1:] = 2 * (EARTH_KM / km + rows.user[unplaced, None])
    # Queries for points that are near in the tree run faster one after the other.
    order = np.lexsort([points[:, 0], np.floor(points[:, 1] / 100)])
    model = DBSCAN(eps=1, min_samples=min_samples, algorithm="kd_tree", n_jobs=-1)
    labels = np.empty(rows.size, np.int64)
    labels[order] = model.fit_predict(points[order])
    return _noise_as_singles(labels)


def tf_idf(rows: Rows, days: float = 1, cosine: float = 0.5, min_samples: int = 1) -> np.ndarray:
    """DBSCAN on the cosine of all of an item's words, among items close in time."""
    a, b, similarity = rows.similar_texts(days)
    linked = similarity >= cosine
    return _dbscan_on_links(rows.size, a[linked], b[linked], min_samples)


def embeddings(
    rows: Rows, days: float = 1, cosine: float = 0.7, min_samples: int = 1
) -> np.ndarray:
    """DBSCAN on the links from each item to the `min_samples` earlier ones nearest in meaning.

    With one link, this is first story detection: a post joins the event of its nearest neighbour.
    """
    nearest, similarity = rows.nearest_meanings(days)
    a, rank = np.nonzero(similarity[:, :min_samples] >= cosine)
    return _dbscan_on_links(rows.size, a, nearest[a, rank], min_samples)


def winner_2013(
    rows: Rows, days: float = 365, km: float = 100, similarity: float = 0.6, min_samples: int = 1
) -> np.ndarray:
    """DBSCAN on a weighted mean of the similarities that both photos have.

    Similarity in time and in place falls with the logarithm of the gap, to 0 at `days` and `km`.
    """
    horizons = {"taken": days * 1440, "uploaded": days * 1440, "place": km * 1000}
    a, b = rows.candidates
    margin = np.zeros(len(a), np.float32)
    for field, value in rows.evidence.items():
        if field in horizons:
            value = np.maximum(0, 1 - np.log1p(value) / np.float32(np.log1p(horizons[field])))
        # A weighted mean passes a threshold when the weighted differences from it sum above 0.
        np.add(margin, WEIGHTS[field] * (value - similarity), out=margin, where=~np.isnan(value))
    return _dbscan_on_links(rows.size, a[margin > 0], b[margin > 0], min_samples)


def _dbscan_on_links(size: int, a: np.ndarray, b: np.ndarray, min_samples: int) -> np.ndarray:
    if min_samples == 1:  # Then every row is a core, and this is the same but faster.
        graph = sparse.coo_array((np.ones(len(a), bool), (a, b)), shape=(size, size))
        return sparse.csgraph.connected_components(graph, directed=False)[1]
    graph = sparse.csr_array((np.ones(len(a), np.float32), (a, b)), shape=(size, size))
    graph = graph + graph.T + sparse.eye_array(size, dtype=np.float32)
    model = DBSCAN(eps=2, min_samples=min_samples, metric="precomputed")
    return _noise_as_singles(model.fit_predict(graph))


def _noise_as_singles(labels: np.ndarray) -> np.ndarray:
    return np.where(labels < 0, len(labels) + np.arange(len(labels)), labels)


@dataclass(frozen=True)
class Peer:
    run: Callable[..., np.ndarray]
    grid: dict[str, list[Any]]

    def settings(self, placed: bool = True) -> list[dict[str, Any]]:
        """Where no row has a place, one distance is as good as another."""
        axes = [axis if placed or name != "km" else axis[:1] for name, axis in self.grid.items()]
        return [dict(zip(self.grid, values, strict=True)) for values in product(*axes)]


PEERS = {
    "user-gap": Peer(
        user_gap, {"hours": [1, 3, 6, 12, 24, 36, 72, 168], "pool_unknown": [True, False]}
    ),
    "dbscan": Peer(
        time_and_place,
        {"hours": [1, 3, 6, 12, 24, 48], "km": [0.1, 0.3, 1, 3, 10], "min_samples": [1, 3]},
    ),
    "tf-idf": Peer(
        tf_idf,
        {
            "days": [0.05, 0.25, 1, 3, 14],
            "cosine": [0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.8],
            "min_samples": [1, 5],
        },
    ),
    "embeddings": Peer(
        embeddings,
        {
            "days": [0.05, 0.25, 1, 3, 14],
            "cosine": [round(0.3 + 0.05 * step, 2) for step in range(13)],
            "min_samples": [1, 3, NEAREST],
        },
    ),
    "winner-2013": Peer(
        winner_2013,
        {
            "days": [1, 30, 365],
            "km": [10, 1000],
            "similarity": [round(0.25 + 0.05 * step, 2) for step in range(15)],
            "min_samples": [1, 5],
        },
    ),
}
