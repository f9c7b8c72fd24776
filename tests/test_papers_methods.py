from collections import Counter
from dataclasses import replace
from datetime import datetime
from math import log, sqrt

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import eventlens
from benchmarks import accuracy, datasets, papers
from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.base.text.lexicon import JOINING
from eventlens.base.text.words import FIELDS, index_words
from eventlens.detection.explain import weigh_link
from eventlens.detection.papers import fitting, neighbours, stages
from eventlens.detection.papers.entity_types import tag_entities
from eventlens.detection.papers.features import COLUMNS, pair_features, text_cosine
from eventlens.detection.papers.model import PaperModel, shipped
from eventlens.detection.papers.recipe import CLASSIFIERS, PAPERS, make_recipe
from eventlens.detection.papers.traits import gather_traits
from eventlens.detection.pipeline import find_events
from eventlens.evaluate.simulator import simulate
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.looks import Looks
from eventlens.run.settings import make_settings

both_papers = pytest.mark.parametrize("method", PAPERS)
NOON = datetime(2020, 6, 1, 12)


@pytest.fixture(scope="module")
def case():
    return datasets.simulated("sim-photos", 2000, 7)


@pytest.fixture(scope="module")
def labels(case):
    truth = case.items.join(case.truth.cast({"id": pl.String}), "id", maintain_order="left")
    return truth["event"].rank("dense").to_numpy().astype(np.int64)


def table(size, **columns):
    rows = pl.DataFrame({"id": [f"{n:05}" for n in range(size)], "taken": [NOON] * size} | columns)
    return datasets.load_items(rows).sort("id")


def traits_of(method, items, looks=None):
    return gather_traits(method, items, index_words(items), looks)


def looks_of(vectors):
    vectors, size = unit(vectors), len(vectors)
    return Looks(np.ones(size, bool), np.arange(size), vectors.__getitem__, vectors.__getitem__)


@pytest.mark.parametrize("field", FIELDS)
def test_cosine_and_bm25_follow_their_formulas(case, field):
    items = case.items.drop_nulls("taken").head(300)
    words, traits = index_words(items), traits_of("certh2013", items)
    vocabulary = words.vocabulary.to_list()
    bags = [
        Counter(vocabulary[t] for t in words.terms[words.starts[text] : words.starts[text + 1]])
        for text in words.text[traits.rows, FIELDS.index(field)]
    ]
    bags = [Counter({t: n for t, n in bag.items() if t not in JOINING}) for bag in bags]
    df = Counter(term for bag in bags for term in bag)
    idf = {term: max(0, log(len(bags) / (n + 1))) for term, n in df.items()}
    mean = sum(bag.total() for bag in bags) / len(bags)

    def dot(x, y):
        return sum(x[t] * y[t] * idf[t] ** 2 for t in x)

    def bm25(x, y):
        return sum(idf[t] * x[t] * 2.5 / (x[t] + 1.5 * (0.25 + 0.75 * x.total() / mean)) for t in y)

    pairs = np.array([(a, a + step) for a in range(250) for step in (1, 2, 30)], np.int32)
    expected = [
        (dot(x, y) / (sqrt(dot(x, x) * dot(y, y)) or 1), (bm25(x, y) + bm25(y, x)) / 2)
        for x, y in ((bags[a], bags[b]) for a, b in pairs)
    ]
    columns = [COLUMNS.index(f"{field} {name}") for name in ("cosine", "BM25")]
    assert np.any(expected)
    np.testing.assert_allclose(pair_features(traits, pairs)[:, columns], expected, atol=1e-4)


def test_the_other_features():
    items = table(
        3,
        taken=[NOON, NOON.replace(hour=17), NOON.replace(day=4)],
        user=["ana", "ana", None],
        lat=[45.0, 46.0, None],
        lon=[5.0, 5.0, None],
        title=["Maria Lopez in Lyon with NASA", "Lyon: NASA thanks Maria Lopez", "Lyon"],
    )
    traits = traits_of("certh2015", items, looks_of(np.eye(3)))
    near, far = (
        dict(zip(COLUMNS, x, strict=True))
        for x in pair_features(traits, np.array([[1, 0], [0, 2]], np.int32))
    )
    expected = {
        "same user": (1, 0), "hours apart": (5, 72), "days apart": (5 / 24, 3),
        "within 3 h": (0, 0), "within 12 h": (1, 0), "km apart": (111.2, -1),
        "place missing": (0, 1), "visual distance": (sqrt(2), sqrt(2)), "shared people": (1, 0),
        "shared places": (1, 1), "shared organisations": (1, 0),
    }  # fmt: skip
    for name, values in expected.items():
        assert (near[name], far[name]) == pytest.approx(values, rel=1e-3), name


