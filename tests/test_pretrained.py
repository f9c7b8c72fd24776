"""Loading a network from a cache in any state. Nothing is really downloaded."""

from pathlib import Path

import pytest

from eventlens.base.errors import InputError
from eventlens.base.pretrained import load_pretrained

hub = pytest.importorskip("huggingface_hub")
FILES = ["config.json", "tokenizer.json"]


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    model = tmp_path / "models--maker--model"
    (model / "snapshots" / "abc").mkdir(parents=True)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text("abc")
    return model / "snapshots" / "abc"


def load(reader=lambda folder: sorted(path.name for path in Path(folder).iterdir())):
    return load_pretrained(reader, "maker/model", FILES, "do without")


@pytest.mark.parametrize("cached", [0, 1, 2])
def test_only_a_cache_that_lacks_a_file_goes_online(snapshot, monkeypatch, cached):
    asked = []

    def download(model, name):
        asked.append(name)
        (snapshot / name).touch()
        return str(snapshot / name)

    for name in FILES[:cached]:
        (snapshot / name).touch()
    monkeypatch.setattr(hub, "hf_hub_download", download)
    assert load() == FILES
    assert bool(asked) == (cached < len(FILES))


@pytest.mark.parametrize("cached", [0, 1])
def test_a_missing_file_offline_is_an_input_error(snapshot, cached):
    for name in FILES[:cached]:
        (snapshot / name).touch()
    with pytest.raises(InputError, match=r"cannot download maker/model.*or do without"):
        load()


def test_a_damaged_file_is_an_input_error_that_names_the_folder(snapshot):
    for name in FILES:
        (snapshot / name).touch()
    with pytest.raises(InputError, match=r"cannot load.*delete .*models--maker--model to"):
        load(int)
