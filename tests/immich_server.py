"""A stand-in for Immich on loopback. Requests and replies must fit the published API's models."""

import base64
import hashlib
import io
import json
import re
import threading
import uuid
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from immichpy.client.generated import models

from eventlens.evaluate.simulator import paint

KEY = "k3y-of-the-stand-in"
_NOW = "2024-01-01T00:00:00.000Z"
ME, PARTNER = (str(uuid.UUID(int=n << 100, version=4)) for n in (1, 2))


def checked(model, value):
    """The models ignore unknown fields, so those are looked for here."""
    names = {field.alias or name for name, field in model.model_fields.items()}
    assert value.keys() <= names, value.keys() - names
    model.model_validate_json(json.dumps(value))
    return value


class Refusal(Exception):
    def __init__(self, status, message="Not found or no access", **headers):
        self.status, self.message, self.headers = status, message, headers


class Immich:
    def __init__(self):
        self.version = (3, 3)
        self.users = {ME: "Ana", PARTNER: "Ben"}
        self.assets, self.thumbnails, self.albums, self.members, self.tags = {}, {}, {}, {}, {}
        self.requests, self.violations = [], []
        self.page_size, self.cursors = 1000, False
        # Each gets the method and the path, and may raise a `Refusal`.
        self.before = self.after = lambda method, path: None
        self._ids = (str(uuid.UUID(int=n, version=4)) for n in count(1))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.immich = self
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        self.input = f"immich:{self.address}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def add(self, time, *, hours=2, content=None, exif=(), **fields):
        """An asset taken at a local `time`, in a zone so many `hours` east."""
        id, local = next(self._ids), datetime.fromisoformat(time)
        number = len(self.thumbnails)
        checksum = hashlib.sha1(content or id.encode()).digest()
        stated = {"make": "Apple", "model": "iPhone 13", "description": ""}
        stated |= {"timeZone": None if hours is None else f"UTC{hours:+}"}
        stated |= {"exifImageWidth": 4000, "exifImageHeight": 3000}
        self.assets[id] = {
            **dict.fromkeys(["isArchived", "isEdited", "isFavorite", "isOffline"], False),
            **dict.fromkeys(["createdAt", "updatedAt", "fileModifiedAt"], _NOW),
            **dict.fromkeys(["duration", "height", "width"]),
            "id": id,
            "checksum": base64.b64encode(checksum).decode(),
            "fileCreatedAt": f"{(local - timedelta(hours=hours or 0)).isoformat()}Z",
            "localDateTime": f"{local.isoformat()}Z",
            "hasMetadata": True,
            "isTrashed": False,
            "originalFileName": f"IMG_{number:04}.HEIC",
            "originalPath": f"/data/upload/{id}.heic",
            "ownerId": ME,
            "thumbhash": "AAAA",
            "type": "IMAGE",
            "visibility": "timeline",
            "exifInfo": checked(models.ExifResponseDto, stated | dict(exif)),
            **fields,
        }
        checked(models.AssetResponseDto, self.assets[id])
        stream = io.BytesIO()
        paint(scene=number, view=0, size=(80, 60), kind="hills").save(stream, "WEBP")
        self.thumbnails[id] = stream.getvalue()
        return id

    def item(self, id):
        return base64.b64decode(self.assets[id]["checksum"]).hex()

    def add_album(self, name, assets=(), description=""):
        id = next(self._ids)
        self.members[id] = list(assets)
        self.albums[id] = {
            **dict.fromkeys(["shared", "hasSharedLink", "isActivityEnabled"], False),
            **dict.fromkeys(["createdAt", "updatedAt"], _NOW),
            "id": id,
            "albumName": name,
            "description": description,
            "albumThumbnailAssetId": next(iter(assets), None),
            "albumUsers": [{"role": "owner", "user": self._user(ME)}],
        }
        return id

    def add_tag(self, value, assets):
        id = next(self._ids)
        tag = {"id": id, "name": value.rpartition("/")[2], "value": value}
        self.tags[id] = tag | {"createdAt": _NOW, "updatedAt": _NOW}, assets

    def writes(self):
        return [one for one in self.requests if one[0] != "GET" and "/search/" not in one[1]]

    def answer(self, method, path, query, body, key):
        id = next(iter(re.findall(r"[0-9a-f-]{36}", path)), "")
        route = f"{method} {path.replace(id, 'ID') if id else path}"
        if route == "GET /api/server/version":
            version = dict(zip(("major", "minor"), self.version, strict=True))
            return checked(
                models.ServerVersionResponseDto, version | {"patch": 0, "prerelease": None}
            )
        if key != KEY:
            raise Refusal(401, "Invalid API key")
        if id and id not in self.albums and not self._is_readable(id):
            raise Refusal(400)
        match route:
            case "GET /api/users/me":
                return self._user(ME)
            case "GET /api/users":
                return list(map(self._user, self.users))
            case "GET /api/tags":
                return [checked(models.TagResponseDto, tag) for tag, _ in self.tags.values()]
            case "POST /api/search/metadata":
                return self._search(checked(models.MetadataSearchDto, body))
            case "GET /api/assets/ID":
                return self.assets[id]
            case "GET /api/assets/ID/thumbnail":
                assert query.keys() <= {"size", "edited"} and models.AssetMediaSize(query["size"])
                if self.assets[id]["visibility"] == "hidden" or not self.thumbnails[id]:
                    raise Refusal(404)
                return self.thumbnails[id]
            case "GET /api/albums":
                return list(map(self._album, self.albums))
            case "GET /api/albums/ID":
                return self._album(id)
            case "POST /api/albums":
                checked(models.CreateAlbumDto, body)
                return self._album(self.add_album(body["albumName"], (), body["description"]))
            case "PATCH /api/albums/ID":
                cover = checked(models.UpdateAlbumDto, body).get("albumThumbnailAssetId")
                if cover and cover not in self.members[id]:
                    raise Refusal(400, "Invalid album thumbnail")
                self.albums[id] |= body
                return self._album(id)
            case "DELETE /api/albums/ID":
                del self.albums[id]
                return b""
            case "PUT /api/albums/ID/assets" | "DELETE /api/albums/ID/assets":
                ids = checked(models.BulkIdsDto, body)["ids"]
                return [self._change(id, asset, method == "PUT") for asset in ids]
        raise AssertionError(f"no such route: {route}")

    def _is_readable(self, id):
        return id in self.assets and self.assets[id]["visibility"] != "locked"

    def _user(self, id):
        user = {"id": id, "name": self.users[id], "email": "user@example.org"}
        user |= {"avatarColor": "blue", "profileChangedAt": _NOW, "profileImagePath": ""}
        return checked(models.UserResponseDto, user)

    def _album(self, id):
        album = self.albums[id] | {"assetCount": len(self.members[id])}
        return checked(models.AlbumResponseDto, album)

    def _change(self, album, asset, adds):
        members, error = self.members[album], None
        if adds == (asset in members):
            error = "duplicate" if adds else "not_found"
        elif not self._is_readable(asset):
            error = "no_permission"
        else:
            (members.append if adds else members.remove)(asset)
        if self.albums[album]["albumThumbnailAssetId"] not in members:
            self.albums[album]["albumThumbnailAssetId"] = next(iter(members), None)
        outcome = {"id": asset, "success": not error} | ({"error": error} if error else {})
        return checked(models.BulkIdResponseDto, outcome)

    def _search(self, query):
        if query["visibility"] == "locked":
            raise Refusal(401, "Elevated permission is required")
        groups = [self.members[id] for id in query.get("albumIds", ())]
        groups += [self.tags[id][1] for id in query.get("tagIds", ())]
        unasked = {"exifInfo": "withExif", "people": "withPeople"}
        found = [
            {name: value for name, value in one.items() if query.get(unasked.get(name, "size"))}
            for id, one in self.assets.items()
            if one["visibility"] == query["visibility"] and all(id in some for some in groups)
            if query.get("withDeleted") or not one["isTrashed"]
        ]
        size = min(query["size"], self.page_size)
        page = int(query.get("cursor", "c1")[1:]) if self.cursors else query.get("page", 1)
        items, more = found[(page - 1) * size : page * size], len(found) > page * size
        empty = {"count": 0, "total": 0, "facets": [], "items": []}
        assets = empty | {"count": len(items), "total": len(items), "items": items}
        assets["nextPage"] = str(page + 1) if more and not self.cursors else None
        assets["nextCursor"] = f"c{page + 1}" if more and self.cursors else None
        return checked(models.SearchResponseDto, {"albums": empty, "assets": assets})


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        immich, url, key = self.server.immich, urlsplit(self.path), self.headers["x-api-key"]
        body = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "null")
        immich.requests.append((self.command, url.path, key))
        status, headers = 200, {}
        try:
            assert body is None or self.headers["content-type"] == "application/json"
            reply = immich.before(self.command, url.path)
            query = dict(parse_qsl(url.query))
            reply = reply or immich.answer(self.command, url.path, query, body, key)
            immich.after(self.command, url.path)
        except Refusal as refusal:
            status, headers = refusal.status, refusal.headers
            reply = {"message": refusal.message, "statusCode": status}
        except Exception as error:
            immich.violations.append(repr(error))
            status, reply = 500, {}
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"content-length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
