import re

import pytest
from browsing import client_for
from PIL import Image
from PIL.ExifTags import IFD, Base
from typer.main import get_command

from benchmarks import operations
from benchmarks.interfaces import Timing, outgrows, time_routes
from eventlens import Collection
from eventlens.cli.commands import app
from eventlens.evaluate.simulator import simulate


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Collection(tmp_path_factory.mktemp("timed") / "store")
    store.add(simulate(1500).items)
    return store


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    for minute in range(12):
        exif = Image.Exif()
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"2021:05:01 12:{minute:02}:00"
        Image.new("L", (48, 32), 20 * minute).save(folder / f"{minute}.jpg", exif=exif)
    library = Collection(tmp_path_factory.mktemp("timed") / "store")
    library.add(folder, vision="basic")
    return library


def test_no_route_goes_untimed(library):
    asked = operations.routes(operations.Subject.of(library, 0), 1).values()
    paths = [f"/api/{path.partition('?')[0]}" for path in asked]
    routes = client_for(library).get("/openapi.json").json()["paths"]
    patterns = {route: re.compile(re.sub(r"\{\w+\}", "[^/]+", route)) for route in routes}
    missing = {route for route in routes if not any(map(patterns[route].fullmatch, paths))}
    # `time_routes` adds the first where a store has a series. The rest need an index or a hide.
    hidden = {f"/api/hidden/{{key}}{part}" for part in ("", "/why", "/thumb", "/full")}
    assert missing == {"/api/series/{id}", "/api/photos/{key}/similar", *hidden}
    assert set(time_routes(library, 1, write=True)) >= {"photos", "rename", "stories, all"}


def test_no_command_goes_untimed(store, library, tmp_path):
    about = operations.Subject.of(store, 0)
    every = [
        *operations.questions(store, about, tmp_path),
        *operations.surveys(library, tmp_path),
        *operations.changes(store, about, tmp_path),
        *operations.on_sample(store, 200, tmp_path),
        *operations.DEMONSTRATIONS,
    ]
    timed = [operation.command for operation in every if operation.command]
    commands = get_command(app).commands
    # The routes stand for `serve`, and `benchmarks.published` times `publish`. The time of
    # `index` is that of its models.
    assert set(commands) - {words[0] for words in timed} == {"serve", "publish", "index"}
    assert set(commands["edit"].commands) == {words[1] for words in timed if words[0] == "edit"}


def test_growth_is_judged_by_the_job():
    def grows(before, after, reads_all):
        return outgrows(Timing(0, before, reads_all), Timing(0, after, reads_all))

    assert grows(0.1, 1, reads_all=False) and not grows(0.1, 1, reads_all=True)
    assert grows(0.1, 3, reads_all=True)
    assert not grows(0.001, 0.02, reads_all=False)
