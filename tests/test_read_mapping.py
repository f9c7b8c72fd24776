"""Places and times in their many forms, columns with new names, encodings and damage."""

import io
import random
import struct
import unicodedata
from datetime import date, datetime

import polars as pl
import pytest
from typer.testing import CliRunner

from eventlens.base.errors import InputError
from eventlens.base.settings import Settings
from eventlens.read import isolation, read
from eventlens.read.combine import combine
from eventlens.read.months import MONTHS, in_english
from eventlens.read.pieces import cut, total

EVENING = datetime(2019, 7, 14, 21, 40)
WHEN = str(EVENING)
TOKYO = {"lat": [35.7], "lon": [139.7]}


def reading(table, **options):
    return read([pl.DataFrame(table)], Settings(**options))


def saved(folder, content, **options):
    path = folder / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read([path], Settings(**options))


@pytest.mark.parametrize(
    "place",
    [
        {"location": "48.5, -2.25"},
        {"spot": "(48.5 -2.25)"},
        {"gps": "48,5; -2,25"},
        {"coords": "48.5,-2.25,31.0"},
        {"Lng/Lat": "-2.25 48.5"},
        {"position (lon, lat)": "-2.25,48.5"},
        {"coordinates": [-2.25, 48.5]},
        {"the_geom": "SRID=4326;POINT Z (-2.25 48.5 12)"},
        {"geometry": struct.pack("<BIdd", 1, 1, -2.25, 48.5)},
        {"shape": '{"type": "Point", "coordinates": [-2.25, 48.5]}'},
        {"where": "{'lng': -2.25, 'lat': 48.5}"},
        {"where": "geo:48.5,-2.25;u=10"},
        {"where": "+48.5000-002.2500+031.000/"},
        {"where": "48°30'00\"N 2°15'00\"W"},
        {"where": "2.25 W, 48.5 N"},
        {"GPSPosition": "48 deg 30' 0.00\" N, 2 deg 15' 0.00\" W"},
        {"pin": "https://maps.example/?q=48.5,-2.25"},
        {"wkt": "MULTIPOINT ((-2.25 48.5))"},
        {"lat": "48.5", "lon": "(2.25)"},
        {"lat": "48.5", "lon": "2.25-"},
        {"x": -2.25, "y": 48.5},
        {"POINT_X": "-2.25", "POINT_Y": "48.5"},
        {"photo_lat": 48.5, "photo_lng": -2.25},
        {"Breite": "48,5", "Länge": "-2,25"},
    ],
    ids=str,
)
def test_forms_of_a_place(place):
    found = reading({"date": [WHEN]} | {name: [value] for name, value in place.items()})
    assert found.items.select("lat", "lon").row(0) == (48.5, -2.25)
    assert found.problems.is_empty()
    assert not found.inputs[0].unused


def test_a_longitude_beyond_90_shows_the_order():
    found = reading({"date": [WHEN] * 2, "pos": ["139.7, 35.7", "2.35, 48.85"]}).items
    assert found["lat"].to_list() == [35.7, 48.85]


@pytest.mark.parametrize(
    "other",
    [{"x": 40, "y": 30}, {"x": 0.4, "y": 0.3}, {"x": 651_000.5, "y": 6_862_000.5}],
    ids=["pixels", "shares", "metres"],
)
def test_what_is_not_in_degrees_is_named_and_not_used(other):
    found = reading({"date": [WHEN]} | {name: [value] for name, value in other.items()})
    assert found.items["lat"].count() == 0
    assert found.inputs[0].unused == {"x": "place", "y": "place"}


@pytest.mark.parametrize(
    "time",
    [
        {"date": ["201907142140"]},
        {"date": [201907142140]},
        {"date": ["20190714214000000"]},
        {"date": ["20190714 2140"]},
        {"date": ["190714214000"]},
        {"date": ["1907142140"]},
        {"date": ["2019年7月14日 21時40分"]},
        {"date": ["2019-07-14T12:40:00Z"], "timezone": [9]},
        {"date": ["2019-07-14T12:40:00Z"], "offset": ["+09:00"]},
        {"date": ["20190714"], "time": ["2140"]},
        {"date": ["dimanche 14 juillet 2019 à 21 h 40"]},
        {"date": ["So., 14. Juli 2019 um 21:40 Uhr"]},
        {"date": ["14 de julio de 2019, 21:40"]},
        {"date": ["14 июля 2019 г., 21:40"]},
        {"date": ["14-lug-19 21:40"]},
        {"date": ["14.7.2019 21.40"]},
        {"Year": [2019], "Month": [7], "Day": [14], "Hour": [21], "Minute": [40]},
        {"Datum": ["14.07.2019"], "Uhrzeit": ["21:40"]},
        {"time_utc": ["2019-07-14 12:40"], **TOKYO},
        {"date": ["2019-07-14"], "Time (GMT)": ["12:40"], **TOKYO},
        {"date": ["2019-07-14 12:40"], "tz": ["utc"], **TOKYO},
        {"date": ["2019-07-14T12:40:00Z"], "timezone": ["Asia/Tokyo"]},
        {"date": [WHEN], "timezone": ["Asia/Tokyo"], **TOKYO},
        {"date": [WHEN], "zone": ["North"]},
        {"user_joined": ["2010-01-01 10:00"], "seen": [WHEN]},
    ],
    ids=str,
)
def test_forms_of_a_time(time):
    found = reading(time)
    assert found.items["taken"].to_list() == [EVENING]
    assert found.problems.is_empty()


