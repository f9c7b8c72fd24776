"""The phrase, of those that people wrote, that best says what each event was."""

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.text.lexicon import DATE, JOINER, NUMBER, PLAIN, WEAK
from eventlens.describe.keywords import Keywords
from eventlens.describe.passages import Passages
from eventlens.describe.place import list_town_names, names_town

MOST_WORDS, MOST_LETTERS = 8, 54
# A word belongs in the phrase when it has this share of the key word's votes.
AGREED = 0.35
# What a phrase keeps of its value when it is cut from beside a joining word, or any other word.
CUT_AT_JOINER, CUT_AT_WORD = 0.9, 0.72


def find_phrases(
    passages: Passages, found: Keywords, town: np.ndarray, posts: np.ndarray
) -> pl.DataFrame:
    """event, phrase and its value, on the scale of a keyword's score, for events of photos."""
    among = np.flatnonzero(~posts[passages.event])
    if not len(among):
        return pl.DataFrame(schema={"event": pl.Int64, "phrase": pl.String, "value": pl.Float64})
    count, size = len(passages.event), found.terms.max(initial=0) + 1
    first, length, value = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count)
    score, votes = np.zeros((2, len(passages.pieces)), np.float32)
    _weigh_pieces(
        passages.event,
        passages.starts,
        passages.pieces,
        passages.term_starts,
        passages.terms,
        found.starts,
        found.terms,
        found.score,
        found.votes,
        np.full(max(size, passages.terms.max(initial=0) + 1), -1, np.int64),
        score,
        votes,
    )
    kind = _kinds_in_context(passages, among, town[passages.event])
    score[kind > WEAK] = 0
    written = passages.written
    letters = written.str.len_chars().to_numpy().astype(np.int32)[passages.pieces]
    capital = (written.str.contains(r"^\p{Lu}") & ~written.str.contains("['’]s$")).to_numpy()[
        passages.pieces
    ]
    _find_spans(
        among,
        passages.starts,
        passages.joined,
        kind,
        letters,
        capital,
        score,
        votes,
        first,
        length,
        value,
    )
    phrase = pl.col("phrase")
    spans = pl.DataFrame(
        {
            "event": passages.event,
            "phrase": passages.quote(first, length),
            "value": value * passages.worth,
        }
    ).filter(pl.col("value") > 0)
    alone = ~pl.col("event").is_duplicated()
    value_of_all = pl.col("value").max() * (1 + 0.15 * pl.len().log())
    # A proper name's capitals are worth keeping even when most people leave them out.
    spelling = pl.len().over("event", phrase) * (1 + phrase.str.count_matches(r"\p{Lu}\p{Ll}")) ** 2
    rivals = (
        spans.filter(~alone)
        .with_columns(value_of_all.over("event", phrase.str.to_lowercase()))
        .sort("value", spelling, phrase, descending=[True, True, False])
        .unique("event", keep="first")
    )
    return pl.concat([spans.filter(alone), rivals])


def _kinds_in_context(passages: Passages, among: np.ndarray, town: np.ndarray) -> np.ndarray:
    """The town's name and dates become numbers, which may stand only inside a phrase."""
    kind = passages.kind[passages.pieces]
    beside_number = np.zeros(len(kind), np.bool_)
    beside_number[1:] = kind[:-1] == NUMBER
    beside_number[:-1] |= kind[1:] == NUMBER
    # Without a number, "March" may well be a march.
    kind = np.where(kind == DATE, np.where(beside_number, NUMBER, WEAK), kind).astype(np.int8)
    runs = passages.find_runs(list_town_names(town[among])[1], among)
    named = runs.filter(names_town(runs["print"].to_numpy(), town[runs["passage"].to_numpy()]))
    inside = named.select(pl.int_ranges("first", pl.col("first") + pl.col("length")))
    kind[inside.to_series().explode(empty_as_null=False).to_numpy()] = NUMBER
    return kind


@kernel
def _weigh_pieces(
    event: np.ndarray,
    piece_starts: np.ndarray,
    pieces: np.ndarray,
    term_starts: np.ndarray,
    piece_terms: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    scores: np.ndarray,
    term_votes: np.ndarray,
    slot: np.ndarray,
    score: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Give each piece the score and votes of its best term."""
    for p in range(len(event)):
        if p == 0 or event[p] != event[p - 1]:
            for at in range(starts[event[p]], starts[event[p] + 1]):
                slot[terms[at]] = at
        for i in range(piece_starts[p], piece_starts[p + 1]):
            for t in range(term_starts[pieces[i]], term_starts[pieces[i] + 1]):
                at = slot[piece_terms[t]]
                if at >= starts[event[p]] and scores[at] > score[i]:
                    score[i], votes[i] = scores[at], term_votes[at]


@kernel
def _find_spans(
    passages: np.ndarray,
    starts: np.ndarray,
    joined: np.ndarray,
    kind: np.ndarray,
    letters: np.ndarray,
    capital: np.ndarray,
    score: np.ndarray,
    votes: np.ndarray,
    first: np.ndarray,
    length: np.ndarray,
    value: np.ndarray,
) -> None:
    """Each passage's best run: a key word with the words that as many people wrote beside it."""
    for p in passages:
        for i in range(starts[p], starts[p + 1]):
            if kind[i] > WEAK:
                continue
            key, size, j = i, 0, i - 1
            while j - i + 1 < MOST_WORDS and (j < i or joined[j]):
                j += 1
                size += letters[j] + 1
                if size > MOST_LETTERS and j > i:
                    break
                if score[j] > score[key]:
                    key = j
                if kind[j] > WEAK or kind[key] != PLAIN or score[key] == 0:
                    continue
                gain = 0.0
                for k in range(i, j + 1):
                    if kind[k] > WEAK:
                        gain -= 0.05 if kind[k] == JOINER else 0.3
                    elif k != key:
                        agreed = votes[k] / votes[key] if votes[k] < votes[key] else 1.0
                        gain += (agreed - AGREED) * (0.7 if kind[k] == PLAIN else 0.1)
                total = score[key] * (1 + gain / (1 + gain * gain / 4) ** 0.5)
                for side in range(2):
                    inner, outer = (i, i - 1) if side else (j, j + 1)
                    if outer >= 0 and joined[outer if side else inner] and kind[outer] != NUMBER:
                        clean = kind[outer] != PLAIN or (capital[inner] and not capital[outer])
                        # Cutting off a word that few people wrote costs nothing.
                        if kind[outer] == JOINER or votes[outer] >= AGREED * votes[key]:
                            total *= CUT_AT_JOINER if clean else CUT_AT_WORD
                        # "A taste of American" and "the wrong" leave their reader waiting.
                        if not side and j > i and kind[outer] != JOINER:
                            goes_on = kind[outer] == PLAIN and votes[outer] >= AGREED * votes[key]
                            total *= capital[j] and not goes_on
                        elif not side and j > i:
                            total *= capital[j] or kind[j] == PLAIN
                if total > value[p]:
                    first[p], length[p], value[p] = i, j - i + 1, total
