import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import eventlens
from eventlens.cli import commands
from eventlens.evaluate.simulator import showcase

HOSTILE = "[bold]=Regatta[/oops] \x1b[31m\x9b2J\u202e"
ROWS = [
    *(f"00{n},ana,2020-03-07 14:0{n}:00,48.85,2.35,{HOSTILE},regatta" for n in range(6)),
    *(f"w{n},bo,2020-06-07 10:0{n}:00,35.68,139.69,花火大会,wedding" for n in range(5)),
    "solo,cy,2020-09-01 09:00:00,,,Cat,cat",
    "undated,cy,,,,Scan,",
]


def run(*arguments, code=0):
    result = CliRunner().invoke(commands.app, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def save(name, rows, header="id,user,taken,lat,lon,title,tags"):
    Path(name).write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("photos.csv", ROWS)


@pytest.fixture
def detected():
    return run("detect", "photos.csv")


def test_detect_prints_counts_and_events_and_keeps_progress_apart(detected):
    lines = detected.stdout.splitlines()
    assert lines[0] == "13 items, 3 users -> 3 events, 0 of them shared by several users"
    assert all(name in detected.stdout for name in eventlens.Collection().events()["name"][1:])
    assert "1 item without a time" in lines[-1]
    assert "saving" in detected.stderr and "saving" not in detected.stdout
    assert "0 new, 0 updated, 13 already known" in run("detect", "photos.csv").stdout


def test_detect_passes_its_options_on_and_records_them():
    rows = ["1,03/04/2020 10:00,1,1", "2,03/06/2020 10:00,1,1", "3,03/04/2020 11:00,50,50"]
    save("odd.csv", rows, header="id,Shot,lat,lon")
    options = "--column taken=Shot --date-order DMY --from 2020-04 --to 2020-04 --bbox -5,-5,5,5"
    run("detect", "odd.csv", *options.split(), "--no-machine-tags", "--timezone", "Asia/Tokyo")
    [record] = json.loads(run("runs", "--json").stdout)
    assert (record["counts"]["items"], record["counts"]["filtered"]) == (1, 2)
    assert record["settings"]["machine_tags"] is False
    assert record["settings"]["timezone"] == "Asia/Tokyo"
    assert "odd.csv" in run("runs").stdout


def test_problems_are_counted_and_reported():
    save("bad.csv", [*ROWS, "x,cy,2020-01-01 10:00:00,=north,2,,"])
    output = run("detect", "bad.csv").stdout
    report = eventlens.Collection().runs()[0].report
    assert f"0 unreadable rows and 1 bad field: see {report}" in output
    assert pl.read_csv(report)["line"].to_list() == [15]


def test_json_listings_are_complete_unless_limited(detected, monkeypatch):
    def ids(*options):
        return [event["id"] for event in json.loads(run("events", "--json", *options).stdout)]

    monkeypatch.setattr("eventlens.cli.listings.LISTED", 1)
    text = run("events")
    assert len(text.stdout.splitlines()) == 2 and "--limit" in text.stderr
    assert ids("--sort", "start") == [1, 2]
    assert ids("--sort", "items", "--all") == [1, 2, 3]
    assert ids("--sort", "items", "--limit", "1") == [1]
    assert ids("--from", "2031") == []


def test_show_keeps_users_text_inert(detected):
    text, as_json = run("show", "1").stdout, run("show", "1", "--json").stdout
    assert "[bold]=Regatta[/oops]" in text
    assert not set("\x1b\x9b\u202e") & set(text + as_json + detected.stdout)
    event = json.loads(as_json)
    assert (event["start"], event["items"]) == ("2020-03-07T14:00:00", 6)
    assert [item["title"] for item in event["members"]] == [HOSTILE] * 6


@pytest.mark.slow
def test_explain_takes_ids_as_given_and_says_how_to_pick(detected):
    assert json.loads(run("explain", "000", "001", "--json").stdout)["same_event"] is True
    save("other.csv", ["000,dee,2021-01-01 10:00:00,,,Snow,snow"])
    run("detect", "other.csv")
    assert "other.csv:000" in run("explain", "000", "001", code=2).stderr
    for source, same in (("photos.csv", True), (Path("other.csv").resolve(), False)):
        explanation = json.loads(run("explain", f"{source}:000", "001", "--json").stdout)
        assert explanation["same_event"] is same
    assert run("explain", "w0", "001").stdout.startswith(
        eventlens.Collection().explain("w0", "001").summary
    )


def test_exports_resolve_and_score(detected):
    run("export", "items", "-o", "items.csv")
    run("export", "events", "-o", "events.parquet")
    items = pl.read_csv("items.csv")
    assert set(items["event"]) == {*pl.read_parquet("events.parquet")["id"], None}
    items.select("id", event="user").drop_nulls().head(12).write_csv("truth.csv")
    assert json.loads(run("score", "truth.csv", "items.csv", "--json").stdout)["f1"] == 1
    assert "1.0000" in run("score", "truth.csv").stdout


def test_an_export_can_be_added_again_without_doubling(detected):
    run("export", "items", "-o", "items.csv")
    assert run("detect", "items.csv").stdout.startswith("13 items")


@pytest.mark.slow
def test_the_demo_says_what_it_is_and_keeps_to_itself(detected, monkeypatch):
    few = showcase.occasions()[1:3]
    monkeypatch.setattr(showcase, "occasions", lambda: few)
    output = run("demo").stdout
    assert "generated" in output and "Lantern Parade" in output
    assert eventlens.Collection("eventlens-demo").items()["picture"].null_count() == 0
    assert len(eventlens.demo().runs()) == 1
    served = []
    monkeypatch.setattr(commands, "serve", lambda store, open: served.append(open))
    monkeypatch.setattr(commands, "at_terminal", lambda: True)
    assert "eventlens serve" in output and "eventlens serve" in run("demo", "--no-serve").stdout
    assert "eventlens serve" not in run("demo").stdout and served == [True]
    assert "do not mix" in run("demo", "--store", "eventlens-store", code=2).stderr
    assert "do not mix" in run("detect", "photos.csv", "--store", "eventlens-demo", code=2).stderr
    assert eventlens.Collection().items().height == 13

    users = eventlens.Collection("eventlens-demo").events(min_users=2)["users"]
    checked = json.loads(run("check", "--store", "eventlens-demo", "--json").stdout)
    assert checked["joins"] == (users - 1).sum() > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("detect missing.csv", "missing.csv"),
        ("detect photos.csv --method magic", "magic"),
        ("detect photos.csv --timezone Mars/Base", "Mars/Base"),
        ("detect photos.csv --column taken", "FIELD=COLUMN"),
        ("detect photos.csv --bbox 1,2,3", "west,south,east,north"),
        ("detect photos.csv --store photos.csv", "is a file"),
        ("detect photos.csv --store .", "not an eventlens store"),
        ("events --store nowhere", "no store"),
        ("events --from someday", "someday"),
        ("events --from 2021 --to 2020", "empty"),
        ("events --bbox 0,50,10,40", "no box"),
        ("show 99", "no event 99"),
        ("show first", "no event id"),
        (f"show {'9' * 30}", "no event id"),
        ("explain 000 nobody", "nobody"),
        ("export items -o out.doc", ".geojson"),
        ("export items -o nowhere/out.csv", "no folder"),
        ("export items -o ./photos.csv", "is an input"),
        ("export items -o eventlens-store/items/000001-0000.parquet", "store's own"),
        ("score missing.csv", "missing.csv"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(detected, arguments, cause):
    result = run(*arguments.split(), code=2)
    assert cause in result.stderr and not result.stdout


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], text=True, **options)


LISTINGS = ["events", "events --from 2020", "runs", "search a concert", "series", "show 1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [("--help", "polars"), ("--version", "polars"), *((listing, "numpy") for listing in LISTINGS)],
)
def test_light_commands_stay_light(detected, arguments, unwanted):
    code = (
        "import atexit, sys; from eventlens.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    result = python(code, *arguments.split(), capture_output=True, errors="replace", check=True)
    assert "eventlens.cli" in result.stderr.split() and unwanted not in result.stderr.split()


def test_a_closed_pipe_is_quiet(detected):
    reader, writer = os.pipe()
    os.close(reader)
    result = python("import eventlens.__main__", "events", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.stderr == ""


def test_an_interrupt_is_quiet_and_changes_nothing(detected, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("eventlens.run.update.in_memory", interrupt)
    assert run("detect", "photos.csv", "--no-machine-tags", code=130).stdout == ""
    assert len(eventlens.Collection().runs()) == 1
