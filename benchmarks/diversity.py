"""The share of a landmark's clusters that 10 picks cover: python -m benchmarks.diversity"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import eventlens
from benchmarks.report import note, print_table
from eventlens.read import read_table
from eventlens.read.pictures.basic import unit

PICKS, FEWEST_PHOTOS = 10, 20
DESCRIPTORS = ["CM3x3", "CN3x3", "CSD", "HOG", "LBP"]
COLUMNS = ["id", "username", "date_taken", "latitude", "longitude", "title", "description", "tags"]


@dataclass(frozen=True)
class Landmark:
    held_out: bool
    photos: pl.DataFrame
    vectors: dict[str, np.ndarray | None]
    clusters: dict[str, str]

    def recall(self, ids: list[str]) -> float:
        return len({self.clusters[id] for id in ids}) / len(set(self.clusters.values()))


def landmarks(folder: Path) -> Iterator[Landmark]:
    """Relevant photos by id, without rank or views. Every other landmark by name is held out."""
    truth = pl.read_csv(folder / "truth.csv", infer_schema=False).filter(relevant="1")
    truth = truth.filter(pl.len().over("landmark") >= FEWEST_PHOTOS)
    tables = {}
    for name in DESCRIPTORS:
        table = pl.read_csv(folder / f"vectors/{name}.csv.gz", has_header=False, infer_schema=False)
        tables[name] = {id: np.array(values, float) for id, *values in table.rows()}
    for number, name in enumerate(truth["landmark"].unique().sort()):
        clusters = dict(truth.filter(landmark=name).select("id", "cluster").rows())
        photos = read_table(folder / f"xml/{name}.xml").select(COLUMNS)
        photos = photos.filter(pl.col("id").is_in(list(clusters))).unique("id").sort("id")
        each = {
            name: np.array([table[id] for id in photos["id"]]) for name, table in tables.items()
        }
        vectors = {**each, "all five": np.hstack(list(each.values())), "none": None}
        yield Landmark(number % 2 == 1, photos, vectors, clusters)


def even_spacing(photos: pl.DataFrame, vectors: np.ndarray | None) -> list[str]:
    ids = photos.sort("date_taken", "id")["id"]
    return ids.gather(np.linspace(0, len(ids) - 1, PICKS).round().astype(int)).to_list()


def k_means(photos: pl.DataFrame, vectors: np.ndarray) -> list[str]:
    from sklearn.cluster import KMeans

    distances = KMeans(PICKS, n_init=3, random_state=0).fit_transform(_standard(vectors))
    return photos["id"].gather(distances.argmin(axis=0)).to_list()


def mmr(photos: pl.DataFrame, vectors: np.ndarray, same_user: float = 0) -> list[str]:
    """Maximal marginal relevance, with the mean cosine as relevance and equal weights."""
    alike, users = _standard(vectors) @ _standard(vectors).T, photos["username"].to_numpy()
    penalty = alike + same_user * (users[:, None] == users)
    picks = [int(alike.mean(axis=1).argmax())]
    while len(picks) < PICKS:
        scores = alike.mean(axis=1) - penalty[picks].max(axis=0)
        scores[picks] = -np.inf
        picks.append(int(scores.argmax()))
    return photos["id"].gather(picks).to_list()


def _standard(vectors: np.ndarray) -> np.ndarray:
    return unit((vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-9))


def ours(photos: pl.DataFrame, vectors: np.ndarray | None, method: str = "auto") -> list[str]:
    return eventlens.summarize(photos, PICKS, vectors, method=method)


NEED_VECTORS: dict[str, Callable[..., list[str]]] = {
    "k-means": k_means,
    "MMR": mmr,
    "MMR, same-user penalty": partial(mmr, same_user=0.5),
}
METHODS: dict[str, Callable[..., list[str]]] = {
    "even spacing": even_spacing,
    **NEED_VECTORS,
    "certh2015": partial(ours, method="certh2015"),
    "eventlens": ours,
}


def cell(method: str, places: list[Landmark], descriptor: str) -> str:
    if descriptor == "none" and method in NEED_VECTORS:
        return ""
    choose = METHODS[method]
    return f"{np.mean([p.recall(choose(p.photos, p.vectors[descriptor])) for p in places]):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds diversity/")
    everywhere = list(landmarks(parser.parse_args().data / "diversity"))
    for held_out, name in ((False, "tuning"), (True, "held-out")):
        places = [place for place in everywhere if place.held_out == held_out]
        note(f"{len(places)} {name} landmarks")
        kinds = list(places[0].vectors)
        rows = [[method, *(cell(method, places, kind) for kind in kinds)] for method in METHODS]
        print_table(["Method", *kinds], rows)


if __name__ == "__main__":
    main()
