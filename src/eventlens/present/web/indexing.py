"""The endpoints that index a store's pictures in the background."""

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field

from eventlens.present.web.overview import without_folders
from eventlens.present.web.photos import TOO_LARGE
from eventlens.present.web.store_backend import StoreBackend
from eventlens.run.picture_index import BackgroundIndex, IndexStatus, index_status

router = APIRouter(prefix="/api/index")


class Index(BaseModel):
    pictures: int = 0
    indexed: int = 0
    running: bool = False
    progress: str | None = Field(
        default=None, description="While it runs: how far, and the time left."
    )
    error: str | None = Field(default=None, description="Why the last try failed.")
    refusal: str | None = Field(default=None, description="Why this server cannot index.")


class Wanted(BaseModel):
    model_config = ConfigDict(extra="forbid")

    running: bool


@router.get("")
def get_index(request: Request) -> Index:
    """How many pictures can be found by what they show."""
    state = request.app.state
    if not state.indexing:
        return Index(refusal="a published copy cannot index its pictures: serve the store itself")
    job: BackgroundIndex = state.indexing
    running = job.is_running  # First, so that the counts of a job that has ended are final.
    status = state.source.read(_status)
    if not status:
        return Index(refusal=TOO_LARGE)
    refusal = None
    if state.read_only:
        refusal = "this server is read-only: run `eventlens index` on its store"
    elif status.install:
        refusal = f"this needs the vision extra: {status.install}"
    return Index(
        pictures=status.pictures,
        indexed=status.indexed,
        running=running,
        progress=job.progress if running else None,
        error=job.error and without_folders(job.error),
        refusal=refusal,
    )


@router.post("")
def set_index(request: Request, wanted: Wanted) -> Index:
    """Start indexing, or stop. What is done is kept."""
    if refusal := get_index(request).refusal:
        raise HTTPException(403, refusal)
    job: BackgroundIndex = request.app.state.indexing
    if wanted.running:
        job.start()
    else:
        job.stop()
    return get_index(request)


def _status(backend: StoreBackend) -> IndexStatus | None:
    return index_status(backend.store) if backend.store.fits_memory else None
