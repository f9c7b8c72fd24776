"""Offsets that right clocks could have caused are listed, and not applied."""

import shlex
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags

import eventlens
from eventlens.base.offsets import parse_offset
from eventlens.evaluate.simulator import paint
from eventlens.evaluate.simulator.trips import _exif, _fix
from tests.test_clocks_repair import DAY, HOUR, NOON, PHONE, about, offsets, outing, repair, shot

PROGRAMME = [0, 640, 1850, 2800, 4150, 4700]
PIXEL, CAMERA = "Google Pixel 7", "Canon EOS 80D"


def performance(device, start=0, interval=0, **fields):
    dice = np.random.default_rng([*device.encode()])
    return [
        shot(device, n, start + at + interval * (n > 2) + int(dice.normal(0, 15)), **fields)
        for n, at in enumerate(PROGRAMME)
    ]


def trusted(**options):
    return performance(PHONE, utc_offset=60, **options)


@given(
    st.integers(HOUR + 300, 1000 * DAY),
    st.sampled_from([-1, 1]),
    st.sampled_from([PIXEL, CAMERA]),
    st.sampled_from([0, 3 * HOUR]),
)
def test_a_second_performance_is_only_a_possible_offset(later, sign, device, interval):
    found = repair(trusted(interval=interval) + performance(device, sign * later, interval))
    assert found.shift.count() == 0
    [(seconds, items, evidence)] = found.cameras.select("seconds", "items", "evidence").rows()
    assert (seconds, items) == (None, len(PROGRAMME))
    assert evidence.startswith("possible ")
    assert parse_offset(shlex.split(evidence)[-1].rpartition("=")[2]) == about(-sign * later)


@pytest.mark.parametrize("error", [600, -1800, HOUR, HOUR + 60])
def test_one_occasion_moves_a_camera_by_an_hour_at_most_and_no_phone(error):
    [seconds] = offsets(trusted() + performance(CAMERA, error)).values()
    assert seconds == about(-min(error, HOUR)) and abs(seconds) <= HOUR
    assert offsets(trusted() + performance(PIXEL, error)) == {}


def test_one_occasion_repairs_a_clock_that_cannot_be_right():
    error = -(NOON.year - 1985) * 365 * DAY
    assert offsets(trusted() + performance(CAMERA, error)) == {CAMERA: about(-error)}


def test_a_crowd_at_the_matinee_does_not_move_the_evening():
    matinee = trusted() + performance("a") + performance("b")
    assert offsets(matinee + performance(PIXEL, 5 * HOUR) + performance(CAMERA, 5 * HOUR)) == {}


@pytest.mark.parametrize("later", [22 * HOUR, 7 * DAY, 2 * HOUR + 600])
def test_a_phone_is_wrong_only_by_time_zones(later):
    assert offsets(outing(PHONE, later) + outing("a") + outing("b") + outing("c")) == {}


def test_one_peer_outvotes_a_phone_only_if_it_was_checked():
    shots = outing(PHONE) + outing(PIXEL, 2 * HOUR)
    assert offsets(shots) == {}
    assert offsets(shots, manual={PHONE: timedelta(0)}) == {PHONE: 0, PIXEL: about(-2 * HOUR)}


@pytest.mark.slow
@pytest.mark.parametrize("devices", [(PHONE, PIXEL), ("a", "b")])
def test_chance_likenesses_on_an_exact_schedule_move_nothing(devices):
    for seed in range(20):
        dice = np.random.default_rng(seed)
        shots = [
            shot(devices[occasion % 2], int(dice.integers(20)), occasion * 22 * HOUR + 600 * n)
            for occasion in range(14)
            for n in range(6)
        ]
        assert offsets(shots) == {}, seed


@pytest.mark.slow
def test_the_listed_option_applies_the_offset(tmp_path):
    folder, store = tmp_path / "photos", tmp_path / "store"
    for view, one in enumerate(performance(PHONE) + performance(PIXEL, 5 * HOUR)):
        path = folder / ("Anna" if one["device"] == PHONE else "Ben's") / f"{view}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        exif = _exif(*one["device"].split(" ", 1), one["taken"])
        exif[ExifTags.IFD.GPSInfo] = dict(list(_fix(np.array([35.0, 135.8]), NOON).items())[:4])
        paint(one["scene"], view).save(path, exif=exif)
    collection = eventlens.Collection(store)
    collection.add(folder, vision="basic")
    assert collection.events().height == 2
    cameras = collection.cameras()
    assert (cameras["seconds"].count(), cameras["items"].sum()) == (0, 12)
    [evidence] = cameras["evidence"].drop_nulls()
    camera, _, offset = shlex.split(evidence.partition("--clock")[2])[0].rpartition("=")
    assert eventlens.detect(folder, vision="basic", clocks={camera: offset}).events.height == 1
