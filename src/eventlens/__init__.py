"""Find the real-world events in a photo collection or a social media stream."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eventlens.api import Result, demo, detect, score, train
    from eventlens.collection import Collection, Event
    from eventlens.edits.log import Edit
    from eventlens.errors import InputError
    from eventlens.store.runs import Run
    from eventlens.summary.tables import summarize

__version__ = "0.1.0"
__all__ = [
    "Collection",
    "Edit",
    "Event",
    "InputError",
    "Result",
    "Run",
    "demo",
    "detect",
    "score",
    "summarize",
    "train",
]

_MODULES = {
    "Collection": "collection",
    "Edit": "edits.log",
    "Event": "collection",
    "InputError": "errors",
    "Result": "api",
    "Run": "store.runs",
    "demo": "api",
    "detect": "api",
    "score": "api",
    "summarize": "summary.tables",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import eventlens` and `--help` load no heavy library."""
    if name not in _MODULES:
        raise AttributeError(f"module 'eventlens' has no attribute {name!r}")
    return getattr(import_module(f"eventlens.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
