"""The Typer application, and how a failed command reports and exits."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Exit, Option, Typer

import eventlens
from eventlens.base.errors import InputError
from eventlens.cli.terminal import say, warn

app = Typer(
    help=eventlens.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def command(function: Callable[..., None], group: Typer = app) -> Callable[..., None]:
    """Register a command whose failures end in a message: 2 for bad input, 1 for the system's."""

    @wraps(function)
    def guarded(**arguments: Any) -> None:
        try:
            function(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # Typer ends quietly.
        except KeyboardInterrupt as stop:
            for note in getattr(stop, "__notes__", ()):
                warn(note)
            raise
        except (InputError, OSError) as error:
            warn(f"eventlens: {error}")
            bad_path = FileNotFoundError | NotADirectoryError | PermissionError
            raise Exit(2 if isinstance(error, InputError | bad_path) else 1) from error

    return group.command()(guarded)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"eventlens {eventlens.__version__}")
        raise Exit


@app.callback()
def program(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
