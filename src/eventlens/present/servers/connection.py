"""The connection to both servers, and their failures in words that hold no password."""

import ssl
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Self
from urllib.parse import unquote

from opensearchpy import OpenSearch, OpenSearchException, TransportError
from pymongo import MongoClient
from pymongo.errors import ConfigurationError, OperationFailure, PyMongoError

from eventlens.base.errors import InputError

Document = dict[str, Any]

FORMAT = 1
CONNECT_SECONDS, ANSWER_SECONDS = 5, 120
# OpenSearch's `index.max_result_window`.
WINDOW = 10_000


class Connection:
    """Use it in `with`, which turns the servers' failures into `ConnectionError`."""

    def __init__(self, name: str, mongodb: str, opensearch: str) -> None:
        self.name = name
        self.db = _mongodb(mongodb)[f"eventlens-{name}"]
        self.search = _opensearch(opensearch)
        self._mongodb, self._opensearch = mongodb, opensearch

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, PyMongoError):
            # The details of a refused write quote whole documents.
            cause = str(error).partition(", full error")[0].partition(" (configured timeouts")[0]
            state = "refused" if isinstance(error, OperationFailure) else "does not answer"
            raise _failure("MongoDB", self._mongodb, f"{state}: {cause}") from None
        if isinstance(error, OpenSearchException):
            if "too_many" in (said := str(getattr(error, "info", ""))) and "clauses" in said:
                raise InputError("the query has too many words for the search server") from None
            silent = isinstance(error, TransportError) and error.status_code == "N/A"
            cause = f"does not answer: {said}" if silent else f"refused: {error}"
            if "CERTIFICATE_VERIFY_FAILED" in said:
                cause = f"is not trusted. Set SSL_CERT_FILE for a certificate of your own: {said}"
            raise _failure("OpenSearch", self._opensearch, cause) from None

    def index(self, kind: str) -> str:
        return f"eventlens-{self.name}.{kind}"

    def owner(self, kind: str) -> Document | None:
        """What an index says of the store that it holds. None if there is no such index."""
        found = self.search.indices.get_mapping(index=self.index(kind), ignore_unavailable=True)
        return next((index["mappings"].get("_meta", {}) for index in found.values()), None)

    def ask(self, kind: str, query: Document, **body: Any) -> Document:
        body = {"query": query, "size": 0, "_source": False, "track_total_hits": False} | body
        return self.search.search(
            index=self.index(kind), body=body, allow_partial_search_results=False
        )

    def count(self, kind: str, query: Document) -> int:
        return self.ask(kind, query, track_total_hits=True)["hits"]["total"]["value"]

    def walk(
        self, kind: str, query: Document, order: Sequence[Any], most: float = float("inf")
    ) -> Iterator[list[Any]]:
        """The values that hits are sorted by, past the window too. `order` must leave no ties."""
        after: Document = {}
        while size := int(min(most, WINDOW)):
            answer = self.ask(kind, query, sort=order, size=size, stored_fields="_none_", **after)
            hits = [hit["sort"] for hit in answer["hits"]["hits"]]
            yield from hits
            if len(hits) < size:
                return
            most, after = most - size, {"search_after": hits[-1]}


@cache
def _mongodb(address: str) -> MongoClient[Document]:
    try:
        return MongoClient(
            address,
            serverSelectionTimeoutMS=1000 * CONNECT_SECONDS,
            socketTimeoutMS=1000 * ANSWER_SECONDS,
        )
    except (ConfigurationError, ValueError) as error:
        raise InputError(str(_failure("MongoDB", address, f"cannot be used: {error}"))) from None


@cache
def _opensearch(address: str) -> OpenSearch:
    # Left to itself, the client takes SSL_CERT_DIR for a file.
    trust = ssl.create_default_context()
    try:
        return OpenSearch(address, timeout=ANSWER_SECONDS, pool_maxsize=8, ssl_context=trust)
    except ValueError as error:
        raise InputError(str(_failure("OpenSearch", address, f"cannot be used: {error}"))) from None


def _failure(server: str, address: str, cause: str) -> ConnectionError:
    account, _, rest = address.partition("://")[2].rpartition("@")
    password, hosts = account.partition(":")[2], rest.partition("?")[0].partition("/")[0]
    for secret in filter(None, (password, unquote(password))):
        cause = cause.replace(secret, "***")
    return ConnectionError(f"{server} at {hosts} {cause[:400]}")
