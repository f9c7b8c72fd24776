"""Named entities with their types, by quick rules or by a BERT tagger."""

from functools import cache, partial
from typing import Any

import polars as pl

from eventlens.base.gazetteer import CITY_RADIUS, load_countries, load_towns
from eventlens.base.pretrained import WEIGHTS, load_pretrained
from eventlens.base.text.entities import find_entities
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.tokens import fold, squash, strip_markup
from eventlens.base.text.words import LONGEST_TEXT

TYPE = pl.Enum(["person", "place", "organisation"])
BERT = "dslim/bert-base-NER"
_BERT_TYPES = {"PER": "person", "LOC": "place", "ORG": "organisation"}
_PLACES = """
    airport arena avenue bay beach bridge castle cathedral center centre chateau church garden
    gardens hall harbour hill island lake market mount museum palace parc park piazza place plaza
    pont river road rue square stade stadium station street theater theatre tower valley
"""
_ORGANISATIONS = """
    academy agency association band bank choir city club college committee company corp council
    department fc foundation group inc institute league ltd ministry nations news orchestra party
    police school senate society team union united university
"""


def tag_entities(texts: pl.Series, tagger: str = "fast") -> pl.DataFrame:
    """The distinct entities of each text, as the columns `row`, `entity` (folded) and `type`."""
    rows = texts.to_frame("text").with_row_index("row")
    distinct = rows.select(pl.col("text").drop_nulls().unique())
    plain = distinct.select(strip_markup(pl.first().str.head(LONGEST_TEXT))).to_series()
    found = _by_bert(plain) if tagger == "bert" else _by_rules(plain)
    found = found.select("entity", pl.col("type").cast(TYPE), text=distinct["text"][found["row"]])
    return rows.join(found.unique(), "text").drop("text").sort(pl.all())


def _by_rules(texts: pl.Series) -> pl.DataFrame:
    """Runs of capitalised words, acronyms, and single words that name a city or a country."""
    word, entity = pl.col("word"), pl.col("entity")
    words = texts.str.extract_all(r"\b\p{Lu}\p{L}+\b").to_frame("word").with_row_index("row")
    words = words.explode("word").drop_nulls()
    acronym = word.str.contains(r"^\p{Lu}{2,5}$") & ~word.str.contains("^(IMG|DSC|RT$|PICT)")
    names = pl.concat(
        [find_entities(texts), words.select("row", entity=fold(word), acronym=acronym)],
        how="diagonal",
    )
    keys = fingerprint(names.select(squash(entity)).to_series()).value
    cities = load_towns().filter(pl.col("radius") > CITY_RADIUS)
    known = pl.concat([table["aliases"].explode() for table in (cities, load_countries())])

    def holds(cues: str) -> pl.Expr:
        return entity.str.contains(rf"(?:^| )(?:{'|'.join(cues.split())})(?: |$)")

    several = entity.str.contains(" ")
    kind = (
        pl.when("acronym")
        .then(pl.lit("organisation"))
        .when(pl.Series(keys).is_in(known.implode()) & (entity.str.len_chars() > 3))
        .then(pl.lit("place"))
        .when(several & holds(_PLACES))
        .then(pl.lit("place"))
        .when(several & holds(_ORGANISATIONS))
        .then(pl.lit("organisation"))
        .when(entity.str.count_matches(" ").is_between(1, 2))
        .then(pl.lit("person"))
    )
    return names.select("row", "entity", type=kind).drop_nulls()


def _by_bert(texts: pl.Series) -> pl.DataFrame:
    # A character makes at most one token, and the model reads 512.
    short = texts.str.head(500).to_list()
    rows = [
        (row, short[row][span["start"] : span["end"]], _BERT_TYPES[span["entity_group"]])
        for row, spans in enumerate(_tagger()(short, batch_size=16) if short else [])
        for span in spans
        if span["entity_group"] in _BERT_TYPES
    ]
    schema = {"row": pl.UInt32, "entity": pl.String, "type": pl.String}
    return pl.DataFrame(rows, schema, orient="row").with_columns(fold(pl.col("entity")))


@cache
def _tagger() -> Any:
    from transformers import pipeline
    from transformers.utils import logging

    # A checkpoint may hold more than is loaded, and the rest would be listed as unused.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    load = partial(pipeline, "token-classification", aggregation_strategy="first")
    files = (*WEIGHTS, "vocab.txt", "tokenizer_config.json")
    return load_pretrained(load, BERT, files, "use the fast one")
