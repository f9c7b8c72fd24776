"""What an install holds, and what it needs of its machine."""

import ast
import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from eventlens.base.errors import InputError, need_extra

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = {name: of for name, of in PROJECT["optional-dependencies"].items() if name != "dev"}
# The extras' modules, which may be missing here, that are not named as their packages are.
PACKAGES = {
    "cv2": ["opencv-python-headless"],
    "faiss": ["faiss-cpu"],
    "huggingface_hub": ["huggingface-hub"],
    "opensearchpy": ["opensearch-py"],
    "sklearn": ["scikit-learn"],
    "upath": ["universal-pathlib"],
}


def imported_modules():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_what_is_imported_is_declared_and_the_other_way_round():
    def plain(line):
        return re.match(r"[\w.-]+", line)[0].lower().replace("_", "-")

    modules = {name.partition(".")[0] for name in imported_modules()}
    modules -= {*sys.stdlib_module_names, "eventlens", "compression"}
    packages = packages_distributions() | PACKAGES
    used = {plain(packages.get(module, [module])[0]) for module in modules}
    declared = {
        plain(line) for lines in (PROJECT["dependencies"], *EXTRAS.values()) for line in lines
    }
    assert used <= declared
    by_name = {"backports.zstd", "django-js-lib-leaflet", "indexed-bzip2", "zlib-ng"}
    assert declared - used <= by_name | {"torch"}  # transformers runs on it.


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_missing_extra_comes_with_a_command_that_installs_it(extra):
    need_extra("this", extra, "json")
    with pytest.raises(InputError, match=f"this needs the {extra} extra: ") as refusal:
        need_extra("this", extra, "json", "not_a_module")
    words = shlex.split(str(refusal.value).partition(": ")[2])
    assert words[:4] == ["pip", "--python", sys.executable, "install"]
    assert sorted(words[4:]) == sorted(EXTRAS[extra])


def test_kernels_run_with_nowhere_to_cache_them():
    # This locator finds a place only for a notebook's cells.
    nowhere = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = (
        "import polars as pl; from eventlens.base.text.fingerprints import fingerprint\n"
        "print(*fingerprint(pl.Series(['a'])).value)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env=nowhere).strip() == b"97"
