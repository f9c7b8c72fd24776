"""The `index` command."""

import eventlens
from eventlens.cli.options import DEFAULT_STORE, Store
from eventlens.cli.terminal import counted, say, show_progress


def index(store: Store = DEFAULT_STORE) -> None:
    """Let search find events by meaning, in any language, and type those that words could not."""
    with show_progress() as progress:
        try:
            done = eventlens.Collection(store, progress=progress).index()
        except KeyboardInterrupt as stop:
            stop.add_note("What is done is kept: index again to finish.")
            raise
    held = f"{counted(done.events, 'event')} and {counted(done.stories, 'story')}"
    say(f"The index holds {held}: {done.updated:,} new or changed, {done.typed:,} given a type.")
