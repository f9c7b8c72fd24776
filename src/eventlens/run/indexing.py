"""Bring a store's index up to date: of what its pictures show, and of what its events say."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from eventlens.base.errors import need_extra
from eventlens.base.progress import Progress
from eventlens.base.text import meaning
from eventlens.base.text.sentences import find_sentences
from eventlens.event_types.sentences import tell_types, usual_meaning
from eventlens.read.pictures.basic import unit
from eventlens.run import stages
from eventlens.run.picture_index import index_pictures, index_status
from eventlens.store import meanings
from eventlens.store.database import connect
from eventlens.store.identity import KEY
from eventlens.store.meanings import EVENTS, POSTS, STORIES, Entry
from eventlens.store.snapshot import Snapshot, read
from eventlens.store.turns import writers_turn

# So many vectors are saved at a time, which is all that an interruption loses.
STEP = 128
# A sample has a few posts, and one more for each so many, up to the largest size.
SMALLEST_SAMPLE, SAMPLE_STEP, LARGEST_SAMPLE = 6, 8, 100


@dataclass(frozen=True)
class Indexed:
    # What the index holds. A lone event's story is not counted.
    events: int
    stories: int
    # How many of both got a vector this time, and how many events a type.
    updated: int
    typed: int
    # The pictures that it holds, and how many of them are new.
    pictures: int = 0
    new_pictures: int = 0


def update_index(
    folder: Path, progress: Progress, is_stopped: Callable[[], bool] = lambda: False
) -> Indexed:
    """Other runs go on while the network works."""
    need_extra("an index by meaning", "meaning", *meaning.NEEDS)
    if not read(folder, lambda store: meanings.has_index(store.db)):
        progress("loading the language model")
        usual = _stored(usual_meaning())
        with _turn(folder, progress) as store:
            meanings.create(store.db, usual)
    before = read(folder, index_status).indexed
    index_pictures(folder, progress, is_stopped)  # First, as it changes names.
    pictures = read(folder, index_status).indexed
    missing = read(folder, lambda store: meanings.missing(store.db))
    updated: set[tuple[bool, int]] = set()
    for done in range(0, len(missing), STEP):
        if is_stopped():
            break
        progress(f"indexing by meaning: {done / len(missing):.0%}")
        entries, texts = read(folder, partial(_with_texts, missing[done : done + STEP]))
        vectors = _mean_vectors(texts)
        is_mean = [entry.part == POSTS for entry in entries]
        types = zip(entries, tell_types(vectors, is_mean), vectors, strict=True)
        rows = [(entry, told if entry.is_typed else None, _stored(v)) for entry, told, v in types]
        with _turn(folder, progress) as store:
            meanings.put(store, rows)
        updated |= {(entry.part == STORIES, entry.subject) for entry in entries}
    with _turn(folder, progress) as store:
        db = store.db
        held, typed = (
            (meanings.count(db, EVENTS), meanings.count(db, STORIES)),
            meanings.give_types(db),
        )
        db.rollback()  # That only counted: readers notice new types when a run gives them.
    if typed:
        stages.republish(folder)
    return Indexed(*held, len(updated), typed, pictures, max(pictures - before, 0))


def _with_texts(entries: list[Entry], store: Snapshot) -> tuple[list[Entry], list[list[str]]]:
    """One headline may lack any word that the network knows, where many posts do not."""
    samples = _sample(store, [entry.subject for entry in entries if entry.part == POSTS])
    filled, texts = [], []
    for entry in entries:
        if entry.part == POSTS:
            keys, titles, said = samples.get(entry.subject, ([], [], [""]))
            entry = entry._replace(source=meanings.digest(titles), keys=keys)
        filled.append(entry)
        texts.append(said if entry.part == POSTS else [entry.source])
    return filled, texts


def _sample(
    store: Snapshot, events: list[int]
) -> dict[int, tuple[list[int], list[str], list[str]]]:
    """The keys, titles and clean text of posts spread over each event's time."""
    posts = store.stored_members(events, about=SAMPLE_STEP * LARGEST_SAMPLE).select(
        "event", KEY, "_time", "title"
    )
    said = find_sentences(posts["title"]).group_by("row").agg(pl.col("sentence").str.join(" "))
    posts = posts[said["row"]].with_columns(said["sentence"]).sort("_time", KEY)
    size = (SMALLEST_SAMPLE + pl.len() // SAMPLE_STEP).clip(upper_bound=LARGEST_SAMPLE)
    chosen = (pl.int_range(pl.len()) * size // pl.len()).is_first_distinct().over("event")
    samples = posts.filter(chosen).group_by("event").agg(KEY, "title", "sentence")
    return {event: (keys, titles, said) for event, keys, titles, said in samples.rows()}


def _mean_vectors(texts: list[list[str]]) -> np.ndarray:
    distinct, rows = np.unique([text for some in texts for text in some], return_inverse=True)
    starts = np.cumsum([0, *map(len, texts[:-1])])
    return unit(np.add.reduceat(meaning.embed(distinct.tolist())[rows], starts))


def _stored(vector: np.ndarray) -> bytes:
    return vector.astype(meanings.NUMBERS).tobytes()


@contextmanager
def _turn(folder: Path, progress: Progress) -> Iterator[Snapshot]:
    with writers_turn(folder, progress), connect(folder, create=True) as db, db:
        db.execute("BEGIN IMMEDIATE")
        yield Snapshot(folder, db)
