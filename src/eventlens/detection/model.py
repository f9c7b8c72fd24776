"""The same-event model: a small neural network for photos and one for posts."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from eventlens.base.errors import InputError
from eventlens.base.model_files import open_arrays, save_arrays
from eventlens.base.network import Network, OtherFeaturesError
from eventlens.detection.features import COLUMN, SIDES, raw_feature

PRIOR_FILE = Path(__file__).with_name("prior.npz")
# The bar is lower for a group of more users than this: decoys seldom land in a large event.
CROWD = 1.5
# Decoys prove that links are chance, but a lack of decoys has other causes than events.
MOST_RAISED = 1.0
KINDS = ("photos", "posts")
# What calibration may correct, beside the network's own odds: features by name.
CALIBRATED = (
    "gap", "distance", "both placed", "cosine", "best weight", "best spike", "best rarity",
    "greater usually at the spot",
)  # fmt: skip


@dataclass(frozen=True)
class PairNetwork(Network):
    typical: np.ndarray
    """The mean input, from which explanations measure."""


@dataclass(frozen=True)
class Model:
    networks: dict[str, PairNetwork]
    correction: np.ndarray = field(
        default_factory=lambda: np.zeros(len(CALIBRATED) + 2, np.float32)
    )
    """From decoys, for pairs of different known users: the weights of `correction_terms`."""
    bar: float = 0.0
    """Taken from the log-odds of those pairs, where many of them are doubtful."""

    def log_odds(self, x: np.ndarray, posts: np.ndarray) -> np.ndarray:
        """That each pair shows one event. `posts` marks the pairs with posts on both sides."""
        odds = np.empty(len(x), np.float32)
        for kind, rows in zip(KINDS, (~posts, posts), strict=True):
            if rows.all():
                odds = self.networks[kind].log_odds(x)
            elif rows.any():
                odds[rows] = self.networks[kind].log_odds(x[rows])
        if self.bar or self.correction.any():
            # Decoys say nothing about links that are clearly false.
            rows = np.flatnonzero(odds > -6)
            rows = rows[between_users(x[rows])]
            odds[rows] = correct(x[rows], odds[rows], self.correction)
            owners = np.maximum(*(raw_feature(x, f"{side} owners") for side in SIDES))[rows]
            odds[rows] -= self.bar * np.minimum(1, CROWD / owners)
        return odds


def between_users(x: np.ndarray) -> np.ndarray:
    """The pairs with known users on both sides and none in common."""
    known = np.minimum(raw_feature(x, "lesser known"), raw_feature(x, "greater known"))
    return (raw_feature(x, "shared owners") < 0.01) & (known > 0.5)


def correct(x: np.ndarray, odds: np.ndarray, correction: np.ndarray) -> np.ndarray:
    return odds + np.minimum(correction_terms(x, odds) @ correction, MOST_RAISED)


def correction_terms(x: np.ndarray, odds: np.ndarray) -> np.ndarray:
    chosen = x[:, [COLUMN[name] for name in CALIBRATED]]
    return np.column_stack([np.ones_like(odds), np.clip(odds, -6, 6), chosen])


def probability(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def save_model(model: Model, path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    for kind, network in model.networks.items():
        arrays |= network.to_arrays(kind, list(COLUMN)) | {f"{kind}.typical": network.typical}
    save_arrays(path, "auto", arrays)


def load_model(path: Path | None = None) -> Model:
    """A user's model, or else the shipped one."""
    if path is None:
        return _shipped()
    with open_arrays(path, "auto") as arrays:
        try:
            return Model({kind: _network(arrays, kind) for kind in KINDS})
        except OtherFeaturesError:
            raise InputError(f"{path} was trained on other features; train it again.") from None


@cache
def _shipped() -> Model:
    return load_model(PRIOR_FILE)


def _network(arrays: dict[str, np.ndarray], kind: str) -> PairNetwork:
    network = Network.from_arrays(arrays, kind, list(COLUMN))
    typical = arrays[f"{kind}.typical"].astype(np.float32, casting="same_kind")
    if typical.shape != (len(COLUMN),) or not np.isfinite(typical).all():
        raise ValueError("misshapen network")
    return PairNetwork(network.limits, network.layers, typical, activation=network.activation)
