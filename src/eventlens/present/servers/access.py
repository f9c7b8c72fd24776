"""Where a published copy lies."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from eventlens.base.errors import InputError, need_extra

if TYPE_CHECKING:
    from eventlens.present.servers.connection import Connection
    from eventlens.present.web.backend import Backend, T


class Servers:
    """The copy called `name`. Addresses default to EVENTLENS_MONGODB and EVENTLENS_OPENSEARCH."""

    def __init__(
        self, name: str, *, mongodb: str | None = None, opensearch: str | None = None
    ) -> None:
        need_extra("a published copy", "server", "pymongo", "opensearchpy")
        if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,39}", name):
            raise InputError("a copy's name takes up to 40 of a-z, 0-9, - and _, such as my-photos")
        self.name = name
        self._addresses = (
            _address("mongodb", mongodb, r"mongodb(?:\+srv)?", "mongodb://localhost:27017"),
            _address("opensearch", opensearch, "https?", "http://localhost:9200"),
        )

    def __repr__(self) -> str:
        return f"Servers({self.name!r})"

    def connect(self) -> "Connection":
        from eventlens.present.servers.connection import Connection

        return Connection(self.name, *self._addresses)

    def read(self, query: "Callable[[Backend], T]") -> "T":
        from eventlens.present.servers.backend import ServerBackend

        with self.connect() as connection:
            return query(ServerBackend(connection))

    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        port: int | None = None,
        token: str | None = None,
        tiles: str | None = None,
        open: bool = False,
        workers: int = 1,
        announce: Callable[[str], None] = print,
    ) -> None:
        """As `Collection.serve`, read-only, in so many processes."""
        from eventlens.present.web.server import serve
        from eventlens.query.query import Query

        self.read(lambda copy: copy.find(Query()).total())
        options = {"open": open, "read_only": True}
        serve(self, host, port, announce, token=token, tiles=tiles, workers=workers, **options)


def _address(server: str, given: str | None, scheme: str, example: str) -> str:
    variable = f"EVENTLENS_{server.upper()}"
    address = (given or os.environ.get(variable, "")).strip()
    if not address:
        raise InputError(f"give --{server} or set {variable}, to an address such as {example}")
    # Where a password is not escaped, a part of it would pass for a host, and be shown.
    if not re.fullmatch(rf"{scheme}://(?:[^@/?#\[\]\s]*@)?[^@/?#\s]+(?:[/?][^@]*)?", address):
        raise InputError(
            f"--{server} or {variable} takes an address such as {example}. "
            "In a password, write @ / ? # : % as %40 %2F %3F %23 %3A %25."
        )
    if re.match("https?://[^:@]*@", address):
        raise InputError("OpenSearch's address names a user and no password: write USER:PASSWORD@")
    return address
