"""Turn squashed tags such as `fetedeslumieres` back into the words that people write."""

import numpy as np
import polars as pl
from numba import njit

from eventlens.describe.fingerprints import BASE, fingerprint
from eventlens.describe.keywords import term_of
from eventlens.describe.lexicon import JOINER, JOINING, PLAIN, WEAK
from eventlens.describe.passages import Passages
from eventlens.describe.ranks import to_lists
from eventlens.text.tokens import LONGEST_TOKEN, MACHINE_TAG, squash
from eventlens.text.words import FIELDS, Words

LONGEST_RUN = 6
SHORTEST_COMPOUND = 8
LONGEST_COMPOUND = 4 * LONGEST_TOKEN


def spell_tags(items: pl.DataFrame, words: Words) -> pl.Series:
    """For each term, its commonest spelling as a whole tag, or null if it is never one."""
    text = words.text[:, FIELDS.index("tags")]
    row = np.full(text.max() + 1, -1)
    row[text] = np.arange(len(text))
    tags = items["tags"][row[row >= 0]].str.split(",").explode()
    tag, uses = pl.col("tags"), pl.col("count")
    counted = tags.value_counts().filter(~tag.str.strip_chars().str.contains(MACHINE_TAG))
    counted = counted.with_columns(tag.str.replace_all(r"[\s\p{Cc}]+", " ").str.strip_chars(" #"))
    # Where only "marathon2010" is a tag, it also stands for "marathon".
    yearless = counted.select(tag.str.extract(r"^(\D{3,}?)[ _-]?(?:19|20)\d\d$"), uses * 0)
    spelled = pl.concat([counted, yearless]).with_columns(term=term_of(squash(tag), words))
    best = (
        spelled.drop_nulls().sort(uses, tag, descending=[True, False]).unique("term", keep="first")
    )
    unknown = pl.repeat(None, len(words.vocabulary), dtype=pl.String, eager=True)
    return unknown.scatter(best["term"], best["tags"])


def restore(
    terms: np.ndarray,
    words: Words,
    as_tag: pl.Series,
    kind: np.ndarray,
    usage: np.ndarray,
    passages: Passages,
) -> pl.Series:
    """Each tag as the collection writes it out, or else split into the collection's words."""
    prints = fingerprint(words.vocabulary).value
    starts, parts = _split(terms, words, prints, kind, usage)
    written = _find_written(np.union1d(terms, parts), prints, passages)
    word = written.fill_null(as_tag).fill_null(words.vocabulary)
    joiner = pl.Series(kind[parts] == JOINER)
    part_words = words.vocabulary[parts].zip_with(joiner, capitalize(word[parts]))
    split = to_lists(part_words, starts).list.join(" ").replace("", None)
    tag = pl.col("tag")
    table = pl.DataFrame({"written": written[terms], "tag": word[terms], "split": split})
    camel = tag.str.replace_all(r"(\p{Ll}{2})(\p{Lu})", "$1 $2").str.replace_all("_", " ")
    camel = camel.str.replace_all(r"(\p{Lu}{2})(\p{Lu}\p{Ll}{2})", "$1 $2")
    spaced = pl.when(camel.str.contains(r"[ -]")).then(camel)
    return capitalize(table.select(pl.coalesce("written", spaced, "split", tag)).to_series())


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
    runs = pl.concat(
        pl.DataFrame({"first": first, "print": value}).with_columns(length=length)
        for length, first, value in passages.runs(LONGEST_RUN)
    ).join(wanted, on="print")
    phrase = pl.col("phrase")
    # A proper name's capitals are worth keeping even when most people leave them out.
    style = pl.when(phrase.str.contains(r"^\p{Lu}.*\p{Ll}")).then(2).otherwise(1)
    best = (
        runs.select("term", phrase=passages.quote(*runs["first", "length"].to_numpy().T))
        .group_by("term", "phrase")
        .len()
        .sort(pl.col("len") * style, phrase, descending=[True, False])
        .unique("term", keep="first")
    )
    unknown = pl.repeat(None, len(prints), dtype=pl.String, eager=True)
    return unknown.scatter(best["term"], best["phrase"])


def _split(
    terms: np.ndarray, words: Words, prints: np.ndarray, kind: np.ndarray, usage: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest words of each term, as starts and terms; none where it is best left whole."""
    size = words.vocabulary.str.len_chars().to_numpy()
    # Short and rare strings turn up inside any word by chance.
    plain = (
        (kind <= WEAK) & (usage >= np.where(size > 4, 1, np.where(size == 4, 3, 10))) & (size > 2)
    )
    usable = np.flatnonzero((plain | ((kind == JOINER) & (size > 1))) & (usage > 0))
    usable = usable[np.argsort(prints[usable])]
    cost = np.log(usage.sum() / usage.clip(1) + 1)
    chosen = words.vocabulary[terms]
    letters = np.frombuffer(chosen.str.join().item().encode(), np.uint8)
    ends = np.cumsum(chosen.str.len_bytes().to_numpy(), dtype=np.int64)
    # Two words must each be commoner than the whole; more words must be much commoner.
    budget = np.where((size[terms] >= SHORTEST_COMPOUND) & (kind[terms] == PLAIN), 2.6, 0)
    budget *= cost[terms]
    starts, parts = np.zeros(len(terms) + 1, np.int64), np.zeros(len(letters) + 1, np.int64)
    buckets = np.searchsorted(prints[usable] >> 48, np.arange(2**16 + 1, dtype=np.uint64))
    paths = np.zeros((LONGEST_COMPOUND + 1, 2), np.int64), np.zeros(LONGEST_COMPOUND + 1)
    lookup = buckets, prints[usable], usable, cost, kind == JOINER
    _cheapest_paths(letters, ends, budget, *lookup, *paths, starts, parts)
    # The paths were followed back from their ends.
    turned = np.repeat(starts[:-1] + starts[1:] - 1, np.diff(starts)) - np.arange(starts[-1])
    return starts, parts[turned]


@njit(cache=True, nogil=True)
def _cheapest_paths(
    letters: np.ndarray,
    ends: np.ndarray,
    budget: np.ndarray,
    buckets: np.ndarray,
    prints: np.ndarray,
    terms: np.ndarray,
    cost: np.ndarray,
    joiner: np.ndarray,
    step: np.ndarray,
    least: np.ndarray,
    starts: np.ndarray,
    parts: np.ndarray,
) -> None:
    end = 0
    for w in range(len(ends)):
        offset = ends[w - 1] if w else 0
        size = ends[w] - offset
        for j in range(1, size + 1):
            least[j] = budget[w]
        for i in range(size):
            if least[i] >= budget[w]:
                continue
            value = np.uint64(0)
            for j in range(i + 1, size + (i > 0)):
                value = value * BASE + letters[offset + j - 1]
                bucket = np.int64(value >> np.uint64(48))
                for at in range(buckets[bucket], buckets[bucket + 1]):
                    term = terms[at]
                    if prints[at] != value or (joiner[term] and (i == 0 or j == size)):
                        continue
                    if least[i] + cost[term] < least[j]:
                        least[j], step[j, 0], step[j, 1] = least[i] + cost[term], i, term
        j = size if least[size] < budget[w] else 0
        while j:
            parts[end], j = step[j, 1], step[j, 0]
            end += 1
        starts[w + 1] = end
