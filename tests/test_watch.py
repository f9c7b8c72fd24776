import json
import os
import signal
import subprocess
import sys
import threading
from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import eventlens
from eventlens.run.watch import folder, lines
from eventlens.run.watch.clock import Clock

START = datetime(2021, 6, 5, 10)


def posts(word, day, numbers=range(6)):
    rows = (
        {
            "id": f"{word}{n}",
            "user": word[::-1],
            "taken": (START + timedelta(days=day, minutes=n)).isoformat(),
            "title": word,
        }
        for n in numbers
    )
    return "".join(f"{json.dumps(row)}\n" for row in rows)


class Stream:
    def __init__(self, folder):
        self.path, self.warnings = folder / "posts.jsonl", []
        self.collection = eventlens.Collection(folder / "store")

    def append(self, text, **options):
        with self.path.open("a") as file:
            file.write(text)
        watching = self.collection.watch(self.path, once=True, warn=self.warnings.append, **options)
        self.feed = list(watching)
        return [(change.kind, change.event, change.items) for change in self.feed]

    def ids(self):
        return sorted(self.collection.items()["id"])


@pytest.fixture
def stream(tmp_path):
    return Stream(tmp_path)


@pytest.mark.slow
def test_an_event_is_new_grows_closes_and_reopens(stream):
    assert stream.append(posts("regatta", 0)) == [("new", 1, 6)]
    assert "regatta" in stream.feed[0].name.lower()
    assert stream.append(posts("regatta", 0, [6, 7])) == [("grew", 1, 8)]
    assert stream.append(posts("kites", 2)) == [("new", 2, 6)]
    assert stream.append(posts("parade", 4)) == [("new", 3, 6), ("closed", 1, 8)]
    assert stream.append(posts("regatta", 0, [8])) == [("reopened", 1, 9)]
    assert stream.append(posts("market", 6)) == [("new", 4, 6), ("closed", 2, 6)]
    assert stream.append("") == []
    stream.append("", after=0)
    assert [change.seq for change in stream.feed] == list(range(1, 9))


def test_events_merge(stream):
    later = posts("kites", 0, range(900, 903)).replace("setik", "attager")  # By the same user.
    assert len(stream.append(posts("regatta", 0) + later)) == 2
    assert ("merged", 2, 3) in stream.append(posts("regatta", 0, range(10, 900, 5)))
    assert [change.into for change in stream.feed if change.kind == "merged"] == [1]


@pytest.mark.slow
@pytest.mark.parametrize("day, count", [(400, 1), (9000, 20)])
def test_wrong_clocks_close_nothing(stream, day, count):
    stream.append(posts("regatta", 0))
    assert "closed" not in {kind for kind, *_ in stream.append(posts("odd", day, range(count)))}
    assert stream.append(posts("regatta", 0, [6])) == [("grew", 1, 7)]


@given(st.lists(st.integers(0, 50), min_size=3, max_size=60), st.integers(100, 10**5), st.data())
def test_one_item_never_takes_stream_time_past_the_others(hours, ahead, data):
    arrivals = data.draw(st.permutations([*hours, ahead]))
    items = pl.DataFrame({"taken": [START + timedelta(hours=hour) for hour in arrivals]})
    items = items.with_columns(uploaded="taken", user=(pl.int_range(pl.len()) % 5).cast(pl.String))
    clock = Clock()
    for batch in items.iter_slices(data.draw(st.integers(1, 60))):
        clock = clock.after(batch)
    assert clock.now <= items["taken"].dt.epoch("us").sort()[-2]


def test_a_first_watch_tells_only_what_is_new_to_the_store(stream, tmp_path):
    (tmp_path / "old.jsonl").write_text(posts("regatta", 0))
    stream.collection.add(tmp_path / "old.jsonl")
    assert stream.append(posts("kites", 9)) == [("new", 2, 6), ("closed", 1, 6)]


def test_half_a_line_waits_and_bad_lines_are_reported(stream):
    text = posts("a", 0, [0, 1])
    stream.append("nonsense\n")
    stream.append(text[:-20])
    assert stream.ids() == ["a0"]
    stream.append(f"{text[-20:]}{{broken\n{posts('a', 0, [2]).strip()}")
    assert stream.ids() == ["a0", "a1", "a2"]
    places = [warning.split(": ")[0].removeprefix(str(stream.path)) for warning in stream.warnings]
    assert places == [", line 1", ", line 3", ", line 4"]


def test_lines_that_need_an_option_stay_unread(stream):
    with pytest.raises(eventlens.InputError, match="'xzy'"):
        stream.append(posts("a", 0).replace("taken", "xyz"), columns={"taken": "xzy"})
    assert stream.append("", columns={"taken": "xyz"}) == [("new", 1, 6)]


