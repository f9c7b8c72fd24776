"""The one tokenizer, for detection, naming and search."""

import polars as pl

MACHINE_TAG = r"^[A-Za-z][\w-]*:[A-Za-z][\w-]*=."
LONGEST_TOKEN = 64
# Machine tags, and the numbers that cameras give to files: all of 4 or more digits but the years.
UNSEARCHED = r":|^(?:[a-z]{1,4}[0-9]{5,}|(?:img|dsc)[a-z]?[0-9]+|[0-9]{5,}|[03-9][0-9]{3})$"
UNSEARCHED += r"|^(?:1[0-7]|2[1-9])[0-9]{2}$"

# Scripts written without spaces. Their runs become overlapping pairs of characters.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[{UNSPACED}]+|[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]*"
# Accents, and the optional vowel points of Hebrew and Arabic. Other scripts' marks are letters.
_ACCENTS = r"[\u0300-\u036f\u0640\ufe00-\ufe0f[\p{Mn}&&[\u0590-\u06ff]]]"
_PLAIN_LETTERS = {
    "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i",
    "ς": "σ",
}  # fmt: skip
_MARKUP = r"</?[a-zA-Z][^<>]*>|&#?\w{2,8};|\\[nrt]"
_ADDRESS = r"(?i)https?://\S*|www\.\S+"


def fold(text: pl.Expr) -> pl.Expr:
    """Lower-case text without accents, the same for every Unicode form."""
    # Normalising is slow, and ASCII needs none.
    other = pl.when(text.str.len_bytes() > text.str.len_chars()).then(text)
    bare = other.str.normalize("NFKD").str.to_lowercase().str.replace_all(_ACCENTS, "")
    plain = bare.str.replace_many(_PLAIN_LETTERS).str.normalize("NFC")
    return plain.fill_null(text.str.to_lowercase())


def squash(text: pl.Expr) -> pl.Expr:
    """A phrase as Flickr writes a tag: "Fête des Lumières" is "fetedeslumieres"."""
    return fold(text).str.replace_all(r"[^\p{L}\p{M}\p{N}]+", "")


def is_unspaced(tokens: pl.Expr) -> pl.Expr:
    return tokens.str.contains(f"^[{UNSPACED}]")


def strip_markup(text: pl.Expr) -> pl.Expr:
    """Text without HTML and web addresses."""
    return text.str.replace_all(f"{_MARKUP}|{_ADDRESS}", " ")


def with_hashtag_words(chunk: pl.Expr) -> pl.Expr:
    """#PuertoRico is followed by "Puerto Rico", so that it meets posts that spell it out."""
    hashtag = chunk.str.extract(r"#(\w*\p{Ll}\p{Lu}\w*)")
    parts = hashtag.str.replace_all(r"(\p{Ll})(\p{Lu}|\d)", "$1 $2")
    return pl.concat_str(chunk, parts, separator=" ", ignore_nulls=True)


def tokenize(texts: pl.Series) -> pl.DataFrame:
    """The tokens of plain texts, in order, as the columns `row` and `token`."""
    token = pl.col("token")
    words = (
        texts.to_frame("text")
        .with_row_index("row")
        .select("row", token=fold(pl.col("text")).str.extract_all(_WORD))
        .explode("token")
        .drop_nulls()
    )
    unspaced = is_unspaced(token)
    if words.select(unspaced.any()).item():
        pairs = pl.when(unspaced).then(token.str.len_chars().cast(pl.Int64) - 1).otherwise(1)
        words = (
            words.with_columns(at=pl.int_ranges(0, pairs.clip(1)))
            .explode("at")
            .select("row", pl.when(unspaced).then(token.str.slice("at", 2)).otherwise(token))
        )
    return words.filter(token.str.len_chars() <= LONGEST_TOKEN)


def tokenize_tags(tags: pl.Series) -> pl.DataFrame:
    """Like `tokenize`, for tags: each gives its words, itself squashed, and that less a year.

    A machine tag stays one token, in lower case.
    """
    tag, token = pl.col("tag"), pl.col("token")
    table = tags.str.strip_chars().to_frame("tag").with_row_index("row")
    is_machine = tag.str.contains(MACHINE_TAG)
    machine = table.filter(is_machine).select("row", token=tag.str.to_lowercase())
    plain = table.select("row", tag=pl.when(~is_machine).then(tag))
    whole = plain.select("row", token=squash(tag)).filter(
        token.str.len_chars().is_between(1, LONGEST_TOKEN)
    )
    yearless = whole.select("row", token.str.extract(r"^(\p{L}{3,})(?:19|20)\d\d$")).drop_nulls()
    # Most tags are one plain word, which is its own squashed form.
    several = plain.select(pl.when(tag.str.contains(r"[^a-zA-Z0-9]")).then(tag)).to_series()
    tokens = pl.concat([machine, whole, yearless, tokenize(several)])
    return tokens.unique(maintain_order=True).sort("row", maintain_order=True)