def test_the_fast_tagger_types_entities():
    texts = ["at Hyde Park with Nina Simone", None, "the Royal Opera Company left New York", "IMG"]
    assert tag_entities(pl.Series(texts)).filter(pl.col("entity").str.contains(" ")).rows() == [
        (0, "hyde park", "place"),
        (0, "nina simone", "person"),
        (2, "new york", "place"),
        (2, "royal opera company", "organisation"),
    ]


def test_time_neighbours_are_the_nearest(case):
    traits = traits_of("certh2013", case.items)
    nodes = np.arange(0, len(traits.taken), 37)
    gaps = np.abs(traits.taken[nodes, None] - traits.taken)
    found = np.take_along_axis(gaps, neighbours.in_time(traits, 20)(nodes), axis=1)
    assert found.tolist() == np.sort(gaps)[:, 1:21].tolist()


def test_hashing_finds_most_pairs_of_alike_texts(case):
    traits = traits_of("certh2015", case.items.head(400))
    nodes = np.arange(len(traits.rows))
    every = np.stack(np.tril_indices(len(nodes), -1), axis=1, dtype=np.int32)
    alike = set(map(tuple, every[text_cosine(traits, every) >= 0.3]))
    hashed = neighbours.as_pairs(nodes, neighbours.by_text_hash(traits, 0 * nodes)(nodes))
    assert len(alike & set(map(tuple, hashed))) > 0.95 * len(alike) > 100
    assert len(hashed) < len(every) / 4


def test_quantisation_finds_most_of_the_nearest_pictures():
    random, nodes = np.random.default_rng(0), np.arange(600)
    vectors = random.normal(size=(60, 50))[nodes % 60] + 0.4 * random.normal(size=(600, 50))
    traits = traits_of("certh2013", table(600), looks_of(vectors))
    exact = np.argsort(-traits.vectors @ traits.vectors.T)[:, 1:10]
    found = neighbours.in_looks(traits, 9)(nodes)
    assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.95


@both_papers
def test_a_crowded_minute_makes_few_edges_for_each_item(method):
    items = table(4000, tags=["regatta,boats", "wedding,cake"] * 2000)
    model = PaperModel.load(shipped(method, "svm"))
    assert len(stages.score_candidates(traits_of(method, items), model, 1e-9)[0]) < 400 * 4000


