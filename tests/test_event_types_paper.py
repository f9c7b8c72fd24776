"""The 2013 paper's event typing, piece by piece and whole."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from eventlens.base.errors import InputError
from eventlens.evaluate.simulator import paint, simulate
from eventlens.event_types import paper
from eventlens.event_types.paper import smal, svm, topics, visual
from eventlens.read.pictures.residuals import aggregate

quick = settings(max_examples=20, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32 - 1)


@quick
@given(st.lists(st.sets(st.sampled_from("abcde")), max_size=12), seeds)
def test_a_round_of_plsa_follows_the_formulas(sets, seed):
    sets = [*sets, set("abcde")]
    rng = np.random.default_rng(seed)
    bags = topics.to_bags(pl.Series([",".join(one) for one in sets]), np.array(list("abcde")))
    chances = rng.dirichlet(np.ones(5), 3).T.copy()
    mixes = rng.dirichlet(np.ones(3), len(bags.starts) - 1)
    counts = np.array([[tag in one for tag in "abcde"] for one in sets])
    joint = mixes[bags.of_row][:, None] * chances
    shares = counts[..., None] * joint / joint.sum(axis=2, keepdims=True)
    tagged = counts.any(axis=1)

    likelihood = topics.improve(bags, chances, mixes)

    assert likelihood == pytest.approx((counts * np.log(joint.sum(axis=2))).sum())
    assert np.allclose(chances, shares.sum(axis=0) / shares.sum(axis=(0, 1)))
    assert np.allclose(
        mixes[bags.of_row][tagged], shares.sum(axis=1)[tagged] / counts.sum(axis=1)[tagged, None]
    )
    assert topics.improve(bags, chances, mixes) >= likelihood - 1e-9


def test_plsa_finds_planted_topics_and_leaves_untagged_photos_uniform():
    tags = pl.Series(["Gig, band", "band,stage,upcoming:event=1", "goal,team", "team,fans"] * 5)
    model = topics.fit_topics(tags, np.random.default_rng(0), count=2)
    assert sorted(model.vocabulary) == ["band", "fans", "gig", "goal", "stage", "team"]
    mixes, informed = model.describe(pl.Series(["gig", "STAGE", "fans", "gig,fans", None, "new"]))
    music = mixes[:, mixes[0].argmax()]
    assert music == pytest.approx([1, 1, 0, 0.5, 0.5, 0.5], abs=0.01)
    assert informed.tolist() == [True] * 4 + [False] * 2


@quick
@given(seeds, st.integers(0, 40))
def test_vlad_sums_residuals(seed, count):
    rng = np.random.default_rng(seed)
    features, words = rng.normal(size=(count, 3)), rng.normal(size=(4, 3))
    sums = np.zeros((4, 3))
    for feature in features:
        word = np.linalg.norm(words - feature, axis=1).argmin()
        sums[word] += feature - words[word]
    roots = (np.sign(sums) * abs(sums) ** 0.5).ravel()
    assert np.allclose(aggregate(features, words), roots / (np.linalg.norm(roots) or 1), atol=1e-6)


def test_dense_sift_covers_a_grid_and_is_upright():
    pytest.importorskip("cv2")
    ramp = np.tile(np.arange(64, dtype=np.uint8) * 4, (64, 1))
    across, down = (visual.dense_sift(Image.fromarray(levels)) for levels in (ramp, ramp.T))
    assert across.shape == (6 * 6 + 3 * 3 + 2 * 2, 128)
    assert set(across.reshape(-1, 16, 8).sum(axis=1).argmax(axis=1)) == {0}
    assert set(down.reshape(-1, 16, 8).sum(axis=1).argmax(axis=1)) == {6}
    for featureless in (Image.new("RGB", (64, 64), "grey"), Image.new("RGB", (1, 1)), None):
        assert visual.dense_sift(featureless).shape == (0, 128)


@quick
@given(seeds)
def test_smal_follows_the_recipe(seed):
    from scipy.linalg import eigh
    from sklearn.decomposition import PCA

    vectors = np.random.default_rng(seed).normal(size=(120, 3)) ** 3 * [0.1, 0.05, 0.03]
    found = []
    for x in PCA().fit_transform(vectors).T:
        counts, edges = np.histogram(x, 12)
        b, h = edges[:-1] + np.diff(edges) / 2, (counts / 120 + 0.1) / 2.2
        a = h[:, None] * h * np.exp(-((b[:, None] - b) ** 2) / 0.08)
        d = np.diag(a.sum(axis=1))
        values, functions = eigh(d - a, d)
        for s, g in zip(values, functions.T, strict=True):
            column = np.interp(x.clip(*np.percentile(x, [2.5, 97.5])), b, g)
            found += [(s, column / np.linalg.norm(column))] * int(s >= 1e-10)
    expected = np.array([column for _, column in sorted(found, key=lambda pair: pair[0])[:6]])

    with_constant = np.column_stack([vectors, np.ones(120)])
    embedded = smal.fit_smal(with_constant, 6).embed(with_constant)

    assert np.allclose(abs((embedded.T * expected).sum(axis=1)), 1)  # Equal but for the signs.


def test_the_two_rules():
    from sklearn.svm import LinearSVC

    rng = np.random.default_rng(0)
    labels = np.repeat(["concert", "non_event", "sports"], 100)
    features = np.repeat(np.eye(3), 100, axis=0) + rng.normal(0, 0.3, (300, 3))
    types, _ = svm.fit_max_score(features, labels).decide(features)
    assert (types == LinearSVC(C=5).fit(features, labels).predict(features)).all()

    wary = svm.fit_if_max_score(features, labels, rng)
    types, top = wary.decide(features)
    assert wary.classes.tolist() == ["concert", "sports"]
    assert wary.threshold == pytest.approx(top.mean(), abs=0.25)
    assert ((types == "non_event") == (top <= wary.threshold)).all()
    assert (types == labels).mean() > 0.75


@pytest.fixture(scope="module")
def photos():
    """Pictures tell stages from hills, and tags tell what happened there."""
    pytest.importorskip("cv2")
    kinds = [
        ("concert", "stage", "loud"),
        ("conference", "stage", "quiet"),
        ("sports", "hills", "loud"),
        ("no_event", "hills", "quiet"),
    ] * 15
    images = [paint(row // 4 % 2, row, (96, 72), kind) for row, (_, kind, _) in enumerate(kinds)]
    tags = pl.Series([f"{tag},{tag}{row % 3}" for row, (*_, tag) in enumerate(kinds)])
    return tags, images, [label for label, *_ in kinds]


@pytest.fixture(scope="module")
def fitted(photos):
    tags, images, labels = photos
    return paper.fit_runs(paper.RUNS, tags, images, labels[:40] + [None] * 20)


def test_pictures_beyond_the_pca_sample_get_their_own_vectors(photos, monkeypatch):
    monkeypatch.setattr(visual, "_PCA_PICTURES", 5)
    monkeypatch.setattr(visual, "_BATCH", 2)
    pictures = [None, *photos[1][:8]]
    vlad, vectors = visual.fit_vlad(pictures, np.random.default_rng(0))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([0] + [1] * 8, abs=1e-5)
    assert np.allclose(vectors, [vlad.describe([one])[0][0] for one in pictures], atol=1e-4)


@pytest.mark.slow
def test_few_labels_get_few_visual_eigenfunctions(photos, fitted):
    assert fitted[5].model.svms.weights.shape == (4, 10)
    asked = paper.fit_runs([5], None, photos[1][:30], photos[2][:30], visual_size=25)
    assert asked[5].model.svms.weights.shape == (4, 25)


@pytest.mark.slow
def test_fusion_tells_apart_what_neither_modality_can(photos, fitted):
    truth = pl.Series(photos[2][40:]).replace("no_event", "non_event")
    right = {run: (answers["type"][40:] == truth).mean() for run, (_, answers) in fitted.items()}
    assert right[4] >= 0.85
    assert max(right[1], right[5]) <= 0.75


@pytest.mark.slow
@pytest.mark.parametrize("run", paper.RUNS)
def test_a_saved_model_answers_a_few_rows_as_the_fit_did(run, photos, fitted, tmp_path):
    model, answers = fitted[run]
    model.save(tmp_path / "model")
    loaded = paper.load(tmp_path / "model")
    again = loaded.predict(photos[0][:8], photos[1][:8])
    assert again["type"].equals(answers["type"][:8])
    assert np.allclose(again["score"], answers["score"][:8], atol=1e-3)
    assert sorted(loaded.classes) == ["concert", "conference", "non_event", "sports"]
    assert loaded.predict(photos[0][:0], []).schema == again.schema


@pytest.mark.slow
def test_rows_with_nothing_to_go_on_are_marked(photos, fitted):
    model = fitted[4].model
    answers = model.predict(pl.Series(["loud", "new", None]), [None, None, photos[1][0]])
    assert answers["informed"].to_list() == [True, False, True]
    assert model.predict(pl.Series(["loud"]))["score"][0] == pytest.approx(answers["score"][0])
    with pytest.raises(InputError, match="run 5"):
        fitted[5].model.predict(pl.Series(["loud"]))


@pytest.mark.slow
def test_predicting_needs_no_fitting_library(fitted, tmp_path):
    fitted[4].model.save(tmp_path / "model")
    program = """
