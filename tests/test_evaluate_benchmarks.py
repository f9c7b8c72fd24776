from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from benchmarks import accuracy, datasets, peers, speed

NOON = datetime(2020, 6, 1, 12)


def rows_at(hours, **columns):
    taken = [NOON + timedelta(hours=hour) for hour in hours]
    items = pl.DataFrame({"id": range(len(hours)), "taken": taken, **columns})
    return peers.Rows(datasets.load_items(items).sort("id"))


def same_events(found, expected):
    return adjusted_rand_score(found, expected) == 1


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
    assert accuracy.festival_share(items, items["event"]) == 0.75


def test_the_accuracy_command_prints_a_row_for_each_choice(capsys):
    accuracy.main(["--items", "500", "--seeds", "1", "--only", "sim-photos", "user-gap"])
    _, _, row = capsys.readouterr().out.strip().splitlines()
    name, method, f1, _, cross_user, *_ = (cell.strip() for cell in row.strip("|").split("|"))
    assert (name, method, cross_user) == ("sim-photos", "user-gap", "0.000")
    assert 0.3 < float(f1) < 1


def test_a_failed_process_is_never_timed(tmp_path):
    if not hasattr(speed.os, "wait4"):
        pytest.skip("the speed benchmark needs a Unix")
    with pytest.raises(SystemExit, match="absent"):
        speed.process("floor", tmp_path / "absent.csv")
