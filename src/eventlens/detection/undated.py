"""Pictures with no time: each joins the event that it looks like, or else its folder's."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eventlens.base.items import IS_DOCUMENT
from eventlens.detection.sight import mean_vectors, pick_rows

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks, Vectors

SHOWN = 24
# The costly descriptor sees only the events that the cheap one ranks this high for some picture.
SHORTLIST = 6
RIDGE = 0.3
# A picture joins an event if it is as like it as all but this share of dated pictures are theirs.
UNLIKE = 0.02
# It must also be this alike, or far more if the event is one picture, is the only event, or
# never saw its camera.
LEAST_LIKENESS = {"basic": (0.9, 0.96), "vlad": (0.6, 0.85), "siglip": (0.75, 0.92)}
# And it must be nearer to that event than to any other, by this ratio of distances.
CLEARLY = 0.5
BATCH = 256


def place_undated(items: pl.DataFrame, event: np.ndarray, looks: "Looks | None") -> np.ndarray:
    """`event` with its -1 replaced where possible. Folders' events are numbered after the rest."""
    directory = pl.when(pl.col("kind").is_not_null()).then("path").str.replace(r"[^/\\]*$", "")
    ranks = items.select(directory, "device").select(pl.all().rank("dense").fill_null(0))
    folder, device = ranks.to_numpy().astype(np.int64).T
    event, is_photo = event.astype(np.int64), ~items.select(IS_DOCUMENT).to_series().to_numpy()
    for kind in looks.kinds if looks else ():
        by_content = np.argsort(kind.stack, kind="stable")
        dated = by_content[(kind.has & is_photo & (event >= 0))[by_content]]
        loose = by_content[(kind.has & is_photo & (event < 0))[by_content]]
        if len(dated) and len(loose):
            event[loose] = _match(loose, dated, event, folder, device, kind)
    rest = np.flatnonzero((event < 0) & (folder > 0))
    event[rest] = event.max(initial=-1) + 1 + np.unique_inverse(folder[rest]).inverse_indices
    return event.astype(np.int32)


def _match(
    loose: np.ndarray,
    dated: np.ndarray,
    event: np.ndarray,
    folder: np.ndarray,
    device: np.ndarray,
    looks: "Looks",
) -> np.ndarray:
    rows, shown = pick_rows(dated, event[dated], SHOWN)
    ranked, likeness, rival, least = _rank_events(looks.cheap, loose, rows, shown)
    found = np.full(len(loose), -1)
    asked = ~_in_albums(loose, likeness, folder, np.unique(folder[event >= 0]), looks)
    if asked.any():
        ranked, likeness, rival = ranked[asked], likeness[asked], rival[asked]
        if looks.best_name != looks.cheap_name:
            listed = np.isin(shown, ranked)
            ranked, likeness, rival, least = _rank_events(
                looks.best, loose[asked], rows[listed], shown[listed]
            )
        best, camera = ranked[:, 0], device[loose[asked]]
        was_there = np.isin(best * len(device) + camera, event[dated] * len(device) + device[dated])
        plausible = ((camera == 0) | was_there) & (np.bincount(event[dated])[best] > 1)
        plausible &= rival > -1
        needed = np.maximum(
            least, np.where(plausible, *LEAST_LIKENESS.get(looks.best_name, (0, 0)))
        )
        is_sure = (likeness >= needed) & (1 - likeness <= CLEARLY * (1 - rival))
        found[asked] = np.where(is_sure, best, -1)
    # A copy of a dated picture belongs with it, whatever else it looks like.
    original = dated[np.searchsorted(looks.stack[dated], looks.stack[loose]) % len(dated)]
    return np.where(looks.stack[original] == looks.stack[loose], event[original], found)


def _rank_events(
    vectors_of: "Vectors", loose: np.ndarray, rows: np.ndarray, shown: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Each loose picture's likeliest events, its likeness to the first and to the best other of
    all (or -1), and the least likeness that will do.

    Ridge regression on the dated pictures learns what sets this collection's events apart, such as
    people's clothes in a room that never changes.
    """
    known = vectors_of(rows)
    events, first, sizes = np.unique(shown, return_index=True, return_counts=True)
    centre = known.mean(axis=0)
    x = known - centre
    x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-6
    totals = mean_vectors(x, shown) * sizes[:, None] ** 0.7
    weights = np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), totals.T).astype(np.float32)
    members = np.split(known, first[1:])
    ranked, likeness, rival = [], [], []
    for start in range(0, len(loose), BATCH):
        asked = vectors_of(loose[start : start + BATCH])
        best = np.argsort(-(asked - centre) @ weights, axis=1)[:, :SHORTLIST]
        ranked.append(events[best])
        nearest = np.maximum.reduceat(asked @ known.T, first, axis=1)
        chosen = np.arange(len(asked)), best[:, 0]
        likeness.append(nearest[chosen])
        nearest[chosen] = -1
        rival.append(nearest.max(axis=1))
    own = [_nearest_other(vectors) for vectors in members if len(vectors) > 1]
    least = float(np.quantile(np.concatenate(own), UNLIKE)) if own else 1.0
    return np.concatenate(ranked), np.concatenate(likeness), np.concatenate(rival), least


def _in_albums(
    loose: np.ndarray, likeness: np.ndarray, folder: np.ndarray, dated: np.ndarray, looks: "Looks"
) -> np.ndarray:
    """Which are in a folder of undated pictures, more like each other than like any event."""
    album = np.zeros(len(loose), np.bool_)
    for number in np.setdiff1d(folder[loose], np.append(dated, 0)):
        inside = np.flatnonzero(folder[loose] == number)
        some = inside[: 4 * BATCH]
        closer = _nearest_other(looks.cheap(loose[some])) > likeness[some]
        album[inside] = closer.mean() > 0.5
    return album


def _nearest_other(vectors: np.ndarray) -> np.ndarray:
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -1)
    return likeness.max(axis=1)