def test_a_zone_gives_the_offset_of_its_season():
    times = ["2019-01-14 12:00", "2019-07-14 12:00", WHEN]
    found = reading({"date": times, "tz": ["Europe/Paris", "Europe/Paris", "Mars"]})
    assert found.items["utc_offset"].to_list() == [60, 120, None]
    assert found.problems["value"].to_list() == ["Mars"]


def test_hour_24_and_years_of_two_digits():
    texts = ["2019:07:14 24:08:00", "2019-07-14 24:00:00", "14/07/52", f"14/07/{date.today():%y}"]
    assert reading({"date": texts}).items["taken"].to_list() == [
        datetime(2019, 7, 14, 0, 8),
        datetime(2019, 7, 15),
        datetime(1952, 7, 14),
        datetime(date.today().year, 7, 14),
    ]


def test_a_short_year_between_dashes_needs_an_order():
    with pytest.raises(InputError, match="--date-order"):
        reading({"date": ["14-07-19 21:40"]})
    assert reading({"date": ["14-07-19 21:40"]}, date_order="dmy").items["taken"][0] == EVENING


@pytest.mark.parametrize("other", [{"area": "POLYGON ((2 48, 3 49))"}, {"a": 48.51, "b": 2.25}])
def test_other_likely_places_are_named(other):
    found = reading({"date": [WHEN]} | {name: [value] for name, value in other.items()})
    assert found.inputs[0].unused == dict.fromkeys(other, "place")


def test_long_dates_of_other_languages_read_back():
    from babel.dates import format_date

    chance = random.Random(1)
    for language in ["fr", "de", "es", "it", "pt", "nl", "sv", "pl", "cs", "ru", "tr", "fi", "hu"]:
        days = [date(chance.randint(1950, 2020), n, chance.randint(1, 28)) for n in range(1, 13)]
        found = reading({"date": [format_date(day, "long", language) for day in days]})
        assert found.items["taken"].dt.date().to_list() == days, language


def test_a_month_that_languages_dispute_is_not_guessed():
    assert in_english(["3 listopada 2019"]) == [None]
    assert in_english(["3 listopada 2019", "3 grudnia 2019"])[0] == f"3 {MONTHS[10]} 2019"


def test_new_names_are_told_by_values_and_labels_stay_out():
    table = {
        "event_name": ["the big summer fair"] * 4,
        "album_owner": ["a", "a", "b", "b"],
        "quand": [WHEN] * 4,
        "qui": ["eve", "eve", "max", "max"],
        "quoi": ["rockets over the bay", "the last big one", "crowd on the quay", "smoke"],
        "export": ["2020-01-01"] * 4,
    }
    [record] = reading(table).inputs
    assert record.columns == {"taken": "quand", "user": "qui", "title": "quoi"}
    assert record.unused == {"export": "time"}


def test_other_columns_of_a_known_table_are_no_user_or_text():
    table = {"taken": [WHEN] * 4, "y_true": list("aabb"), "user_lang": ["en"] * 4}
    assert reading(table).inputs[0].columns == {"taken": "taken"}


def test_a_column_whose_every_value_differs_is_no_user():
    table = {"taken": [WHEN] * 30, "user_id": range(700, 730)}
    assert reading(table).items["user"].count() == 0
    assert reading(table | {"author": ["eve", "max"] * 15}).items["user"].n_unique() == 2
    assert reading(table, columns={"user": "user_id"}).items["user"].n_unique() == 30


def test_pieces_share_one_mapping(tmp_path):
    # The last rows alone would make `userid` the user.
    rows = [f"{min(n, 5100)},u{n % 7},{WHEN},POINT(2 48),2020-01-01" for n in range(5300)]
    whole = saved(tmp_path, "\n".join(["userid,owner,seen,wkt,export", *rows]).encode("utf-16"))
    pieces = [piece.read() for piece in cut([tmp_path / "table.csv"], Settings(), 50_000)]
    assert len(pieces) > 3
    assert combine(pieces).items["user"].equals(whole.items["user"])
    assert total(combine(pieces).inputs) == whole.inputs
    assert whole.items["user"].n_unique() == 7


def test_names_compare_in_one_unicode_form():
    names = [unicodedata.normalize(form, "Zoë 한") for form in ("NFC", "NFD")]
    found = reading({"taken": [WHEN] * 2, names[1]: names}, columns={"user": names[0]})
    assert found.items["user"].to_list() == [names[0]] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("plain_rows", [0, 12_000])
