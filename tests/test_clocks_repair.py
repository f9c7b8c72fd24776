from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA
from eventlens.detection.clocks import repair_clocks
from eventlens.detection.clocks.matches import components
from eventlens.read.pictures.basic import unit
from eventlens.read.pictures.looks import Looks

NOON = datetime(2022, 6, 4, 12)
HOUR, DAY = 3600, 86_400
PHONE = "Apple iPhone 12"
LISBON = {"lat": 38.71, "lon": -9.14}  # UTC+1 in June.
MOMENTS = [0, 700, 1900, 8 * HOUR, 8 * HOUR + 900, DAY, DAY + 1300, DAY + 2000]


def shot(device, scene, seconds, **fields):
    return {"device": device, "scene": scene, "taken": NOON + timedelta(seconds=seconds)} | fields


def outing(device, error=0, start=0, scenes=0, **fields):
    dice = np.random.default_rng([*device.encode(), scenes])
    return [
        shot(device, scenes + scene, start + moment + error + int(dice.normal(0, 25)), **fields)
        for scene, moment in enumerate(MOMENTS)
    ]


def repair(shots, manual=None, copies=False, best=None):
    table = pl.DataFrame(shots, infer_schema_length=None).with_columns(
        id=pl.int_range(pl.len()).cast(pl.String)
    )
    items = pl.concat([SCHEMA.to_frame(), table], how="diagonal_relaxed").cast(dict(SCHEMA))
    scene = items["scene"].to_numpy()
    dice = np.random.default_rng(0)
    vectors = dice.normal(size=(scene.max() + 1, 64))[scene]
    vectors = unit(vectors + dice.normal(0, 0.25, vectors.shape))
    stack = scene if copies else np.arange(len(scene))
    cheap = vectors.__getitem__
    looks = Looks(scene >= 0, stack, cheap, best or cheap, "basic", "siglip" if best else "basic")
    return repair_clocks(items, looks, manual or {})


def offsets(shots, **options):
    return dict(repair(shots, **options).cameras.select("device", "seconds").drop_nulls().rows())


def about(seconds):
    return pytest.approx(seconds, abs=60)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(300, 10**8), st.sampled_from([-1, 1]), st.randoms())
def test_any_offset_is_found_in_any_row_order(size, sign, random):
    shots = outing(PHONE) + outing("right") + outing("wrong", sign * size)
    random.shuffle(shots)
    shifts = repair(shots).shift
    for one, shift in zip(shots, shifts, strict=True):
        assert shift == (about(-sign * size) if one["device"] == "wrong" else None)


def test_three_photos_are_enough_beside_a_phone_with_gps():
    since_1970 = int((NOON - datetime(1970, 1, 3, 5)).total_seconds())
    shots = [shot(PHONE, 0, 0, **LISBON), shot("late", 0, -57 * 60), shot("reset", 0, -since_1970)]
    assert offsets(shots) == {"late": 57 * 60, "reset": since_1970}


def test_the_majority_outvotes_one_phone():
    shots = outing(PHONE, 2 * HOUR) + outing("a") + outing("b") + outing("c")
    assert offsets(shots) == {PHONE: about(-2 * HOUR)}


def test_gps_outvotes_the_majority():
    fixed = [one | {"gps_time": one["taken"] - timedelta(hours=1)} for one in outing("z", **LISBON)]
    shots = fixed + outing("a", HOUR) + outing("b", HOUR) + outing(PHONE, HOUR)
    assert offsets(shots) == dict.fromkeys(["a", "b", PHONE], about(-HOUR))


def test_offsets_chain_through_a_camera_in_between():
    later = {"start": 3 * DAY, "scenes": 20}
    shots = outing(PHONE) + outing("b", HOUR) + outing("b", HOUR, **later)
    shots += outing("c", -400 * DAY, **later)
    assert offsets(shots) == {"b": about(-HOUR), "c": about(400 * DAY)}


def test_an_offset_holds_only_near_its_evidence():
    reset = {"start": 3 * DAY, "scenes": 20}
    alone = [shot("b", 50, -DAY), shot("b", 51, -30 * DAY), shot("b", 52, 700 * DAY)]
    shots = outing("b", 5 * HOUR) + alone + outing("b", **reset)
    shift = repair(shots + outing(PHONE) + outing(PHONE, **reset)).shift.to_list()
    assert shift == [about(-5 * HOUR)] * 9 + [None] * 26


