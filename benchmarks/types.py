"""Event types and search by content on labelled pictures, and SigLIP's speed.

python -m benchmarks.types DATA [--cache DIR] [--speed]
"""

import argparse
import io
import time
from pathlib import Path
from types import ModuleType

import numpy as np
import polars as pl
from PIL import Image
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.report import note, print_table
from eventlens.event_types import classifier
from eventlens.event_types.fitting import fit
from eventlens.query.search.sights import ask, find_matches
from eventlens.read.pictures import glance, siglip
from eventlens.read.pictures.decode import decode

BATCH, DRAWS = 16, 1000
LANGUAGES = ("English", "French", "German", "Spanish")
# By the numbers of the WIDER classes that count as right.
QUERIES = {
    (0,): ("parade", "défilé", "Festumzug", "desfile"),
    (2, 3): ("protest", "manifestation", "Demonstration", "manifestación"),
    (4,): ("dancing", "danse", "Tanzen", "baile"),
    (6,): ("funeral", "enterrement", "Beerdigung", "entierro"),
    (9,): ("press conference", "conférence de presse", "Pressekonferenz", "rueda de prensa"),
    (16,): ("award ceremony", "remise de prix", "Preisverleihung", "entrega de premios"),
    (18,): ("concert", "concert", "Konzert", "concierto"),
    (20,): ("family", "famille", "Familie", "familia"),
    (23,): ("shopping", "faire les courses", "Einkaufen", "ir de compras"),
    (30,): ("surgeons", "chirurgiens", "Chirurgen", "cirujanos"),
    (31,): ("waiter", "serveur de restaurant", "Kellner", "camarero"),
    (35,): ("basketball", "basket-ball", "Basketball", "baloncesto"),
    (37,): ("soccer", "match de foot", "Fußball", "fútbol"),
    (39,): ("ice skating", "patinage", "Eislaufen", "patinaje sobre hielo"),
    (40,): ("gymnastics", "gymnastique", "Turnen", "gimnasia"),
    (41,): ("swimming", "natation", "Schwimmen", "natación"),
    (43,): ("rowing boat", "barque", "Ruderboot", "bote de remos"),
    (46,): ("horse race", "course de chevaux", "Pferderennen", "carrera de caballos"),
    (57,): ("fishing", "pêche à la ligne", "Angeln", "pesca"),
    (59,): ("driving a car", "conduire une voiture", "Auto fahren", "conducir un coche"),
}


def thumbnails(files: list[Path]) -> list[Image.Image]:
    """The pixels as the product sees them. No name goes any further."""
    return [Image.open(io.BytesIO(decode(file, file.name).thumbnail)) for file in files]


def embedded(files: list[Path], network: ModuleType, cache: Path | None) -> np.ndarray:
    kept = cache and cache / f"{network.__name__}.npy"
    if kept and kept.exists():
        return np.load(kept)
    note("embedding")
    batches = (files[start : start + BATCH] for start in range(0, len(files), BATCH))
    vectors = np.concatenate([network.embed(thumbnails(some)) for some in batches])
    if kept:
        np.save(kept, vectors)
    return vectors


def macro_f1(true: np.ndarray, found: np.ndarray) -> str:
    """With a 95% bootstrap interval over the pictures."""
    names, codes = np.unique(np.append(true, found), return_inverse=True)
    true, found = codes.reshape(2, -1)
    draws = np.random.default_rng(0).integers(len(true), size=(DRAWS, len(true)))
    scores = []
    for rows in draws:
        due, given = true[rows], found[rows]
        hits, dues, givens = (
            np.bincount(some, minlength=len(names)) for some in (due[due == given], due, given)
        )
        scores.append(np.mean(2 * hits[dues > 0] / (dues + givens)[dues > 0]))
    low, high = np.percentile(scores, [2.5, 97.5])
    score = f1_score(true, found, labels=np.unique(true), average="macro")
    return f"{score:.3f} ({low:.2f} to {high:.2f})"


def guesses(model: classifier.Classifier, vectors: np.ndarray) -> np.ndarray:
    return model.decide(None, vectors, always_answer=True)["type"].to_numpy()


def accuracy(labels: pl.DataFrame, vectors: np.ndarray) -> list[list[str]]:
    types, test = labels["type"].to_numpy(), (labels["split"] == "test").to_numpy()
    train, built_in = np.flatnonzero(~test), classifier.load()
    folded = types.copy()
    for known, held in StratifiedKFold(10, shuffle=True, random_state=0).split(train, types[train]):
        model = fit(labels["type"][train[known]], None, vectors[train[known]])
        folded[train[held]] = guesses(model, vectors[train[held]])
    trained = fit(labels["type"][train], None, vectors[train])
    rows = []
    for name, model, on_train in (
        ("untrained", built_in, guesses(built_in, vectors[train])),
        ("trained", trained, folded[train]),
    ):
        careful = model.decide(None, vectors[test])["type"].to_numpy()
        answered = careful != "unknown"
        rows.append(
            [
                name,
                macro_f1(types[train], on_train),
                macro_f1(types[test], guesses(model, vectors[test])),
                f"{answered.mean():.0%}",
                f"{(careful == types[test])[answered].mean():.0%}",
            ]
        )
    return rows


def precision(labels: pl.DataFrame, vectors: np.ndarray) -> np.ndarray:
    """Queries by languages: the share of the ten best pictures that are of the right class."""
    classes = labels["wider_class"].str.extract(r"(\d+)").cast(int).to_numpy()

    def right(text: str, due: tuple[int, ...]) -> float:
        rows, scores = find_matches(vectors, ask(text))
        return np.isin(classes[rows[np.argsort(-scores)[:10]]], due).sum() / 10

    return np.array([[right(text, due) for text in texts] for due, texts in QUERIES.items()])


def speed(files: list[Path], network: ModuleType) -> float:
    """Milliseconds of processor time for a picture: the median of three turns."""
    images, turns = thumbnails(files[:BATCH]), []
    network.embed(images[:1])
    for _ in range(3):
        start = time.process_time()
        network.embed(images)
        turns.append(1000 * (time.process_time() - start) / BATCH)
    return float(np.median(turns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the vectors")
    parser.add_argument("--speed", action="store_true", help="time SigLIP instead")
    options = parser.parse_args()
    labels = pl.read_csv(options.data / "types/labels.csv", infer_schema=False)
    files = [options.data / f"types/images/{id}.jpg" for id in labels["id"]]
    if options.speed:
        print(f"ms a picture: {speed(files, siglip):.0f}, and {speed(files, glance):.0f} to index")
        return
    vectors = embedded(files, siglip, options.cache)
    header = ["model", "F1, train", "F1, test", "answered", "of them right"]
    print_table(header, accuracy(labels, vectors))
    found = precision(labels, embedded(files, glance, options.cache))
    means = [f"{mean:.3f}" for mean in (*found.mean(axis=0), found.mean())]
    print_table(["", *LANGUAGES, "all"], [["precision at 10", *means]])


if __name__ == "__main__":
    main()
