"""One event as a story, a contact sheet, copies or XMP sidecars, for people without eventlens."""

from eventlens.present.share.output import Shareable, Shared, guess_format, pack, write

__all__ = ["Shareable", "Shared", "guess_format", "pack", "write"]
