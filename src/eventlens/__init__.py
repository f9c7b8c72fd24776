"""Find the real-world events in a photo collection or a social media stream."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eventlens.api import Result, demo, detect, score, train
    from eventlens.base.errors import InputError
    from eventlens.collection import Collection
    from eventlens.event import Event, Story
    from eventlens.event_types.classify import classify
    from eventlens.event_types.labels import score_types
    from eventlens.present.servers.access import Servers
    from eventlens.query.summary.tables import summarize
    from eventlens.store.edits.log import Edit
    from eventlens.store.runs import Run

__version__ = "0.2.0"
__all__ = [
    "Collection",
    "Edit",
    "Event",
    "InputError",
    "Result",
    "Run",
    "Servers",
    "Story",
    "classify",
    "demo",
    "detect",
    "score",
    "score_types",
    "summarize",
    "train",
]

_MODULES = {
    "Collection": "collection",
    "Edit": "store.edits.log",
    "Event": "event",
    "InputError": "base.errors",
    "Result": "api",
    "Run": "store.runs",
    "Servers": "present.servers.access",
    "Story": "event",
    "classify": "event_types.classify",
    "demo": "api",
    "detect": "api",
    "score": "api",
    "score_types": "event_types.labels",
    "summarize": "query.summary.tables",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import eventlens` and `--help` load no heavy library."""
    if name not in _MODULES:
        raise AttributeError(f"module 'eventlens' has no attribute {name!r}")
    return getattr(import_module(f"eventlens.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
