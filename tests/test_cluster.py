import logging
import socket
import sqlite3
import traceback
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from dask_cluster import die_once, start_farm, start_s3, write_numbers
from PIL import Image

from eventlens import Collection, InputError
from eventlens.base.offsets import parse_offset
from eventlens.base.settings import Limits
from eventlens.base.threads import Threads
from eventlens.evaluate.simulator import paint, simulate
from eventlens.read.pictures import decode, extra
from eventlens.read.pictures.pictures import Pictures
from eventlens.run.ranges import bursts, cluster
from eventlens.run.ranges.cluster import connect, picture_work, shared_folder
from eventlens.run.ranges.jobs import Work
from eventlens.run.settings import make_settings
from eventlens.store.database import PICTURES

pytest.importorskip("distributed")
SECRET = "hunter2"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared_farm(tmp_path_factory):
    with start_s3(), start_farm(tmp_path_factory.mktemp("farm")) as farm:
        yield farm


@pytest.fixture
def farm(shared_farm):
    return shared_farm.staff(2)


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


def test_results_come_in_order_and_arguments_are_drawn_late(farm):
    arguments = iter(range(50))
    with connect(farm.address) as workers:
        results = workers.map(str, arguments)
        assert (workers.width, next(results)) == (2, "0")
        assert next(arguments) == 4
        assert list(results) == [str(number) for number in range(1, 50) if number != 4]


def test_a_jobs_input_error_arrives_as_it_is(farm):
    with pytest.raises(InputError) as here:
        parse_offset("soon")
    with connect(farm.address) as workers, pytest.raises(InputError) as there:
        list(workers.map(parse_offset, ["+1h", "soon"]))
    assert str(there.value) == str(here.value)


@pytest.mark.parametrize("url", ["{}/work", "file://{}/work", "s3://bucket/work"])
def test_a_work_folder_shows_what_workers_wrote(farm, tmp_path, url):
    work = Work(shared_folder(url.format(tmp_path.as_posix())))
    work.root.mkdir(parents=True, exist_ok=True)
    work.put_note("note", 1)
    work.put_note("note", 2)
    with connect(farm.address) as workers:
        workers.check_folder(work.root)
        assert [path.name for path in work.root.iterdir()] == ["note"]
        assert not work.has("numbers")
        list(workers.map(write_numbers, [work]))
    assert (work.has("numbers"), work.note("note")) == (True, 2)
    for start, end in ((2, 5), (7, None), (9, 9)):
        assert list(work.array("numbers", np.dtype(int), start, end)) == list(range(9))[start:end]
    work.remove()
    assert not work.root.exists()


def test_a_mistyped_bucket_is_not_made(shared_farm):
    with pytest.raises(InputError, match=r"--work s3://bukket/work: .*bucket"):
        shared_folder("s3://bukket/work")


def test_a_folder_that_workers_cannot_see_is_refused(farm):
    with connect(farm.address) as workers, pytest.raises(InputError, match="cannot use the work"):
        workers.check_folder(shared_folder("memory://only-here"))


def test_another_version_is_refused(farm, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "99.0")
    with pytest.raises(InputError, match=r"has eventlens \d.* 99.0"), connect(farm.address):
        pass


def test_a_missing_extra_is_named(monkeypatch, closed_port):
    monkeypatch.setattr("eventlens.base.errors.find_spec", lambda module: None)
    with pytest.raises(InputError, match="cluster extra"), connect(f"127.0.0.1:{closed_port}"):
        pass
    with pytest.raises(InputError, match="cluster extra"):
        shared_folder("memory://work")


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}", "127.0.0.1:port", " "]
)
def test_a_bad_address_creates_nothing(tmp_path, monkeypatch, closed_port, address):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match=r"cannot reach|needs an address"):
        Collection(tmp_path / "store").add(tmp_path, cluster=address.format(closed_port))
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    "url",
    [
        "ftp://ana:{secret}@127.0.0.1:{port}/work",
        "ftp://ana:{secret}/x@127.0.0.1:{port}/work",
        "nonsense://ana:{secret}@127.0.0.1:{port}/work",
        "s3://ana:{secret}@bucket/work",
        "s3://bucket/work?signature={secret}",
    ],
)
def test_no_error_shows_a_password(shared_farm, closed_port, url):
    url = url.format(secret=SECRET, port=closed_port)
    with pytest.raises(InputError, match=r"--work \w+://.*work: ") as folder:
        shared_folder(url)
    with pytest.raises(InputError, match="takes no user") as address, connect(url):
        pass
    for caught in (folder, address):
        assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_where_the_work_is_done_is_no_setting():
    plain = make_settings({})
    for options in ({"cluster": SECRET, "work": SECRET}, {"jobs": 3, "out_of_core": True}):
        settings = make_settings(options)
        assert dict(settings) == dict(plain)
        assert SECRET not in repr(settings)
    for options in ({"jobs": 0}, {"jobs": 1.5}, {"jobs": 2, "cluster": "x"}, {"work": ""}):
        with pytest.raises(InputError):
            make_settings(options)


def rows_of(store):
    with closing(sqlite3.connect(store / PICTURES)) as db:
        tables = ("pictures", "thumbnails", "vectors", "files")
        return [sorted(db.execute(f"SELECT * FROM {table}")) for table in tables]


