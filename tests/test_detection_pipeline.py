"""What holds for any item table: labels, invariance, calibration and explanations."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA
from eventlens.base.settings import Settings
from eventlens.base.text.words import index_words
from eventlens.detection.calibration import calibrate
from eventlens.detection.candidates import find_candidates
from eventlens.detection.explain import weigh_link
from eventlens.detection.model import between_users, load_model, probability
from eventlens.detection.pipeline import find_events
from eventlens.detection.rounds import run_rounds
from eventlens.detection.usage import WEIGHT
from eventlens.detection.world import build_world, prepare
from eventlens.evaluate.simulator import simulate, simulate_posts
from eventlens.read import read

NOON = datetime(2015, 6, 12, 12, 0, 7)
TIMES = [None, NOON, NOON + timedelta(minutes=20), NOON + timedelta(days=1)]
TIMES += [datetime(1, 1, 2), datetime(1970, 1, 1), datetime(9999, 12, 31, 23, 59, 59)]
CHOICES = {
    "user": [None, "ann", "bob"],
    "taken": TIMES,
    "precision": ["time", "time", "day", "month", "year"],
    "utc_offset": [None, -720, 840],
    "uploaded": TIMES[:4],
    "lat": [None, 45.0, 90.0, -90.0],
    "lon": [4.0, 180.0, -180.0],
    "title": [None, "jazz night", "花火", "?"],
    "tags": [None, "jazz", "jazz,lyon", "lastfm:event=1"],
    "device": [None, "phone"],
}
ROW = st.fixed_dictionaries({name: st.sampled_from(values) for name, values in CHOICES.items()})


def table(rows):
    col = pl.col
    return pl.DataFrame(rows, SCHEMA).with_columns(
        pl.when(col("taken").is_not_null()).then(col("precision").fill_null("time")),
        pl.when(col("taken").is_not_null()).then("utc_offset"),
        pl.when(col("lat").is_not_null()).then("lon"),
        source=pl.lit("test"),
    )


def members(items, **options):
    return find_events(items, index_words(items), Settings(**options)).members


def material(items):
    return prepare(items, index_words(items), True)


def check_order_and_ids_play_no_part(items):
    order = np.random.default_rng(0).permutation(items.height)
    shuffled = items[order].with_columns(id=pl.int_range(pl.len()).cast(pl.String))
    expected, found = members(items)[order], members(shuffled)
    # Rows that are exact copies may swap their labels, and sums of floats differ in the last bit.
    rows = (shuffled.drop("id").hstack(one.drop("confidence")).rows() for one in (found, expected))
    assert sorted(map(repr, next(rows))) == sorted(map(repr, next(rows)))
    assert np.allclose(*(one["confidence"].drop_nulls().sort() for one in (found, expected)))
    return shuffled, found


@pytest.fixture(scope="module")
def photos():
    return read([simulate(4000, seed=1001).items]).items


@given(st.lists(ROW, max_size=8))
def test_odd_tables_get_one_label_per_dated_row_in_any_order(rows):
    items, found = check_order_and_ids_play_no_part(table(rows))
    real = (pl.col("taken") != datetime(1970, 1, 1)).fill_null(False)
    dated = items.select(real | pl.col("uploaded").is_not_null()).to_series()
    for column in found:
        assert column.is_not_null().to_list() == dated.to_list()
    events = set(found["event"].drop_nulls())
    assert events == set(range(len(events)))
    assert found.select("burst", "event").n_unique() == found["burst"].n_unique()


@settings(max_examples=25)
@given(st.lists(ROW, min_size=1, max_size=8))
def test_times_in_effect_stay_in_the_calendar(rows):
    assert members(table(rows))["time"].dt.year().is_between(1, 9999).all()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], []),
        ([{}], [None]),
        ([{"title": "jazz", "user": "ann"}] * 2, [None, None]),
        ([{"taken": NOON}], [0]),
        ([{"uploaded": NOON}, {}], [0, None]),
        ([{"taken": NOON}] * 2, [0, 0]),
        ([{"taken": datetime(9999, 12, 31)}, {"taken": datetime(1, 6, 1)}], [1, 0]),
    ],
)
def test_degenerate_tables(rows, expected):
    assert members(table(rows))["event"].to_list() == expected


def test_row_order_and_ids_play_no_part_in_a_calibrated_collection(photos):
    assert find_events(photos, index_words(photos)).calibration["decoy_worlds"]
    _, found = check_order_and_ids_play_no_part(photos)
    assert not any(found.null_count().row(0))
    assert found["confidence"].is_between(0, 1).all()
    assert found.select("event", "confidence").n_unique() == found["event"].n_unique()


def test_row_order_and_ids_play_no_part_in_posts():
    check_order_and_ids_play_no_part(read([simulate_posts(1000, seed=1001).items]).items)


@pytest.mark.parametrize("user", ["ann", None])
def test_machine_tags_turned_off_leave_no_trace(user):
    rows = [{"user": user, "taken": NOON + timedelta(minutes=20 * n)} for n in range(2)]
    tagged = [row | {"tags": f"lastfm:event={n}"} for n, row in enumerate(rows)]
    assert members(table(tagged), machine_tags=False).equals(members(table(rows)))


@pytest.mark.parametrize("returns", [52, 120])
def test_words_of_a_daily_photographer_keep_a_positive_weight(returns):
    tags = ",".join(f"word{a}{b}" for a in "abcdefgh" for b in "abcdefgh")
    rows = [
        {"user": "ann", "taken": NOON + timedelta(hours=20 * n), "tags": None if n % 3 else tags}
        for n in range(3 * returns)
    ]
    weights = build_world(material(table(rows))).weights
    assert weights[:, WEIGHT].min() > 0
    assert weights.min() >= 0


def test_candidates_stay_bounded_when_everyone_shares_a_minute_place_and_tag():
    count = 100_000
    one = table([{"taken": NOON, "uploaded": NOON + timedelta(minutes=90), "tags": "eclipse"}])
    items = one[np.zeros(count, int)].with_columns(
        user=pl.int_range(count).cast(pl.String), lat=45.0, lon=4.0
    )
    pairs = find_candidates(build_world(material(items)))
    assert len(np.unique(pairs)) == count
    assert len(pairs) <= 15 * count


def test_calibration_lowers_the_odds_of_chance_links():
    """Strangers with the same words at the same few spots, at random times, and a rash prior."""
    rng, count = np.random.default_rng(0), 3000
    rows = [
        {
            "user": f"u{rng.integers(600)}",
            "taken": NOON + timedelta(seconds=int(rng.integers(140 * 86_400))),
            "lat": 45 + spot / 50,
            "lon": 4.0,
            "tags": f"sight{'abcdef'[spot]},view{'abcdef'[spot]}",
        }
        for spot in rng.integers(6, size=count)
    ]
    strangers, prior = material(table(rows)), load_model()
    first = next(run_rounds(build_world(strangers), prior))
    x = first.features(np.arange(len(first.pairs)))
    x = x[between_users(x)]
    *hidden, last = (layer.copy() for layer in prior.network.layers)
    last[-1] += 1 - np.quantile(prior.log_odds(x), 0.9)
    rash = replace(prior, network=replace(prior.network, layers=[*hidden, last]))
    model, record = calibrate(strangers, rash)
    assert record["held_out_gain"] > 1
    unbarred = replace(model, bar=0.0)
    assert (unbarred.log_odds(x) > 0).sum() < 0.5 * (rash.log_odds(x) > 0).sum()


def test_explanations_agree_with_detection_and_add_up(photos):
    words, found = index_words(photos), members(photos).with_row_index("row").sort("time", "row")
    col, kinds = pl.col, []
    steps = found.select(
        "row", *(col(c).diff() == 0 for c in ("event", "burst")), b=col("row").shift()
    )
    for a, same_event, same_burst, b in steps[1:].unique(["event", "burst"], keep="last").rows():
        told = weigh_link(photos, words, a, b, Settings())
        assert (told.linked, told.same_burst) == (same_event, same_burst)
        assert f"{told.probability:.0%}" in told.reason
        kinds.append((same_event, same_burst))
    assert len(kinds) == 3


@pytest.mark.parametrize("hours", [0.2, 5, 30])
def test_weights_add_up_to_the_odds_that_detection_used(hours):
    fields = {"tags": "jazz,vienne", "lat": 45.5, "lon": 4.9}
    later = NOON + timedelta(hours=hours)
    items = table(
        [{"user": "ann", "taken": NOON} | fields, {"user": "bob", "taken": later} | fields]
    )
    (odds,) = next(run_rounds(build_world(material(items)), load_model())).odds
    told = weigh_link(items, index_words(items), 0, 1, Settings())
    assert told.signals["weight"].sum() == pytest.approx(odds, abs=0.01)
    assert told.probability == pytest.approx(probability(odds), abs=0.01)
    assert "calibration" not in told.signals["signal"]
    assert "jazz" in told.signals.filter(signal="words")["evidence"].item()


@settings(max_examples=25)
@given(st.lists(ROW, min_size=2, max_size=5), st.booleans())
def test_any_two_items_can_be_explained(rows, machine_tags):
    items = table(rows)
    a, b = members(items, machine_tags=machine_tags)["event"][:2]
    told = weigh_link(items, index_words(items), 0, 1, Settings(machine_tags=machine_tags))
    assert told.linked == (None if None in (a, b) else a == b)
    assert told.signals["weight"].is_finite().all()


def test_bad_requests_are_refused():
    with pytest.raises(InputError, match="auto"):
        Settings(method="magic")
