"""Texts that describe each class, as SigLIP vectors. Run this module to rebuild those we ship."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eventlens.base.choices import CLASSES

SHIPPED = Path(__file__).with_name("prompts.npz")
_TEMPLATES = ("{}", "a photo of {}.", "a news photo of {}.")


def written_scenes() -> tuple[list[str], np.ndarray]:
    """The scenes of the built-in classes, and the position in CLASSES of each one's class."""
    texts = tomllib.loads(SHIPPED.with_suffix(".toml").read_text("utf-8"))
    scenes = [[scene.strip() for scene in texts[name].split(";")] for name in CLASSES]
    owners = np.repeat(np.arange(len(CLASSES)), list(map(len, scenes)))
    return [scene for some in scenes for scene in some], owners


def embed_scenes(scenes: Sequence[str]) -> np.ndarray:
    """Runs SigLIP's text tower."""
    from eventlens.read.pictures.basic import unit
    from eventlens.read.pictures.siglip import embed_texts

    texts = [template.format(scene) for scene in scenes for template in _TEMPLATES]
    return unit(embed_texts(texts).reshape(len(scenes), len(_TEMPLATES), -1).mean(axis=1))


if __name__ == "__main__":
    scenes, owners = written_scenes()
    vectors = embed_scenes(scenes).astype(np.float16)
    np.savez_compressed(SHIPPED, scenes=scenes, owners=owners, vectors=vectors)
