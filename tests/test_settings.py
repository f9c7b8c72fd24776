"""What a store keeps of its runs' options, and how that applies to later inputs."""

import json
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from eventlens import Collection, InputError
from eventlens.base.settings import DEFAULTS, Settings
from eventlens.cli.commands import app
from eventlens.read import read
from eventlens.run.settings import make_settings

KEPT = {
    "machine_tags": (False, True),
    "vision": ("basic", "auto"),
    "timezone": ("Asia/Tokyo", "UTC"),
    "columns": ({"title": "words"}, {"title": "auto"}),
    "date_order": ("dmy", "auto"),
    "encoding": ("cp1251", "auto"),
    "folder_names": (False, True),
    "people": ({"cam": "Ana"}, {"cam": "auto"}),
    "clocks": ({"cam": "+1h"}, {"cam": "auto"}),
}
NAMES = st.sets(st.sampled_from(sorted(KEPT)))


def stored(settings):
    return Settings.from_record(json.loads(json.dumps(dict(settings))), Path())


def after(**options):
    """The settings of a plain run that follows one with these options."""
    return make_settings({}, stored(make_settings(options)))


def file(folder, text, encoding="utf-8", name="t.csv"):
    (folder / name).write_text(text, encoding)
    return folder / name


@given(NAMES, NAMES)
def test_options_hold_until_they_are_set_back(chosen, undone):
    settings = after(**{name: KEPT[name][0] for name in chosen})
    settings = make_settings({name: KEPT[name][1] for name in undone}, stored(settings))
    assert settings == make_settings({name: KEPT[name][0] for name in chosen - undone})
    assert (settings == DEFAULTS) == (chosen <= undone)


def test_filters_and_leaves_are_not_kept():
    assert after(
        prune=True, download=True, allow_private=True, private_posts=True, since="2020",
        until="2021", bbox=(0, 0, 1, 1), images="a", vectors="b", jobs=2, out_of_core=True,
    ) == DEFAULTS  # fmt: skip


def test_an_address_is_neither_recorded_nor_shown():
    settings = make_settings({"cluster": "tcp://secret", "work": "s3://secret"})
    assert "secret" not in repr(settings) + repr(dict(settings))


@pytest.mark.slow
def test_the_command_line_tells_a_default_from_an_option_not_given(tmp_path):
    table = file(tmp_path, "id,user,taken,words\n1,a,2020-01-02T10:00:00Z,fair\n")
    store = Collection(tmp_path / "store")

    def run(*words):
        result = CliRunner().invoke(app, [*map(str, words), "--store", str(store.store)])
        assert result.exit_code == 0, result.output
        return store.runs()[-1].settings.kept()

    first = run(
        *("detect", table, "--no-machine-tags", "--no-folder-names", "--vision", "basic"),
        *("--timezone", "Asia/Tokyo", "--column", "title=words", "--date-order", "mdy"),
    )
    assert run("detect") == run("detect", table) == first
    assert store.runs()[-1].counts.unchanged == 1
    posts = file(tmp_path, '{"id":2,"user":"a","taken":"2020-01-02T11:00:00Z"}\n', name="p.jsonl")
    list(store.watch(posts, once=True))
    assert store.runs()[-1].settings.kept() == first
    assert sorted(store.items()["taken"].dt.hour()) == [19, 20]
    assert (
        run(
            *(
                "detect",
                "--machine-tags",
                "--folder-names",
                "--vision",
                "auto",
                "--timezone",
                "UTC",
            ),
            *("--column", "title=auto", "--date-order", "auto"),
        )
        == DEFAULTS
    )


TWEET = {
    "id_str": "5", "created_at": "Wed Oct 10 20:19:24 +0000 2018", "text": "hello #fair",
    "user": {"id_str": "1", "screen_name": "ana"}, "lang": "en",
}  # fmt: skip


@pytest.mark.parametrize(
    "text",
    [
        "id,taken,lat,lon,title\n1,2020-01-02 10:00,45,4,fair\n",
        '{"id":1,"taken":"2020-01-02 10:00","location":{"lat":45,"lon":4}}\n',
        json.dumps(TWEET),
    ],
)
def test_a_file_without_the_kept_columns_reads_as_it_would_alone(tmp_path, text):
    columns = {"taken": "Shot", "lat": "Y", "lon": "X", "position": "At", "title": "a.b"}
    path = file(tmp_path, text)
    kept, alone = read([path], after(columns=columns)), read([path])
    assert kept.items.equals(alone.items) and kept.inputs == alone.inputs
    with pytest.raises(InputError, match="no input has a column 'Shot'"):
        read([path], make_settings({"columns": {"taken": "Shot"}}, after(columns=columns)))


@pytest.mark.parametrize("kept", ["cp1251", "utf-16-le"])
@pytest.mark.parametrize("actual", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_a_kept_encoding_yields_to_a_file_in_unicode(tmp_path, kept, actual):
    path = file(tmp_path, "id,taken,title\n1,2020-01-02,Ярмарка\n", actual or kept)
    assert read([path], after(encoding=kept)).items["title"].to_list() == ["Ярмарка"]


@pytest.mark.parametrize(("other", "month"), [("05/06/2020", 4), ("05/26/2020", 3)])
def test_a_kept_date_order_yields_to_a_file_that_proves_the_other(tmp_path, other, month):
    path = file(tmp_path, f"id,taken\n1,03/04/2020\n2,{other}\n")
    reading = read([path], after(date_order="dmy"))
    assert reading.items["taken"][0] == datetime(2020, month, 7 - month)
    assert reading.problems.is_empty()


def test_the_leave_to_read_private_posts_holds_for_its_input_alone(tmp_path):
    tweet = TWEET | {"user": TWEET["user"] | {"protected": True}}
    own, other = (file(tmp_path, json.dumps(tweet), name=name) for name in ("a.json", "b.json"))
    store = Collection(tmp_path / "store")
    store.add(own, private_posts=True)
    assert store.add(own).counts.items == 1
    last = store.runs()[-1].settings
    assert read([other], make_settings({}, last)).items.is_empty()
    assert read([own], make_settings({"private_posts": False}, last)).items.is_empty()
