"""The command that turns an event or story into something to pass on."""

from pathlib import Path
from typing import Annotated

from typer import Option

import eventlens
from eventlens.base.choices import ShareFormat
from eventlens.cli.options import DEFAULT_STORE, Occasion, Store
from eventlens.cli.terminal import counted, say, show_progress, warn


def share(
    id: Occasion,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="PATH", help="A file; for copies and xmp, a new folder."),
    ],
    format: Annotated[
        ShareFormat | None,
        Option(case_sensitive=False, help="By default .html is a story; .jpg, .png, .pdf a sheet."),
    ] = None,
    n: Annotated[
        int | None,
        Option("-n", min=1, metavar="N", help="A summary of N items. By default 24, or all files."),
    ] = None,
    exact_places: Annotated[bool, Option("--exact-places", help="Include coordinates.")] = False,
    paths: Annotated[
        bool, Option("--paths", help="Include local paths, and cameras' serial numbers in credits.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a story or sheet.")] = False,
    store: Store = DEFAULT_STORE,
) -> None:
    """Share an event or story as a web page, a contact sheet, copies or XMP sidecars."""
    from eventlens.present.share import guess_format

    chosen = str(format or guess_format(output))
    with show_progress() as progress:
        progress("preparing the items")
        shared = eventlens.Collection(store).share(
            id, chosen, output, n=n, exact_places=exact_places, paths=paths, overwrite=overwrite
        )
    say(f"Wrote {counted(shared.items, 'item')} to {output}")
    for remark, count in shared.shortfalls.items():
        warn(f"{count:,} of them: {remark}")
