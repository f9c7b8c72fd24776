import gzip
import io
import random
import tarfile
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.base.errors import InputError
from eventlens.read.media import archives, seekable_gzip
from eventlens.read.media.archives import list_members
from eventlens.read.media.seekable_gzip import SeekableGzip

KINDS = ["zip", "tgz", "tar"]


def pack(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        return path
    with tarfile.open(path, "w:gz" if path.suffix == ".tgz" else "w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


def noise(count, size):
    return {f"Été/{n}.jpg": random.Random(n).randbytes(size) for n in range(count)}


@pytest.mark.parametrize("kind", KINDS)
def test_members_are_read_in_any_order_without_unpacking(tmp_path, kind):
    members = noise(12, 300_000) | {"a.json": b"{}", "empty.jpg": b""}
    part = pack(tmp_path / f"a.{kind}", members | {"__MACOSX/._a.jpg": b"x"})
    files, problems = list_members([part, part])
    assert [file.name for file in files] == list(members) and problems.is_empty()
    assert files[0].location == f"{part}!/Été/0.jpg"
    random.Random(0).shuffle(files)
    assert {file.name: file.read() for file in files} == members
    assert list(tmp_path.iterdir()) == [part]


def test_a_tgz_is_inflated_once_to_list_it_and_once_for_its_pictures(tmp_path, monkeypatch):
    inflated, advance = [], seekable_gzip._Cursor.advance

    def counting(*args):
        data = advance(*args)
        inflated.append(len(data or b""))
        return data

    monkeypatch.setattr(seekable_gzip._Cursor, "advance", counting)
    members = noise(30, 100_000) | {f"{n}.json": b"{}" for n in range(30)}
    part = pack(tmp_path / "a.tgz", members)
    size = len(gzip.decompress(part.read_bytes()))
    files = list_members([part]).files
    assert [file.read() for file in reversed(files[30:])] == [b"{}"] * 30
    assert sum(inflated) == size
    assert all(file.read() for file in files)
    assert sum(inflated) <= 2 * size


@given(st.lists(st.tuples(st.integers(0, 50_000), st.integers(0, 9000)), max_size=30))
def test_any_reads_of_joined_gzips_equal_slices(tmp_path_factory, reads):
    first, second = random.Random(1).randbytes(20_000), b"ab" * 12_000
    path = tmp_path_factory.mktemp("gzip") / "a.gz"
    path.write_bytes(gzip.compress(first) + gzip.compress(second) + bytes(9))
    source = SeekableGzip(path, spacing=3000)
    for start, size in reads:
        assert source.read_at(start, size) == (first + second)[start : start + size]


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_part_is_reported_and_the_others_are_read(tmp_path, kind):
    good = pack(tmp_path / f"1.{kind}", {"good.jpg": b"good"})
    cut = pack(tmp_path / f"2.{kind}", noise(4, 50_000))
    cut.write_bytes(cut.read_bytes()[:130_000])
    files, problems = list_members([good, cut])
    assert problems["file"].to_list() == [str(cut)] and "damaged" in problems["cause"][0]
    assert files[0].read() == b"good"
    if kind != "zip":
        assert len(files[2].read()) == 50_000
        with pytest.raises(OSError, match="cut short"):
            files[3].read()


def test_a_changed_byte_is_noticed(tmp_path):
    for kind in ("zip", "tgz"):
        part = pack(tmp_path / f"a.{kind}", noise(1, 50_000))
        data = bytearray(part.read_bytes())
        data[30_000] ^= 1
        part.write_bytes(data)
    with pytest.raises(OSError, match="CRC"):
        list_members([tmp_path / "a.zip"]).files[0].read()
    assert "damaged" in list_members([tmp_path / "a.tgz"]).problems["cause"][0]


@pytest.mark.parametrize("kind", ["zip", "tgz"])
def test_limits(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(archives, "FREE_EXPANSION", 1 << 16)
    with pytest.raises(InputError, match="expands to more than 200 times"):
        list_members([pack(tmp_path / f"zeros.{kind}", {"a.jpg": bytes(4 << 20)})])
    monkeypatch.setattr(archives, "MAX_MEMBER", 100)
    with pytest.raises(OSError, match="unpack the archive"):
        list_members([pack(tmp_path / f"big.{kind}", noise(1, 101))]).files[0].read()


def test_namesakes_in_two_parts_are_both_kept(tmp_path):
    parts = [pack(tmp_path / f"{n}.zip", {"../a.jpg": n.encode()}) for n in "xy"]
    files = list_members(parts).files
    assert {file.name: file.read() for file in files} == {"a.jpg": b"x", "2/a.jpg": b"y"}


@given(st.sampled_from(KINDS), st.dictionaries(st.integers(0, 2500), st.integers(0, 255)))
def test_fuzzed_archives_fail_only_in_the_stated_ways(tmp_path_factory, kind, changes):
    part = pack(tmp_path_factory.mktemp("fuzz") / f"a.{kind}", noise(2, 90) | {"a.json": b"{}"})
    data = bytearray(part.read_bytes())
    for place, value in changes.items():
        data[place % len(data)] = value
    part.write_bytes(data)
    with suppress(InputError):
        for file in list_members([part]).files:
            with suppress(OSError):
                assert len(file.read()) == file.size
