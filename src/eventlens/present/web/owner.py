"""What only a store's owner may do: edit it, and see what the edits hid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import Depends, HTTPException, Request

from eventlens.present.web.backend import Source, T
from eventlens.present.web.store_backend import StoreBackend
from eventlens.run.editor import Editor


@dataclass(frozen=True)
class OwnStore:
    editor: Editor
    source: Source

    def read(self, query: Callable[[StoreBackend], T]) -> T:
        return self.source.read(lambda backend: query(cast(StoreBackend, backend)))


async def _own_store(request: Request) -> OwnStore:
    state = request.app.state
    if state.collection is None:
        raise HTTPException(403, "this is a published copy: edit the store, and publish again")
    if state.read_only:
        raise HTTPException(403, "this server is read-only")
    return OwnStore(state.collection.edit, state.source)


Own = Annotated[OwnStore, Depends(_own_store)]
