"""The sentences of posts, without links, handles and tags, and how fit each is to be shown."""

import polars as pl

from eventlens.base.text.lexicon import JOINING
from eventlens.base.text.tokens import UNSPACED

LONGEST_POST = 600
# A character of a script without spaces says as much as this many letters.
UNSPACED_WIDTH = 3
# A hashtag such as #PrayForNepal is cut at up to so many of its capitals.
MOST_HUMPS = 4
# The widths between which a sentence is neither a fragment nor a paragraph.
SHORT, LONG = 35, 110

_ENTITIES = {
    "&amp;": "&", "&quot;": '"', "&#39;": "'", "&apos;": "'", "&nbsp;": " ", "&lt;": "\n",
    "&gt;": "\n", "\\n": "\n", "...": "…", "\r": "\n", "\t": " ", "\xa0": " ",
    "\ufffd": "…",
}  # fmt: skip
# A hashtag after a joining word is part of its sentence, even at the end.
_NEEDED_TAGS = {f" {word} #": f" {word} ##" for word in JOINING}
_GAP = "|".join(
    [
        r"https?:\S*|www\.\S+|pic\.twitter\S+|</?[a-zA-Z][^<>]*>|&#?[a-zA-Z0-9]{2,8};",
        r"(?:RT|MT|[vV]ia|cc) @[\w.]+:?| [-–—] | -- |: \p{Lu}{4,}(?-u:\b)|[|•·【】。；<>]",
        r"\[\p{Han}{1,4}\]|[\p{So}\p{Cc}\p{Co}\p{Emoji_Modifier}\ufe0f\u200b\u202a-\u202e\u2066-\u2069]",
    ]
)
# Weibo's topics are written #like this#, and are sentences in themselves.
_TOPIC = rf"#([^#\s]*[{UNSPACED}][^#\n]{{0,40}})#"
# A full stop after a short word with a capital is more likely that of an abbreviation.
_SENTENCE = r"(?:(?-u:\b)\p{Lu}\p{Ll}{0,2}\. |[^\n.!?！？…]|\.[^\s.])+[.!?！？…]*[\"”’»]?"
# Whom it is addressed to, a label such as "BREAKING:", and a row of hashtags.
_LEAD = (
    r"^(?:[^\w#@\"“«'‘¿¡$£€《]+|@\w+|RT \w+:|\[[^\]]{1,20}\]|(?:#\w+ ){2,}"
    r"|#?\p{Lu}{4,}(?: \p{Lu}+)? ?:|#?(?:BREAKING|UPDATE|VIDEO|LIVE|URGENT|FLASH)(?: NEWS)? )+"
)
_TAIL = r"(?:(?:^|[\s.:,;(]+)[#@]\w*)*[\s.:,;(\[\-–—=/，：、]*$"


def find_sentences(texts: pl.Series) -> pl.DataFrame:
    """`row`, `sentence`, and how `clean` it is from 0 to 1, in reading order."""
    # Reposts are many, so each text is read once.
    distinct = texts.unique()
    found, sentence = _cut(distinct), pl.col("sentence")
    is_reply = distinct.str.starts_with("@")[found["row"]]
    clean = _cleanness(sentence, width(sentence)) * (1 - 0.3 * is_reply)
    found = found.select(
        sentence=_as_words(found["sentence"]), clean=clean, text=distinct[found["row"]]
    )
    rows = texts.to_frame("text").with_row_index("row")
    return rows.join(found, "text", maintain_order="left_right").drop("text")


def longest_sentences(texts: pl.Series, groups: pl.Series) -> pl.DataFrame:
    """The longest `sentence` of each `group` of texts that has one. This is quicker."""
    distinct, size = texts.unique(), pl.col("sentence").str.len_bytes()
    found = _cut(distinct)
    found = found.filter(size == size.max().over("row"))
    found = found.select(
        "sentence", size=size, words=_as_words(found["sentence"]), text=distinct[found["row"]]
    )
    found = pl.DataFrame({"text": texts, "group": groups}).join(found, "text")
    is_rival = found["group"].is_duplicated()
    rivals = found.filter(is_rival).sort("size", "sentence", descending=[True, False])
    longest = pl.concat([found.filter(~is_rival), rivals.unique("group", keep="first")])
    return longest.select("group", sentence="words")


def _cut(texts: pl.Series) -> pl.DataFrame:
    sentence = pl.col("sentence")
    plain = texts.str.head(LONGEST_POST).str.replace_many(_ENTITIES | _NEEDED_TAGS)
    plain = plain.str.replace_all(_TOPIC, "\n$1\n").str.replace_all(_GAP, "\n")
    return (
        plain.str.extract_all(_SENTENCE)
        .to_frame("sentence")
        .with_row_index("row")
        .explode("sentence", empty_as_null=False)
        .with_columns(sentence.str.replace(_LEAD, "").str.replace(_TAIL, ""))
        .filter(sentence.str.contains(r"\p{L}\p{M}*\p{L}"))
    )


def _as_words(sentences: pl.Series) -> pl.Series:
    """With hashtags as words, single spaces, and a capital at the start."""
    rows = sentences.str.contains("#", literal=True).arg_true()
    if len(rows):
        # A hashtag before a sentence is its subject.
        tagged = sentences[rows].str.replace(r"^(#\w+) (\p{Lu}\p{Ll})", "$1: $2")
        for _ in range(MOST_HUMPS):
            tagged = tagged.str.replace_all(r"(#\w*(?:[\p{Ll}\d--c]|[^M]c))(\p{Lu}\w)", "$1 $2")
        sentences = sentences.clone().scatter(rows, tagged.str.replace_all("#", "", literal=True))
    sentences = sentences.str.replace_all(r"\s\s+", " ")
    return sentences.str.head(1).str.to_uppercase() + sentences.str.slice(1)


def width(text: pl.Expr) -> pl.Expr:
    """The length in letters, comparable across scripts."""
    return text.str.len_chars() + (UNSPACED_WIDTH - 1) * text.str.count_matches(f"[{UNSPACED}]")


def _cleanness(sentence: pl.Expr, width: pl.Expr) -> pl.Expr:
    faults = {
        r"…": 0.4,  # Cut off.
        r"[!?！？]": 0.7,
        r"@": 0.5,
        r"\p{Ll}{2}[.,]\p{L}|  \S": 0.8,  # Typed in haste, or two sentences in one.
        rf" (?:{'|'.join(JOINING)})$": 0.6,  # A handle or a link followed.
        r"^\p{Ll}": 0.8,
        r"\p{Lu}{2} \p{Lu}{2,} \p{Lu}{2}": 0.6,  # Shouted.
        r"#\w+ #\w+ #": 0.5,
        r'^[^"]*"[^"]*$|^[^“«(]*[”»)]|[“«(][^”»)]*$': 0.7,  # Half of a quotation or an aside.
    }
    clean = (width / SHORT).clip(0, 1) * (LONG / width).clip(0, 1) ** 2
    for pattern, kept in faults.items():
        clean *= 1 - (1 - kept) * sentence.str.contains(pattern)
    return clean * 0.95 ** sentence.str.count_matches(r'#\w|[:"]')
