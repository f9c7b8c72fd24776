"""Rows are neither overwritten by other rows nor doubled by their corrections."""

from pathlib import Path

import pytest

from eventlens import Collection
from eventlens.base.settings import Limits


def month(number, head="id,user,taken", tail=""):
    counts = "id" in head
    rows = [f"{f'{n},' * counts}anna,2021-{number:02}-15 18:0{n}{tail}" for n in range(1, 5)]
    return "\n".join([head, *rows])


PLACED = "id,user,date,title,lat,lon\n1,anna,2021-06-15"
WHO = "zzz,taken,title\nanna,2021-06-15 18:00,Jazz\nben,2021-06-15 18:01,Jazz"
NAMED = WHO.replace("zzz", "user")
DAYS = "user,date,title\nanna,2021-06-15,Wedding\nben,2021-06-16,Regatta"
TWO_TIMES = "user,taken,zzz\nanna,2021-06-15 18:00,2021-03-02 10:00"
SLASHED = "user,taken\nanna,05/06/2021 18:00\nben,05/06/2021 18:01"
TITLED = month(6, "id,user,taken,title", ",Choir")
UNNUMBERED = "user,taken,title"


def columns(**mapping):
    return {"columns": mapping}


# The first content, the second, the second's options, and the items that there are then.
ONE_FILE = {
    "another month": (month(6), month(7), {}, 8),
    "with the same title": (TITLED, TITLED.replace("-06-", "-07-"), {}, 8),
    "the next day": (TITLED, TITLED.replace("-15", "-16"), {}, 8),
    "without ids": (*(month(n, UNNUMBERED, ",Choir") for n in (6, 7)), {}, 8),
    "the same day": (f"{PLACED},Wedding,45.76,4.83", f"{PLACED},Football,48.85,2.35", {}, 2),
    "the same day and place": (f"{PLACED},Wedding,45,4", f"{PLACED},Football,45,4", {}, 2),
    "other words on those days": (DAYS, DAYS.replace("Wed", "Shop").replace("Regatta", "X"), {}, 4),
    "other users": (NAMED, NAMED.replace("anna", "cy").replace("ben", "dora"), {}, 4),
    "a clock put right": (TITLED, TITLED.replace(" 18:", " 19:"), {}, 4),
    "one time put right": (month(6), month(6).replace("06-15 18:02", "07-15 18:02"), {}, 4),
    "a user mapped": (WHO, WHO, columns(user="zzz"), 2),
    "a title mapped as the user": (NAMED, NAMED, columns(user="title"), 2),
    "a typo": (NAMED, NAMED.replace("00,Jazz", "00,Jaz"), {}, 2),
    "a typo in every row": (NAMED.replace("Jazz", "Jzaz"), NAMED, {}, 2),
    "a typo in a user": (NAMED.replace("anna", "ana"), NAMED, {}, 2),
    "a typo on a day": (DAYS.replace("Wedding", "Weding"), DAYS, {}, 2),
    "a new title": (NAMED, NAMED.replace("00,Jazz", "00,Blues"), {}, 2),
}
RETIMED = {
    "a typo in a time": (DAYS.replace("2021-06-16", "2012-06-16"), DAYS, {}, 2),
    "a time mapped": (TWO_TIMES, TWO_TIMES, columns(taken="zzz"), 1),
    "day and month swapped": (SLASHED, SLASHED, {"date_order": "mdy"}, 2),
    "an id mapped": (WHO, WHO, columns(id="zzz"), 2),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "way"),
    [(case, way) for case in ONE_FILE for way in ("whole", "window", "large")]
    + [(case, way) for case in RETIMED for way in ("whole", "window")]
    + [("a typo in a time", "large"), ("a time mapped", "large")],
)
def test_a_file_is_read_again(case, way, tmp_path, monkeypatch):
    first, second, options, count = (ONE_FILE | RETIMED)[case]
    limits = Limits(window_items=1) if way == "window" else Limits()
    store, path = Collection(tmp_path / "store", limits=limits), tmp_path / "export.csv"
    path.write_text(first)
    store.add(path, date_order="dmy")
    path.write_text(second)
    for _ in range(2):
        run = store.add(path, out_of_core=way == "large", **options)
        assert run.counts.items == store.items().height == count
    assert run.counts.added == run.counts.updated == 0


@pytest.mark.slow
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("other", "count"),
    [("Football,48.85,2.35", 2), ("Football,45.76,4.83", 2), ("Weding,45.76,4.83", 1)],
)
def test_two_files_number_from_one(other, count, large, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, rest in zip(paths, ("Wedding,45.76,4.83", other), strict=True):
        path.write_text(f"{PLACED},{rest}")
    assert Collection(tmp_path / "store").add(*paths, out_of_core=large).counts.items == count


def test_an_appended_line_corrects_nothing(tmp_path):
    store, path = Collection(tmp_path / "store"), Path(tmp_path, "lines.jsonl")
    for title in ("Jazz", "Jazz too"):
        with path.open("a") as file:
            file.write(f'{{"user": "anna", "taken": "2021-06-15 18:00", "title": "{title}"}}\n')
        list(store.watch(path, once=True))
    assert store.items().height == 2
