"""Twitter's account archive: data/tweets.js with data/tweets_media, and the folders beside it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from eventlens.base.suffixes import MEDIA
from eventlens.read.media import exports
from eventlens.read.media.exports import (
    ANY_ACCOUNT,
    Fields,
    Sidecars,
    directory,
    known,
    leaf,
    listed,
    record,
    text,
)
from eventlens.read.media.files import MediaFile
from eventlens.read.media.walk import TWITTER_SCRIPT
from eventlens.read.streams.deletes import POSTS_ONLY
from eventlens.read.streams.ledger import Ledger
from eventlens.read.streams.twitter import take_tweet

_MEDIA_FOLDER = re.compile(
    r"(.*)/(tweets?|community_tweet|deleted_tweets?|direct_messages?(?:_group)?"
    r"|twitter_circle_tweet)_media(?:/|$)"
)
_PICTURE_LINK = re.compile(r"https?://t\.co/\w+$")
_RETWEET = re.compile(r"RT @\w+:")


def match_sidecars(files: Sequence[MediaFile], private: bool = False) -> Sidecars:
    """Each picture gets its tweet's fields, and the tweets without one become `posts`."""
    found = Sidecars("Twitter")
    scripts: dict[str, list[MediaFile]] = defaultdict(list)
    for file in files:
        if TWITTER_SCRIPT.fullmatch(leaf(file)) and leaf(file) != "account.js":
            scripts[directory(file)].append(file)
    pictures = [file for file in files if file.suffix in MEDIA]
    folders = {match[1] for match in map(_MEDIA_FOLDER.match, {*map(directory, pictures)}) if match}
    for folder in sorted(folders | scripts.keys()):
        media = _sort_pictures(found, folder, pictures, private)
        accounts = (file for file in files if leaf(file) == "account.js")
        records = (r for f in accounts if directory(f) == folder for r in _records(f, found))
        user = _user(record(next(records, {}).get("account")))
        for script in scripts[folder]:
            _read_tweets(found, script, user, media, private)
        for picture in (picture for same in media.values() for picture in same):
            if picture.name not in found.fields and picture.name not in found.skipped:
                found.fields[picture.name] = known(user=user)
                if found.keys[picture.name] not in found.left_out_keys:
                    found.report(picture, "its tweet is not in the archive", kept=True)
    return found


def _user(account: Fields) -> str:
    return text(account.get("username")) or text(account.get("accountId"))


def _cause(name: str, private: bool) -> str | None:
    """By the name of a script or of a folder of pictures."""
    if name.startswith("direct"):
        return "messages"
    if name.startswith("deleted"):
        return "trashed"
    return "private" if "circle" in name and not private else None


def _sort_pictures(
    found: Sidecars, folder: str, pictures: Sequence[MediaFile], private: bool
) -> dict[str, list[MediaFile]]:
    """The pictures of the tweets on show, by tweet id. The others go into `found`."""
    media = defaultdict(list)
    own = re.compile(
        rf"{re.escape(folder)}/\w+_media(/|$)|{re.escape(folder.removesuffix('/data'))}/assets(/|$)"
    )
    for picture in (picture for picture in pictures if own.match(directory(picture))):
        if not (kind := _MEDIA_FOLDER.match(directory(picture))):
            found.skipped[picture.name] = "skipped"  # Icons, banners and profile pictures.
            continue
        cause, id = _cause(kind[2], private), leaf(picture).partition("-")[0]
        found.accounts[picture.name] = ANY_ACCOUNT if cause == "messages" else folder
        if cause:
            found.left_out[picture.name] = cause
        else:
            media[id].append(picture)
            found.keys[picture.name] = f"twitter:{id}"
            found.posted.add(picture.name)
    return media


def _records(script: MediaFile, found: Sidecars) -> Iterator[Fields]:
    """Each script assigns one JSON list to a variable."""
    try:
        start, _, rest = exports.contents(script).partition(b"=")
        if b"window.YTD" in start:
            yield from map(record, listed(json.loads(rest.rstrip(b"; \r\n"))))
    except (OSError, ValueError, RecursionError) as error:
        found.report(script, f"a sidecar that cannot be read: {error}")


def _read_tweets(
    found: Sidecars, script: MediaFile, user: str, media: dict[str, list[MediaFile]], private: bool
) -> None:
    tweets = [record(one.get("tweet", one)) for one in _records(script, found)]
    if not tweets:
        return
    ledger, others = Ledger(private, {}), Counter[str]()
    # A tweet with pictures is counted by these.
    counted = {name.rpartition("/")[2].partition("-")[0] for name in found.left_out} | media.keys()
    for tweet in tweets:
        id = text(str(tweet.get("id_str") or tweet.get("id") or ""))
        if cause := "trashed" if tweet.get("deleted_at") else _cause(leaf(script), private):
            found.left_out_keys[f"twitter:{id}"] = cause
            others[cause] += id not in counted
            if cause == "trashed":
                ledger.note(id, None, POSTS_ONLY)
        elif _RETWEET.match(text(tweet.get("full_text")) or text(tweet.get("text"))):
            found.skipped |= {picture.name: "reposts" for picture in media.get(id, [])}
            others["reposts"] += id not in counted
        else:
            try:
                take_tweet(json.dumps(tweet | known(user=user)), ledger)
            except (ValueError, OverflowError, RecursionError) as error:
                found.report(script, str(error), value=id, kept=id in media)

    table = ledger.table()
    has_pictures = table.cells["id"].is_in(pl.Series(list(media), dtype=pl.String).implode())
    for post in table.cells.filter(has_pictures).iter_rows(named=True):
        found.fields |= dict.fromkeys(
            (picture.name for picture in media[post["id"]]), _fields(post)
        )
    cells = table.cells.filter(~has_pictures)
    found.posts[script] = replace(
        table,
        cells=cells,
        lines=lambda: pl.Series(dtype=pl.Int64).clear(cells.height),
        others=dict(others + Counter(table.others)),
    )


def _fields(post: Fields) -> Fields:
    return exports.place(post.get("lat"), post.get("lon")) | known(
        taken=post["taken"].replace(tzinfo=None),
        in_utc=True,
        user=post.get("user"),
        title=text(_PICTURE_LINK.sub("", post.get("title") or "")),
        description=post.get("description"),
        tags=post.get("tags"),
    )
