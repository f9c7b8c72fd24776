"""The values that a paper's method runs with. Light to import."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from eventlens.base.errors import InputError, need_extra

CERTH2013, CERTH2015 = PAPERS = ("certh2013", "certh2015")
CLASSIFIERS = ("svm", "trees")


@dataclass(frozen=True)
class Recipe:
    method: str
    epsilon: float
    mu: int
    hub_edges: int
    """A hub joins a cluster to which it has more edges than this."""
    threshold: float | None = None
    """The model's own, if not given."""
    outliers_join: bool = False
    classifier: str = "svm"
    entities: str = "fast"
    tracking: str = "shared"
    min_size: int = 10


_DEFAULTS = {CERTH2013: Recipe(CERTH2013, 0.7, 3, 5), CERTH2015: Recipe(CERTH2015, 0.65, 5, 10)}
_RUNS: dict[int, dict[str, Any]] = {
    1: {"threshold": 0.5},
    2: {"threshold": 0.5, "outliers_join": True},
    3: {"threshold": 0.5, "hub_edges": 2},
    4: {"threshold": 0.5, "hub_edges": 12},
    5: {"threshold": 0.9},
}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "run": tuple(_RUNS),
    "classifier": CLASSIFIERS,
    "entities": ("fast", "bert"),
    "tracking": ("shared", "literal"),
}
_SHARED = ("threshold", "epsilon", "mu", "classifier")
_TUNABLE = {CERTH2013: (*_SHARED, "run"), CERTH2015: (*_SHARED, "entities", "tracking", "min_size")}


def make_recipe(method: str, tuning: Mapping[str, Any]) -> Recipe:
    """The paper's values, changed by its `run` and then by the rest of `tuning`."""
    given = {name: value for name, value in tuning.items() if value is not None}
    for name, value in given.items():
        if name not in _TUNABLE[method]:
            raise InputError(f"{method} has no {name}; it takes {', '.join(_TUNABLE[method])}")
        if name in _CHOICES:
            valid, wanted = value in _CHOICES[name], f"one of {', '.join(map(str, _CHOICES[name]))}"
        elif name in ("mu", "min_size"):
            valid, wanted = isinstance(value, int) and 0 < value < 2**31, "a whole number above 0"
        else:
            valid, wanted = isinstance(value, int | float) and 0 < value < 1, "between 0 and 1"
        if not valid:
            raise InputError(f"{name} must be {wanted}, not {value!r}")
    if given.get("entities") == "bert":
        need_extra("the bert tagger", "ner", "torch", "transformers")
    run = _RUNS.get(given.pop("run", 0), {})
    return replace(_DEFAULTS[method], **(run | given))
