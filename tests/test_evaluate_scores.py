import gzip
from itertools import combinations
from statistics import mean

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import f1_score, normalized_mutual_info_score

from eventlens.base.errors import InputError
from eventlens.evaluate.scores import score, score_classes
from eventlens.present.export import write_table

TRUTH, PREDICTED = "aaaabbbc", "xxxyyyzz"
EXAMPLE_F1 = 0.675641


def table(labels, **columns):
    return pl.DataFrame({"id": range(1, len(labels) + 1), "event": list(labels), **columns})


def pairwise_f1(truth, predicted, pairs):
    true = {(a, b) for a, b in pairs if truth[a] == truth[b]}
    found = {(a, b) for a, b in pairs if predicted[a] == predicted[b]}
    return 2 * len(true & found) / (len(true) + len(found)) if true or found else None


def precision(truth, predicted):
    cells = list(zip(truth, predicted, strict=True))
    return mean(cells.count(cell) / predicted.count(cell[1]) for cell in cells)


def test_the_official_worked_example():
    scores = score(table(TRUTH), table(PREDICTED), shuffles=3000)
    assert (scores.precision, scores.recall) == approx((17 / 24, 31 / 48))
    assert (scores.f1, scores.nmi) == approx((EXAMPLE_F1, 0.546883), abs=1e-6)
    assert scores.pairwise_f1 == 0.5
    assert scores.divergence == approx(0.123176, abs=0.005)
    assert (scores.items, scores.true_events, scores.predicted_events) == (8, 3, 3)


@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from(["u", "v", "w", None])),
        min_size=1,
        max_size=25,
    )
)
def test_measures_match_their_definitions(rows):
    truth, predicted, users = zip(*rows, strict=True)
    scores = score(table(truth), table(predicted, user=users))
    pairs = list(combinations(range(len(rows)), 2))
    across = [(a, b) for a, b in pairs if users[a] and users[b] and users[a] != users[b]]
    overall = pairwise_f1(truth, predicted, pairs)
    assert scores.precision == approx(precision(truth, predicted))
    assert scores.recall == approx(precision(predicted, truth))
    assert scores.nmi == approx(normalized_mutual_info_score(truth, predicted), abs=1e-9)
    assert scores.pairwise_f1 == approx(1 if overall is None else overall)
    assert scores.cross_user_f1 == approx(pairwise_f1(truth, predicted, across))
    assert score(table(truth).reverse(), table(predicted, user=users).reverse()) == scores


def test_an_empty_predicted_event_is_a_single():
    assert score(table("abc"), table([None, "", " "])).f1 == 1


def test_extras_unlabelled_items_and_later_labels_are_ignored():
    truth = pl.concat([table([*TRUTH, None]), table("zz")])
    predicted = pl.concat([table(PREDICTED + "xxx"), table("qr")])
    assert score(truth, predicted) == score(table(TRUTH), table(PREDICTED))


def test_a_float_column_holds_the_same_ids():
    assert score(table(TRUTH).cast({"id": pl.Float64}), table(TRUTH)).f1 == 1


@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [
        (table(TRUTH), table("xxx"), "lacks 5 of the 8 items.*'4'"),
        (table(TRUTH).clear(), table("x"), "no item has a label"),
        (table(TRUTH).rename({"event": "colour"}), table("x"), "Found the columns.*colour"),
        (table("ab").with_columns(id=pl.Series([1, None])), table("x"), "row 2 .* no id"),
        (table("a"), table("xy", source=["p", "q"]).with_columns(id=1), "several sources"),
    ],
)
def test_refusals_name_the_cause(truth, predicted, message):
    with pytest.raises(InputError, match=message):
        score(truth, predicted)


@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("official.txt", "", "{0} {1}\n"),
        ("official", "", "{0} {1}\n"),
        ("official.csv", "\ufeff", "{0}  {1} \r\n\r\n"),
        ("official.txt.gz", "", "{0} {1}\n"),
        ("second-label.txt", "", "{0} {1} other\n"),
        ("tabs.tsv", "", "{0}\t{1}\n"),
        ("bare.csv", "", "{0},{1}\n"),
        ("spaces.txt", "cluster photo_id\n", "{1} {0}\n"),
        ("sed.csv", "cluster\tdocument_id\n", "{1}\t{0}\n"),
        ("usual.csv", "Photo ID,Event\n", "{0},{1}\n"),
        ("excel.csv", "\ufeffEVENT_ID;ID\r\n", "{1};{0}\r\n"),
        ("titled.csv", "Labels\n\nid,event\n", "{0},{1}\n"),
    ],
)
def test_label_files_as_people_save_them(tmp_path, name, header, line):
    content = (header + "".join(line.format(*row) for row in table(TRUTH).rows())).encode()
    path = tmp_path / name
    path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert score(path, table(PREDICTED)).f1 == approx(EXAMPLE_F1, abs=1e-6)


def test_an_unknown_header_is_not_scored_as_an_item(tmp_path):
    path = tmp_path / "truth.txt"
    path.write_text("picture occasion\n1 a\n2 a\n")
    with pytest.raises(InputError, match="picture"):
        score(path, path)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_exported_items_are_a_prediction(tmp_path, suffix):
    path = tmp_path / f"items.{suffix}"
    write_table(table([1, 1, 1, 2, 2, 2, 3, 3], user=list("uvuvuvuv"), title=["a, b"] * 8), path)
    scores = score(table(TRUTH), path)
    assert scores.f1 == approx(EXAMPLE_F1, abs=1e-6)
    assert scores.cross_user_f1 == approx(6 / 11)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent"):
        score(tmp_path / "absent.txt", table("a"))


@given(content=st.binary(max_size=40) | st.text('idevnt12 ,;\t\n"', max_size=40).map(str.encode))
def test_any_file_is_scored_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("fuzz") / "labels.txt"
    path.write_bytes(content)
    try:
        scores = score(path, path)
    except InputError as error:
        assert "labels.txt" in str(error)
    else:
        assert scores.f1 == 1


def test_the_official_example_of_event_types():
    truth = ["concert"] * 3 + ["sports"] * 2 + ["no_event"] * 3
    predicted = ["concert"] * 2 + ["sports"] * 2 + ["non_event"] * 3 + ["Concert"]
    scores = score_classes(table(truth), table(predicted))
    assert scores.class_f1 == approx({"concert": 2 / 3, "sports": 0.5, "non_event": 2 / 3})
    assert (scores.f1, scores.event_f1) == approx((0.6111, 0.7333), abs=1e-4)


def test_one_type_for_everything_is_no_better_than_chance():
    scores = score_classes(table("aab"), table("aaa"))
    assert scores.class_f1 == {"a": 0.8, "b": 0}
    assert scores.divergence == approx(0)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_class_f1_matches_scikit_learn(rows):
    truth, predicted = zip(*rows, strict=True)
    expected = f1_score(truth, predicted, labels=sorted(set(truth)), average="macro")
    assert score_classes(table(truth), table(predicted)).f1 == approx(expected)


def test_the_sed_2013_truth_file(real_data):
    path = real_data / "sed2013" / "truth.csv"
    scores = score(path, path)
    assert (scores.items, scores.true_events, scores.f1) == (1799, 26, 1)