def test_2015_links_pictures_that_have_no_words():
    random = np.random.default_rng(0)
    looks = looks_of(np.eye(16)[np.arange(40) // 20] + 0.02 * random.normal(size=(40, 16)))
    items = table(40)
    found = find_events(items, index_words(items), Settings("certh2015"), looks=looks)
    assert found.members["event"].to_list() == [0] * 20 + [1] * 20


@both_papers
@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_fitted_model_tells_pairs_apart_after_saving(case, labels, method, classifier, tmp_path):
    words, traits = index_words(case.items), traits_of(method, case.items)
    known = np.where(labels % 2, labels, -1)
    fitting.fit(method, case.items, words, None, known, classifier).save(tmp_path / "model")
    unseen = np.where(labels % 2, -1, labels)[traits.rows]
    pairs, same = fitting.sample_pairs(method, traits, unseen, np.random.default_rng(0), 500)
    assert ((unseen[pairs[:, 0]] == unseen[pairs[:, 1]]) == same).all()
    model = PaperModel.load(tmp_path / "model", method)
    assert ((model.log_odds(pair_features(traits, pairs)) > 0) == same).mean() > 0.85


def test_a_fifth_of_the_2015_negatives_are_hard(case, labels):
    traits, close = traits_of("certh2015", case.items), {}
    for method in PAPERS:
        random = np.random.default_rng(0)
        pairs, same = fitting.sample_pairs(method, traits, labels[traits.rows], random, 4000)
        close[method] = (np.ptp(pairs[~same], axis=1) <= 50).mean()
    assert 0.08 < close["certh2015"] - close["certh2013"] < 0.2


def test_our_trees_score_as_scikit_learn_does():
    x = np.random.default_rng(0).random((500, len(COLUMNS)), np.float32)
    same = x[:, 0] + x[:, 1] ** 2 > 0.8
    model = fitting.fit_pairs("certh2013", x, same, "trees")
    theirs = GradientBoostingClassifier(**fitting.BOOSTING).fit(x[:, model.columns], same)
    expected = theirs.decision_function(x[:, model.columns])
    np.testing.assert_allclose(model.log_odds(x), expected, atol=1e-4)
    start, shares = model.shares(x[0])
    assert start + shares.sum() == pytest.approx(expected[0])


@pytest.mark.parametrize("part", ["roots", "branches", "low"])
def test_a_damaged_model_is_refused(part, tmp_path):
    model = PaperModel.load(shipped("certh2013", "trees"))
    replace(model, **{part: getattr(model, part) + 9999}).save(tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        PaperModel.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("certh2013", "run", 6),
        ("certh2015", "run", 1),
        ("certh2013", "threshold", 1),
        ("certh2015", "mu", 2.5),
        ("certh2015", "epsilon", "wide"),
        ("auto", "mu", 3),
    ],
)
def test_bad_tuning_is_named(method, name, value):
    with pytest.raises(InputError, match=name):
        make_settings({"method": method, "tuning": {name: value}})


def test_the_five_runs():
    runs = [make_recipe("certh2013", {"run": run}) for run in range(1, 6)]
    assert [run.hub_edges for run in runs] == [5, 5, 2, 12, 5]
    assert [run.threshold for run in runs] == [0.5] * 4 + [0.9]
    assert [run.outliers_join for run in runs] == [False, True, False, False, False]


@both_papers
def test_the_shipped_models_find_events_whatever_the_order_of_rows(case, method):
    events = accuracy.ours(case.items, method)
    assert accuracy.scored(case, events).f1 > 0.7
    assert accuracy.ours(case.items.reverse(), method).reverse().equals(events)


@pytest.mark.slow
@both_papers
def test_the_benchmarks_sweep_equals_whole_runs(case, method):
    items = case.items.head(300)
    swept = list(zip(papers.grid(method), papers.sweep(method, items), strict=True))
    for tuning, events in swept[::31]:
        assert accuracy.ours(items, method, **tuning).to_list() == events.to_list()


@both_papers
@pytest.mark.parametrize("taken", [[], [None], [NOON], [None, NOON, NOON]])
def test_tiny_and_undated_tables(method, taken):
    items = table(3).head(len(taken)).with_columns(taken=pl.Series(taken, dtype=pl.Datetime("us")))
    assert accuracy.ours(items, method).is_null().to_list() == [time is None for time in taken]


@both_papers
def test_an_explanation_adds_up_to_the_models_probability(case, method):
    words, model = index_words(case.items), PaperModel.load(shipped(method, "svm"))
    events = accuracy.ours(case.items, method)
    a, b = (events == events.mode()[0]).arg_true()[:2]
    weighing = weigh_link(case.items, words, a, b, Settings(method))
    traits = traits_of(method, case.items)
    [odds] = model.log_odds(pair_features(traits, traits.node[np.array([[a, b]])]))
    expected = 1 / (1 + np.exp(-odds))
    assert weighing.linked
    assert weighing.probability == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
@both_papers
def test_a_store_grows_by_the_method_that_made_it(method, tmp_path):
    items = simulate(600, seed=3).items.sort("taken")
    grown, whole = (eventlens.Collection(tmp_path / name) for name in "ab")
    grown.add(items.head(500), method=method, tuning={"mu": 2})
    grown.add(items.tail(-500))
    whole.add(items, method=method, tuning={"mu": 2})
    found = [c.items().group_by("event").agg(pl.col("id").sort())["id"] for c in (grown, whole)]
    assert sorted(found[0].to_list()) == sorted(found[1].to_list())
    assert grown.explain(*max(found[0].to_list(), key=len)[:2]).same_event
