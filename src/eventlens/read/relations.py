"""The posts that an item answers or quotes, and the pages that it links to, under any usual name.

They are read from the columns that an input brought along, which stay as they are.
"""

from collections.abc import Iterable

import polars as pl

from eventlens.base.items import SCHEMA
from eventlens.read.columns import key
from eventlens.read.values import MISSING, as_text, patch

# Best name first, as `key` spells it. Each row takes the first that it has a value for.
_NAMES = {
    "reply_to": "inreplytostatusidstr replyto inreplytostatusid inreplytotweetid inreplytoid"
    " inreplytopostid inreplytouri inreplyto replytoid replytostatusid replytotweetid replytopostid"
    " repliedtoid repliedtotweetid referencedtweetsrepliedtoid replyparenturi parenttweetid"
    " parentpostid parenturi parentid referencedtweets",
    "quote_of": "quotedstatusidstr quoteof quotedstatusid quotedtweetid quotedpostid quotedid"
    " quoteid quotetweetid referencedtweetsquotedid referencedtweets",
    "thread": "conversationidstr conversationid",
    "links": "links expandedurls expandedurl urlsexpandedurl unwoundurl urls entitiesurls outlinks",
}
_KEYS = {name for names in _NAMES.values() for name in names.split()}
_REFERENCE_TYPES = {"reply_to": "replied_to", "quote_of": "quoted"}
_NO_ID = [*MISSING, "-1", "true", "false", "True", "False", "TRUE", "FALSE"]
# Lists, objects, handles and mail addresses name whom a post answers, and not which post.
_PEOPLE = r"^[\[{@]|\s|^[^/]+@"
_ROUNDED = r"^\d(\.\d+)?[eE]\+?\d+$|^\d{16,}\.0$"
_REDDIT_KIND = r"^t[13]_"


def relation_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if key(name) in _KEYS]


def with_relations(items: pl.DataFrame) -> pl.DataFrame:
    """The item fields, and those of `reply_to`, `quote_of` and `links` that any row has."""
    fields = items.select(SCHEMA.names())
    given = {key(name): items[name] for name in relation_columns(items.columns)}
    found = {}
    for relation, names in _NAMES.items():
        columns = [given[name] for name in names.split() if name in given and given[name].count()]
        if columns:
            values = (pl.lit(_read(relation, column, fields)) for column in columns)
            found[relation] = fields.select(pl.coalesce(values)).to_series()
    if (thread := found.pop("thread", None)) is not None:
        found["reply_to"] = found.get("reply_to", thread).fill_null(thread)
    return fields.hstack([values.alias(name) for name, values in found.items() if values.count()])


def _read(relation: str, column: pl.Series, items: pl.DataFrame) -> pl.Series:
    if relation == "links":
        return _links(as_text(column))
    # A float's own spelling shows that it may be rounded.
    text = column.cast(pl.String).str.strip_chars()
    if key(column.name) == "referencedtweets":
        reference = text.str.extract(rf"(\{{[^{{}}]*\b{_REFERENCE_TYPES[relation]}\b[^{{}}]*\}})")
        text = reference.str.extract(r"""["']id["']\s*:\s*["']?(\d+)""")
    parent, id = pl.lit(_unrounded(text, items["id"])), pl.col("id")
    parent = parent.str.replace(r"^(-?\d+)\.0$", "$1")
    bare = parent.str.replace(_REDDIT_KIND, "")
    parent = pl.when(id.str.contains(_REDDIT_KIND)).then(parent).otherwise(bare)
    is_blank = parent.is_in(_NO_ID).fill_null(True)
    # 0 often stands for "none". Not so in an input whose item 0 says that in another way.
    source = pl.col("source").fill_null("")
    zero_is_id = source.is_in(source.filter((id == "0") & is_blank).implode())
    is_post = ~is_blank & ~parent.str.contains(_PEOPLE) & (parent != id)
    is_post &= (parent != "0") | zero_is_id
    if key(column.name) == "parentid":  # A photo's parent is its folder.
        is_post &= pl.coalesce("device", "path").is_null()
    return items.select(pl.when(is_post).then(parent)).to_series()


def _unrounded(text: pl.Series, ids: pl.Series) -> pl.Series:
    """A long id that went through a float is the one item's id that rounds to the same."""

    def restore(some: pl.Series) -> pl.Series:
        numbers = some.cast(pl.Float64)
        known = pl.DataFrame({"id": ids, "number": ids.cast(pl.Float64, strict=False)})
        known = known.drop_nulls().unique().unique("number", keep="none")
        exact = numbers.replace_strict(*known["number", "id"], default=None, return_dtype=pl.String)
        return exact.fill_null(as_text(numbers))

    return patch(text, text.str.contains(_ROUNDED), restore)


def _links(text: pl.Series) -> pl.Series:
    """Addresses joined by spaces, from any way of listing them."""
    # Twitter's objects give a shortened address, which no two posts share, before the real one.
    text = text.str.replace_all(r"\\/", "/").str.replace_all(
        r"""["']url["']\s*:\s*.https?://t\.co/""", ""
    )
    spaced = text.str.replace_all(r"[,;|](https?://)", " $1")
    addresses = spaced.str.extract_all(r"""https?://[^\s"'<>\]]+""")
    return addresses.list.join(" ").replace("", None)
