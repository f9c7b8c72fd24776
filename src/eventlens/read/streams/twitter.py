"""Tweets of the API v1.1, of an archive and of the API v2, and the notices among them."""

import re
from collections.abc import Iterable, Mapping
from email.utils import parsedate_to_datetime
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, convert
from msgspec.json import Decoder

from eventlens.read.streams.deletes import FOREVER, NO_PLACES, POSTS_ONLY
from eventlens.read.streams.ledger import (
    Fields,
    Ledger,
    Post,
    link_list,
    microseconds,
    paragraphs,
    tag_list,
)

_OF_A_TWEET = {
    *("id_str", "retweeted_status", "quoted_status", "extended_tweet", "extended_entities"),
    *("in_reply_to_status_id", "is_quote_status", "referenced_tweets", "edit_history_tweet_ids"),
    "public_metrics",
}
_HIDING = {"user_protect", "user_delete", "user_suspend", "user_withheld"}
_SHOWING = {"user_unprotect", "user_undelete", "user_unsuspend"}
_REMOVING = {"delete", "status_withheld", "withheld", "drop"}
NOTICES = {
    *(*_HIDING, *_SHOWING, *_REMOVING, "scrub_geo", "tweet_edit", "undrop", "limit", "warning"),
    *("disconnect", "friends", "friends_str", "direct_message", "user_profile_modification"),
}
# Ids above this hold their time, as milliseconds since the second number.
_FIRST_TIMED_ID, _ID_EPOCH = 30_000_000_000, 1_288_834_974_657
_LAST_TIME = microseconds("9999-01-01")
_TIME = re.compile(r'"?([A-Z][a-z]{2},? |\d{4}-\d\d-\d\d|\d{9})')
_HASHTAG = re.compile(r"(?<![\w&/])[#＃](\w*[^\W\d]\w*)")
_RETWEET = re.compile(r"RT @\w+: ")
_PERMALINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/\w+(?:/web)?/status/(\d+)(?:\?.*)?")

_Id = Annotated[str, Meta(min_length=1)] | int
_Count = Annotated[int, Meta(lt=2**62, gt=-(2**62))]


class _User(Struct):
    id_str: _Id | None = None
    id: _Id | None = None
    screen_name: str | None = None
    username: str | None = None
    name: str | None = None
    protected: bool | None = None


class _Media(Struct):
    media_key: str | None = None
    media_url_https: str | None = None
    media_url: str | None = None
    preview_image_url: str | None = None
    url: str | None = None  # The picture in v2, but a short link to the tweet in v1.1.
    ext_alt_text: str | None = None
    alt_text: str | None = None


class _Link(Struct):
    url: str | None = None
    expanded_url: str | None = None
    media_key: str | None = None


class _Entities(Struct):
    urls: list[_Link] | None = None
    media: list[_Media] | None = None


class _Body(Struct, kw_only=True):
    text: str | None = None
    full_text: str | None = None
    entities: _Entities | None = None
    extended_entities: _Entities | None = None


class _Point(Struct):
    coordinates: "list[float] | _Point | None" = None


class _Reference(Struct):
    type: str
    id: _Id


class _Attachments(Struct):
    media_keys: list[str] = []
    media: list[_Media] = []


class _Metrics(Struct):
    retweet_count: _Count = 0


class _Tweet(_Body):
    id_str: _Id | None = None
    id: _Id | float | None = None
    created_at: str | float | None = None
    user: _User | str | int | None = None
    author: _User | str | None = None
    author_id: _Id | None = None
    extended_tweet: _Body | None = None
    note_tweet: _Body | None = None
    coordinates: _Point | list[float] | str | None = None
    geo: _Point | str | None = None
    place: Any = None
    possibly_sensitive: bool | None = None
    retweet_count: _Count | str | None = None  # Early tweets say "100+".
    public_metrics: _Metrics | None = None
    in_reply_to_status_id_str: _Id | None = None
    in_reply_to_status_id: _Id | float | None = None
    quoted_status_id_str: _Id | None = None
    quoted_status: dict[str, Any] | None = None
    retweeted_status: dict[str, Any] | None = None
    referenced_tweets: list[_Reference] | None = None
    attachments: _Attachments | None = None
    edit_history_tweet_ids: list[_Id] | None = None
    recipient_id: Any = None  # Of a direct message.
    withheld: Any = None
    withheld_in_countries: Any = None
    withheld_copyright: Any = None


