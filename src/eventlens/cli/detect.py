"""The `detect` command, which has most of the options."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import eventlens
from eventlens.base.choices import Vision
from eventlens.cli.memory import reuse_freed_memory
from eventlens.cli.options import (
    DEFAULT_STORE,
    Box,
    Columns,
    DateOrder,
    Encoding,
    MachineTags,
    Method,
    ModelFile,
    Since,
    Store,
    Timezone,
    Tune,
    TypeModel,
    Until,
    parse_box,
    parse_cameras,
    parse_columns,
    parse_tuning,
)
from eventlens.cli.terminal import show_progress


def _photos(help: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Photo libraries", **more)


def _tables(help: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Pictures for tables", **more)


def _large(help: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Large inputs", **more)


def detect(
    inputs: Annotated[
        list[Path] | None,
        Argument(
            metavar="INPUT...",
            help="Photo folders, exports, tables of photos or posts, or immich:https://HOST.",
        ),
    ] = None,
    store: Store = DEFAULT_STORE,
    method: Method = None,
    model: ModelFile = None,
    tune: Tune = None,
    type_model: TypeModel = None,
    timezone: Timezone = None,
    column: Columns = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    since: Since = None,
    until: Until = None,
    bbox: Box = None,
    machine_tags: MachineTags = None,
    private_posts: Annotated[
        bool | None,
        Option(
            "--private-posts/--no-private-posts",
            help="Also read followers-only and direct posts. Kept for these inputs only.",
        ),
    ] = None,
    vision: Annotated[
        Vision | None, _photos("How pictures are compared. Kept.", case_sensitive=False)
    ] = None,
    folder_names: Annotated[
        bool | None,
        _photos("Whether folders' names are words. Kept.", "--folder-names/--no-folder-names"),
    ] = None,
    person: Annotated[
        list[str] | None,
        _photos("Whose camera or folder this is. Kept until set to auto.", metavar="CAMERA=NAME"),
    ] = None,
    clock: Annotated[
        list[str] | None,
        _photos(
            "Add this, such as +1h30m, to a camera's times. Kept until set to auto.",
            metavar="CAMERA=OFFSET",
        ),
    ] = None,
    prune: Annotated[
        bool, _photos("Remove the items whose files are gone from these inputs.", "--prune")
    ] = False,
    images: Annotated[
        Path | None, _tables("Find each row's picture here, by its id.", metavar="DIR")
    ] = None,
    vectors: Annotated[
        Path | None, _tables("Ready descriptors: an id, then its numbers.", metavar="FILE")
    ] = None,
    download: Annotated[bool, _tables("Fetch the rows' URLs.", "--download")] = False,
    download_timeout: Annotated[
        float | None, _tables("Give up on an attempt after N seconds.", metavar="N")
    ] = None,
    download_rate: Annotated[
        float | None, _tables("At most N requests a second to one host.", metavar="N")
    ] = None,
    download_megabytes: Annotated[
        float | None, _tables("Give up on a picture of over N megabytes.", metavar="N")
    ] = None,
    allow_private: Annotated[
        bool, _tables("Also fetch from this machine and private networks.", "--allow-private")
    ] = False,
    out_of_core: Annotated[
        bool, _large("Work through files even if the input fits in memory.", "--out-of-core")
    ] = False,
    jobs: Annotated[
        int | None, _large("Run N jobs at once here, each in up to 2 GiB.", metavar="N")
    ] = None,
    cluster: Annotated[
        str | None, _large("Run jobs and picture work on this Dask scheduler.", metavar="ADDRESS")
    ] = None,
    work: Annotated[
        str | None,
        _large("Keep the jobs' files here, where all workers see them.", metavar="FOLDER_OR_URL"),
    ] = None,
) -> None:
    """Add items to the store and find their events."""
    reuse_freed_memory()
    from eventlens.cli import views

    with show_progress() as progress:
        collection = eventlens.Collection(store, progress=progress)
        run = collection.add(
            inputs or [],
            method=method,
            model=model,
            tuning=parse_tuning(tune),
            type_model=type_model,
            machine_tags=machine_tags,
            timezone=timezone,
            columns=parse_columns(column or []),
            date_order=date_order,
            encoding=encoding,
            since=since,
            until=until,
            bbox=parse_box(bbox),
            vision=vision and vision.value,
            folder_names=folder_names,
            private_posts=private_posts,
            people=parse_cameras("--person", person, "Ana"),
            clocks=parse_cameras("--clock", clock, "+1h30m"),
            prune=prune,
            images=images,
            vectors=vectors,
            download=download,
            download_timeout=download_timeout,
            download_rate=download_rate,
            download_megabytes=download_megabytes,
            allow_private=allow_private,
            out_of_core=out_of_core,
            jobs=jobs,
            cluster=cluster,
            work=work,
        )
    views.run_summary(collection, run)
