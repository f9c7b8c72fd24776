"""An Immich library as items. An item's id is its asset's checksum, as a file's is its hash."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import timedelta, timezone

import polars as pl

from eventlens.base.items import SCHEMA, with_media
from eventlens.base.progress import Progress
from eventlens.base.settings import Settings
from eventlens.base.suffixes import VIDEOS
from eventlens.read.immich.address import PREFIX
from eventlens.read.immich.assets import Assets, list_assets
from eventlens.read.immich.client import Client
from eventlens.read.immich.groups import album_names, tag_names
from eventlens.read.immich.replies import Asset, Exif, User
from eventlens.read.immich.thumbnails import Wanted, fetch_thumbnails, read_before
from eventlens.read.media.exports import joined
from eventlens.read.media.files import suffix_of
from eventlens.read.media.problems import file_problems
from eventlens.read.media.table import tabulate
from eventlens.read.model import InputRecord, Reading
from eventlens.read.pictures.pictures import Pictures
from eventlens.read.zones import localise

_KINDS = {"IMAGE": "photo", "VIDEO": "video"}
_OWN = pl.Schema(
    {name: SCHEMA[name] for name in ("id", "user", "path", "kind", "folder", "favourite")}
    | {"asset": pl.String(), "is_mine": pl.Boolean()}
)


def read_immich(
    address: str,
    options: Settings,
    wanted: pl.Expr | None,
    pictures: Pictures | None,
    progress: Progress,
) -> Reading:
    """Without `pictures` no thumbnail is fetched."""
    source = PREFIX + address
    with closing(Client(address)) as client, closing(Pictures(None)) as no_store:
        me = client.ask(User, "GET", "/users/me")
        earlier = read_before(pictures or no_store, me.id)
        assets = list_assets(client, me.id, earlier, progress)
        progress("listing Immich's albums and tags")
        owners = {asset.owner_id for asset in assets.shown.values()}
        albums = album_names(client, pictures or no_store, owners) if options.folder_names else {}
        users = [me, *client.ask(list[User], "GET", "/users")]
        rows = _rows(source, assets, users, albums, tag_names(client))
        rows = localise(rows, rows["in_utc"] & rows["taken"].is_not_null(), options.timezone)
        # Partners may both have a file.
        distinct = rows.sort("id", ~pl.col("is_mine"), "path").unique("id", keep="first")
        items = (distinct if wanted is None else distinct.filter(wanted)).sort("id")
        chosen = [
            Wanted(assets.shown[id], assets.stills.get(id, assets.shown[id]))
            for id in items["asset"]
        ]
        faults = fetch_thumbnails(client, me.id, chosen, pictures, progress) if pictures else {}

    paths = dict(items.select("asset", "path").rows())
    problems = file_problems((paths[id], cause) for id, cause in faults.items())
    # One that is gone is counted once: a copy on show keeps its picture, and so its note.
    on_show = set(distinct["id"])
    causes = {
        id: cause
        for id, cause in assets.causes.items()
        if id in assets.left_out or earlier[id] not in on_show
    }
    others = Counter(causes.values()) + Counter(skipped=len(assets.shown) - rows.height)
    record = InputRecord(
        source,
        "immich",
        rows=rows.height + others.total(),
        kept=items.height,
        filtered=distinct.height - items.height,
        unreadable=0,
        repeated=rows.height - distinct.height,
        others=dict(others),
    )
    withheld = {earlier.get(id) or assets.left_out[id].checksum.hex() for id in causes}
    return Reading(
        items.select(SCHEMA.names()),
        problems.with_columns(kept=True),
        [record],
        withheld=frozenset(withheld - on_show),
    )


def _rows(
    source: str,
    assets: Assets,
    users: Sequence[User],
    albums: Mapping[str, list[str]],
    tags: Mapping[str, list[str]],
) -> pl.DataFrame:
    """A Live Photo's video gets its still's fields, and a path that pairs it with the still."""
    names, own, texts = _names(users), [], []
    for asset in (asset for asset in assets.shown.values() if asset.type in _KINDS):
        still = assets.stills.get(asset.id, asset)
        file = still.original_file_name.replace("/", "_")
        if still is not asset:
            suffix = suffix_of(asset.original_file_name)
            file = file.rpartition(".")[0] + (suffix if suffix in VIDEOS else ".mp4")
        own.append(
            {
                "id": asset.checksum.hex(),
                "user": names.get(asset.owner_id, f"Immich user {asset.owner_id[:8]}"),
                "path": f"{source}/{still.id}/{file}",
                "kind": _KINDS[asset.type],
                "folder": joined(albums.get(still.id, ())) or None,
                "favourite": still.is_favorite or None,
                "asset": asset.id,
                "is_mine": asset.owner_id == users[0].id,
            }
        )
        texts.append(_texts(still) | {"tags": joined(tags.get(still.id, ())) or None})
    rows = pl.DataFrame(own, _OWN).with_columns(picture="id", source=pl.lit(source))
    return with_media(rows.hstack(tabulate(texts).drop(rows.columns, strict=False)))


def _names(users: Sequence[User]) -> dict[str, str]:
    names = {user.id: user.name.strip() for user in users if user.name.strip()}
    uses = Counter(names.values())
    return {id: name if uses[name] == 1 else f"{name} {id[:8]}" for id, name in names.items()}


def _texts(asset: Asset) -> dict[str, str | None]:
    """As a file would state them, so that the same rules apply."""
    exif = asset.exif_info or Exif()
    stated = {"make": exif.make, "model": exif.model, "description": exif.description}
    return {name: (text or "").strip() or None for name, text in stated.items()} | {
        "original": _time(asset, exif.time_zone),
        "lat": None if exif.latitude is None else f"{exif.latitude:.7f}",
        "lon": None if exif.longitude is None else f"{exif.longitude:.7f}",
        "people": joined(one.name for one in asset.people if not one.is_hidden) or None,
    }


def _time(asset: Asset, zone: str | None) -> str:
    local = asset.local_date_time
    offset = timedelta(minutes=round((local - asset.file_created_at).total_seconds() / 60))
    if not zone or abs(offset) > timedelta(hours=14):
        return local.replace(tzinfo=None).isoformat()
    if asset.type == "VIDEO" and zone == "UTC":  # A video's header is in UTC wherever it was.
        return f"{local.replace(tzinfo=None).isoformat()}Z"
    return local.replace(tzinfo=timezone(offset)).isoformat()