# The others are carried as columns. These hold other people's posts, or are in the `Post`.
_NOT_CARRIED = set(_Tweet.__struct_fields__) - {"retweet_count", "public_metrics"}


class _Includes(Struct):
    users: list[_User] = []
    media: list[_Media] = []
    tweets: list[dict[str, Any]] = []


class _Reply(Struct):
    data: list[dict[str, Any]] | dict[str, Any] = []
    includes: _Includes | None = None


class _Named(Struct):
    """What a notice is about. v1.1 puts these fields in the notice, and v2 one level down."""

    id_str: _Id | None = None
    id: _Id | None = None
    user_id_str: _Id | None = None
    user_id: _Id | None = None
    author_id: _Id | None = None


class _Notice(_Named):
    status: _Named | None = None
    tweet: _Named | None = None
    user: _Named | None = None
    up_to_status_id_str: _Count | None = None
    up_to_status_id: _Count | None = None
    up_to_tweet_id: _Count | None = None
    edit_tweet_ids: list[_Id] = []
    timestamp_ms: float | None = None
    event_at: str | None = None


class _Context:
    """What a reply of v2 includes beside its tweets, by id."""

    def __init__(self, includes: _Includes) -> None:
        self.users = {str(user.id): user for user in includes.users}
        self.media = {media.media_key: media for media in includes.media}
        self.tweets = {str(tweet.get("id")): tweet for tweet in includes.tweets}


_NO_CONTEXT = _Context(_Includes())
_record, _reply = Decoder(dict[str, Any]).decode, Decoder(_Reply, strict=False).decode


def is_tweet(record: Mapping[str, Any]) -> bool:
    """One whose time was rewritten, as 15/06/2021 for one, is left to be read as a table's row."""
    keys = record.keys()
    has_text = "text" in keys or "full_text" in keys
    is_dated = "created_at" in keys or "edit_history_tweet_ids" in keys
    has_id = "id" in keys or "id_str" in keys
    if not (has_text and is_dated and has_id) or keys.isdisjoint(_OF_A_TWEET):
        return False
    time = record.get("created_at")
    text = bytes(time).decode() if isinstance(time, Raw) else str(time)
    return time is None or bool(_TIME.match(text))


def take_tweet(text: str, ledger: Ledger) -> None:
    _take(_record(text), _NO_CONTEXT, ledger)


def take_reply(text: str, ledger: Ledger) -> None:
    """A page or a streamed line of v2. A bad tweet spares the others."""
    reply = _reply(text)
    context = _Context(reply.includes or _Includes())
    records = reply.data if isinstance(reply.data, list) else [reply.data]
    if not records:
        ledger.skip()
    for record in records:
        with ledger.reading(record):
            if record.keys() <= NOTICES:
                _take_notices(record, ledger)
            else:
                _take(record, context, ledger)


def take_notice(text: str, ledger: Ledger) -> None:
    _take_notices(_record(text), ledger)