def test_workers_read_a_photo_library_as_this_machine_does(farm, tmp_path, monkeypatch):
    (library := tmp_path / "library").mkdir()
    for number in range(12):
        exif = Image.Exif()
        exif[306] = f"2023:06:{1 + number // 4:02} 12:{number:02}:00"
        paint(number // 2, number, (160, 120)).save(library / f"{number}.jpg", exif=exif)
    (library / "broken.jpg").write_text("no picture")
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.write(library / "0.jpg", "0.jpg")
    (library / "0.jpg").unlink()
    here, there = Collection(tmp_path / "here"), Collection(tmp_path / "there")
    first = here.add(library, tmp_path / "more.zip", vision="basic")
    monkeypatch.setattr(decode, "decode", lambda *_: pytest.fail("decoded on the client"))
    second = there.add(library, tmp_path / "more.zip", vision="basic", cluster=farm.address)
    assert (first.counts, first.counts.added) == (second.counts, 12)
    assert rows_of(here.store) == rows_of(there.store)
    assert here.items().equals(there.items())


def test_workers_embed_as_this_machine_does(farm, tmp_path, monkeypatch):
    if not extra.is_installed("vlad"):
        pytest.skip("needs the vision extra")
    here, there, ids = Pictures(None), Pictures(None), [str(number) for number in range(20)]
    for id in ids:
        paint(int(id), 0, (160, 120)).save(tmp_path / "a.jpg")
        for pictures in (here, there):
            pictures.put(id, decode.decode(tmp_path / "a.jpg", "a.jpg"))
    expected = extra.embed("vlad", here, str, ids)
    monkeypatch.setattr(
        "eventlens.read.pictures.vlad.embed", lambda _: pytest.fail("on the client")
    )
    with picture_work(farm.address, there):
        found = extra.embed("vlad", there, str, ids)
    assert np.array_equal([found[id] for id in ids], [expected[id] for id in ids])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    simulate(4000).items.write_csv(path := tmp_path_factory.mktemp("table") / "photos.csv")
    return path


@pytest.fixture
def detect(table, tmp_path):
    """A store's items and events, from a run of several pieces and ranges."""
    limits = Limits(piece_bytes=table.stat().st_size * 2 // 3, range_bursts=300)

    def run(name, progress=str, **options):
        collection = Collection(tmp_path / name, progress=progress, limits=limits)
        assert collection.add(table, **options).counts.events > 100
        return collection.items().rows(), collection.events().rows()

    return run


@pytest.mark.parametrize("work", [None, "s3://bucket/run"])
def test_two_workers_give_the_same_events_as_none(farm, detect, monkeypatch, work):
    expected = detect("alone", out_of_core=True)
    monkeypatch.setattr(Threads, "map", lambda *_: pytest.fail("a job ran on the client"))
    assert detect("together", cluster=farm.address, work=work) == expected
    assert not (work and shared_folder(work).exists())


def test_a_run_connects_once(farm, detect, monkeypatch):
    import distributed

    clients, real = [], distributed.Client
    monkeypatch.setattr(distributed, "Client", lambda *a, **k: clients.append(a) or real(*a, **k))
    detect("together", cluster=farm.address)
    assert clients == [(farm.address,)]


def test_this_machine_takes_up_a_clusters_run(farm, detect, tmp_path, monkeypatch):
    def interrupt(phrase):
        if phrase.startswith("counting"):
            raise KeyboardInterrupt

    expected, work = detect("alone", out_of_core=True), tmp_path / "work"
    with pytest.raises(KeyboardInterrupt):
        detect("resumed", interrupt, cluster=farm.address, work=work)
    monkeypatch.setattr(bursts, "cut", lambda *_: pytest.fail("a finished job ran again"))
    assert detect("resumed", out_of_core=True, work=work) == expected
    assert not any(work.iterdir())


def test_a_worker_killed_mid_run_changes_nothing(farm, detect):
    killings = []

    def progress(phrase):
        if phrase.startswith("cutting") and not killings:
            killings.append(pool.submit(farm.kill_a_busy_worker))

    with ThreadPoolExecutor() as pool:
        found = detect("together", progress, cluster=farm.address)
    killings[0].result()
    assert len(farm.names()) == 1
    assert found == detect("alone", out_of_core=True)


def test_a_lost_workers_job_goes_to_another(farm, tmp_path):
    marks = [None, None, tmp_path / "died", None, None, None]
    with connect(farm.address) as workers:
        assert list(workers.map(die_once, marks)) == marks
    assert len(farm.names()) == 1


def test_losing_all_workers_or_the_scheduler_ends_the_run(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.2)
    with start_farm(tmp_path) as farm, connect(farm.staff(1).address) as workers:
        with pytest.raises(InputError, match="has no workers"):
            list(workers.map(die_once, [tmp_path / "died"]))
        with pytest.raises(InputError, match="has no workers"), connect(farm.address):
            pass
        monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 60)
        farm.client.close()
        with ThreadPoolExecutor() as pool, pytest.raises(InputError, match="went away"):
            waiting = pool.submit(list, workers.map(str, range(9)))
            farm.scheduler.kill()
            waiting.result()
    assert "Traceback" not in caplog.text
