"""The papers' tables, made from their data sets or from simulated photos."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from eventlens.base.choices import Audience, Reach
from eventlens.base.errors import InputError
from eventlens.base.items import Input
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.detection.papers.features import COLUMNS, FEATURES, pair_features
from eventlens.detection.papers.fitting import PAIRS, fit_pairs, sample_pairs
from eventlens.detection.papers.model import PaperModel
from eventlens.detection.papers.recipe import CERTH2013, CERTH2015, make_recipe
from eventlens.detection.papers.stages import logit
from eventlens.detection.papers.traits import gather_traits
from eventlens.evaluate.labels import Labels
from eventlens.evaluate.scores import score
from eventlens.evaluate.simulator import simulate
from eventlens.read.pictures.pictures import Pictures
from eventlens.run import stages
from eventlens.training.labelled import Labelled, read_labelled
from eventlens.training.splits import TRAINING, split_events
from eventlens.training.type_runs import run_types

VISUAL = ("visual distance", "picture missing")
SUBMITTED = tuple(name for name in FEATURES[CERTH2013] if name not in VISUAL)
# A model's name, method, features and threshold; its published accuracy on positives and negatives.
MODELS = (
    ("2013, submitted", CERTH2013, SUBMITTED, 0.5, 0.99, 0.997),
    ("2013, with visual", CERTH2013, FEATURES[CERTH2013], 0.5, 0.9875, 0.997),
    ("2013, user only", CERTH2013, ("same user",), 0.5, 0.95, 0.99),
    ("2015, untuned", CERTH2015, FEATURES[CERTH2015], 0.5, 0.9865, 0.9881),
    ("2015, W = 0.9", CERTH2015, FEATURES[CERTH2015], 0.9, 0.9512, 0.9987),
)
PAIR_COLUMNS = ("model", "positives", "negatives", "published positives", "published negatives")
SIMULATED_DAYS = 14


@dataclass(frozen=True)
class Sources:
    photos: Input = None
    labels: Labels | None = None
    test_photos: Input = None
    test_labels: Labels | None = None
    images: Path | None = None
    types: Labels | None = None
    test_types: Labels | None = None
    type_photos: Sequence[Input] = ()
    type_images: Path | None = None
    yfcc: Sequence[Input] = ()


@dataclass(frozen=True)
class Table:
    title: str
    rows: pl.DataFrame
    note: str


Part = tuple[Labelled, np.ndarray]
"""Items, and the events of those that count."""

# Each option needs the ones after it.
_NEEDS = (
    "photos labels", "labels photos", "test_photos test_labels photos", "test_labels test_photos",
    "images photos", "test_types types", "type_photos types", "type_images types",
)  # fmt: skip


def reproduce(given: Sources, simulated: int | None, seed: int, progress: Progress) -> list[Table]:
    named = {name for name, value in vars(given).items() if value}
    if bool(named) == bool(simulated):
        raise InputError("give either --simulate N, or any of --photos, --types and --yfcc")
    for option, *needs in map(str.split, _NEEDS):
        if option in named and (missing := set(needs) - named):
            raise InputError(f"--{option} needs --{min(missing)}".replace("_", "-"))
    if simulated:
        world = simulate(simulated, seed=1000 + seed, days=SIMULATED_DAYS)
        items = [world.items]
        given = Sources(items, world.truth, types=world.types, type_photos=items, yfcc=items)
    tables: list[Table] = []
    if given.photos:
        with closing(Pictures(None)) as pictures:
            tables += _clustering(*_parts(given, pictures, seed, progress), seed, progress)
    if given.types is not None:
        progress("typing photos")
        rows = run_types(given.types, given.test_types, given.type_photos, given.type_images, seed)
        note = "f1 is the mean over the types. A run that lacks its tags or pictures is left empty."
        tables.append(Table("2013, challenge 2: event types", rows, note))
    if given.yfcc:
        tables.append(_counts(given.yfcc, progress))
    return tables


def _parts(given: Sources, pictures: Pictures, seed: int, progress: Progress) -> tuple[Part, Part]:
    settings = Settings(images=given.images, folder_names=False)
    data = read_labelled([given.photos], given.labels, None, settings, pictures, progress)
    if given.test_photos:
        test = read_labelled(
            [given.test_photos], given.test_labels, None, settings, pictures, progress
        )
        return (data, data.event), (test, test.event)
    learns = split_events(data.event, np.random.default_rng(seed)) == TRAINING
    return (data, np.where(learns, data.event, -1)), (data, np.where(learns, -1, data.event))


def _clustering(training: Part, test: Part, seed: int, progress: Progress) -> Iterator[Table]:
    progress("fitting the same-event models")
    rng = np.random.default_rng(seed)
    samples = {
        method: (_sample(method, *training, rng), _sample(method, *test, rng))
        for method in (CERTH2013, CERTH2015)
    }
    models, rows = [], []
    for name, method, features, threshold, *published in MODELS:
        (x, same), (test_x, test_same) = samples[method]
        # A feature that never varies gets no weight.
        models.append(fit_pairs(method, x * np.isin(COLUMNS, features), same, "svm"))
        right = (models[-1].log_odds(test_x) > logit(threshold)) == test_same
        figures = [float(right[pairs].mean()) for pairs in (test_same, ~test_same)]
        is_blind = name.endswith("visual") and not training[0].looks
        rows.append((name, *([None, None] if is_blind else figures), *published))
    note = f"On {PAIRS:,} pairs of held-out events."
    note += "" if training[0].looks else " No model saw a picture: see --images."
    yield Table("Accuracy on pairs", pl.DataFrame(rows, PAIR_COLUMNS, orient="row"), note)
    yield _runs(models[0], *test, progress)


def _sample(
    method: str, data: Labelled, event: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    traits = gather_traits(method, data.items, data.words, data.looks)
    pairs, same = sample_pairs(method, traits, event[traits.rows], rng, PAIRS // 2)
    return pair_features(traits, pairs), same


def _runs(model: PaperModel, data: Labelled, event: np.ndarray, progress: Progress) -> Table:
    ids, rows = np.arange(len(event)), []
    truth = pl.DataFrame({"id": ids, "event": event}).filter(event >= 0)
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.npz"))
        runs = {
            f"run {n}": Settings(CERTH2013, machine_tags=False, model=path, tuning={"run": n})
            for n in range(1, 6)
        }
        for name, settings in (runs | {"auto": Settings(machine_tags=False)}).items():
            progress(f"clustering: {name}")
            scores = score(truth, pl.DataFrame({"id": ids, "event": data.detect(settings)}))
            rows.append((name, scores.f1, scores.nmi, scores.pairwise_f1, scores.divergence))
    table = pl.DataFrame(rows, ["method", "f1", "nmi", "pairwise_f1", "divergence"], orient="row")
    note = (
        f"On {truth.height:,} held-out photos. auto uses its shipped model, whose training "
        "included 1,799 photos of SED 2013."
    )
    return Table("2013, challenge 1: clustering", table, note)


def _counts(inputs: Sequence[Input], progress: Progress) -> Table:
    options = {"method": CERTH2015, "machine_tags": False}
    _, merged, found = stages.run_in_memory(inputs, options, progress)
    least = make_recipe(CERTH2015, {}).min_size
    events, reach = found.events.filter(pl.col("items") >= least), pl.col("reach")
    kinds = {one.value: reach == one.value for one in Reach}
    kinds |= {"no place": reach.is_null(), "all": pl.col("items") > 0}
    counts = {one.value: (pl.col("audience") == one.value).sum() for one in Audience}
    rows = pl.concat(
        events.filter(among).select(reach=pl.lit(name), **counts, all=pl.len())
        for name, among in kinds.items()
    )
    note = f"Events of {least} or more among {merged.items.height:,} photos, by the shipped model."
    return Table("2015: events by reach and audience", rows, note)