def _take(record: dict[str, Any], context: _Context, ledger: Ledger) -> None:
    tweet = convert(record, _Tweet, strict=False)
    post = _as_post(tweet, context)
    if record.get("deleted_at"):  # An archive lists the tweets deleted in its last days.
        ledger.delete(post.id, None, POSTS_ONLY)
        return
    if not _admits(tweet, post, context, ledger):
        return
    of = _referenced(tweet, "retweeted")
    original = tweet.retweeted_status or context.tweets.get(of or "")
    if original is None and of:
        references = record["referenced_tweets"]
        # twarc puts what a reply includes into the tweets themselves.
        original = next((one for one in references if str(one["id"]) == of and "text" in one), None)
    by = post.user or post.id
    if original:
        shared = convert(original, _Tweet, strict=False)
        first = _as_post(shared, context)
        if _admits(shared, first, context, ledger):
            ledger.repost(post.id, first.id, by, first, _fields(original, ledger))
    elif of or (post.user is None and "retweeted" in record and _RETWEET.match(post.title)):
        # An archive's retweet is told only by its text, and does not name its original.
        ledger.repost(post.id, of or post.id, by)
    else:
        # A later version may not be at hand, so this one stays until it is.
        versions = [str(id) for id in tweet.edit_history_tweet_ids or ()]
        if post.id in versions:
            _drop_versions(versions[: versions.index(post.id)], ledger)
        ledger.post(post, _fields(record, ledger))


def _admits(tweet: _Tweet, post: Post, context: _Context, ledger: Ledger) -> bool:
    author = _author(tweet, context)
    if author.protected and post.user:
        ledger.turn_private(post.user, post.taken)
    is_withheld = tweet.withheld or tweet.withheld_in_countries or tweet.withheld_copyright
    return ledger.admits(public=not (author.protected or tweet.recipient_id or is_withheld))


def _fields(record: dict[str, Any], ledger: Ledger) -> Fields:
    fields = {k: v for k, v in record.items() if k not in _NOT_CARRIED or k in ledger.asked}
    place = record.get("place")
    return {"place": place.get("full_name") if isinstance(place, dict) else place} | fields


def _as_post(tweet: _Tweet, context: _Context) -> Post:
    if not (id := _first(tweet.id_str, tweet.id)):
        raise ValueError("the tweet has no id")
    body = tweet.extended_tweet or tweet.note_tweet or tweet
    text = body.full_text or body.text or tweet.full_text or tweet.text or ""
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    media, author, taken = _media(tweet, body, context), _author(tweet, context), _time(tweet, id)
    pictures = (
        one.media_url_https or one.media_url or one.preview_image_url or (one.media_key and one.url)
        for one in media
    )
    entities = body.entities or tweet.entities or _Entities()
    urls = [link.expanded_url or link.url for link in entities.urls or () if not link.media_key]
    quoted = convert(tweet.quoted_status or {}, _Named)
    quote = _first(tweet.quoted_status_id_str, quoted.id_str, quoted.id)
    linked = (match[1] for url in urls if (match := _PERMALINK.fullmatch(url or "")))
    quote = quote or _referenced(tweet, "quoted") or next(linked, None)
    reposts = tweet.public_metrics.retweet_count if tweet.public_metrics else tweet.retweet_count
    lat, lon = _position(tweet)
    return Post(
        id,
        _first(author.id_str, author.id, author.screen_name, author.username, author.name),
        taken,
        text,
        paragraphs(one.ext_alt_text or one.alt_text for one in media),
        tag_list(_HASHTAG.findall(text)),
        None if tweet.possibly_sensitive else next(filter(None, pictures), None),
        f"https://x.com/i/status/{id}",
        "twitter",
        reposts if isinstance(reposts, int) else _count(reposts),
        arrived=taken,
        reply_to=_first(tweet.in_reply_to_status_id_str, tweet.in_reply_to_status_id)
        or _referenced(tweet, "replied_to"),
        quote_of=quote,
        links=link_list(url for url in urls if not _PERMALINK.fullmatch(url or "")),
        lat=lat,
        lon=lon,
    )


def _first(*names: str | float | None) -> str | None:
    name = next((name for name in names if name is not None), None)
    return None if name is None else f"{name:.0f}" if isinstance(name, float) else str(name)


def _count(text: str | None) -> int:
    return int(match[0]) if (match := re.match(r"[0-9]{1,15}", text or "")) else 0


def _author(tweet: _Tweet, context: _Context) -> _User:
    user = tweet.user if tweet.user is not None else tweet.author
    if isinstance(user, _User):
        return user
    id = _first(user, tweet.author_id)
    return context.users.get(id or "") or _User(id)


