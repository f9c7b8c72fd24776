"""One event as a story, a contact sheet, copies or XMP sidecars, for people without eventlens."""

from eventlens.present.share.output import Shared, Shelf, guess_format, pack, write

__all__ = ["Shared", "Shelf", "guess_format", "pack", "write"]
