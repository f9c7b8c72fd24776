"""The `index` command."""

import eventlens
from eventlens.cli.options import DEFAULT_STORE, Store
from eventlens.cli.terminal import counted, say, show_progress


def index(store: Store = DEFAULT_STORE) -> None:
    """Let search find photos by what they show and events by meaning, and name more events."""
    with show_progress() as progress:
        try:
            done = eventlens.Collection(store, progress=progress).index()
        except KeyboardInterrupt as stop:
            stop.add_note("What is done is kept: index again to finish.")
            raise
    held = f"{counted(done.events, 'event')} and {counted(done.stories, 'story')}"
    say(f"The index holds {held}: {done.updated:,} new or changed, {done.typed:,} given a type.")
    if done.pictures:
        say(f"It holds {counted(done.pictures, 'picture')}: {done.new_pictures:,} new.")
