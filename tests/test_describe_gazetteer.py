import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.base import cache, gazetteer
from eventlens.base.ranks import find_best
from eventlens.base.text.fingerprints import fingerprint


def look_up(lat, lon):
    town, far = gazetteer.find_towns(np.array([lat], float), np.array([lon], float))
    return (
        None
        if town[0] < 0
        else "near " * int(far[0]) + gazetteer.load_towns()["name"][int(town[0])]
    )


@pytest.mark.parametrize(
    ("lat", "lon", "expected"),
    [
        (45.778, 4.828, "Lyon"),
        (45.731, 4.948, "Lyon"),
        (48.8867, 2.3431, "Paris"),
        (48.8049, 2.1204, "Versailles"),
        (51.556, -0.2796, "London"),
        (40.758, -73.9855, "New York City"),
        (40.7357, -74.1724, "Newark"),
        (37.8044, -122.2712, "Oakland"),
        (35.6595, 139.7005, "Tokyo"),
        (-33.8568, 151.2153, "Sydney"),
        (48.5725, 7.8156, "Kehl"),
        (45.9237, 6.8694, "Chamonix-Mont-Blanc"),
        (78.6, 15.6, "near Longyearbyen"),
        (30, -40, None),
        (90, 0, None),
        (-90, 180, None),
    ],
)
def test_the_place_a_person_would_name(lat, lon, expected):
    assert look_up(lat, lon) == expected


def test_the_date_line_is_no_border():
    assert look_up(-16.5, 179.999) is not None
    assert look_up(-16.5, 179.999) == look_up(-16.5, -179.999) == look_up(-16.5, 180)


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_the_grid_finds_a_town_exactly_when_one_is_near(lat, lon):
    point = gazetteer.to_points(np.array([lat]), np.array([lon]))
    nearest = np.linalg.norm(gazetteer.load_towns()["point"].to_numpy() - point, axis=1).min()
    assert (look_up(lat, lon) is not None) == (nearest < gazetteer.NEAR_KM)


@pytest.fixture
def builds(monkeypatch, tmp_path):
    made = []
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(
        gazetteer, "_build_towns", lambda: made.append(1) or pl.DataFrame({"a": [1]})
    )
    return made


def test_the_cache_is_written_once_and_rebuilt_when_damaged(builds, tmp_path):
    load = gazetteer.load_towns.__wrapped__
    assert load().height == load().height == len(builds) == 1
    (cached,) = (tmp_path / "eventlens").iterdir()
    cached.write_bytes(cached.read_bytes()[:40])
    assert load().height == load().height == 1
    assert len(builds) == 2


def test_an_unwritable_cache_folder_is_no_error(builds, tmp_path):
    (tmp_path / "eventlens").write_text("a file in the folder's place")
    assert gazetteer.load_towns.__wrapped__().height == 1


@given(st.text(), st.text())
def test_fingerprints_of_parts_give_that_of_the_whole(a, b):
    value, shift = fingerprint(pl.Series([a, b, a + b]))
    assert (int(value[0]) * int(shift[1]) + int(value[1])) % 2**64 == value[2]


@given(st.lists(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)))), st.integers(1, 4))
def test_the_best_entries_match_a_plain_sort(groups, most):
    flat = np.array([entry for group in groups for entry in group], int).reshape(-1, 2)
    best = find_best(np.cumsum([0, *map(len, groups)]), flat[:, 0], flat[:, 1], most)
    for g, group in enumerate(groups):
        expected = sorted((entry for entry in group if entry[0]), key=lambda e: (-e[0], e[1]))
        found = flat[best.entries[best.starts[g] : best.starts[g + 1]]]
        assert list(map(tuple, found)) == expected[:most]
