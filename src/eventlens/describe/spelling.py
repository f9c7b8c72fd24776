"""Turn squashed tags such as `fetedeslumieres` back into the words that people write."""

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.ranks import find_best, gather, join_groups
from eventlens.base.text.bags import group_rows
from eventlens.base.text.distinct import cut_chunks, number_distinct
from eventlens.base.text.fingerprints import BASE
from eventlens.base.text.lexicon import JOINER, JOINING, PLAIN, WEAK
from eventlens.base.text.tokens import LONGEST_TOKEN, MACHINE_TAG, squash
from eventlens.base.text.words import Words
from eventlens.describe.keywords import Keywords, with_terms
from eventlens.describe.passages import Passages

# A shorter tag stays whole, and one below the second size unless its words are commoner than it.
SHORTEST_COMPOUND, LONG_COMPOUND = 8, 12
LONGEST_COMPOUND = 4 * LONGEST_TOKEN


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
) -> pl.Series:
    """Each tag as the collection writes it out, or else split into the collection's words."""
    starts, parts = _split(terms, words, found.prints, found.kind, found.usage)
    written = _find_written(np.union1d(terms, parts), found.prints, passages)
    word = written.fill_null(as_tag).fill_null(words.vocabulary)
    joiner = pl.Series(found.kind[parts] == JOINER)
    part_words = words.vocabulary[parts].zip_with(joiner, capitalize(word[parts]))
    split = join_groups(part_words, starts)
    tag = pl.col("tag")
    table = pl.DataFrame({"written": written[terms], "tag": word[terms], "split": split})
    camel = tag.str.replace_all(r"(\p{Ll}{2})(\p{Lu})", "$1 $2").str.replace_all("_", " ")
    camel = camel.str.replace(r"^(\d+)(\p{L}{4})", "$1 $2")
    camel = camel.str.replace_all(r"(\p{Lu}{2})(\p{Lu}\p{Ll}{2})", "$1 $2")
    initials = pl.when(tag.str.contains("^[bcdfghj-np-tv-xz]{2,5}$")).then(tag.str.to_uppercase())
    spaced = pl.when(camel.str.contains(r"[ -]")).then(camel)
    return capitalize(
        table.select(pl.coalesce(initials, "written", spaced, "split", tag)).to_series()
    )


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
    runs = passages.runs.join(wanted, on="print")
    quoted = runs.select("term", phrase=passages.quote(*runs["first", "length"].to_numpy().T))
    counted = quoted.group_by("term", "phrase").len()
    # A proper name's capitals are worth keeping even when most people leave them out.
    uses = counted["len"] * (1 + counted["phrase"].str.contains(r"^\p{Lu}.*\p{Ll}").cast(pl.UInt32))
    return _most_used(counted["term"], counted["phrase"], uses, len(prints))


def _most_used(term: pl.Series, spelling: pl.Series, uses: pl.Series, terms: int) -> pl.Series:
    starts, rows = group_rows(term.to_numpy().astype(np.int32), terms)
    best = find_best(starts, uses.to_numpy()[rows] + 1, spelling.hash().to_numpy()[rows], 1)
    return gather(spelling, best.nth(0, rows, -1))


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
    budget = cost[terms] * np.where(size[terms] >= LONG_COMPOUND, size[terms] / 4.5, 1.7)
    budget *= (size[terms] >= SHORTEST_COMPOUND) & (kind[terms] == PLAIN)
    starts, parts = np.zeros(len(terms) + 1, np.int64), np.zeros(len(letters) + 1, np.int64)
    buckets = np.searchsorted(prints[usable] >> 48, np.arange(2**16 + 1, dtype=np.uint64))
    paths = np.zeros((LONGEST_COMPOUND + 1, 2), np.int64), np.zeros(LONGEST_COMPOUND + 1)
    lookup = buckets, prints[usable], usable, cost, kind == JOINER
    _cheapest_paths(letters, ends, budget, *lookup, *paths, starts, parts)
    # The paths were followed back from their ends.
    turned = np.repeat(starts[:-1] + starts[1:] - 1, np.diff(starts)) - np.arange(starts[-1])
    return starts, parts[turned]


@kernel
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
