"""`eventlens classify`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import eventlens
from eventlens.base.errors import InputError
from eventlens.cli.options import Columns, parse_columns
from eventlens.cli.terminal import say_table, show_progress, warn


def classify(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Pictures, folders, tables.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the table here.")
    ] = None,
    always_answer: Annotated[
        bool, Option("--always-answer", help="Give the best guess, never unknown.")
    ] = False,
    train: Annotated[
        Path | None, Option(metavar="LABELS", help="First learn from this table of ids and types.")
    ] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Keep the model here.")] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Use this saved model.")] = None,
    classes: Annotated[
        str | None, Option(metavar="A,B,...", help="Choose among these names, untrained.")
    ] = None,
    method: Annotated[
        Literal["auto", "certh2013"],
        Option(case_sensitive=False, help="certh2013 trains as the 2013 paper does."),
    ] = "auto",
    run: Annotated[
        int | None, Option(min=1, max=5, metavar="N", help="The paper's run (default 4).")
    ] = None,
    images: Annotated[
        Path | None, Option(metavar="DIR", help="The pictures of the tables' rows.")
    ] = None,
    column: Columns = None,
    vision: Annotated[
        Literal["auto", "basic", "siglip"],
        Option(case_sensitive=False, help="basic goes by words alone."),
    ] = "auto",
) -> None:
    """Tell the type of event that each picture or table row shows."""
    from eventlens.present.export import check_target, write_table

    if output:
        check_target(output)
        if output.suffix.lower() == ".geojson":
            raise InputError(f"{output}: types have no place on a map; write a .csv")
    written = [path.resolve() for path in (output, save) if path]
    for path in filter(None, [*inputs, train, model]):
        if path.resolve() in written:
            raise InputError(f"{path} is an input, and would be overwritten")
    with show_progress() as progress:
        types = eventlens.classify(
            *inputs,
            always_answer=always_answer,
            train=train,
            save=save,
            model=model,
            classes=None if classes is None else classes.split(","),
            method=method,
            run=run,
            images=images,
            columns=parse_columns(column or []),
            vision=vision,
            progress=progress,
            warn=warn,
        )
    if output:
        write_table(types, output)
    if output or save:
        counts = types["type"].value_counts().sort("count", "type", descending=[True, False])
        say_table(((name, f"{count:,}") for name, count in counts.rows()), "<>")
    else:
        rows = types.select("type", "path", "id").rows()
        say_table(((type, path or id) for type, path, id in rows), "<<")
