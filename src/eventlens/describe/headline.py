"""What happened, in the words of an event's posts: their best sentence, and their best clause."""

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.ranks import find_best, take_groups
from eventlens.base.text.distinct import number_hashes
from eventlens.base.text.lexicon import DATE, JOINER, JUNK, NUMBER, PLAIN
from eventlens.base.text.sentences import longest_sentences, width
from eventlens.describe.background import pair_keys
from eventlens.describe.contributions import Contributions
from eventlens.describe.keywords import Keywords
from eventlens.describe.passages import PER_EVENT, Passages

TOLD = pl.Schema(
    {
        "event": pl.Int64(),
        "headline": pl.String(),
        "key": pl.Float64(),
        "is_weak": pl.Boolean(),
        "phrase": pl.String(),
    }
)
# Most events of a stream have at most so many posts. Their words are not weighed, to save time.
TINY = 2
# A name is at most WIDE, unless it is a whole clause, which keeps LONG_CLAUSE of its value.
MOST_WORDS, WIDE, WIDEST, LONG_CLAUSE = 13, 56, 72, 0.7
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
# A name of less value, in one person's words, says little more than its key word alone.
WEAK_NAME = 2.0


def tell_events(
    passages: Passages, found: Keywords, says: np.ndarray, posts: np.ndarray
) -> pl.DataFrame:
    """Rows of TOLD. `key` is the score of the best word in the `phrase`, which may be null."""
    if not posts.any():
        return TOLD.to_frame()
    count = len(passages.event)
    spans, values = np.zeros((2, count), np.int64), np.zeros((3, count))
    written = passages.written.to_frame("word").select(
        size=width(pl.col("word")).cast(pl.Int32), capital=pl.col("word").str.contains(r"^\p{Lu}")
    )
    among = np.flatnonzero(posts[passages.event])
    joint_cost, may_stop = _judge_joints(passages, among)
    _rate_sentences(
        among,
        passages.event,
        passages.starts,
        passages.pieces,
        passages.joined,
        joint_cost,
        may_stop,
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
    paid = np.append(0, np.cumsum(joint_cost > 0))
    top = find_best(found.starts, found.score, found.terms, 1).nth(0, found.score, 1)
    sentences = pl.DataFrame(
        {
            "event": passages.event,
            "headline": passages.texts,
            "tells": (values[0] + 0.01) * passages.worth,
            # A sloppy sentence costs its clauses a little, and so does lacking the best word.
            "names": values[1] * (passages.worth * values[2] / top[passages.event]) ** 0.25,
            "is_own": paid[spans[0] + (spans[1] - 1).clip(0)] > paid[spans[0]],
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
        leading = sentences.filter(pl.col(value) == pl.col(value).max().over("event"))
        return leading.sort("headline", descending=True).unique("event", keep="first")

    named = best("names").filter(pl.col("length") > 0)
    phrase = passages.quote(named["first"].to_numpy(), named["length"].to_numpy())
    return best("tells")["event", "headline"].join(
        named.select(
            "event", "key", is_weak=pl.col("is_own") & (pl.col("names") < WEAK_NAME), phrase=phrase
        ),
        "event",
        "left",
    )


def tell_tiny_events(
    items: pl.DataFrame, contributions: Contributions, tiny: np.ndarray
) -> pl.DataFrame:
    """event and headline: the longest sentence of posts too few to agree on anything."""
    if not tiny.any():
        return TOLD.to_frame()["event", "headline"]
    sizes = np.diff(contributions.row_starts)
    found = longest_sentences(
        items["title"][contributions.rows[np.repeat(tiny, sizes)]],
        pl.Series(np.repeat(np.flatnonzero(tiny), sizes[tiny])),
    )
    return found.select(event="group", headline="sentence")


def _judge_joints(passages: Passages, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each piece of these passages: what it costs a name to run on, and whether it may stop.

    It costs much where no one else of many ran on alike. It may stop where someone stopped, or
    people go on differently.
    """
    taken = take_groups(passages.starts, among)
    at, event = taken.entries, np.repeat(passages.event[among], np.diff(taken.starts))
    piece, joined = passages.pieces[at], passages.joined[at]
    following = np.where(joined, np.roll(piece, -1), -1)
    word, firsts = _number_pairs(piece, event)
    varies = following[firsts] < 0
    varies[word[following != following[firsts][word]]] = True
    cost, may_stop = np.zeros(len(passages.pieces)), np.zeros(len(passages.pieces), np.bool_)
    may_stop[at] = varies[word]

    value, shift = passages.prints
    piece, following, event = piece[joined], following[joined], event[joined]
    joint = _number_pairs(value[piece] * shift[following] + value[following], event)[0]
    crowd = (np.bincount(passages.event) / PER_EVENT).clip(max=1)
    cost[at[joined]] = OWN_JOINT_COST * (np.bincount(joint) == 1)[joint] * crowd[event]
    return cost, may_stop


def _number_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return number_hashes(pl.Series(pair_keys(first, second)).hash().to_numpy() | np.uint64(1))


@kernel
def _rate_sentences(
    sentences: np.ndarray,
    event: np.ndarray,
    piece_starts: np.ndarray,
    pieces: np.ndarray,
    joined: np.ndarray,
    joint_cost: np.ndarray,
    may_stop: np.ndarray,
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
                        closing = AT_JOINER if may_stop[j] else AT_WORD
                    elif j == i or (capital[last] and not capital[after] and kind[after] < NUMBER):
                        closing = AT_NAME
                    else:
                        continue
                value = total * opening * closing * (ONE_WORD if letters < SHORTEST else 1.0)
                if letters > WIDE:
                    value *= LONG_CLAUSE * (opening * closing == 1)
                value *= WHOLE if i == begin and j + 1 == end else 1.0
                if kind[last] != JOINER and key > 0 and value > values[1, p]:
                    spans[0, p], spans[1, p] = i, j - i + 1
                    values[1, p], values[2, p] = value, key
