"""The `eventlens` command."""

import gc
import io
import sys


def main() -> None:
    # The libraries load millions of objects that live to the end: collecting them is waste.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        from eventlens.cli.commands import app

        app(prog_name="eventlens")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
