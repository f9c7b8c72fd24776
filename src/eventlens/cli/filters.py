"""The filters that `events`, `stories`, `search` and `export` share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from eventlens.base.choices import Audience, Reach, StoryKind
from eventlens.cli.options import Box, SinceOrAgo, Until, parse_box
from eventlens.query.query import Filters


def read_filters(
    all: Annotated[
        bool, Option("--all", help="Include those of one user and under 5 items.")
    ] = False,
    since: SinceOrAgo = None,
    until: Until = None,
    bbox: Box = None,
    near: Annotated[
        str | None,
        Option("--near", metavar="PLACE,KM", help="Only within KM (25) of a town or of LAT,LON."),
    ] = None,
    min_items: Annotated[int | None, Option(min=0, metavar="N", help="At least N items.")] = None,
    min_users: Annotated[int | None, Option(min=0, metavar="N", help="At least N users.")] = None,
    reach: Annotated[Reach | None, Option(case_sensitive=False, help="Only this reach.")] = None,
    audience: Annotated[
        Audience | None, Option(case_sensitive=False, help="Only this audience.")
    ] = None,
    type: Annotated[
        list[str] | None,
        Option("--type", metavar="TYPE", help="Only this type, such as concert. Repeatable."),
    ] = None,
    story: Annotated[str | None, Option(metavar="ID", help="Only this story, such as s12.")] = None,
    kind: Annotated[
        StoryKind | None, Option(case_sensitive=False, help="Only this kind of story.")
    ] = None,
    min_events: Annotated[
        int | None, Option(min=0, metavar="N", help="Only stories of at least N events.")
    ] = None,
) -> Filters:
    return Filters(
        all=all,
        since=since,
        until=until,
        bbox=parse_box(bbox),
        near=near,
        min_items=min_items,
        min_users=min_users,
        reach=reach,
        audience=audience,
        type=type,
        story=story,
        kind=kind,
        min_events=min_events,
    )


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `read_filters` in place of its parameter `filters`."""
    own = dict(inspect.signature(command).parameters)
    del own["filters"]
    shared = inspect.signature(read_filters).parameters

    @wraps(command)
    def filtered(**arguments: Any) -> None:
        filters = read_filters(**{name: arguments.pop(name) for name in shared})
        command(filters=filters, **arguments)

    parameters = own | shared
    vars(filtered)["__signature__"] = inspect.Signature(list(parameters.values()))
    filtered.__annotations__ = {name: one.annotation for name, one in parameters.items()}
    return filtered
