"""Named entities, told by their capitals: people, places and organisations alike."""

import polars as pl

from eventlens.base.text.lexicon import JOINING
from eventlens.base.text.tokens import fold

# More capitals in a row are a headline's, and a single one may just open a sentence.
MOST_WORDS = 5
_NAME = r"\p{Lu}\p{Ll}[\p{L}\p{M}]*"
_PARTICLE = r"(?:of|the|de|des|du|la|le|del|di|da|do|dos|van|von|der|den)"
_RUN = rf"{_NAME}(?:[ -](?:{_PARTICLE} ){{0,2}}(?:[dl]['’])?{_NAME})+"
_JOINERS = "|".join(JOINING)


def find_entities(texts: pl.Series) -> pl.DataFrame:
    """The names of several words in each text, as the columns `row` and `entity`, folded."""
    distinct = texts.unique().to_frame("text")
    runs = distinct.with_columns(run=pl.col("text").str.extract_all(_RUN)).explode("run")
    words = fold(pl.col("run")).str.replace_all(r"[-'’]", " ")
    trimmed = words.str.replace_all(rf"^(?:(?:{_JOINERS}) )+|(?: (?:{_JOINERS}))+$", "")
    names = runs.select(pl.col("run").drop_nulls().unique()).with_columns(entity=trimmed)
    names = names.filter(pl.col("entity").str.count_matches(" ").is_between(1, MOST_WORDS - 1))
    found = runs.join(names, "run", maintain_order="left")
    rows = texts.to_frame("text").with_row_index("row")
    return rows.join(found, "text", maintain_order="left_right")["row", "entity"]
