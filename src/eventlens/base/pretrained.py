"""Networks from the Hugging Face Hub: downloaded once, and loaded from disk from then on."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from eventlens.base.errors import InputError

Loaded = TypeVar("Loaded")
WEIGHTS = ("config.json", "model.safetensors")


def load_pretrained(
    load: Callable[[str], Loaded], model: str, files: Sequence[str], otherwise: str
) -> Loaded:
    """Call `load` on a folder that holds the model's `files`. `otherwise` advises on failure."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(model, name) for name in files]
    # The HTTP client, safetensors and tokenizers raise errors with no narrower base in common.
    if not all(isinstance(path, str) for path in paths):
        try:
            paths = [hf_hub_download(model, name) for name in files]
        except Exception as error:
            problem = f"cannot download {model} ({_cause(error)})"
            raise InputError(f"{problem}: go online once, or {otherwise}") from error
    folder = Path(str(paths[0])).parent
    try:
        return load(str(folder))
    except Exception as error:
        problem = f"cannot load {model} ({_cause(error)})"
        advice = f"delete {folder.parents[1]} to download it again, or {otherwise}"
        raise InputError(f"{problem}: {advice}") from error


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
