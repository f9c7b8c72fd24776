"""Texts that describe each class, as SigLIP vectors. Run this module to rebuild those we ship."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from eventlens.base.choices import CLASSES

SHIPPED = Path(__file__).with_name("prompts.npz")
OCCASIONS = SHIPPED.with_name("occasions.npz")
_TEMPLATES = ("{}", "a photo of {}.", "a news photo of {}.")


def written_scenes() -> tuple[list[str], np.ndarray]:
    """The scenes of the built-in classes, and the position in CLASSES of each one's class."""
    texts = tomllib.loads(SHIPPED.with_suffix(".toml").read_text("utf-8"))
    return _split(texts[name] for name in CLASSES)


def embed_scenes(scenes: Sequence[str]) -> np.ndarray:
    """Runs SigLIP's text tower."""
    from eventlens.read.pictures.basic import unit
    from eventlens.read.pictures.siglip import embed_texts

    texts = [template.format(scene) for scene in scenes for template in _TEMPLATES]
    return unit(embed_texts(texts).reshape(len(scenes), len(_TEMPLATES), -1).mean(axis=1))


def written_occasions() -> tuple[list[str], np.ndarray]:
    """As `written_scenes`, of a family's occasions in the order of their file."""
    texts = tomllib.loads(OCCASIONS.with_suffix(".toml").read_text("utf-8"))["scenes"]
    return _split(texts.values())


def _split(texts: Iterable[str]) -> tuple[list[str], np.ndarray]:
    scenes = [[scene.strip() for scene in text.split(";")] for text in texts]
    owners = np.repeat(np.arange(len(scenes)), list(map(len, scenes)))
    return [scene for some in scenes for scene in some], owners


def rebuild(path: Path, scenes: list[str], owners: np.ndarray) -> None:
    """Scenes that the file already holds keep their vectors."""
    known = {}
    if path.exists():
        with np.load(path) as shipped:
            known = dict(zip(shipped["scenes"], shipped["vectors"], strict=True))
    if new := [scene for scene in scenes if scene not in known]:
        known |= zip(new, embed_scenes(new), strict=True)
    vectors = np.array([known[scene] for scene in scenes], np.float16)
    np.savez_compressed(path, scenes=scenes, owners=owners, vectors=vectors)


if __name__ == "__main__":
    rebuild(SHIPPED, *written_scenes())
    rebuild(OCCASIONS, *written_occasions())
