"""The documents that only SigLIP can tell from photos."""

import polars as pl

from eventlens.base.items import DOCUMENT
from eventlens.event_types.occasions import find_papers
from eventlens.read.pictures.pictures import PictureReader

BATCH = 4096  # So many pictures' vectors are held at once.


def with_seen_documents(items: pl.DataFrame, pictures: PictureReader) -> pl.DataFrame:
    """With DOCUMENT as the `kind` of those photos that were seen to be one."""
    ids = items.filter(kind="photo")["picture"].drop_nulls()
    batches = (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))
    papers = [id for batch in batches for id in find_papers(pictures, batch)]
    is_paper = pl.col("picture").is_in(pl.Series(papers, dtype=pl.String).implode())
    return items.with_columns(kind=pl.when(is_paper).then(pl.lit(DOCUMENT)).otherwise("kind"))
