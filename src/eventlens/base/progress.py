"""How long work tells its caller what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]
"""Called with a short phrase, such as "linking bursts", as each step starts."""


def silent(step: str) -> None:
    """Report nothing."""
