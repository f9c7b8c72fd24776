"""Jetstream and Mastodon on loopback, as their docs describe them, with faults on order."""

import json
import socket
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

CURRENT = "/xrpc/network.bsky.jetstream.subscribeEvents"


def iso(microseconds):
    return datetime.fromtimestamp(microseconds / 1e6, UTC).isoformat()


class Server:
    """Each connection takes the next of `faults`: a name, and after how many messages it comes."""

    def __init__(self):
        self.faults, self.requests, self.refusals, self.greetings = [], [], [], []
        self.log, self.sent, self.connections = [], 0, 0
        self.closed = threading.Event()
        self._server = serve(
            self._handle,
            "127.0.0.1",
            0,
            process_request=self._request,
            select_subprotocol=lambda connection, offered: next(iter(offered), None),
            close_timeout=0.1,
        )
        self.host = f"127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.closed.set()
        self._server.shutdown()

    def _request(self, connection, request):
        self.requests.append(request)
        url = urlsplit(request.path)
        connection.query = parse_qs(url.query)
        if "/timelines/" in url.path:
            return self.timeline(connection)
        if self.refusals:
            status, headers = self.refusals.pop(0)
            response = connection.respond(status, "")
            response.headers.update(headers)
            return response
        connection.start = self.start(connection.query)
        return None

    def _handle(self, connection):
        self.connections += 1
        fault, after = self.faults.pop(0) if self.faults else (None, None)
        with suppress(ConnectionClosed, OSError):
            for text in self.greetings:
                connection.send(text)
            at = connection.start
            while not self.closed.is_set():
                if at - connection.start == after:
                    if fault == "drop":
                        connection.socket.shutdown(socket.SHUT_RDWR)
                    if fault == "stall":
                        connection.recv()
                    if fault != "repeat":
                        return
                    after = None
                    for _, text in self.log[:at]:
                        connection.send(text)
                if at < len(self.log):
                    connection.send(self.log[at][1])
                    at, self.sent = at + 1, self.sent + 1
                else:
                    with suppress(TimeoutError):
                        connection.recv(0.01)


class Jetstream(Server):
    def __init__(self, path=CURRENT):
        super().__init__()
        self.path, self.now = path, time.time_ns() // 1000 - 3_600_000_000
        self.address = f"ws://{self.host}{path}?cursor={self.now}"

    def start(self, query):
        return sum(at < int(query["cursor"][0]) for at, _ in self.log)

    def post(self, n, text="regatta", operation="create", lang="en", step=1_000_000):
        self.now += step
        commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": str(n)}
        if operation != "delete":
            commit["record"] = {"text": text, "createdAt": iso(self.now), "langs": [lang]}
        did = f"did:example:{n % 7}"
        event = {"did": did, "time_us": self.now, "kind": "commit", "commit": commit}
        if self.path == CURRENT:
            payload = {"did": did, "seq": len(self.log), "time": iso(self.now), **commit}
            event = {"$type": "message", "payload": payload}
        self.log.append((self.now, json.dumps(event)))
        return f"at://{did}/app.bsky.feed.post/{n}"

    def edit(self, n, text):
        self.post(n, text, "update")

    def delete(self, n):
        self.post(n, operation="delete")


class Mastodon(Server):
    """Its stream brings only what happens while it is open."""

    def __init__(self):
        super().__init__()
        self.statuses, self.timeline_faults, self.now = {}, [], time.time_ns() // 1_000_000
        self.address = f"ws://{self.host}/api/v1/streaming?stream=public:local"

    def start(self, query):
        return len(self.log)

    def timeline(self, connection):
        if self.timeline_faults:
            return connection.respond(self.timeline_faults.pop(0), "")
        after, limit = (int(connection.query[name][0]) for name in ("min_id", "limit"))
        newer = sorted((int(s["id"]), n) for n, s in [*self.statuses.items()])
        page = [self.statuses[n] for id, n in newer if id > after][: min(limit, 40)]
        return connection.respond(200, json.dumps(page[::-1], indent=1))

    def post(self, n, text="regatta", lang="en", step=10_000):
        self.now += step
        self.statuses[n] = {
            "id": str(self.now << 16),
            "created_at": iso(self.now * 1000),
            "account": {"acct": f"user{n % 7}"},
            "content": f"<p>{text}</p>",
            "visibility": "public",
            "language": lang,
        }
        self._publish("update", json.dumps(self.statuses[n]))
        return f"mastodon:{self.now << 16}"

    def edit(self, n, text):
        self.statuses[n] |= {"content": text, "edited_at": iso(self.now * 1000 + 1)}
        self._publish("status.update", json.dumps(self.statuses[n]))

    def delete(self, n):
        self._publish("delete", self.statuses.pop(n)["id"])

    def _publish(self, event, payload):
        frame = {"stream": ["public:local"], "event": event, "payload": payload}
        self.log.append((self.now, json.dumps(frame)))
