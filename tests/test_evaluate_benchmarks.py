from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from benchmarks import accuracy, confidence, datasets, embeddings, peers, speed, unlabelled
from benchmarks.held_out import FOLDS, model_for
from eventlens.detection.model import load_model, save_model
from eventlens.evaluate.real_sets import LABELLED, UNLABELLED, load_items
from eventlens.training.fine_tuning import with_threshold
from eventlens.training.real import WEIGHTS

NOON = datetime(2020, 6, 1, 12)


def rows_at(hours, **columns):
    taken = [NOON + timedelta(hours=hour) for hour in hours]
    items = pl.DataFrame({"id": range(len(hours)), "taken": taken, **columns})
    return peers.Rows(load_items(items).sort("id"))


def same_events(found, expected):
    return adjusted_rand_score(found, expected) == 1


def printed_rows(capsys):
    lines = capsys.readouterr().out.strip().splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def case():
    return datasets.simulated("sim-photos", 1500, 0)


def test_the_gap_rule_cuts_each_user_apart():
    rows = rows_at([0, 35, 72, 1, 2, 3], user=["a", "a", "a", "b", None, None])
    assert same_events(peers.user_gap(rows), [0, 0, 1, 2, 3, 3])
    assert same_events(peers.user_gap(rows, pool_unknown=False), [0, 0, 1, 2, 3, 4])


def test_dbscan_needs_both_time_and_place():
    rows = rows_at(
        [0, 1, 9, 0, 0, 1, 0],
        user=list("abcdeef"),
        lat=[45.0, 45.004, 45, 45.02, None, None, None],
        lon=[5.0, 5, 5, 5, None, None, None],
    )
    assert same_events(peers.time_and_place(rows), [0, 0, 1, 2, 3, 3, 4])


@pytest.mark.parametrize("min_samples", [1, 5])
def test_tf_idf_equals_dbscan_on_all_pairs(case, min_samples):
    rows = peers.Rows(case.items)
    close = np.abs(rows.time[:, None] - rows.time) <= 24
    distance = 1 - close * ((rows.words @ rows.words.T).toarray() >= 0.5)
    np.fill_diagonal(distance, 0)
    labels = DBSCAN(0.5, min_samples=min_samples, metric="precomputed").fit_predict(distance)
    expected = np.where(labels < 0, -1 - np.arange(rows.size), labels)
    assert same_events(peers.tf_idf(rows, days=1, cosine=0.5, min_samples=min_samples), expected)


def test_the_2013_winner_weighs_only_what_both_photos_have():
    rows = rows_at([0, 0], tags=["regatta", "wedding"], title=["boats", None])
    mean = 2.1 / (2.1 + 1.7)
    assert same_events(peers.winner_2013(rows, similarity=mean - 0.01), [0, 0])
    assert same_events(peers.winner_2013(rows, similarity=mean + 0.01), [0, 1])


def test_tuning_picks_the_best_point(case):
    peer = peers.Peer(peers.user_gap, {"hours": [0.001, 12, 10_000]})
    assert accuracy.tune(peer, [case]) == {"hours": 12}


def test_machine_tags_and_other_columns_reach_no_method():
    tags = ["lastfm:event=1,rock,upcoming:event=2", "lastfm:event=1"]
    items = rows_at([0, 1], tags=tags, album=[7, 7]).items
    assert items["tags"].to_list() == ["rock", None]
    assert "album" not in items.columns


def test_the_festival_share_counts_each_year_in_its_week():
    items = pl.DataFrame(
        [
            (datetime(2010, 12, 4), "lyon,FêtedesLumières", 1),
            (datetime(2010, 12, 11, 23), "fetedeslumieres", 1),
            (datetime(2010, 12, 8), "fetedeslumieres", 2),
            (datetime(2011, 12, 8), "fetedeslumieres", 3),
            (datetime(2011, 12, 12), "fetedeslumieres", 4),
            (datetime(2011, 12, 8), "lyon", 5),
        ],
        schema=["taken", "tags", "event"],
        orient="row",
    )
    assert unlabelled.festival_share(items, items["event"]) == 0.75


def test_the_accuracy_command_prints_a_row_for_each_choice(capsys):
    accuracy.main(["--items", "500", "--seeds", "1", "--only", "sim-photos", "user-gap"])
    (row,) = printed_rows(capsys)
    assert (row["Set"], row["Method"], row["Cross-user F1"]) == ("sim-photos", "user-gap", "0.000")
    assert 0.3 < float(row["F1"]) < 1


