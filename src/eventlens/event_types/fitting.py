"""Fit a classifier to a user's labels. Words and pictures learn apart, so either may be absent."""

from dataclasses import replace

import numpy as np
import polars as pl

from eventlens.base.choices import CLASSES
from eventlens.base.errors import InputError
from eventlens.base.text.bags import bag_words
from eventlens.base.text.words import Words
from eventlens.event_types.classifier import Classifier, softmax, untrained
from eventlens.event_types.words import find_mentions

MOST_CLASSES, MOST_EXAMPLES, MOST_TOKENS = 200, 5_000, 30_000
_RIDGE, _WORD_RIDGE, _STEPS = 0.6, 0.3, 150


def fit(labels: pl.Series, words: Words | None, vectors: np.ndarray | None) -> Classifier:
    """Each argument has a row an item. A null label is none, as is a SigLIP vector of zeros."""
    classes = labels.drop_nulls().unique().sort().to_list()
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(f"training needs 2 to {MOST_CLASSES:,} classes, not {len(classes):,}")
    codes = labels.cast(pl.Enum(classes)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    model = untrained(classes, sees=set(classes) <= set(CLASSES))
    if words is not None:
        model = _fit_words(model, words, codes)
    if vectors is not None and len(set(codes[seen := vectors.any(axis=1) & (codes >= 0)])) > 1:
        return _fit_pictures(model, vectors[seen], codes[seen])
    if words is None or not words.text[codes >= 0].any():
        raise InputError("the labelled items have no words, and no pictures that SigLIP has seen")
    return model


def _fit_pictures(model: Classifier, vectors: np.ndarray, codes: np.ndarray) -> Classifier:
    """Kernel ridge regression. Past MOST_EXAMPLES, the largest classes are thinned."""
    turn = pl.DataFrame({"code": codes}).select(pl.int_range(pl.len()).shuffle(0).over("code"))
    kept = np.argsort(turn.to_numpy().ravel(), kind="stable")[:MOST_EXAMPLES]
    vectors, codes = vectors[kept].astype(np.float32), codes[kept]
    model = replace(model, scenes=untrained().scenes, owners=model.owners[:0], examples=vectors)
    system = model.likeness(vectors) + np.diag(_RIDGE / _balance(codes))
    weights = np.linalg.solve(system, np.eye(len(model.classes))[codes])
    return replace(model, example_weights=weights.astype(np.float32))


def _fit_words(model: Classifier, words: Words, codes: np.ndarray) -> Classifier:
    """Logistic regression on what the lexicon leaves unexplained."""
    labelled = codes >= 0
    group, groups = np.where(labelled, labelled.cumsum() - 1, -1), int(labelled.sum())
    uses = np.bincount(bag_words(words, group, groups).terms, minlength=len(words.vocabulary))
    common = np.argsort(-uses, kind="stable")[: min(MOST_TOKENS, (uses > 1).sum())]
    if not len(common):
        return model
    tokens = words.vocabulary.gather(common)
    said = find_mentions(words, group, groups, tokens)
    sayers = said.transposed(len(tokens))
    model = replace(model, tokens=model.tokens[:0], token_weights=model.token_weights[:0])
    prior, wanted = model.read(words, group, groups), np.eye(len(model.classes))[codes[labelled]]
    balance = _balance(codes[labelled])[:, None]
    # A bound on the curvature for each token makes a step that cannot overshoot.
    curvature = sayers.times(balance * said.times(np.ones((len(tokens), 1)))) / 2 + _WORD_RIDGE
    weights = ahead = np.zeros((len(tokens), len(model.classes)))
    for step in range(_STEPS):
        errors = balance * (softmax(prior + said.times(ahead)) - wanted)
        better = ahead - (sayers.times(errors) + _WORD_RIDGE * ahead) / curvature
        weights, ahead = better, better + step / (step + 3) * (better - weights)
    return replace(model, tokens=np.array(tokens.to_list()), token_weights=weights.astype("f4"))


def _balance(codes: np.ndarray) -> np.ndarray:
    """Rare classes weigh more, halfway to parity."""
    weights = np.bincount(codes)[codes] ** -0.5
    return weights / weights.mean()
