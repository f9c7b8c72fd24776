"""Turn squashed tags such as `fetedeslumieres` back into the words that people write."""

import numpy as np
import polars as pl

from eventlens.base.ranks import find_best, gather
from eventlens.base.text.bags import group_rows
from eventlens.base.text.distinct import cut_chunks, number_distinct
from eventlens.base.text.frequencies import Dictionary
from eventlens.base.text.lexicon import JOINING
from eventlens.base.text.tokens import MACHINE_TAG, squash
from eventlens.base.text.words import Words
from eventlens.describe.background import pair_keys
from eventlens.describe.keywords import Keywords, with_terms
from eventlens.describe.passages import Passages
from eventlens.describe.splitting import INITIALS, split_words


def spell_tags(tags: pl.Series, words: Words) -> pl.Series:
    """For each term, its commonest spelling as a whole tag, or null if it is never one."""
    _, number, distinct = cut_chunks(number_distinct(tags)[1], ",")
    tag = pl.col("tag")
    counted = pl.DataFrame({"tag": distinct, "uses": np.bincount(number, minlength=len(distinct))})
    folded = tag.str.contains("^[a-z]*$")
    others = counted.filter(~folded, ~tag.str.strip_chars().str.contains(MACHINE_TAG)).with_columns(
        tag.str.replace_all(r"[\s\p{Cc}]+", " ").str.strip_chars(" #"),
        # Spaces and capitals inside a tag show where its words begin.
        pl.col("uses") * pl.when(tag.str.contains(r"\S \S|.\p{Lu}\p{Ll}")).then(3).otherwise(1),
    )
    # Where only "marathon2010" is a tag, it also stands for "marathon".
    yearless = others.with_columns(
        tag.str.extract(r"^(\D{3,}?)(?:19|20)\d\d$"), uses=pl.lit(0, pl.Int64)
    )
    spelled = pl.concat(
        [
            counted.filter(folded).with_columns(token=tag),
            pl.concat([others, yearless.drop_nulls()]).with_columns(token=squash(tag)),
        ]
    )
    spelled = with_terms(spelled, words).drop_nulls()
    return _most_used(spelled["term"], spelled["tag"], spelled["uses"], len(words.vocabulary))


def restore(
    terms: np.ndarray,
    words: Words,
    as_tag: pl.Series,
    found: Keywords,
    passages: Passages,
    dictionary: Dictionary,
) -> pl.Series:
    """Each tag as the collection writes it out, or else split into the words of its languages."""
    tag, written = pl.col("tag"), pl.col("written")
    table = pl.DataFrame(
        {
            "written": _find_written(terms, found.prints, passages)[terms],
            "tag": as_tag[terms],
            "split": split_words(words.vocabulary[terms], dictionary),
            "is_word": dictionary.look_up(found.prints[terms]) > 0,
        }
    )
    humps = pl.when("is_word").then(tag).otherwise(cut_at_capitals(tag))
    spelled = pl.coalesce(
        pl.when(tag.str.contains(INITIALS)).then(tag.str.to_uppercase()),
        *(pl.when(form.str.contains("[ -]")).then(form) for form in (written, humps)),
        # Two words that people write as one are a compound, such as "Weihnachtsmarkt".
        pl.when(written.is_null() | pl.col("split").str.contains(" .* |[0-9]")).then("split"),
        written,
        tag,
    )
    return capitalize(table.select(spelled).to_series())


def cut_at_capitals(tag: pl.Expr) -> pl.Expr:
    """`8YearsOfBBCNews` gives `8 Years Of BBC News`."""
    cut = tag.str.replace_all(r"(\p{Ll})(\p{Lu}\p{Ll})", "$1 $2")
    cut = cut.str.replace_all(r"(\p{Ll}{2})(\p{Lu})", "$1 $2")
    cut = cut.str.replace_all(r"(\p{Lu}{2}|\d)(\p{Lu}\p{Ll}{2})", "$1 $2")
    return cut.str.replace_all("_", " ", literal=True)


def capitalize(phrases: pl.Series) -> pl.Series:
    """Open each phrase with a capital, and calm one that is all capitals."""
    shouted = phrases.str.contains(r"^\P{Ll}*(?:\p{Lu}{6}|\p{Lu}{4} \p{Lu}{2})\P{Ll}*$").arg_true()
    if len(shouted):
        word = pl.element()
        calm = pl.when(word.is_in(JOINING)).then(word).otherwise(word.str.to_titlecase())
        lower = phrases[shouted].str.to_lowercase().str.split(" ")
        phrases = phrases.clone().scatter(shouted, lower.list.eval(calm).list.join(" "))
    return phrases.str.head(1).str.to_uppercase() + phrases.str.slice(1)


def _find_written(terms: np.ndarray, prints: np.ndarray, passages: Passages) -> pl.Series:
    """For each of these terms, the commonest run of written words that squashes to it."""
    wanted = pl.DataFrame({"term": terms, "print": prints[terms]})
    runs = passages.find_runs(prints[terms], np.arange(len(passages.event))).join(wanted, "print")
    first, length = runs["first"].to_numpy(), runs["length"].to_numpy()
    # Runs of the same pieces are spelled out once.
    key = np.zeros(len(first), np.uint64)
    for n in range(length.max(initial=0)):
        key = pair_keys(key, np.where(n < length, passages.pieces.take(first + n, mode="clip"), -1))
    runs = runs.group_by("term", key=pl.Series(key)).agg(pl.first("first", "length"), pl.len())
    quoted = runs.with_columns(phrase=passages.quote(*runs["first", "length"].to_numpy().T))
    counted = quoted.group_by("term", "phrase").agg(pl.sum("len"))
    # A proper name's capitals are worth keeping even when most people leave them out.
    uses = counted["len"] * (1 + counted["phrase"].str.contains(r"^\p{Lu}.*\p{Ll}").cast(pl.UInt32))
    return _most_used(counted["term"], counted["phrase"], uses, len(prints))


def _most_used(term: pl.Series, spelling: pl.Series, uses: pl.Series, terms: int) -> pl.Series:
    starts, rows = group_rows(term.to_numpy().astype(np.int32), terms)
    best = find_best(starts, uses.to_numpy()[rows] + 1, spelling.hash().to_numpy()[rows], 1)
    return gather(spelling, best.nth(0, rows, -1))
