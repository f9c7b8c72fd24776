"""Imports run one way, also those inside functions and those for types alone."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

import pytest

import eventlens

ROOT = Path(eventlens.__file__).parent
# From the bottom up. A part that is not named here may stand wherever it closes no circle.
LAYERS = [
    "errors choices units items kernel threads workers",
    "text vision",
    "read gazetteer",
    "store detection evaluate",
    "clocks event_types listing summary",
    "describe notebook options search series",
    "edits evidence intake event",
    "scale review share",
    "track",
    "stages",
    "editor watch training",
    "web",
    "servers",
    "collection",
    "api",
    "cli",
]


def imported_names(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.fixture(scope="module")
def uses():
    """The parts that each package or top-level module imports."""
    found = defaultdict(set)
    for path in ROOT.rglob("*.py"):
        part = Path(path.relative_to(ROOT).parts[0]).stem
        names = (name.split(".") for name in imported_names(path.read_text("utf-8")))
        found[part] |= {name[1] for name in names if name[0] == "eventlens" and name[1:]} - {part}
    return found


def circle(uses):
    graph = TopologicalSorter(uses)
    for lower, upper in pairwise(LAYERS):
        for part in upper.split():
            graph.add(part, *lower.split())
    try:
        graph.prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_part_imports_one_above_it(uses):
    assert set(" ".join(LAYERS).split()) <= set(uses)
    assert circle(uses) is None


def test_an_import_from_above_would_be_noticed(uses):
    assert circle(uses | {"summary": {"search"}})
