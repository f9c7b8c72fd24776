"""One event as a story, a contact sheet, copies or XMP sidecars, for people without eventlens."""

from eventlens.present.share.output import (
    MOST_SHOWN,
    SHOWN,
    Download,
    Shareable,
    Shared,
    guess_format,
    pack,
    write,
)

__all__ = [
    "MOST_SHOWN",
    "SHOWN",
    "Download",
    "Shareable",
    "Shared",
    "guess_format",
    "pack",
    "write",
]