import sys
sys.modules.update(sklearn=None, faiss=None, torch=None)
from eventlens.event_types import paper
from PIL import Image
print(paper.load(sys.argv[1]).predict(None, [Image.radial_gradient("L")])["informed"][0])
"""
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"], text=True)
    assert output.strip() == "True"


@pytest.mark.slow
def test_bad_files_are_named(fitted, tmp_path):
    path = tmp_path / "bad.npz"
    fitted[4].model.save(path)
    with np.load(path) as file:
        arrays = dict(file)
    for name in ("topics.chances", "vlad.words", "tag_smal.values", "decider.weights"):
        for damaged in (arrays[name][:-1], np.array([{}])):
            np.savez(path, **arrays | {name: damaged})
            with pytest.raises(InputError, match=r"bad\.npz is damaged"):
                paper.load(path)
    path.write_text("id,type")
    with pytest.raises(InputError, match=r"bad\.npz is damaged, or is no model"):
        paper.load(path)
    with pytest.raises(InputError, match=r"bad\.npz: not a picture"):
        fitted[5].model.predict(images=[path])


@pytest.mark.parametrize(
    ("run", "tags", "images", "labels", "cause"),
    [
        (6, ["a", "b"], None, ["x", "y"], "1 to 5"),
        (4, ["a", "b"], None, ["x", "y"], "needs pictures"),
        (1, ["a"], None, ["x", "y"], "2 labels, 1 tags"),
        (1, ["a", "b"], None, ["x", " "], "at least 2 types"),
        (1, [None, " ,"], None, ["x", "y"], "no row has any"),
        (1, ["a", "a"], None, ["x", "y"], "nothing to learn"),
        (5, ["a", "b"], [None, None], ["x", "y"], "at least 2 pictures"),
    ],
)
def test_unusable_input_names_its_cause(run, tags, images, labels, cause):
    with pytest.raises(InputError, match=cause):
        paper.fit(run, pl.Series(tags), images, labels)


def test_simulated_events_have_one_type_that_their_items_do_not_show():
    world = simulate(5000, seed=1)
    rows = world.items.join(world.truth, "id").join(world.types, "id")
    assert "type" not in world.items.columns
    assert rows["event", "type"].n_unique() == rows["event"].n_unique()
    assert rows["type"].null_count() == 0
    for words, kind in [("Marathon", "sports"), ("Birthday", "other"), ("Hike", "non_event")]:
        assert set(rows.filter(pl.col("title").str.contains(words))["type"]) == {kind}
