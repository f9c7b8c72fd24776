"""Run the tests at the two ends of what pyproject.toml allows.

`lowest` has the oldest Python and every declared lower bound. `newest` has the newest Python and
the newest releases. uv builds each in .bounds/, and fetches the Pythons that the machine lacks.
Other arguments go to pytest.
"""

import argparse
import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = list(PROJECT["optional-dependencies"])


def uv(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], cwd=ROOT, check=True)


def build(folder: Path, python: str, lowest: bool) -> Path:
    """Make a fresh environment, and return its interpreter."""
    uv("venv", "--clear", f"--python={python}", str(folder))
    target, wanted = f"--python={folder}", [f"--editable=.[{','.join(EXTRAS)}]"]
    if lowest:
        # The test tools have no bounds, so only the others are pinned. The install then fails for
        # a bound that another package rules out.
        pins = folder / "pins.txt"
        extras = [f"--extra={name}" for name in EXTRAS if name != "dev"]
        options = ["--resolution=lowest-direct", "--no-deps", f"--output-file={pins}"]
        uv("pip", "compile", target, "pyproject.toml", *extras, *options)
        wanted.append(f"--requirements={pins}")
    uv("pip", "install", target, *wanted)
    return folder / ("Scripts" if os.name == "nt" else "bin") / "python"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=["lowest", "newest"])
    parser.add_argument("--newest-python", default="3.15", help="a version or a path")
    given, for_pytest = parser.parse_known_args()
    oldest = PROJECT["requires-python"].removeprefix(">=")
    pythons = {"lowest": oldest, "newest": given.newest_python}
    failed = []
    for name in [given.only] if given.only else pythons:
        print(f"== {name}", flush=True)
        try:
            python = build(ROOT / ".bounds" / name, pythons[name], name == "lowest")
            subprocess.run([python, "-m", "pytest", *for_pytest], cwd=ROOT, check=True)
        except subprocess.CalledProcessError:
            failed.append(name)
    print(f"Failed: {', '.join(failed)}" if failed else "Passed")
    return len(failed)


if __name__ == "__main__":
    sys.exit(main())