def test_opening_lines_with_no_time_are_refused(stream):
    with pytest.raises(eventlens.InputError, match="--column taken="):
        stream.append('{"id": "a", "title": "x"}\n{"id": "b", "title": "y"}\n')


def test_a_time_under_a_new_name_is_found_by_its_values(stream):
    assert stream.append(posts("a", 0).replace("taken", "xyz")) == [("new", 1, 6)]


@pytest.mark.slow
def test_rotation_and_truncation(stream):
    stream.append(posts("a", 0, [0]))
    with stream.path.open("a") as file:
        file.write(posts("a", 0, [1]))
    stream.path.rename(f"{stream.path}.1")
    stream.append(posts("b", 0, [0, 1, 2]))
    stream.path.write_text("")
    stream.append(posts("c", 0, [0]))
    assert stream.ids() == ["a0", "a1", "b0", "b1", "b2", "c0"]


@given(st.lists(st.dictionaries(st.text(), st.text()), min_size=1), st.integers(0, 200))
def test_no_cut_gives_part_of_a_line(rows, cut):
    data = "".join(f"{json.dumps(row)}\n" for row in rows).encode()[:cut]
    found = [json.loads(line) for line in lines.whole_lines(data).splitlines()]
    assert found == rows[: len(found)] and len(found) >= data.count(b"\n")


def test_a_change_that_was_not_handled_comes_again(stream):
    stream.path.write_text(posts("a", 0) + posts("b", 1))
    watching = stream.collection.watch(stream.path)
    next(watching), next(watching)
    watching.close()
    assert stream.append("") == [("new", 2, 6)]


@pytest.mark.slow
def test_a_folder_waits_for_files_that_are_being_copied(tmp_path, monkeypatch):
    inbox, warnings = tmp_path / "inbox", []
    (inbox / "Regatta").mkdir(parents=True)
    paths = [inbox / "Regatta" / f"IMG_20210605_10000{n}.png" for n in range(3)]
    for path in paths:
        Image.effect_noise((64, 64), 50).save(path)
    (inbox / "posts.jsonl").write_text(posts("kites", 1))
    (inbox / "broken.csv").write_bytes(b"\0" * 50)
    whole, walk = paths[0].read_bytes(), folder.walk
    sizes = list(range(100, 900, 100))

    def copying(*arguments, **options):
        if sizes:
            size = sizes.pop(0)
            paths[0].write_bytes(whole[:size] if sizes else whole)
        return walk(*arguments, **options)

    monkeypatch.setattr(folder, "walk", copying)
    monkeypatch.setattr(folder, "SETTLE_SECONDS", 0.01)
    collection = eventlens.Collection(inbox / "store")
    assert list(collection.watch(inbox, once=True, warn=warnings.append, vision="basic"))
    assert collection.items()["folder"].to_list().count("inbox,Regatta") == 3
    assert collection.items().height == 9
    assert len(warnings) == 1 and "broken.csv" in warnings[0]
    runs = len(collection.runs())
    assert not list(collection.watch(inbox, once=True)) and len(collection.runs()) == runs

    collection.remove(str(paths[0]))
    Image.effect_noise((64, 64), 50).save(inbox / "Regatta" / "IMG_20210605_100009.png")
    feed = list(collection.watch(inbox, once=True, after=0, vision="basic"))
    assert collection.items().height == 9 and str(paths[0]) not in collection.items()["path"]
    assert [change.kind for change in feed[-2:]] == ["shrank", "grew"]


def test_stop_ends_a_watch(stream):
    stream.path.write_text(posts("a", 0))
    stop = threading.Event()
    assert len([stop.set() for _ in stream.collection.watch(stream.path, stop=stop)]) == 1
    assert stream.append("") == []


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
def test_the_command_follows_standard_input_to_its_end_or_a_signal(tmp_path, ending):
    command = [sys.executable, "-m", "eventlens", "watch", "-", "--store", tmp_path / "store"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as child:
        print(posts("a", 0), end="", file=child.stdin, flush=True)
        line = json.loads(child.stdout.readline())
        child.send_signal(ending) if ending else child.stdin.close()
        assert (child.wait(60), child.stdout.read(), child.stderr.read()) == (0, "", "")
    assert (line["seq"], line["kind"], line["event"], line["items"]) == (1, "new", 1, 6)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_kills_and_a_full_disk_lose_nothing():
    from benchmarks.crashes import survey

    outcomes = survey(kills=4, full=2, seed=1, names=["later detect", "first watch"], mount=False)
    assert sum(tally.total() for tally in outcomes.values()) == 6
    assert not any(tally["faults"] for tally in outcomes.values())
