"""The manual's examples run on generated data and print what it shows. Its links all work."""

import re
import shlex
import shutil
from collections import Counter
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pytest
import uvicorn
from fastapi.testclient import TestClient
from PIL import ExifTags, Image
from typer.main import get_command
from typer.testing import CliRunner
from walkthrough_inputs import WRITERS

import eventlens
from eventlens.cli.commands import app
from eventlens.evaluate.simulator import paint, simulate, simulate_posts, simulate_trip
from eventlens.read.pictures import extra

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [block for block in FENCE.findall(page.read_text("utf-8")) if block[0] in languages]


def pages_with(*languages, slow=()):
    pages = [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] if page.name in slow else [])
        for page in PAGES
        if blocks(page, *languages)
    ]
    return pytest.mark.parametrize("page", pages)


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def write_captioned(folder):
    """Pictures whose words tell their type, so that no example needs SigLIP."""
    types = {f"{number}.jpg": ["wedding", "hiking"][number % 2] for number in range(12)}
    (folder / "photos").mkdir()
    for scene, (name, type) in enumerate(types.items()):
        exif = Image.Exif()
        exif[ExifTags.Base.ImageDescription] = f"Our {type}"
        paint(scene, 0, (96, 72)).save(folder / "photos" / name, exif=exif)
    shutil.copytree(folder / "photos", folder / "more")
    pl.DataFrame({"id": list(types), "type": list(types.values())}).write_csv(folder / "labels.csv")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Each file that an example names, and a store."""
    folder = tmp_path_factory.mktemp("docs")
    world = simulate(600, seed=1)
    ids = {id: str(number) for number, id in enumerate(world.items["id"])}
    items, truth = (
        table.with_columns(pl.col("id").replace(ids)) for table in (world.items, world.truth)
    )
    items.write_csv(folder / "photos.csv")
    truth.write_csv(folder / "truth.csv")
    simulate(100, seed=2).items.write_csv(folder / "more-photos.csv")
    posts = simulate_posts(100).items
    posts.write_csv(folder / "posts.csv")
    posts.write_ndjson(folder / "posts.jsonl")
    trip = simulate_trip(folder / "holiday", occasions=3, size=(96, 72))
    with ZipFile(folder / "takeout-001.zip", "w") as archive:
        archive.write(trip.photos["path"][0], "Takeout/Google Photos/Holiday/a.jpg")
    write_captioned(folder)
    collection = eventlens.Collection(folder / "eventlens-store")
    collection.add(folder / "holiday", vision="basic")  # So that the first events have pictures.
    of_anna = items.head(1).with_columns(id=pl.lit("annas"), user=pl.lit("anna"))
    collection.add(pl.concat([items, of_anna]), vision="basic")
    return folder


class Shell:
    """Runs console examples. A server answers in this process, and nothing waits for more input."""

    def __init__(self, monkeypatch):
        monkeypatch.setattr(uvicorn.Server, "run", lambda server, _: self.keep(server.config.app))
        monkeypatch.setattr("webbrowser.open", lambda link: None)

    def keep(self, make_app):
        self.client = TestClient(make_app())

    def run(self, line):
        program, *words = shlex.split(line, comments=True)
        if program == "curl":
            _, header, address = words
            header = re.sub(r"\$\(cat (.+)\)", lambda cat: Path(cat[1]).read_text().strip(), header)
            self.client.get(address, headers=[header.split(": ")]).raise_for_status()
            return ""
        assert program == "eventlens"
        words += {"watch": ["--once"], "serve": ["--port", "0"]}.get(words[0], [])
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"
        return result.stdout

    def check(self, example):
        for line, shown in re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", example, re.MULTILINE):
            printed = self.run(line)
            assert not stale(shown, printed), f"{line} prints:\n{printed}"


def stale(shown, printed):
    """The shown lines that are like no printed one. A new model may move counts and some words."""

    def shapes(text):
        lines = re.sub(r"\d[\d,]*", "0", text).splitlines()
        return [line.split() for line in lines if line.strip(". ")]

    # Compared by words, as any two sentences share many letters.
    real = [tuple(words) for words in shapes(printed)]
    return [words for words in shapes(shown) if not get_close_matches(tuple(words), real, 1, 0.6)]


def test_other_counts_pass_for_the_shown_output_and_other_words_do_not():
    shown = "1,200 items, 5 users -> 8 events\n...\n"
    assert not stale(shown, "900 items,  5 users -> 9 events\nmore\n")
    assert stale(shown, "Found 8 occasions in 1,200 photos\n")
    assert stale(shown, "")


@pages_with("console", "python", slow={"cli.md"})
def test_the_examples_run(page, request, tmp_path, monkeypatch):
    if page.name in WRITERS:
        WRITERS[page.name](tmp_path)
    else:
        shutil.copytree(request.getfixturevalue("files"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(extra, "is_installed", lambda name: name == "basic")
    if page.name == "types.md":
        shutil.copy("labels.csv", "truth.csv")
    shell, names = Shell(monkeypatch), {}
    for language, text in blocks(page, "console", "python"):
        if language == "python":
            exec(text, names)
        else:
            shell.check(text)


@pages_with("sh")
def test_examples_that_need_large_data_or_servers_name_real_options_and_modules(page):
    text = "".join(text for _, text in blocks(page, "sh"))
    for line in re.findall(r"^eventlens (.+)", text, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        get_command(app).commands[name].make_context(name, words)
    for module in re.findall(
        r"python -m ((?:benchmarks|eventlens)(?:\.\w+)+)", page.read_text("utf-8")
    ):
        assert find_spec(module), module


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in counts.items() for n in range(count)}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = target.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_exist(page):
    for file, anchor in links(page):
        assert file.is_file()
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES[2:]) <= {file for file, _ in links(PAGES[0])}
