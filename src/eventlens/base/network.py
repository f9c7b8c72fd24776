"""The one kind of neural network that we ship, and its arrays in a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

MOST_WEIGHTS = 100_000  # Of a layer in a file.
_ACTIVATIONS = {"relu": lambda x: np.maximum(x, 0, out=x), "tanh": lambda x: np.tanh(x, out=x)}


class OtherFeaturesError(ValueError):
    """A stored network takes other inputs than those that the caller computes."""


@dataclass(frozen=True)
class Network:
    """Dense layers that end in one output. With a single layer, it is a logistic regression."""

    limits: np.ndarray
    """The least and the greatest value of each input, to which it is clipped."""
    layers: list[np.ndarray]
    """Each has a row for every input, then a row of biases."""
    activation: str = field(default="relu", kw_only=True)

    def log_odds(self, x: np.ndarray) -> np.ndarray:
        x = np.maximum(x, self.limits[0])
        np.minimum(x, self.limits[1], out=x)
        for layer in self.layers[:-1]:
            x = x @ layer[:-1]
            x += layer[-1]
            _ACTIVATIONS[self.activation](x)
        return x @ self.layers[-1][:-1, 0] + self.layers[-1][-1, 0]

    def to_arrays(self, prefix: str, features: Sequence[str]) -> dict[str, np.ndarray]:
        """For `model_files.save_arrays`. `features` names the inputs, in order."""
        arrays = {
            "features": np.array(features),
            "activation": np.array(self.activation),
            "limits": self.limits,
            **{f"layer{number}": layer for number, layer in enumerate(self.layers)},
        }
        return {f"{prefix}.{name}": array for name, array in arrays.items()}

    @staticmethod
    def from_arrays(
        arrays: Mapping[str, np.ndarray], prefix: str, features: Sequence[str]
    ) -> "Network":
        """Call it inside `model_files.open_arrays`, which reports misshapen arrays."""
        # Older files name the features once for all their networks, and no activation.
        stored = arrays[f"{prefix}.features" if f"{prefix}.features" in arrays else "features"]
        if stored.tolist() != list(features):
            raise OtherFeaturesError(f"the network {prefix!r} was trained on other features")
        count = sum(name.startswith(f"{prefix}.layer") for name in arrays)
        limits, *layers = parts = [
            arrays[f"{prefix}.{name}"].astype(np.float32, casting="same_kind")
            for name in ("limits", *(f"layer{number}" for number in range(count)))
        ]
        activation = str(arrays.get(f"{prefix}.activation", "relu"))
        network = Network(limits, layers, activation=activation)
        if not (
            limits.shape == (2, len(features))
            and activation in _ACTIVATIONS
            and all(p.ndim == 2 and p.size <= MOST_WEIGHTS and np.isfinite(p).all() for p in parts)
            and np.isfinite(network.log_odds(limits)).all()
        ):
            raise ValueError("misshapen network")
        return network
