"""Graphs that we write, against plain arithmetic and the published networks."""

from types import SimpleNamespace

import numpy as np
import pytest

from eventlens.base import networks
from eventlens.base.errors import are_installed
from eventlens.read.pictures import towers

needs_runtime = pytest.mark.skipif(not are_installed(*networks.NEEDS), reason="needs an extra")


@needs_runtime
@pytest.mark.parametrize("seed", range(3))
def test_a_layer_in_bytes_agrees_with_floats_despite_a_huge_channel(seed):
    dice = np.random.default_rng(seed)
    held = {"a.weight": dice.normal(size=(24, 64)), "a.bias": dice.normal(size=24)}
    centre = np.append(300, np.zeros(63))
    inputs = (dice.normal(size=(2, 5, 64)) * dice.uniform(0.1, 9, (2, 5, 1)) + centre).astype("f")
    graph = networks.Graph(SimpleNamespace(get_tensor=held.get), {"a": centre})
    written = graph.written(graph.linear(graph.input("inputs", "n", 5, 64), "a"))
    [found] = networks.start(written).run(None, {"inputs": inputs})
    error = found - (inputs @ held["a.weight"].T + held["a.bias"])
    sizes = np.linalg.norm((inputs - centre) @ held["a.weight"].T, axis=-1)
    assert error.any() and (np.linalg.norm(error, axis=-1) < 0.04 * sizes).all()


def test_long_places_are_kept_whole_and_out_of_the_blend():
    places = np.ones((196, 2))
    places[41] = 50
    sources, fitted = towers.fit_places(places, 11)
    assert np.allclose(fitted[:121], 1) and fitted[121:].tolist() == [[50, 50]]
    assert sources.tolist() == [*range(121), 21]


@needs_runtime
@pytest.mark.slow
def test_the_text_tower_gives_the_shipped_vectors():
    from eventlens.event_types import prompts

    with np.load(prompts.SHIPPED) as shipped:
        scenes, vectors = shipped["scenes"][:2].tolist(), shipped["vectors"][:2]
    assert ((prompts.embed_scenes(scenes) * vectors).sum(axis=1) > 0.995).all()
