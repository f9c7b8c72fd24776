"""What the papers know of each dated item. Items become nodes, numbered in order of time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from eventlens.base.gazetteer import to_points
from eventlens.base.text.lexicon import JOINING
from eventlens.base.text.words import FIELDS, Words
from eventlens.detection.papers.entity_types import tag_entities
from eventlens.detection.papers.recipe import CERTH2015
from eventlens.detection.times import judge_clocks

if TYPE_CHECKING:
    from eventlens.read.pictures.looks import Looks

K1, B = 1.5, 0.75


class Terms(NamedTuple):
    """Sparse vectors: node n's entries are `starts[n]:starts[n + 1]`."""

    starts: np.ndarray
    terms: np.ndarray
    field: np.ndarray
    """A position in FIELDS, or after them the type of an entity."""
    weight: np.ndarray
    """Tf-idf, of unit length in each field. An entity weighs 1."""
    bm25: np.ndarray
    width: int

    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


@dataclass(frozen=True)
class Traits:
    rows: np.ndarray
    """Each node's row among the items."""
    node: np.ndarray
    """Each item's node, or -1 if it is undated."""
    taken: np.ndarray
    uploaded: np.ndarray
    """Seconds, or NaN."""
    user: np.ndarray
    """0 if unknown."""
    point: np.ndarray
    fields: Terms
    text: Terms
    """The three fields as one."""
    seen: np.ndarray
    """Each node's row in `vectors`, or -1."""
    vectors: np.ndarray


def gather_traits(
    method: str, items: pl.DataFrame, words: Words, looks: "Looks | None", entities: str = "fast"
) -> Traits:
    clocks = judge_clocks(items).select(pl.col("shot", "uploaded").cast(pl.Float64))
    # Ties go by content, so that the order of rows changes nothing.
    ties = items.select("user", *FIELDS, "lat", "lon", "id")
    order = clocks.hstack(ties).with_row_index("row").drop_nulls("shot")
    order = order.sort(pl.exclude("row"))
    rows = order["row"].to_numpy().astype(np.int64)
    node = np.full(len(items), -1, np.int32)
    node[rows] = np.arange(len(rows))
    seen, vectors = np.full(len(rows), -1, np.int32), np.zeros((0, 1), np.float32)
    if looks and (has := looks.has[rows]).any():
        seen[has], vectors = np.arange(has.sum()), np.array(looks.cheap(rows[has]), np.float32)
    names = None
    if method == CERTH2015:
        texts = order.select(
            pl.concat_str("title", "description", separator=". ", ignore_nulls=True)
        )
        names = tag_entities(texts.to_series(), entities)
    return Traits(
        rows,
        node,
        order["shot"].to_numpy(writable=True),
        order["uploaded"].to_numpy(writable=True),
        order["user"].rank("dense").fill_null(0).to_numpy().astype(np.int32),
        to_points(order["lat"].to_numpy(), order["lon"].to_numpy()),
        *_weigh_words(words, rows, names),
        seen,
        vectors,
    )


def _weigh_words(words: Words, rows: np.ndarray, names: pl.DataFrame | None) -> tuple[Terms, Terms]:
    """With `names` the idf is that of the 2015 code, and without them that of 2013."""
    nodes, size = len(rows), max(len(words.vocabulary), 1)
    texts = words.text[rows].ravel()
    lengths = np.diff(words.starts)[texts]
    shift = np.repeat(words.starts[texts] - np.cumsum(lengths) + lengths, lengths)
    term = words.terms[np.arange(len(shift)) + shift]
    kept = ~words.vocabulary.is_in(list(JOINING)).to_numpy()[term]
    node, field = np.divmod(np.repeat(np.arange(len(texts)), lengths)[kept], len(FIELDS))
    term = term[kept]

    def weigh(field: np.ndarray, fields: int) -> list[np.ndarray]:
        keys, tf = np.unique_counts((node * fields + field) * size + term)
        text, (owner, column) = keys // size, np.divmod(keys, fields * size)
        part, df = column // size, np.bincount(column)[column]
        idf = np.log(nodes / (df + 1)).clip(0) if names is None else np.log10(nodes / df)
        norm = np.sqrt(np.bincount(text, (tf * idf) ** 2))[text]
        mean_length = np.bincount(part, tf)[part] / nodes
        saturation = tf + K1 * (1 - B + B * np.bincount(text, tf)[text] / mean_length)
        return [owner, column, part, tf * idf / norm.clip(1e-12), idf * tf * (K1 + 1) / saturation]

    apart, width = weigh(field, len(FIELDS)), len(FIELDS) * size
    if names is not None:
        name = names.select(pl.struct("type", "entity").rank("dense")).to_series().to_numpy()
        kind = names["type"].to_physical().to_numpy() + len(FIELDS)
        ones = np.ones(len(names))
        more = [names["row"].to_numpy(), name.astype(np.int64) + width, kind, ones, 0 * ones]
        apart = [np.concatenate(pair) for pair in zip(apart, more, strict=True)]
        order = np.argsort(apart[0], kind="stable")
        apart, width = [column[order] for column in apart], width + len(names) + 1
    return _terms(apart, nodes, width), _terms(weigh(0 * field, 1), nodes, size)


def _terms(columns: list[np.ndarray], nodes: int, width: int) -> Terms:
    owner, term, field, weight, bm25 = columns
    starts = np.searchsorted(owner, np.arange(nodes + 1))
    numbers = weight.astype(np.float32), bm25.astype(np.float32)
    return Terms(starts, term.astype(np.int32), field.astype(np.uint8), *numbers, width)
