"""One event as a story, a contact sheet, copies or XMP sidecars, for people without eventlens."""

from eventlens.share.output import Download, Shared, download, guess_format, write

__all__ = ["Download", "Shared", "download", "guess_format", "write"]