@pytest.mark.parametrize("later", [3 * HOUR, DAY, 365 * DAY])
def test_a_second_visit_to_a_landmark_is_no_offset(later):
    shots = [shot(PHONE, 0, 50 * n, **LISBON) for n in range(8)]
    assert offsets(shots + [shot("b", 0, later + 50 * n) for n in range(8)]) == {}


def test_the_same_tour_at_another_pace_is_no_offset():
    dice = np.random.default_rng(0)
    for _ in range(20):
        shots = [
            shot(device, scene, start + int(time))
            for device, start in ((PHONE, 0), ("b", 9 * DAY))
            for scene, time in enumerate(dice.uniform(300, 1200, 5).cumsum())
        ]
        assert offsets(shots) == {}


@pytest.mark.parametrize("hours", [[9], [8, 13, 19]])
def test_a_daily_routine_is_no_offset(hours):
    dice = np.random.default_rng(0)
    shots = [
        shot(PHONE if day < 10 else "b", scene, day * DAY + hour * HOUR + int(dice.normal(0, 60)))
        for day in range(20)
        for scene, hour in enumerate(hours)
    ]
    assert offsets(shots) == {}


def test_copies_and_far_places_are_no_evidence():
    shots = outing("a", user="ann") + outing("a", DAY, user="bob")
    assert offsets(shots)
    assert offsets(shots, copies=True) == {}
    assert offsets(outing(PHONE, **LISBON) + outing("b", DAY, lat=48.0, lon=2.0)) == {}


def test_the_network_sees_few_rows_and_can_refuse():
    asked = []

    def all_different(rows):
        asked.extend(rows)
        return np.eye(100, dtype=np.float32)[rows]

    assert offsets(outing(PHONE) + outing("b"), best=all_different) == {}
    assert not asked
    assert offsets(outing(PHONE) + outing("b", HOUR), best=all_different) == {}
    assert 0 < len(asked) <= 32


def test_fresh_gps_times_correct_a_clock_and_stale_ones_do_not():
    def fixes(error, ages):
        utc = NOON - timedelta(hours=1)
        return [
            shot("a", n, 400 * n + error, gps_time=utc + timedelta(seconds=400 * n - age), **LISBON)
            for n, age in enumerate(ages)
        ]

    assert offsets(fixes(1000, [0, 2, 300, 1, 0])) == {"a": about(-1000)}
    assert offsets(fixes(0, [900 + 400 * n for n in range(5)])) == {}
    assert offsets(fixes(0, [200, 340, 500, 260, 700])) == {}
    assert offsets(fixes(-DAY, [0] * 5)) == {}


def test_manual_offsets_win_and_the_closest_name_counts():
    shots = outing(PHONE) + outing("EOS", HOUR, user="Ann") + outing("D90", user="Ann")
    manual = {"ann": timedelta(minutes=1), "ANN / eos": timedelta(0), PHONE: timedelta(0)}
    cameras = repair(shots, manual).cameras
    assert cameras.select("camera", "seconds", "manual").rows() == [
        ("Ann/D90", 60, True),
        ("Ann/EOS", 0, True),
        (PHONE, 0, True),
    ]


def test_others_follow_a_camera_set_by_hand():
    found = offsets(outing("a") + outing("b"), manual={"a": timedelta(hours=2)})
    assert found == {"a": 2 * HOUR, "b": about(2 * HOUR)}


def test_an_unknown_camera_is_refused_with_the_known_names():
    with pytest.raises(InputError, match=r"'Cannon'.*'Canon'"):
        repair(outing("Canon"), {"Cannon": timedelta(hours=1)})


@pytest.mark.parametrize("fields", [{"taken": None}, {"device": None}, {"precision": "day"}])
def test_items_without_a_clock_are_left_alone(fields):
    assert offsets([one | fields for one in outing(PHONE) + outing("b", HOUR)]) == {}


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1))
def test_components_match_a_plain_search(edges):
    groups = [{node} for node in range(12)]
    for a, b in edges:
        joined = groups[a] | groups[b]
        groups = [joined if node in joined else group for node, group in enumerate(groups)]
    assert components(12, *np.array(edges).T).tolist() == [min(group) for group in groups]


def test_minutes_are_found_in_long_scenes_that_were_shot_in_step():
    shots = [
        shot(device, scene, scene * 9 * HOUR + 420 * n + lag)
        for device, lag in ((PHONE, 0), ("right", 40), ("wrong", 270))
        for scene in range(4)
        for n in range(7)
    ]
    assert offsets(shots) == {"wrong": about(-270)}
