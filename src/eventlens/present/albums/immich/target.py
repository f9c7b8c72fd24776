"""Bring the albums that we made in an Immich server up to date. No asset is ever changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from eventlens.base.progress import Progress
from eventlens.present.albums import plan as plans
from eventlens.present.albums.immich import records
from eventlens.present.albums.immich.edits import Edit, Held, Wish, edit_for
from eventlens.present.albums.immich.matching import find_assets
from eventlens.present.albums.immich.records import Record, digest
from eventlens.present.albums.target import Changes, Remark, Step
from eventlens.read.immich.address import parse_address
from eventlens.read.immich.client import PAGE_SIZE, Client, in_threads
from eventlens.read.immich.groups import SIGNATURE
from eventlens.read.immich.replies import Album, Outcome, User
from eventlens.read.pictures.pictures import Pictures
from eventlens.store.database import open_pictures

_NOT_THERE = "not on Immich's timeline, so in no album there"
_DELETED = "deleted in Immich, so not made again"
_CHANGED = "changed or shared in Immich, so not deleted"
_SHARED = "shared in Immich, so no new picture is added"


@dataclass
class _Work:
    user: str
    spared: frozenset[str]
    wishes: list[tuple[str | None, Wish]] = field(default_factory=list)  # With the album's id.
    records: dict[str, Record] = field(default_factory=dict)  # To save first.
    doomed: list[str] = field(default_factory=list)
    forgotten: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)


class ImmichAlbums:
    def __init__(self, address: str, store: Path) -> None:
        self._address, self._store = parse_address(address), store

    def changes(self, plan: plans.Plan, progress: Progress) -> Changes:
        with closing(Client(self._address)) as client, open_pictures(self._store) as pictures:
            work = _compare(client, pictures, plan, progress)
        write = partial(self._write, work)
        return Changes(f"Immich at {self._address}", "album", work.steps, work.remarks, write)

    def _write(self, work: _Work, progress: Progress) -> None:
        """Each album is read again, as the user may have changed it since the plan was shown."""
        with closing(Client(self._address)) as client, open_pictures(self._store) as pictures:
            records.drop(pictures, work.forgotten)
            for id, record in work.records.items():
                records.save(pictures, id, record)
            made = records.load(pictures, work.user)

            def reread(id: str) -> Held:
                return _held(client, client.ask(Album, "GET", f"/albums/{id}"), made[id])

            for done, (known, wish) in enumerate(work.wishes):
                if done % 20 == 0:
                    progress(f"writing albums: {done:,} of {len(work.wishes):,}")
                held = reread(known) if known else _create(client, work.user, wish)
                edit = edit_for(held, wish, work.spared)
                work.remarks += _apply(client, pictures, held, edit)
            for held in map(reread, work.doomed):
                if held.is_as_written:
                    client.send("DELETE", f"/albums/{held.album.id}")
                    records.drop(pictures, [held.album.id])
                else:
                    work.remarks.append(Remark(_CHANGED, held.album.album_name))


def _compare(client: Client, pictures: Pictures, plan: plans.Plan, progress: Progress) -> _Work:
    user = client.ask(User, "GET", "/users/me").id
    assets = find_assets(client, user, plan, pictures, progress)
    work = _Work(user, _assets_of(plan.spared, assets))
    wishes = list(_wishes(plan, assets, work.remarks))
    progress("listing Immich's albums")
    albums = {album.id: album for album in client.ask(list[Album], "GET", "/albums")}
    made = records.load(pictures, user)
    work.records = _unrecorded(user, albums, made, wishes)
    made |= work.records
    pairs = _pair(wishes, made, plan)
    paired = set(pairs.values())
    rest = [id for id in made if id not in paired and made[id].album not in plan.spared_albums]
    due = [id for id in (*paired, *rest) if id in albums]
    helds = dict(
        zip(due, in_threads(lambda id: _held(client, albums[id], made[id]), due), strict=True)
    )

    for wish in wishes:
        if (id := pairs.get(wish.album)) is None:
            work.wishes.append((None, wish))
            work.steps.append(Step("add", wish.name))
        elif id not in helds:
            work.remarks.append(Remark(_DELETED, wish.name))
        else:
            edit, name = edit_for(helds[id], wish, work.spared), albums[id].album_name
            if edit.unshared:
                work.remarks.append(Remark(_SHARED, name))
            if edit:
                work.wishes.append((id, wish))
                work.steps.append(Step("update", edit.fields.get("albumName", name)))
            elif edit.record != made[id]:
                work.records[id] = edit.record
    for id in rest:
        if id not in helds:
            work.forgotten.append(id)
        elif not helds[id].is_as_written:
            work.remarks.append(Remark(_CHANGED, albums[id].album_name))
        elif not helds[id].assets & work.spared:
            work.doomed.append(id)
            work.steps.append(Step("remove", albums[id].album_name))
    return work


def _assets_of(shots: Sequence[plans.Shot], assets: Mapping[str, str]) -> frozenset[str]:
    return frozenset(assets[one.key] for shot in shots for one in shot.files if one.key in assets)


def _wishes(plan: plans.Plan, assets: Mapping[str, str], remarks: list[Remark]) -> Iterator[Wish]:
    for album in plan.albums:
        lost = (shot for shot in album.shots if not _assets_of([shot], assets))
        remarks += (Remark(_NOT_THERE, shot.files[0].location) for shot in lost)
        if members := _assets_of(album.shots, assets):
            cover = assets.get(plan.cover(album).key) or min(members)
            yield Wish(album.id, album.title, _description(album), cover, members)


def _description(album: plans.Album) -> str:
    days = dict.fromkeys(str(time.date()) for time in (album.start, album.end) if time)
    facts = ", ".join(filter(None, [" to ".join(days), album.place]))
    return "\n".join(filter(None, [facts, SIGNATURE]))


def _unrecorded(
    user: str, albums: Mapping[str, Album], made: Mapping[str, Record], wishes: Sequence[Wish]
) -> dict[str, Record]:
    """Albums with just our name and description: a reply was lost, or the store is a new one."""
    by_text = {(wish.name, wish.description): wish for wish in wishes}
    found = {}
    for id, album in albums.items():
        text = album.album_name, album.description or ""
        if id not in made and album.is_owned_by(user) and (wish := by_text.pop(text, None)):
            # A cover that differs from the one in the record counts as the user's.
            found[id] = replace(_new_record(user, wish), cover=wish.cover, adding=wish.assets)
    return found


def _pair(
    wishes: Sequence[Wish], made: Mapping[str, Record], plan: plans.Plan
) -> dict[int | str, str]:
    """The album of each event or story. One that merged, or grew into a story, keeps its album."""
    wished = {wish.album for wish in wishes}
    pairs = {record.album: id for id, record in made.items() if record.album in wished}
    holders = defaultdict(list)
    for id, record in made.items():
        if record.album not in wished and record.album not in plan.spared_albums:
            for asset in record.assets:
                holders[asset].append(id)
    taken = set()
    for wish in (wish for wish in wishes if wish.album not in pairs):
        shared = Counter(id for asset in sorted(wish.assets) for id in holders.get(asset, ()))
        for id, count in shared.most_common():
            if id not in taken and 2 * count > len(made[id].assets):
                pairs[wish.album] = id
                taken.add(id)
                break
    return pairs


def _held(client: Client, album: Album, record: Record) -> Held:
    assets = [
        asset
        for visibility in ("timeline", "archive")
        for asset in client.search(albumIds=[album.id], visibility=visibility, withDeleted=True)
    ]
    trashed = frozenset(asset.id for asset in assets if asset.is_trashed)
    return Held(album, record, frozenset(asset.id for asset in assets), trashed)


def _new_record(user: str, wish: Wish) -> Record:
    return Record(user, wish.album, digest(wish.name), digest(wish.description))


def _create(client: Client, user: str, wish: Wish) -> Held:
    body = {"albumName": wish.name, "description": wish.description}
    return Held(client.ask(Album, "POST", "/albums", body), _new_record(user, wish))


def _apply(client: Client, pictures: Pictures, held: Held, edit: Edit) -> list[Remark]:
    id, name = held.album.id, held.album.album_name
    records.save(pictures, id, replace(held.record, assets=held.ours, adding=edit.add))
    refused = _change_members(client, "PUT", id, edit.add)
    fields, record = dict(edit.fields), edit.record
    if fields.get("albumThumbnailAssetId") in refused:
        del fields["albumThumbnailAssetId"]
    if fields:
        client.send("PATCH", f"/albums/{id}", fields)
    stuck = _change_members(client, "DELETE", id, edit.remove)
    assets = record.assets.difference(refused).union(stuck)
    records.save(pictures, id, replace(record, assets=assets))
    causes = (refused | stuck).values()
    return [Remark(f"Immich refused a change of pictures ({cause})", name) for cause in causes]


def _change_members(client: Client, method: str, id: str, assets: frozenset[str]) -> dict[str, str]:
    """Returns the causes of refusals, by asset."""
    ids, refused = sorted(assets), {}
    is_done = "duplicate" if method == "PUT" else "not_found"  # As after a retry.
    for start in range(0, len(ids), PAGE_SIZE):
        body = {"ids": ids[start : start + PAGE_SIZE]}
        for one in client.ask(list[Outcome], method, f"/albums/{id}/assets", body):
            if not one.success and one.error != is_done:
                refused[one.id] = one.error or "unknown"
    return refused
