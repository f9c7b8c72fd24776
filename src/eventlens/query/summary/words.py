"""Texts as sparse unit tf-idf vectors."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eventlens.base.text.tokens import strip_markup, tokenize

FIELDS = ("title", "description", "tags")
_LONGEST_FIELD = 300
"""Characters. What follows is mostly a quoted article or a photographer's standing notice."""


@dataclass(frozen=True)
class Words:
    """The nonzero cells of a matrix of `size` rows, in order of row."""

    size: int
    row: np.ndarray
    token: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, items: pl.DataFrame, fields: tuple[str, ...] = FIELDS) -> "Words":
        text = pl.concat_str(
            pl.col(fields).str.head(_LONGEST_FIELD), separator=" ", ignore_nulls=True
        )
        texts = items.select(text=text).to_series()
        distinct = texts.unique(maintain_order=True)
        tokens = tokenize(pl.select(strip_markup(pl.lit(distinct))).to_series())
        tokens = tokens.select(
            text=distinct.gather(tokens["row"]), token=pl.col("token").rank("dense")
        )
        cells = texts.to_frame().with_row_index("row").join(tokens, "text")
        width = int(tokens["token"].to_numpy().max(initial=0)) + 1
        keys = cells["row"].to_numpy().astype(np.int64) * width + cells["token"].to_numpy()
        keys, counts = np.unique(keys, return_counts=True)
        row, token = np.divmod(keys, width)
        # The 1 keeps a word that all share from weighing nothing, so equal texts stay alike.
        weight = counts * np.log((len(items) + 1) / np.bincount(token)[token])
        return cls(len(items), row, token, weight / np.sqrt(np.bincount(row, weight**2))[row])

    @property
    def known(self) -> np.ndarray:
        return np.bincount(self.row, minlength=self.size) > 0

    def between(self, start: int, stop: int) -> "Words":
        cells = slice(*np.searchsorted(self.row, [start, stop]))
        return Words(stop - start, self.row[cells] - start, self.token[cells], self.weight[cells])

    def cosines(self) -> np.ndarray:
        """Of each row with each."""
        shared = np.bincount(self.token)[self.token] > 1
        tokens, column = np.unique(self.token[shared], return_inverse=True)
        dense = np.zeros((self.size, len(tokens)), np.float32)
        dense[self.row[shared], column] = self.weight[shared]
        cosines = dense @ dense.T
        np.fill_diagonal(cosines, self.known)
        return cosines

    def like(self, others: "Words") -> np.ndarray:
        """Each row's cosine with the sum of `others`."""
        merged = np.bincount(others.token, others.weight, self.token.max(initial=0) + 1)
        products = np.bincount(self.row, self.weight * merged[self.token], self.size)
        return products / (np.linalg.norm(merged) or 1)
