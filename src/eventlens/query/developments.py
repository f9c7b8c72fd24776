"""The developments of a piece of news: stretches of time in which posts say something new."""

import polars as pl

from eventlens.base.items import with_media
from eventlens.base.text.lexicon import PLAIN, kind_of
from eventlens.base.text.sentences import find_sentences, width
from eventlens.base.text.tokens import strip_markup, tokenize
from eventlens.read.relations import with_relations

MOST_DEVELOPMENTS = 12
# These bound the work: posts are sampled evenly, and time is cut only between blocks of them.
MOST_POSTS, BLOCKS, MOST_WORDS = 4000, 64, 500
# With fewer posts of their own than this, replies are read too.
FEWEST_REPORTS = 8
# In nats: how surprising a word's count is by chance, and what a further development must add.
CHANCE, WORTH_TELLING = 1.5, 0.5
KEY_WORDS = 3
# Letters. It softens the handicap of a long sentence, which has room for more words.
USUAL_WIDTH = 60


def find_developments(posts: pl.DataFrame) -> pl.DataFrame:
    """The `start`, `name` and `headline` of each, in order. `posts` are sorted by `time`."""
    reports = _reports(posts)
    words = _words(reports)
    surprises = _surprises(reports, words)
    spans = _best_spans(surprises, reports["block"].unique().sort().to_list())
    fresh = surprises.join(spans, ["first", "last"]).sort("surprise", "word", descending=True)
    names = fresh.group_by("first").agg(name=pl.col("word").head(KEY_WORDS).str.join(", "))
    reports = reports.join_asof(spans, left_on="block", right_on="first")
    return (
        reports.group_by("first")
        .agg(start=pl.min("time"))
        .join(names, "first", "left")
        .join(_headlines(reports, words, fresh), "first", "left")
        .sort("start")
        .drop("first")
    )


def _reports(posts: pl.DataFrame) -> pl.DataFrame:
    """Replies discuss the news, often hours later, so the other posts tell what happened when."""
    text = pl.coalesce("title", "description")
    is_reply = text.str.starts_with("@").fill_null(False)
    related = with_relations(with_media(posts))
    if "reply_to" in related.columns:
        is_reply |= related["reply_to"].is_not_null()
    posts = posts.select("time", text=text, author=pl.coalesce("user", "id"), reply=is_reply)
    if (own := posts.filter(~pl.col("reply"))).height >= FEWEST_REPORTS:
        posts = own
    posts = posts.gather_every(-(-posts.height // MOST_POSTS)).with_row_index("row")
    # Posts of one moment share a block, so that no cut falls between them.
    block = (pl.col("time").rank("min").cast(pl.Int64) - 1) * BLOCKS // pl.len()
    return posts.with_columns(block=block)


def _words(reports: pl.DataFrame) -> pl.DataFrame:
    """Each `row` with each telling `word` in it that several people use."""
    word = pl.col("word")
    tokens = _tokens(reports["text"]).join(reports.select("row", "block", "author"), "row")
    shared = (
        tokens.group_by("word")
        .agg(pl.col("author").n_unique())
        .filter(pl.col("author") > 1, kind_of(word) == PLAIN)
        .sort("author", "word", descending=True)
        .head(MOST_WORDS)
    )
    return tokens.join(shared, "word", "semi")


def _tokens(texts: pl.Series) -> pl.DataFrame:
    plain = texts.to_frame().select(strip_markup(pl.first()).str.replace_all(r"@\w+", " "))
    return tokenize(plain.to_series()).rename({"token": "word"}).unique()


def _surprises(reports: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """For the blocks `first` to `last`, each `word` that is commoner there than chance makes it."""
    blocks = reports.group_by("block").agg(posts=pl.len()).sort("block")
    counts = words.group_by("word", "block").agg(uses=pl.col("author").n_unique())
    totals = counts.group_by("word").agg(rate=pl.sum("uses") / reports.height)
    grid = (
        totals.join(blocks, how="cross")
        .join(counts, ["word", "block"], "left")
        .with_columns(pl.col("uses").fill_null(0))
        .sort("word", "block")
        .with_columns(pl.col("uses", "posts").cum_sum().over("word").name.suffix("_so_far"))
    )
    before = {name: pl.col(f"{name}_so_far") - pl.col(name) for name in ("uses", "posts")}
    uses = pl.col("uses_so_far") - pl.col("uses")
    expected = pl.col("rate") * (pl.col("posts_so_far") - pl.col("posts"))
    return (
        grid.lazy()
        .select("word", first="block", **before)
        .join(
            grid.lazy().select("word", "rate", "uses_so_far", "posts_so_far", last="block"), "word"
        )
        .filter(pl.col("first") <= pl.col("last"))
        .filter(uses > 1, uses > expected)
        # The log-likelihood ratio of a Poisson count.
        .select("word", "first", "last", surprise=uses * (uses / expected).log() - uses + expected)
        .with_columns((pl.col("surprise") - CHANCE).round(6))
        .filter(pl.col("surprise") > 0)
        .collect()
    )


def _best_spans(surprises: pl.DataFrame, blocks: list[int]) -> pl.DataFrame:
    """The division of the blocks with the most surprise, as each span's `first` and `last`."""
    summed = surprises.group_by("first", "last").agg(pl.sum("surprise").round(6))
    worth = {(first, last): surprise for first, last, surprise in summed.iter_rows()}
    # The best worth and spans for the first so many blocks. Each round allows one more span.
    best: dict[int, tuple[float, list[tuple[int, int]]]] = {0: (0, [])}
    for _ in range(MOST_DEVELOPMENTS):
        for start in sorted(best, reverse=True):
            total, spans = best[start]
            for end in range(start + 1, len(blocks) + 1):
                span = blocks[start], blocks[end - 1]
                new = total + worth.get(span, 0) - WORTH_TELLING
                if end not in best or new > best[end][0]:
                    best[end] = new, [*spans, span]
    return pl.DataFrame(best[len(blocks)][1], {"first": pl.Int64, "last": pl.Int64}, orient="row")


def _headlines(reports: pl.DataFrame, words: pl.DataFrame, fresh: pl.DataFrame) -> pl.DataFrame:
    """For each span, a clean sentence with the words that many use there, above all new ones."""
    spans = reports.select("row", "first")
    weight = (pl.col("uses") * (1 + pl.col("surprise").fill_null(0))).sqrt()
    weights = (
        words.join(spans, "row")
        .group_by("first", "word")
        .agg(uses=pl.col("author").n_unique())
        .join(fresh, ["first", "word"], "left")
        .select("first", "word", weight=weight)
    )
    sentences = find_sentences(reports["text"]).join(spans, "row", maintain_order="left")
    sentences = sentences.drop("row").with_row_index("row")
    said = _tokens(sentences["sentence"]).join(sentences.select("row", "first"), "row")
    told = said.join(weights, ["first", "word"]).group_by("row").agg(pl.sum("weight"))
    length = (USUAL_WIDTH + width(pl.col("sentence"))).sqrt()
    return (
        sentences.join(told, "row", "left")
        .with_columns(
            score=(pl.col("clean") * (1 + pl.col("weight").fill_null(0)) / length).round(6)
        )
        .sort("score", "row", descending=[True, False])
        .unique("first", keep="first")
        .select("first", headline="sentence")
    )
