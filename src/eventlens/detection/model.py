"""The same-event model: one small network, with the correction that a collection's decoys give."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from eventlens.base.errors import InputError
from eventlens.base.model_files import open_arrays, save_arrays
from eventlens.base.network import Network, OtherFeaturesError
from eventlens.base.units import HOUR
from eventlens.detection.facts import LONGEST_PAUSE
from eventlens.detection.features import AT, FEATURES, raw_feature

PRIOR_FILE = Path(__file__).with_name("prior.npz")
IMPOSSIBLE = -10.0
# Low enough to part two groups, unless their pictures are clearly alike.
UNLIKELY = -2.0
PASSING_HOURS = 2
LIKELY = 1.0
# The bar is lower for a group of more users than this: decoys seldom land in a large event.
CROWD = 1.5
# Decoys prove that links are chance, but a lack of decoys has other causes than events.
MOST_RAISED = 1.0
# The features that calibration may weigh more, beside the network's own odds.
CALIBRATED = (
    "gap", "distance", "rare_meeting", "gathering", "cosine", "best_weight", "best_spike",
    "best_focus", "excess_sharing",
)  # fmt: skip
CONFIDENCE_FEATURES = ("links' log-odds", "log of bursts")


@dataclass(frozen=True)
class Model:
    network: Network
    confidence: Network
    """From `CONFIDENCE_FEATURES` to the share of an event's pairs of items that are right."""
    stories: Network
    """From the same features as `network` to the odds that two events are of one story."""
    correction: np.ndarray = field(
        default_factory=lambda: np.zeros(len(CALIBRATED) + 2, np.float32)
    )
    """From decoys, for pairs of different known users: the weights of `correction_terms`."""
    bar: float = 0.0
    """Taken from the log-odds of those pairs, where many of them are doubtful."""

    def uncalibrated(self) -> "Model":
        return Model(self.network, self.confidence, self.stories)

    def log_odds(self, x: np.ndarray) -> np.ndarray:
        """That each pair shows one event."""
        odds = self.network.log_odds(x)
        if self.bar or self.correction.any():
            # Decoys say nothing about links that are clearly false.
            rows = np.flatnonzero(odds > -6)
            rows = rows[between_users(x[rows])]
            some = x[rows]
            owners = np.maximum(
                *(raw_feature(some, at) for at in (AT.lesser_owners, AT.greater_owners))
            )
            corrected = correct(some, odds[rows], self.correction)
            odds[rows] = np.maximum(corrected - self.bar * np.minimum(1, CROWD / owners), -6)
        rows = np.flatnonzero((odds > UNLIKELY) & (odds < LIKELY))
        odds[rows[are_companions(x[rows])]] = LIKELY
        np.minimum(odds, UNLIKELY, out=odds, where=are_passers_by(x))
        paused = (raw_feature(x, AT.gap) > LONGEST_PAUSE / HOUR) & (raw_feature(x, AT.blind) < 0.5)
        odds[paused] = np.minimum(odds[paused], IMPOSSIBLE)
        return odds


def between_users(x: np.ndarray) -> np.ndarray:
    """The pairs with known users on both sides and none in common."""
    return (raw_feature(x, AT.shared_owners) < 0.01) & (raw_feature(x, AT.known) > 0.5)


def are_passers_by(x: np.ndarray) -> np.ndarray:
    """A few people, hours apart and with no word in common. Only a label could join them."""
    found = (raw_feature(x, AT.gap) > PASSING_HOURS) & (raw_feature(x, AT.cosine) < 0.01)
    found &= (raw_feature(x, AT.greater_owners) < 3.5) & (raw_feature(x, AT.shared_link) < 0.01)
    return found & between_users(x)


def are_companions(x: np.ndarray) -> np.ndarray:
    """A library's few cameras, in the same minutes and not known to be apart."""
    most = {"gap": 1 / 6, "joint_hours": 6, "distance": 0.5, "blind": 0.5, "vague": 0.5, "crowd": 8}
    within = [raw_feature(x, getattr(AT, name)) < limit for name, limit in most.items()]
    return np.logical_and.reduce([raw_feature(x, AT.files) > 0.5, *within])


def correct(x: np.ndarray, odds: np.ndarray, correction: np.ndarray) -> np.ndarray:
    return odds + np.minimum(correction_terms(x, odds) @ correction, MOST_RAISED)


def correction_terms(x: np.ndarray, odds: np.ndarray) -> np.ndarray:
    chosen = x[:, [getattr(AT, name) for name in CALIBRATED]]
    return np.column_stack([np.ones_like(odds), np.clip(odds, -6, 6), chosen])


def probability(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def save_model(model: Model, path: Path) -> None:
    arrays = model.network.to_arrays("pairs", list(FEATURES))
    arrays |= model.stories.to_arrays("stories", list(FEATURES))
    save_arrays(path, "auto", arrays | model.confidence.to_arrays("events", CONFIDENCE_FEATURES))


def load_model(path: Path | None = None) -> Model:
    """A user's model, or else the shipped one."""
    if path is None:
        return _shipped()
    with open_arrays(path, "auto") as arrays:
        try:
            if "photos.limits" in arrays:
                raise OtherFeaturesError
            network = Network.from_arrays(arrays, "pairs", list(FEATURES))
        except OtherFeaturesError:
            raise InputError(
                f"{path} was trained on other features. Train it again, or go back to the shipped "
                "model with --model auto."
            ) from None
        confidence = Network.from_arrays(arrays, "events", CONFIDENCE_FEATURES)
        return Model(network, confidence, Network.from_arrays(arrays, "stories", list(FEATURES)))


@cache
def _shipped() -> Model:
    return load_model(PRIOR_FILE)
