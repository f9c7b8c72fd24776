"""Imports run one way, also those inside functions and those for types alone."""

import ast
from pathlib import Path

import eventlens

ROOT = Path(eventlens.__file__).parent
# From the bottom up. A part imports only those before it.
LAYERS = [
    "base", "read", "detection", "store", "evaluate", "event_types", "describe", "query", "run",
    "training", "event", "present", "collection", "api", "cli", "__init__", "__main__",
]  # fmt: skip


def imported_names(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def imports_from_above(part, source):
    above = LAYERS[LAYERS.index(part) + 1 :]
    names = (name.split(".") for name in imported_names(source))
    return {".".join(name) for name in names if name[0] == "eventlens" and {*name[1:2]} & {*above}}


def part_of(path):
    return Path(path.relative_to(ROOT).parts[0]).stem


def test_every_part_has_its_layer():
    assert set(map(part_of, ROOT.rglob("*.py"))) == set(LAYERS)


def test_no_part_imports_one_above_it():
    assert not {
        (str(path.relative_to(ROOT)), name)
        for path in ROOT.rglob("*.py")
        for name in imports_from_above(part_of(path), path.read_text("utf-8"))
    }


def test_an_import_from_above_would_be_noticed():
    source = "from eventlens import base, cli\ndef f():\n    import eventlens.run.stages"
    assert imports_from_above("store", source) == {"eventlens.cli", "eventlens.run.stages"}
