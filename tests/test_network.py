"""The network class and its file format."""

from itertools import pairwise

import numpy as np
import pytest

from eventlens import InputError
from eventlens.base.model_files import open_arrays, save_arrays
from eventlens.base.network import Network

FEATURES = ["gap", "distance", "words"]


def random_network(seed, activation, widths=(3, 5, 1)):
    rng = np.random.default_rng(seed)
    shapes = pairwise(widths)
    layers = [rng.normal(size=(a + 1, b)).astype(np.float32) for a, b in shapes]
    return Network(np.float32([[-1] * 3, [1] * 3]), layers, activation=activation)


def load(path, features=FEATURES):
    with open_arrays(path, "test") as arrays:
        return Network.from_arrays(arrays, "one", features)


@pytest.mark.parametrize(("name", "function"), [("relu", lambda x: x.clip(0)), ("tanh", np.tanh)])
def test_inputs_are_clipped_and_passed_through_the_layers(name, function):
    network, x = random_network(0, name), np.random.default_rng(1).normal(size=(20, 3))
    (first, last), given = network.layers, x.copy()
    hidden = function(x.clip(-1, 1) @ first[:-1] + first[-1])
    assert np.allclose(network.log_odds(x), (hidden @ last[:-1] + last[-1])[:, 0])
    assert np.array_equal(x, given)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("widths", [(3, 1), (3, 5, 1), (3, *[2] * 11, 1)])
def test_a_saved_network_answers_the_same(activation, widths, tmp_path):
    network, other = (random_network(seed, activation, widths) for seed in (2, 3))
    arrays = network.to_arrays("one", FEATURES) | other.to_arrays("one more", FEATURES)
    save_arrays(tmp_path / "m.npz", "test", dict(sorted(arrays.items())))
    x = np.random.default_rng(4).normal(size=(20, 3))
    assert np.array_equal(load(tmp_path / "m.npz").log_odds(x), network.log_odds(x))


def test_older_files_name_the_features_once(tmp_path):
    network = random_network(5, "relu")
    arrays = network.to_arrays("one", FEATURES)
    arrays["features"] = arrays.pop("one.features")
    del arrays["one.activation"]
    save_arrays(tmp_path / "m.npz", "test", arrays)
    x = np.eye(3)
    assert np.array_equal(load(tmp_path / "m.npz").log_odds(x), network.log_odds(x))


@pytest.mark.parametrize(
    "change",
    [
        {"one.features": np.array(FEATURES[::-1])},
        {"one.activation": np.array("sigmoid")},
        {"one.limits": np.zeros(3)},
        {"one.layer0": np.zeros((3, 5))},
        {"one.layer1": np.full((6, 1), np.nan)},
        {"one.layer7": np.zeros((2, 1))},
    ],
)
def test_a_network_that_does_not_fit_is_refused(change, tmp_path):
    arrays = random_network(6, "tanh").to_arrays("one", FEATURES)
    save_arrays(tmp_path / "m.npz", "test", arrays | change)
    with pytest.raises(InputError, match=r"m\.npz"):
        load(tmp_path / "m.npz")
