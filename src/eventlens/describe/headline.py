"""What happened, in the words of an event's posts: their best sentence, and their best clause."""

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.text.lexicon import DATE, JOINER, JUNK, NUMBER, PLAIN
from eventlens.base.text.sentences import find_sentences, width
from eventlens.describe.background import pair_keys
from eventlens.describe.keywords import Keywords
from eventlens.describe.passages import PER_EVENT, Passages

MOST_WORDS, WIDEST = 10, 56
# What a name keeps of its value when it is too short to say more than who or where.
SHORTEST, ONE_WORD = 16, 0.6
# What a word must say to earn its room, in a name and in a headline. A key word says about 1.
NAME_COST, HEADLINE_COST, JOINER_COST = 0.36, 0.2, 0.02
# Two words in a row that only one of many people wrote are chatter, however telling each is.
OWN_JOINT_COST = 0.25
# What a name keeps of its value when it opens or closes inside a clause: beside a joining word,
# at the end of a proper name, or at any other word. A name never closes at any other word.
AT_JOINER, AT_NAME, AT_WORD = 0.75, 0.6, 0.45
# What it gains when it is a whole sentence.
WHOLE = 1.15


def tell_events(
    passages: Passages, found: Keywords, says: np.ndarray, posts: np.ndarray
) -> pl.DataFrame:
    """event, headline, phrase, and the phrase's `key`: the score of its best word."""
    count = len(passages.event)
    spans, values = np.zeros((2, count), np.int64), np.zeros((3, count))
    written = passages.written.to_frame("word").select(
        size=width(pl.col("word")).cast(pl.Int32), capital=pl.col("word").str.contains(r"^\p{Lu}")
    )
    _rate_sentences(
        np.flatnonzero(posts[passages.event]),
        passages.event,
        passages.starts,
        passages.pieces,
        passages.joined,
        _cost_joints(passages),
        passages.kind,
        written["size"].to_numpy(),
        written["capital"].to_numpy(),
        passages.term_starts,
        passages.terms,
        found.starts,
        found.terms,
        found.score,
        says,
        found.kind,
        np.full((2, len(found.kind)), -1, np.int64),
        spans,
        values,
    )
    sentences = pl.DataFrame(
        {
            "event": passages.event,
            "headline": passages.texts,
            "tells": (values[0] + 0.01) * passages.worth,
            # A clause is as good in a long or short sentence, but not in a sloppy one.
            "names": values[1] * passages.worth**0.25,
            "key": values[2],
            "first": spans[0],
            "length": spans[1],
        }
    ).filter(posts[passages.event])

    # What many wrote alike is a newsroom's wording.
    sentences = sentences.with_columns(
        pl.col("tells", "names") * (1 + 0.1 * pl.len().over("event", "headline").log())
    )

    def best(value: str) -> pl.DataFrame:
        ordered = sentences.sort(value, "headline", descending=True)
        return ordered.unique("event", keep="first")

    named = best("names").filter(pl.col("length") > 0)
    phrase = passages.quote(named["first"].to_numpy(), named["length"].to_numpy())
    return best("tells")["event", "headline"].join(
        named.select("event", "key", phrase=phrase), "event", "left"
    )


def tell_lone_posts(event: np.ndarray, texts: pl.Series) -> pl.DataFrame:
    """The same for events of one post, which has nothing to agree with: its cleanest sentence."""
    best = (
        find_sentences(texts)
        .filter(pl.col("clean") == pl.max("clean").over("row"))
        .unique("row", keep="first")
    )
    return best.select(
        event=pl.Series(event)[best["row"]],
        headline="sentence",
        key=np.inf,
        phrase=pl.col("sentence").str.strip_chars_end("!?！？"),
    )


def _cost_joints(passages: Passages) -> np.ndarray:
    """What it costs a name to run on from each piece: much where no one else of many did."""
    event = np.repeat(passages.event, np.diff(passages.starts))
    first, prints = passages.runs.filter(length=2)["first", "print"]
    is_own = pl.Series(pair_keys(prints.to_numpy(), event[first])).is_unique().to_numpy()
    crowd = np.bincount(passages.event)[event[first]] / PER_EVENT
    cost = np.zeros(len(event))
    cost[first] = OWN_JOINT_COST * is_own * crowd.clip(max=1)
    return cost


@kernel
def _rate_sentences(
    sentences: np.ndarray,
    event: np.ndarray,
    piece_starts: np.ndarray,
    pieces: np.ndarray,
    joined: np.ndarray,
    joint_cost: np.ndarray,
    kind: np.ndarray,
    size: np.ndarray,
    capital: np.ndarray,
    term_starts: np.ndarray,
    piece_terms: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    score: np.ndarray,
    says: np.ndarray,
    term_kind: np.ndarray,
    marks: np.ndarray,
    spans: np.ndarray,
    values: np.ndarray,
) -> None:
    """Each sentence's value; and its best run's first piece, length, value and best score."""
    slot, seen = marks[0], marks[1]
    latest, turn = -1, 0
    for p in sentences:
        if event[p] != latest:
            latest = event[p]
            for at in range(starts[latest], starts[latest + 1]):
                slot[terms[at]] = at
        begin, end = piece_starts[p], piece_starts[p + 1]
        turn += 1
        for i in range(begin, end):
            for t in range(term_starts[pieces[i]], term_starts[pieces[i] + 1]):
                term = piece_terms[t]
                if slot[term] >= starts[latest] and seen[term] != turn:
                    values[0, p] += max(says[slot[term]] - HEADLINE_COST, -JOINER_COST)
                seen[term] = turn
        values[0, p] = max(values[0, p], 0.0)

        for i in range(begin, end):
            here, before = pieces[i], pieces[max(i - 1, 0)]
            opening = 1.0
            if kind[here] == JUNK:
                continue
            if i > begin and (joined[i - 1] or (kind[before] == JUNK and size[before] > 0)):
                if kind[here] == JOINER or kind[before] == NUMBER:
                    continue
                is_name = capital[here] and not capital[before]
                opening = AT_JOINER if kind[before] == JOINER else AT_NAME if is_name else AT_WORD
            turn += 1
            total, key, letters = 0.0, 0.0, -1
            for j in range(i, min(end, i + MOST_WORDS)):
                last, after = pieces[j], pieces[min(j + 1, end - 1)]
                letters += size[last] + 1
                if (j > i and not joined[j - 1]) or letters > WIDEST:
                    break
                total -= joint_cost[j - 1] if j > i else 0.0
                for t in range(term_starts[last], term_starts[last + 1]):
                    term = piece_terms[t]
                    total -= JOINER_COST if term_kind[term] >= JOINER else NAME_COST
                    if slot[term] >= starts[latest] and seen[term] != turn:
                        total += says[slot[term]]
                        key = max(key, score[slot[term]])
                    seen[term] = turn
                closing = 1.0
                if j + 1 < end and (joined[j] or (kind[after] == JUNK and size[after] > 0)):
                    if kind[last] != PLAIN and kind[last] != DATE:
                        continue
                    if kind[after] == JOINER:
                        closing = AT_JOINER
                    elif j == i or (capital[last] and not capital[after] and kind[after] < NUMBER):
                        closing = AT_NAME
                    else:
                        continue
                value = total * opening * closing * (ONE_WORD if letters < SHORTEST else 1.0)
                value *= WHOLE if i == begin and j + 1 == end else 1.0
                if kind[last] != JOINER and key > 0 and value > values[1, p]:
                    spans[0, p], spans[1, p] = i, j - i + 1
                    values[1, p], values[2, p] = value, key
