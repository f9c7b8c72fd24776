import numpy as np
import pytest

from eventlens.base.errors import InputError
from eventlens.base.text.words import index_words
from eventlens.detection.calibration import decoy_loss
from eventlens.detection.features import DIRECTIONS, FEATURES
from eventlens.detection.model import load_model, save_model
from eventlens.detection.pipeline import find_events
from eventlens.evaluate.scores import score
from eventlens.evaluate.simulator import simulate, simulate_posts
from eventlens.read import read
from eventlens.training.lessons import SIMULATED, make_lesson
from eventlens.training.plain import simulate_plain
from eventlens.training.prior import train_prior


def lesson(simulation):
    truth = simulation.truth.select("id", "event").cast({"id": str})
    items = read([simulation.items]).items.join(truth, "id", maintain_order="left")
    return make_lesson(SIMULATED, items)


def test_a_tiny_training_run_learns_and_is_saved(tmp_path):
    worlds = [simulate(3000, seed=0), simulate_posts(400, seed=0)]
    worlds.append(simulate_plain(300, 60, np.random.default_rng(0), circle=3))
    model = train_prior([lesson(world) for world in worlds], steps=300)
    save_model(model, tmp_path / "prior.npz")
    loaded = load_model(tmp_path / "prior.npz")

    x = np.random.default_rng(0).normal(size=(20, len(FEATURES))).astype(np.float32)
    assert loaded.log_odds(x).tolist() == model.log_odds(x).tolist()
    for step in np.diag(DIRECTIONS):
        assert (loaded.log_odds(x + step) >= loaded.log_odds(x) - 1e-3).all()

    unseen = simulate(2000, seed=1002)
    items = read([unseen.items]).items
    found = find_events(items, index_words(items), prior=loaded).members
    events, bursts = (
        score(unseen.truth, items.select("id", event=found[name])).f1 for name in ("event", "burst")
    )
    assert 1 - events < 0.5 * (1 - bursts)


@pytest.mark.parametrize("more", [{}, {"photos.limits": np.zeros((2, 1))}])
def test_a_model_of_other_features_is_refused(tmp_path, more):
    np.savez(tmp_path / "old.npz", method="auto", features=np.array(["gap"]), **more)
    with pytest.raises(InputError, match="Train it again"):
        load_model(tmp_path / "old.npz")


@pytest.mark.parametrize("real", [True, False])
def test_the_slope_of_the_decoy_loss_is_its_derivative(real):
    odds, rest = np.linspace(-8, 8, 17), (np.full(17, real), np.full(17, 0.4), 0.05)
    rise = decoy_loss(odds + 1e-5, *rest)[0] - decoy_loss(odds - 1e-5, *rest)[0]
    assert decoy_loss(odds, *rest)[1] == pytest.approx(rise / 2e-5, abs=1e-6)