def _referenced(tweet: _Tweet, kind: str) -> str | None:
    return _first(*(one.id for one in tweet.referenced_tweets or () if one.type == kind))


def _media(tweet: _Tweet, body: _Body, context: _Context) -> list[_Media]:
    for entities in (
        body.extended_entities,
        tweet.extended_entities,
        body.entities,
        tweet.entities,
    ):
        if entities and entities.media:
            return entities.media
    attached = tweet.attachments or _Attachments()
    return attached.media or [context.media[k] for k in attached.media_keys if k in context.media]


def _position(tweet: _Tweet) -> tuple[str | None, str | None]:
    """`coordinates` has the longitude first, as has v2's `geo`, but that of v1.1 the latitude."""
    geo = tweet.geo.coordinates if isinstance(tweet.geo, _Point) else None
    for point in (tweet.coordinates, geo[::-1] if isinstance(geo, list) else geo):
        pair = point.coordinates if isinstance(point, _Point) else point
        if isinstance(pair, list) and len(pair) > 1:
            return str(pair[1]), str(pair[0])
    return None, None


def _time(tweet: _Tweet, id: str) -> int:
    stated = tweet.created_at
    if isinstance(stated, str) and not stated.isdecimal():
        return microseconds(stated if stated[:4].isdecimal() else parsedate_to_datetime(stated))
    if stated is not None:  # Seconds or milliseconds, as pandas writes a time.
        return _checked(float(stated) * (1_000 if float(stated) > 1e11 else 1_000_000))
    if id.isdecimal() and int(id) > _FIRST_TIMED_ID:
        return _checked(((int(id) >> 22) + _ID_EPOCH) * 1_000)
    raise ValueError("the tweet has no `created_at`")


def _checked(time: float) -> int:
    if not 0 <= time < _LAST_TIME:
        raise ValueError("the time is out of range")
    return int(time)


def _take_notices(record: Mapping[str, Any], ledger: Ledger) -> None:
    kind = next((key for key in record if key in NOTICES), "")
    body = record.get(kind)
    acts = kind in {*_HIDING, *_SHOWING, *_REMOVING, "scrub_geo", "tweet_edit"}
    if not acts or (isinstance(body, dict) and body.keys() & {"direct_message", "favorite"}):
        ledger.skip()
        return
    notice = convert(body, _Notice, strict=False)
    about = notice.status or notice.tweet or notice.user or notice
    id = _first(about.id_str, about.id)
    user = _first(about.user_id_str, about.user_id, about.author_id)
    if kind == "scrub_geo":
        last = notice.up_to_status_id_str or notice.up_to_status_id or notice.up_to_tweet_id
        if last is None or not (user or id):
            raise ValueError("the notice names no user or no last tweet")
        ledger.note(NO_PLACES, user or id, last)
    elif id is None:
        raise ValueError("the notice names no tweet or user")
    elif kind in _REMOVING:
        ledger.delete(id, None, POSTS_ONLY)
        if user:  # With its user, the id also names the tweet in a table that says no network.
            ledger.note(id, user, FOREVER)
        return
    elif kind == "tweet_edit":
        _drop_versions(notice.edit_tweet_ids[:-1], ledger)
    else:
        stamp = _checked((notice.timestamp_ms or 0) * 1_000)
        time = microseconds(notice.event_at) if notice.event_at else stamp
        if kind in _SHOWING:
            ledger.turn_public(id, time)
        elif kind == "user_protect":
            ledger.turn_private(id, time)
        else:  # These can be undone too, but --private-posts does not cover them.
            ledger.delete_user(id, POSTS_ONLY + max(time, 0))
            return
    ledger.skip()


def _drop_versions(ids: Iterable[_Id], ledger: Ledger) -> None:
    """An edit is a new tweet. The history lists all versions, the oldest first."""
    for id in ids:
        ledger.note(str(id), None, POSTS_ONLY)
