"""The installed Firefox, driven by WebDriver BiDi. Playwright drives only a build of its own."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 90
ENTER, ESCAPE, RIGHT = "\ue007", "\ue00c", "\ue014"


class Tab:
    def __init__(self, connection):
        self._connection, self._ids, self.faults = connection, count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        id = next(self._ids)
        self._connection.send(json.dumps({"id": id, "method": method, "params": params}))
        while (message := json.loads(self._connection.recv(PATIENCE))).get("id") != id:
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.call("browsingContext.setViewport", context=self.context, viewport=size)

    def goto(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self.context}
        found = self.call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert found["type"] == "success", found
        return found["result"]

    def wait_for(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not self.evaluate(f"Boolean({expression})")["value"]:
            assert time.monotonic() < deadline, (expression, self.faults)
            time.sleep(0.1)

    def find(self, selector, text=""):
        element = f"[...document.querySelectorAll({selector!r})]"
        element += f".find((each) => each.checkVisibility() && each.innerText.includes({text!r}))"
        self.wait_for(element)
        return element

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self.evaluate(f"{element}.scrollIntoView({{block: 'center'}})")
        origin = {"type": "element", "element": {"sharedId": self.evaluate(element)["sharedId"]}}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *presses])

    def type(self, keys):
        kinds = ("keyDown", "keyUp")
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in kinds])

    def _act(self, device, actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        self.call("input.performActions", context=self.context, actions=sources)


@contextmanager
def firefox(profile):
    # Firefox asks a proxy for all but the loopback. This one takes no call, so nothing goes out.
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        preferences = {
            "network.proxy.type": 1,
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            "network.trr.mode": 5,
            "network.dns.disablePrefetch": True,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False,
            "dom.push.connection.enabled": False,
            "app.shield.optoutstudies.enabled": False,
            "nimbus.rollouts.enabled": False,
        }
        for scheme in ("http", "ssl"):
            preferences[f"network.proxy.{scheme}"] = "127.0.0.1"
            preferences[f"network.proxy.{scheme}_port"] = nowhere.getsockname()[1]
        lines = [f'user_pref("{k}", {json.dumps(v)});\n' for k, v in preferences.items()]
        (profile / "user.js").write_text("".join(lines))
        # Remote control also turns off updates, telemetry and safe browsing.
        command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        log, environment = profile / "log", os.environ | {"HOME": str(profile)}
        with (
            log.open("w") as output,
            subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
        ):
            try:
                deadline = time.monotonic() + PATIENCE
                while not (rest := log.read_text().partition("BiDi listening on ")[2]):
                    assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.1)
                address = f"{rest.split()[0]}/session"
                with connect(address, proxy=None, max_size=None, open_timeout=PATIENCE) as link:
                    yield Tab(link)
            finally:
                process.terminate()
