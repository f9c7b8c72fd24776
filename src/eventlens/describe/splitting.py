"""Cut words that were run together, such as `mothersday`, where their language makes it likely."""

import numpy as np
import polars as pl

from eventlens.base.kernel import kernel
from eventlens.base.ranks import gather, join_groups
from eventlens.base.text.fingerprints import fingerprint
from eventlens.base.text.frequencies import Dictionary
from eventlens.base.text.lexicon import JOINING

SHORTEST_COMPOUND = 6
# A word costs this less its frequency. A cut is made when it costs under BUDGET a letter,
# less MARGIN.
WORD_COST, BUDGET, MARGIN = 9.0, 1.4, 2.0
# A name that the language lacks costs more with each of its letters.
SHORTEST_NAME, LONGEST_NAME, NAME_COST, NAME_LETTER_COST = 5, 10, 8.0, 0.5
# Short and rare strings turn up inside any word by chance. By letters, the frequency below which
# they cost more.
RAREST = np.array([9, 9.0, 5.2, 3.6, 2.6, 0])
# No tag ends on a word that is as common as "the" and "of".
COMMONEST_END = 6.4
INITIALS = "^(?i:[bcdfghj-np-tv-xz]{3,5}|[bcdfghj-np-rtv-xz]{2})$"
_CHUNK = r"\d*(?:1\dth|1st|2nd|3rd|[04-9]th)|\d+|\D+"


def split_words(tokens: pl.Series, dictionary: Dictionary) -> pl.Series:
    """Each folded token as words with capitals, or null where it is best left whole."""
    chunks = tokens.str.extract_all(_CHUNK)
    chunk = chunks.explode(empty_as_null=False)
    whole = dictionary.look_up(fingerprint(chunk).value) > 0
    sizes = chunk.str.len_chars().to_numpy()
    budget = (BUDGET * sizes - MARGIN) * (~whole & (sizes >= SHORTEST_COMPOUND))
    budget *= chunk.str.contains(r"^[\p{Latin}\p{Cyrillic}\p{Greek}]+$").to_numpy()

    letters = np.frombuffer(chunk.str.join().item().encode("utf-32-le"), np.uint32)
    alphabet, letter = np.unique(letters, return_inverse=True)
    prints = fingerprint(pl.Series([chr(code) for code in alphabet], dtype=pl.String))
    buckets = np.searchsorted(dictionary.prints, np.arange(2**16, dtype=np.uint64) << np.uint64(48))
    starts, parts = np.zeros(len(chunk) + 1, np.int64), np.zeros((len(letters), 3), np.int64)
    room = sizes.max(initial=0) + 1
    _cheapest_paths(
        prints.value[letter],
        prints.shift[letter],
        np.append(0, np.cumsum(sizes, dtype=np.int64)),
        budget,
        np.append(buckets, len(dictionary.prints)),
        dictionary.prints,
        dictionary.zipf,
        RAREST,
        np.zeros((room, 2), np.int64),
        np.zeros(room),
        starts,
        parts,
    )
    # The paths were followed back from their ends.
    turned = np.repeat(starts[:-1] + starts[1:] - 1, np.diff(starts)) - np.arange(starts[-1])
    first, size, entry = parts[turned].T
    of_chunk = np.repeat(np.arange(len(chunk)), np.diff(starts))
    cut = pl.lit(chunk[of_chunk]).str.slice(pl.Series(first), pl.Series(size))
    listed = dictionary.words.gather(pl.Series(entry).replace(-1, None))
    word = pl.select(pl.coalesce(listed, cut)).to_series()
    capital = word.str.head(1).str.to_uppercase() + word.str.slice(1)
    word = word.zip_with(word.is_in(JOINING), capital)
    word = word.str.to_uppercase().zip_with(word.str.contains(INITIALS), word)

    token_starts = starts[np.append(0, np.cumsum(chunks.list.len().to_numpy(), dtype=np.int64))]
    # A code such as "a4" stays whole.
    wordy = tokens.str.contains(r"[\p{Latin}\p{Cyrillic}\p{Greek}]{4}").to_numpy() & (
        np.diff(token_starts) > 1
    )
    # French drops a vowel and the space after it.
    spaced = join_groups(word, token_starts).str.replace_all(" ([dl]) ([AEIOUHÉ])", " $1'$2")
    return gather(spaced, np.where(wordy, np.arange(len(tokens)), -1))


@kernel
def _cheapest_paths(
    letters: np.ndarray,
    shifts: np.ndarray,
    offsets: np.ndarray,
    budget: np.ndarray,
    buckets: np.ndarray,
    prints: np.ndarray,
    zipf: np.ndarray,
    rarest: np.ndarray,
    step: np.ndarray,
    least: np.ndarray,
    starts: np.ndarray,
    parts: np.ndarray,
) -> None:
    """Each part's first letter, size, and entry in the dictionary or -1, from the last part on."""
    end = 0
    for w in range(len(budget)):
        offset, size = offsets[w], offsets[w + 1] - offsets[w]
        for j in range(1, size + 1):
            least[j] = budget[w]
        step[size, 0], step[size, 1] = 0, -1
        for i in range(size):
            if least[i] >= budget[w]:
                continue
            value = np.uint64(0)
            for j in range(i + 1, size + 1):
                value = value * shifts[offset + j - 1] + letters[offset + j - 1]
                entry, cost = -1, NAME_COST + NAME_LETTER_COST * (j - i)
                bucket = np.int64(value >> np.uint64(48))
                for at in range(buckets[bucket], buckets[bucket + 1]):
                    if prints[at] == value and (j < size or zipf[at] < COMMONEST_END):
                        chance = max(rarest[min(j - i, len(rarest) - 1)] - zipf[at], 0.0)
                        entry, cost = at, WORD_COST - zipf[at] + chance
                is_word = entry >= 0 or SHORTEST_NAME <= j - i <= LONGEST_NAME
                if is_word and least[i] + cost < least[j]:
                    least[j], step[j, 0], step[j, 1] = least[i] + cost, i, entry
        j = size
        while j:
            parts[end, 0], parts[end, 1], parts[end, 2] = step[j, 0], j - step[j, 0], step[j, 1]
            j, end = step[j, 0], end + 1
        starts[w + 1] = end
