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
EXTRAS = [f"--extra={name}" for name in PROJECT["optional-dependencies"] if name != "dev"]
UV = [sys.executable, "-m", "uv", "--quiet"]


def build(folder: Path, python: str, resolution: str) -> Path:
    """Make a fresh environment, and return its interpreter."""
    pins = folder / "pins.txt"
    target = f"--python={folder}"
    for command in (
        ["venv", "--clear", f"--python={python}", folder],
        # The test tools have no bounds, so they come second and must fit what was chosen here.
        ["pip", "compile", target, f"--resolution={resolution}", *EXTRAS, "pyproject.toml",
         f"--output-file={pins}"],
        ["pip", "install", target, f"--requirements={pins}", "--editable=.[dev]"],
    ):  # fmt: skip
        subprocess.run([*UV, *map(str, command)], cwd=ROOT, check=True)
    return folder / ("Scripts" if os.name == "nt" else "bin") / "python"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=["lowest", "newest"])
    parser.add_argument("--newest-python", default="3.15", help="a version or a path")
    given, for_pytest = parser.parse_known_args()
    ends = {
        "lowest": (PROJECT["requires-python"].removeprefix(">="), "lowest-direct"),
        "newest": (given.newest_python, "highest"),
    }
    failed = []
    for name in [given.only] if given.only else ends:
        print(f"== {name}", flush=True)
        try:
            python = build(ROOT / ".bounds" / name, *ends[name])
            subprocess.run([python, "-m", "pytest", *for_pytest], cwd=ROOT, check=True)
        except subprocess.CalledProcessError:
            failed.append(name)
    print(f"Failed: {', '.join(failed)}" if failed else "Passed")
    return len(failed)


if __name__ == "__main__":
    sys.exit(main())