def test_held_out_models_take_the_place_of_the_shipped_one(tmp_path, capsys):
    save_model(with_threshold(load_model(), 1 - 1e-12), model_for("sim-posts", tmp_path))
    recall = []
    for more in ([], ["--held-out", str(tmp_path)]):
        accuracy.main([*more, "--items", "500", "--seeds", "1", "--only", "sim-posts", "eventlens"])
        recall += [float(row["Recall"]) for row in printed_rows(capsys)]
    assert recall[1] < recall[0] - 0.2


def test_every_real_set_is_scored_and_by_a_model_that_never_saw_it(tmp_path):
    assert {*LABELLED, *UNLABELLED} <= set(accuracy.SETS)
    for name in WEIGHTS:
        assert name.startswith(FOLDS[model_for(name, tmp_path).stem])


def test_embeddings_are_skipped_with_a_note_where_torch_is_missing(monkeypatch, capsys):
    monkeypatch.setattr(embeddings, "find_spec", lambda name: None)
    accuracy.main(["--only", "sim-account", "embeddings"])
    out, err = capsys.readouterr()
    assert not out and "needs torch" in err


def test_a_text_is_embedded_once(tmp_path, monkeypatch):
    asked = []

    def encode(texts):
        asked.extend(texts)
        return np.eye(embeddings.WIDTH, dtype=np.float32)[list(map(len, texts))]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(embeddings, "_encoder", lambda: encode)
    assert embeddings.embed(["fire", "", "fog", "fire"]).argmax(axis=1).tolist() == [4, 0, 3, 4]
    assert embeddings.embed(["flood", "fog"]).argmax(axis=1).tolist() == [5, 3]
    assert sorted(asked) == ["fire", "flood", "fog"]


@pytest.mark.parametrize("count", [1, 7, 1200])
def test_embeddings_link_each_row_to_the_nearest_earlier_one_in_the_window(count):
    rng = np.random.default_rng(count)
    rows = rows_at(rng.permutation(count).tolist(), user=["a"] * count)
    vectors = rng.normal(size=(count, 8))
    rows.meanings = vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = np.arange(count)
    for row in np.argsort(rows.time):
        age = rows.time[row] - rows.time
        cosines = vectors @ vectors[row] * ((age > 0) & (age <= 24))
        if cosines.max() >= 0.5:
            expected[row] = expected[cosines.argmax()]
    assert same_events(peers.embeddings(rows, days=1, cosine=0.5), expected)


def test_each_day_is_detected_alone():
    items = rows_at([0, 1, 2, 3, 24, 25, 26, 27], user=list("aabbabab")).items
    truth = items.select("id", event=pl.Series([0, 0, 1, 1, 2, 2, 3, 3]))
    ami = accuracy.daily_ami(datasets.Labelled(items, truth), lambda day: day["user"])
    assert ami == pytest.approx((1 - 0.5) / 2)


def test_shares_of_large_events_and_of_parted_replies():
    assert unlabelled.in_events_of_five(pl.Series([*[1] * 5, *[2] * 4, None])) == 0.5
    posts = pl.DataFrame({"id": list("abcd"), "reply_to": [None, "a", "b", "gone"]})
    assert unlabelled.parted_replies(posts, pl.Series([0, 0, 1, 2])) == 0.5


def test_confidence_is_set_against_the_precision_of_labelled_items():
    found = {"id": list("abcde"), "event": [0, 0, 0, 1, 1], "confidence": [*[0.65] * 3, 1, 1]}
    truth = pl.DataFrame({"id": list("abcd"), "event": list("xxyz")})
    assert confidence.by_bin([confidence.judge(truth, pl.DataFrame(found))]) == [
        ["0.6 to 0.7", "3", "75.0%", "0.650", f"{5 / 9:.3f}"],
        ["0.99 to 1.0", "1", "25.0%", "1.000", "1.000"],
    ]


def test_a_failed_process_is_never_timed(tmp_path):
    if not hasattr(speed.os, "wait4"):
        pytest.skip("the speed benchmark needs a Unix")
    with pytest.raises(SystemExit, match="absent"):
        speed.process("floor", tmp_path / "absent.csv")
