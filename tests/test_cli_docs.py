import re
from dataclasses import fields
from itertools import chain
from pathlib import Path

import pytest
from typer.main import get_command

import eventlens
from eventlens.base.settings import OPTIONS
from eventlens.cli.commands import app
from eventlens.query.query import Filters
from eventlens.store import database, migrate

ROOT = Path(__file__).parents[1]
COMMANDS = get_command(app).commands


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def sections(text):
    return dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", text, re.MULTILINE))


def long_options(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_exactly_its_options_are_documented(name):
    command = COMMANDS[name]
    parts = [command, *getattr(command, "commands", {}).values()]
    parameters = [parameter for part in parts for parameter in part.params]
    assert all(each.help for each in (*parts, *parameters))
    options = long_options(" ".join(" ".join(p.opts + p.secondary_opts) for p in parameters))
    documented = sections(page("docs/cli.md"))
    named = long_options(documented[name])
    if "[filters](#events)" in documented[name]:
        named |= long_options(documented["events"].split("**filters**")[1])
    assert named | ({"--store"} & options) == options


def test_the_docs_name_no_command_that_does_not_exist():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    text = "\n".join(map(page, pages))
    assert set(re.findall(r"(?:^\$ |`)eventlens ([a-z]+)", text, re.MULTILINE)) == set(COMMANDS)


def test_the_python_page_names_the_whole_api():
    methods = [name for name in vars(eventlens.Collection) if not name.startswith("_")]
    filters = [*Filters.__annotations__, "sort", "limit", "offset"]
    names = [*eventlens.__all__, *methods, *filters, *OPTIONS - {"limits"}]
    names += [field.name for field in fields(eventlens.Run)]
    assert set(names) <= set(
        re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", page("docs/python.md"))))
    )
    assert all(getattr(eventlens, name) for name in eventlens.__all__)


def test_the_contributors_page_describes_this_format():
    text = page("docs/contributing.md")
    statements = " ".join([*database.TABLES, *chain(*migrate.STEPS.values())])
    tables = re.findall(r"CREATE (?:VIRTUAL )?(?:TABLE|VIEW) (?:main\.)?(\w+)", statements)
    assert [table for table in tables if f"| `{table}` |" not in text] == []
    columns = re.findall(r"ALTER TABLE events ADD COLUMN (\w+)", statements)
    assert [column for column in columns if f"`{column}`" not in text] == []
    assert f"format version is {database.FORMAT}" in text


def test_the_changelog_has_this_version():
    assert f"## {eventlens.__version__}" in page("CHANGELOG.md")
