"""The `reproduce` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from eventlens.cli.options import Json
from eventlens.cli.terminal import say, say_table, show_progress
from eventlens.cli.train import Seed


def _of(panel: str, help: str, metavar: str = "FILE") -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel=panel)


_ONE, _TWO = "MediaEval SED 2013, challenge 1", "MediaEval SED 2013, challenge 2"


def reproduce(
    photos: Annotated[Path | None, _of(_ONE, "The training photos' metadata.")] = None,
    labels: Annotated[Path | None, _of(_ONE, "Their true events.")] = None,
    test_photos: Annotated[
        Path | None, _of(_ONE, "The test photos'. Without it, 40% of the events are held out.")
    ] = None,
    test_labels: Annotated[Path | None, _of(_ONE, "Their true events.")] = None,
    images: Annotated[Path | None, _of(_ONE, "The pictures, named by id.", "DIR")] = None,
    types: Annotated[Path | None, _of(_TWO, "Ids and true types, to train on.")] = None,
    test_types: Annotated[
        Path | None, _of(_TWO, "To test on. Without it, a `split` column or chance decides.")
    ] = None,
    type_photos: Annotated[list[Path] | None, _of(_TWO, "Metadata with tags. Repeatable.")] = None,
    type_images: Annotated[Path | None, _of(_TWO, "The pictures, named by id.", "DIR")] = None,
    yfcc: Annotated[
        list[Path] | None, _of("YFCC100M", "Rows whose events to count. Repeatable.")
    ] = None,
    simulate: Annotated[
        int | None,
        Option(min=500, max=10**7, metavar="N", help="Make all tables from N simulated photos."),
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Make the two papers' tables from their data sets, or from simulated photos."""
    from eventlens.cli import views
    from eventlens.training.reproduction import Sources, reproduce

    sources = Sources(
        photos, labels, test_photos, test_labels, images,
        types, test_types, type_photos or [], type_images, yfcc or [],
    )  # fmt: skip
    with show_progress() as progress:
        tables = reproduce(sources, simulate, seed, progress)
    if json:
        views.as_json(tables)
        return
    for table in tables:
        say(table.title)
        rows = [[_cell(value) for value in row] for row in table.rows.rows()]
        say_table([table.rows.columns, *rows], "<" + ">" * (table.rows.width - 1), "  ")
        say(f"  {table.note}")
        say()
    say("Figures from a sample or from simulated photos are not comparable with published ones.")


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
