"""The one error that users are meant to see, and the check for an optional part of an install."""

import sys
from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message names the place, the cause and, where there is one, the fix."""


def are_installed(*modules: str) -> bool:
    return all(map(find_spec, modules))


def need_extra(what: str, extra: str, *modules: str) -> None:
    if not are_installed(*modules):
        raise InputError(f"{what} needs the {extra} extra: {install_command(extra)}")


def install_command(extra: str) -> str:
    """It names the extra's packages, as no index has ours, and this Python, active or not."""
    from importlib.metadata import requires

    declared = (line.partition("; ") for line in requires("eventlens") or [])
    packages = [f'"{name}"' for name, _, marker in declared if marker == f"extra == '{extra}'"]
    return f'pip --python "{sys.executable}" install {" ".join(packages)}'
