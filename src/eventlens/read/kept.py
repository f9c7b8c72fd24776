"""How the settings that a store has kept apply to one input, which they may not have been for."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from eventlens.base.settings import Settings
from eventlens.read.content import Content


def settings_for(paths: list[Path], settings: Settings) -> Settings:
    """A kept encoding or date order yields to what a file itself shows."""
    # Read again without the leave, an input would take its private posts out of the store.
    if paths and {str(path.resolve()) for path in paths} <= set(settings.private_inputs):
        settings = replace(settings, private_posts=True)
    if "date_order" in settings.inherited and settings.date_order:
        order = settings.date_order
        settings = replace(settings, date_order="usually dmy" if order == "dmy" else "usually mdy")
    is_file = len(paths) == 1 and paths[0].is_file()
    if "encoding" in settings.inherited and settings.encoding and is_file:
        with suppress(OSError):  # Reading the file reports it.
            if Content(paths[0]).contradicts(settings.encoding):
                settings = replace(settings, encoding=None)
    return settings
