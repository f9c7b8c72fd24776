from datetime import datetime

import numpy as np
import polars as pl
import pytest
from PIL import ExifTags

import eventlens
from benchmarks.clocks import run_trip, shapes
from eventlens.evaluate.simulator import paint
from eventlens.evaluate.simulator.pictures import KINDS
from eventlens.evaluate.simulator.trips import _exif, _fix
from eventlens.read.pictures.basic import describe


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"painter": shapes, "gps": False}])
def test_the_clocks_of_a_trip_are_repaired(options):
    cameras, _ = run_trip(77, occasions=4, **options)
    assert cameras.filter("wrong")["left"].to_list() == [pytest.approx(0, abs=120)] * 3
    assert cameras.filter(~pl.col("wrong"))["left"].to_list() == [0]


@pytest.mark.slow
@pytest.mark.parametrize("gps", [True, False])
def test_a_trip_has_one_event_per_occasion(gps):
    _, events_right = run_trip(78, occasions=4, gps=gps)
    assert events_right


@pytest.mark.parametrize("kind", KINDS)
def test_views_of_a_scene_are_alike_and_no_copies(kind):
    one, again, view, other = (
        paint(scene, view, (150, 200), kind) for scene, view in [(1, 0), (1, 0), (1, 1), (2, 0)]
    )
    assert one.size == (150, 200)
    assert np.array_equal(one, again)
    assert not np.array_equal(one, view)
    assert describe(one) @ describe(view) > describe(one) @ describe(other)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["meetups/photos", "camera-files"])
def test_unrelated_real_photos_cause_no_correction(real_data, folder):
    assert eventlens.detect(real_data / folder, vision="basic").cameras.is_empty()


def test_three_photos_of_one_scene_are_one_event(tmp_path):
    afternoon = datetime(2023, 5, 6, 14)
    times = [afternoon, datetime(2023, 5, 6, 13, 3), datetime(1970, 1, 2, 3, 4, 5)]
    for view, taken in enumerate(times):
        exif = _exif("Maker", f"Model {view}", taken)
        if view == 0:
            exif[ExifTags.IFD.GPSInfo] = _fix(np.array([35.0, 135.8]), taken)
        paint(5, view).save(tmp_path / f"{view}.jpg", exif=exif)
    items = eventlens.detect(tmp_path, vision="basic").items
    assert items["taken"].to_list() == [afternoon] * 3
    assert set(items["taken_raw"]) == set(times)
    assert items["event"].n_unique() == 1
