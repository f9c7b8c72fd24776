"""The paper's five runs, and a fitted one: its answers and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eventlens.base.choices import NON_EVENT
from eventlens.base.errors import InputError
from eventlens.base.model_files import method_of, open_arrays, save_arrays
from eventlens.event_types.paper.smal import Smal
from eventlens.event_types.paper.svm import Svms
from eventlens.event_types.paper.topics import Topics
from eventlens.event_types.paper.visual import Picture, Vlad

_KIND = "certh2013 types"


class Run(NamedTuple):
    tags: bool
    visual: bool
    if_max: bool

    def __str__(self) -> str:
        features = " + ".join(["tags"] * self.tags + ["visual"] * self.visual)
        return f"{features}, {'if-' * self.if_max}max-score"


RUNS = {
    1: Run(tags=True, visual=False, if_max=False),
    2: Run(tags=False, visual=True, if_max=True),
    3: Run(tags=True, visual=True, if_max=True),
    4: Run(tags=True, visual=True, if_max=False),
    5: Run(tags=False, visual=True, if_max=False),
}


class Embedded(NamedTuple):
    """What one modality says of each row."""

    features: np.ndarray
    informed: np.ndarray


@dataclass(frozen=True)
class TypeModel:
    run: int
    svms: Svms
    tags: tuple[Topics, Smal] | None
    visual: tuple[Vlad, Smal] | None

    @property
    def needs(self) -> Run:
        return RUNS[self.run]

    @property
    def classes(self) -> tuple[str, ...]:
        return (*self.svms.classes.tolist(), *[NON_EVENT] * self.needs.if_max)

    def predict(
        self, tags: pl.Series | None = None, images: Sequence[Picture] | None = None
    ) -> pl.DataFrame:
        """Each row's `type`, its top `score`, and whether a known tag or a picture `informed` it.

        A run on both tags and pictures makes do with either.
        """
        if not (self.tags and tags is not None) and not (self.visual and images is not None):
            raise InputError(f"This model is of run {self.run} ({self.needs}), and got no input.")
        rows = count_rows(tags=tags, images=images)
        parts = []
        if self.tags:
            topics, smal = self.tags
            mixes, informed = topics.describe(pl.Series([None] * rows) if tags is None else tags)
            parts.append(Embedded(smal.embed(mixes), informed))
        if self.visual:
            vlad, smal = self.visual
            vectors, informed = vlad.describe([None] * rows if images is None else images)
            parts.append(Embedded(smal.embed(vectors), informed))
        return answer(self.svms, fuse(parts))

    def save(self, path: Path | str) -> None:
        parts: dict[str, Any] = {"decider": self.svms}
        if self.tags:
            parts["topics"], parts["tag_smal"] = self.tags
        if self.visual:
            parts["vlad"], parts["visual_smal"] = self.visual
        arrays = {
            f"{name}.{field}": getattr(part, field)
            for name, part in parts.items()
            for field in part.__match_args__
        }
        save_arrays(Path(path), _KIND, {"run": np.array(self.run), **arrays})


def load(path: Path | str) -> TypeModel:
    """The file holds arrays only, so loading it runs no code."""
    with open_arrays(Path(path), _KIND) as arrays:

        def part(name: str, kind: Any) -> Any:
            return kind(*(arrays[f"{name}.{field}"] for field in kind.__match_args__))

        run = int(arrays["run"])
        model = TypeModel(
            run,
            part("decider", Svms),
            (part("topics", Topics), part("tag_smal", Smal)) if RUNS[run].tags else None,
            (part("vlad", Vlad), part("visual_smal", Smal)) if RUNS[run].visual else None,
        )
        model.predict(pl.Series([""]), [None])  # Arrays that do not fit together fail here.
    return model


def is_model(path: Path) -> bool:
    return method_of(path) == _KIND


def fuse(parts: Sequence[Embedded]) -> Embedded:
    features, informed = zip(*parts, strict=True)
    return Embedded(np.hstack(features), np.any(informed, axis=0))


def answer(svms: Svms, rows: Embedded) -> pl.DataFrame:
    types, scores = svms.decide(rows.features)
    return pl.DataFrame({"type": types, "score": scores, "informed": rows.informed})


def count_rows(**columns: Sequence[Any] | pl.Series | None) -> int:
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{length:,} {name}" for name, length in lengths.items())
        raise InputError(f"Every row needs a value in each column, if only None; got {found}.")
    return max(lengths.values())
