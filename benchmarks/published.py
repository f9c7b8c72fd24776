"""Time `publish`, and the routes of a published copy beside those of its store.

The servers are those of EVENTLENS_MONGODB and EVENTLENS_OPENSEARCH. The copy called `benchmark`
is replaced.
"""

import secrets
import statistics
import time
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

from eventlens import Collection, Servers
from eventlens.evaluate.simulator import simulate
from eventlens.present.web.app import create_app

ITEMS, REPEATS = 100_000, 7


def publish(label: str, collection: Collection, servers: Servers) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    done = collection.publish(servers, replace=True)
    took = f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of own CPU"
    print(f"{label}: {took}, wrote {dict(+done.written)}", flush=True)


def milliseconds(client: TestClient, path: str) -> str:
    answers = [client.get(f"/api/{path}").raise_for_status() for _ in range(REPEATS)]
    return f"{1000 * statistics.median(answer.elapsed.total_seconds() for answer in answers):.0f}"


def main(folder: str) -> None:
    collection, servers = Collection(folder), Servers("benchmark")
    collection.add(simulate(ITEMS).items)
    publish("first", collection, servers)
    publish("unchanged", collection, servers)
    event = collection.events(sort="items", limit=1).row(0, named=True)
    collection.edit.rename(event["id"], "Renamed")
    publish("one edit", collection, servers)
    print(f"The largest event has {event['items']} items. Route | store, ms | copy, ms")
    token = secrets.token_urlsafe()
    apps = [create_app(data, token=token) for data in (collection, servers)]
    clients = [TestClient(app, headers={"Authorization": f"Bearer {token}"}) for app in apps]
    paths = ["events", f"events?q={event['tags'][0]}", f"suggest?q={event['tags'][0][:3]}"]
    paths += ["timeline", "map", f"events/{event['id']}", f"events/{event['id']}/summary"]
    for path in paths:
        print(path, *(milliseconds(client, path) for client in clients), sep=" | ", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(scratch)
