import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

import eventlens
from eventlens.base.choices import CLASSES
from eventlens.base.text.words import index_words
from eventlens.cli.commands import app
from eventlens.event_types import classifier, prompts
from eventlens.event_types.fitting import fit
from eventlens.event_types.words import built_in_lexicon, find_mentions
from eventlens.read.pictures.basic import unit


def words_of(tags):
    blank = pl.lit(None, pl.String)
    table = pl.DataFrame({"tags": tags}, {"tags": pl.String})
    return index_words(table.with_columns(title=blank, description=blank))


def scene(text):
    return classifier.load().scenes[prompts.written_scenes()[0].index(text)]


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_words_type_rows_without_a_time_in_many_languages():
    expected = {
        "Konzert im Park": "concert",
        "Grève à Paris": "protest",
        "東京で野球を見た": "sports",
        "СВАДЬБА": "other",
        "sunset over the lake": "non_event",
        "a wedding by the lake at sunset, with mountains, flowers and a castle": "other",
        "Salon de la moto": "exhibition",
        "zombie walk": "other",
        "a walk to school in summer": "unknown",
        "the team": "unknown",
        "Tuesday": "unknown",
    }
    rows = pl.DataFrame({"title": list(expected)})
    assert eventlens.classify(rows)["type"].to_list() == list(expected.values())
    forced = eventlens.classify(rows, always_answer=True)
    assert forced["type"][-2:].to_list() == ["sports", "non_event"]
    assert forced["confidence"][-1] is None


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sets(st.sampled_from(["gig", "riot", "band", "x"])), st.integers(-1, 2)),
        min_size=1,
    )
)
def test_mentions_are_the_shares_of_items(rows):
    tokens = pl.Series(["riot", "gig", "absent"])
    words = words_of([",".join(sorted(tags)) or None for tags, _ in rows])
    found = find_mentions(words, np.array([group for _, group in rows]), 3, tokens).times(np.eye(3))
    for group in range(3):
        members = [tags for tags, own in rows if own == group] or [set()]
        assert found[group] == pytest.approx([np.mean([t in m for m in members]) for t in tokens])


def test_a_phrase_needs_both_its_words_in_one_group():
    words = words_of(["horse", "show", "show,horse", "horse show"])
    scores = classifier.load().read(words, np.arange(4), 4)[:, CLASSES.index("sports")]
    assert scores[0] == scores[1] == 0 < scores[2] < scores[3]


def test_no_word_is_listed_for_two_classes():
    tokens, weights, _ = built_in_lexicon()
    assert tokens.filter((weights > 0).sum(axis=1) > 1).to_list() == []


def test_the_shipped_vectors_are_those_of_the_written_scenes():
    scenes, owners = prompts.written_scenes()
    with np.load(prompts.SHIPPED) as shipped:
        assert shipped["scenes"].tolist() == scenes
        assert shipped["owners"].tolist() == owners.tolist()
    assert set(owners) == set(range(len(CLASSES)))


def test_pictures_vote_and_words_settle_a_tie():
    model, blank = classifier.load(), np.zeros(classifier.WIDTH)
    gig, riot = scene("a concert"), scene("a riot")
    pictures = np.array([[gig, blank], [gig, riot], [gig, riot], [blank, blank]])
    words = model.read(words_of([None, None, "manif", None]), np.arange(4), 4)
    found = model.decide(words, pictures)["type"].to_list()
    assert found == ["concert", "unknown", "protest", "unknown"]


def test_training_learns_own_classes_from_pictures_and_survives_saving(tmp_path):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(3, classifier.WIDTH))
    vectors = unit(np.tile(centres, (12, 1)) + rng.normal(size=(36, classifier.WIDTH)))
    labels = pl.Series(["hike", "sail", "bake"] * 12)
    fit(labels[:24], None, vectors[:24]).save(tmp_path / "model")
    found = classifier.load(tmp_path / "model").decide(None, vectors[24:])
    assert found["type"].to_list() == labels[24:].to_list()


def test_train_save_reuse_and_score_on_the_command_line(tmp_path):
    rows, labels, model, out = (tmp_path / n for n in ("r.csv", "l.csv", "m.npz", "o.csv"))
    tags = ["oven,flour", "trail,boots"] * 10
    pl.DataFrame({"id": range(20), "tags": tags}).write_csv(rows)
    truth = pl.DataFrame({"id": range(20), "type": ["Baking", "no_event"] * 10})
    truth[:12].write_csv(labels)
    assert cli("classify", rows, "--train", labels, "--save", model).exit_code == 0
    assert cli("classify", rows, "--model", model, "-o", out).exit_code == 0
    truth[12:].write_csv(labels)
    scores = json.loads(cli("score", labels, out, "--json").stdout)
    assert scores["class_f1"] == {"baking": 1, "non_event": 1}
    assert "f1 of baking" in cli("score", labels, out).stdout
    assert cli("classify", rows, "-o", rows).exit_code == 2
    assert cli("classify", rows, "--model", labels).exit_code == 2
    assert cli("classify", rows, "--run", 2).exit_code == 2


@pytest.mark.slow
def test_the_papers_tag_run_trains_and_reloads(tmp_path):
    tags = [f"{word},x{i % 7}" for i, word in enumerate(["oven,flour", "trail,boots"] * 30)]
    rows = pl.DataFrame({"id": range(60), "tags": tags, "type": ["bake", "hike"] * 30})
    model = tmp_path / "model.npz"
    found = eventlens.classify(rows, train=rows[:40], method="certh2013", run=1, save=model)
    assert (found["type"] == rows["type"]).mean() > 0.9
    assert eventlens.classify(rows, model=model).equals(found)


def test_every_readable_file_gets_a_row_and_no_name_is_evidence(tmp_path):
    folder = tmp_path / "concert"
    folder.mkdir()
    for name, colour in {"gig": "red", "copy": "red", "riot": "blue"}.items():
        Image.new("RGB", (64, 64), colour).save(folder / f"{name}.png")
    (folder / "broken.jpg").write_bytes(b"no")
    table = tmp_path / "rows.csv"
    table.write_text("id,path\n1,concert/gig.png\n2,lost.png\n")
    said = []
    found = eventlens.classify(table, folder, vision="basic", warn=said.append)
    assert found["type"].to_list() == ["unknown"] * 5
    assert all(part in " ".join(said) for part in ("lost.png", "broken.jpg", "vision extra"))
    truth = pl.DataFrame({"id": ["riot", "concert/copy.png"], "type": "sports"})
    assert eventlens.score_types(truth, found.with_columns(type=pl.lit("sports"))).f1 == 1


def test_a_name_that_fits_different_files_is_refused():
    found = pl.DataFrame({"id": ["1", "2"], "path": ["a/x.jpg", "b/x.jpg"], "type": "sports"})
    with pytest.raises(eventlens.InputError, match="several different files"):
        eventlens.score_types(pl.DataFrame({"id": ["x"], "type": "sports"}), found)


def test_a_misshapen_model_is_refused(tmp_path):
    model = classifier.load()
    classifier.Classifier(**vars(model) | {"owners": model.owners + 1}).save(tmp_path / "model")
    with pytest.raises(eventlens.InputError):
        classifier.load(tmp_path / "model")