def test_encodings(tmp_path, encoding, plain_rows):
    if plain_rows and encoding == "utf-16-le":
        encoding = "utf-16"
    text = "taken;title\r\n" + f"{WHEN};plain\r\n" * plain_rows + f"{WHEN};Noël “à 5 €”\r\n"
    found = saved(tmp_path, text.encode(encoding))
    assert found.items["title"][-1] == "Noël “à 5 €”"
    assert found.problems.is_empty()


def test_a_stray_byte_costs_only_its_own_row(tmp_path):
    found = saved(tmp_path, f"taken,title\n{WHEN},Noël\n{WHEN},a".encode() + b"\xff\n")
    assert found.items["title"][0] == "Noël"
    assert found.problems["line"].to_list() == [3]


def test_a_named_encoding(tmp_path):
    content = f"taken,title\n{WHEN},Праздник\n".encode("cp1251")
    assert saved(tmp_path, content, encoding="cp1251").items["title"][0] == "Праздник"
    for name in ("klingon", "hex"):
        with pytest.raises(InputError, match="--encoding"):
            saved(tmp_path, content, encoding=name)


@pytest.mark.parametrize(
    ("last", "lon", "reported"),
    [
        (f"3,{WHEN},48.51,2.2", None, True),
        (f"3,{WHEN},48.51,2.25,", 2.25, False),
        (f"3,{WHEN},48.51,2.25,c", 2.25, False),
        (f"3,{WHEN},48.51,2.25\n", 2.25, False),
        ("3,2019-07-1", None, True),
        (f"3,{WHEN},", None, True),
    ],
)
def test_a_last_line_that_was_cut_off(tmp_path, last, lon, reported):
    found = saved(tmp_path, "id,taken,lat,lon,title\n" + f"1,{WHEN},48.51,2.25,a\n" + last)
    assert found.items["lon"][-1] == lon
    assert found.items["taken"][-1] in (None, EVENING)
    cut_off = found.problems.filter(pl.col("cause").str.contains("cut off"))
    assert cut_off["line"].to_list() == [3] * reported


@pytest.mark.parametrize(("last", "day"), [("2019-07-1", None), ("2019-07-14", 14)])
def test_a_time_that_was_cut_in_the_last_column(tmp_path, last, day):
    found = saved(tmp_path, f"id,taken\n1,{WHEN}\n2,{last}")
    assert (found.items["taken"].dt.day()[-1], found.problems.height) == (day, day is None)


def test_damaged_parquet_gives_items_or_a_message(tmp_path):
    whole, chance, refused = io.BytesIO(), random.Random(3), 0
    table = pl.DataFrame({"taken": [WHEN, None] * 20, "n": [None, *range(39)]})
    table.write_parquet(whole, compression="uncompressed")
    for _ in range(25):
        data = bytearray(whole.getvalue())
        start = chance.randrange(4, 250)
        data[start : start + 6] = b"\xff" * 5 + b"\x7f"
        try:
            assert saved(tmp_path, bytes(data)).items.height <= 40
        except InputError:
            refused += 1
    assert refused


def test_a_decoder_that_dies_is_a_message(tmp_path, monkeypatch):
    whole = io.BytesIO()
    pl.DataFrame({"taken": [WHEN]}).write_excel(whole)
    (program := tmp_path / "dies.py").write_text("import os\nos._exit(134)\n")
    isolation._stop()
    with monkeypatch.context() as patched:
        patched.setattr(isolation, "_PROGRAM", program)
        with pytest.raises(InputError, match="damaged workbook"):
            saved(tmp_path, whole.getvalue())
    assert saved(tmp_path, whole.getvalue()).items.height == 1


def test_detect_prints_the_mapping(tmp_path):
    from eventlens.cli.commands import app

    path = tmp_path / "fair.csv"
    path.write_bytes(f"seen,poster_name,edited\n{WHEN},Zoë,2020-01-01\n".encode("cp1252"))
    arguments = ["detect", str(path), "--store", str(tmp_path / "store"), "--encoding", "cp1252"]
    printed = " ".join(CliRunner().invoke(app, arguments).output.split())
    assert "Columns of fair.csv: taken=seen, user=poster_name" in printed
    assert "Not used: edited (a time?)" in printed
    assert "Read as cp1252" in printed


def test_a_run_says_what_it_left_out_by_cause(tmp_path, capsys):
    from eventlens import Collection
    from eventlens.cli.views import run_summary

    collection = Collection(tmp_path / "store")
    run = collection.add(pl.DataFrame({"taken": [WHEN]}))
    run.inputs[0]["others"] = {"locked": 2, "messages": 1, "removed": 3, "reposts": 4}
    run_summary(collection, run)
    printed = " ".join(capsys.readouterr().out.split())
    assert "Left out: 2 locked, 1 from private messages, 3 removed earlier." in printed
    assert "Not items: 4 reposts." in printed
