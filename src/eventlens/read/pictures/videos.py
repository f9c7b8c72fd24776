"""Open a video in the same way with the PyAV for Python 3.11 and with that for later ones."""

from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from av.container import InputContainer


def open_video(source: IO[bytes] | str, options: dict[str, str]) -> "InputContainer":
    """A tag that is not UTF-8 comes with surrogates, as it always does from PyAV 19 on."""
    import av

    is_strict = av.__version__.startswith("18.")
    lenient: dict[str, Any] = {"metadata_errors": "surrogateescape"} if is_strict else {}
    return av.open(source, "r", options=options, **lenient)
