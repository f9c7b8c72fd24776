"""Install MongoDB and OpenSearch from conda-forge, and run them on loopback for tests and trials.

`start` prints the two addresses, as lines for a shell to `eval`. The servers ask for no password.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

PACKAGES = ("mongodb=8", "opensearch=3")
PATIENCE = 180
# OpenSearch refuses to run as root.
USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def install(programs: Path) -> None:
    if not shutil.which("micromamba"):
        sys.exit("micromamba is not on the PATH. Install it: https://mamba.readthedocs.io")
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(programs)]
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run([*create, *channel, *PACKAGES], check=True, stdout=sys.stderr)


def start(folder: Path) -> None:
    programs, data = folder / "env", folder / "data"
    stop(folder)
    if not (programs / "bin" / "opensearch").exists():
        install(programs)
    home = programs / "libexec" / "opensearch"
    (home / "plugins").mkdir(exist_ok=True)
    (data / "mongodb").mkdir(parents=True, exist_ok=True)
    shutil.copytree(home / "config", data / "config", dirs_exist_ok=True)
    if USER:
        for path in (data, *data.rglob("*"), home / "logs"):
            os.chown(path, USER["user"], USER["group"])
    ports = dict(zip(("mongodb", "opensearch", "transport"), free_ports(3), strict=True))
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": ports["opensearch"],
        "transport.port": ports["transport"],
        "path.data": data / "opensearch",
        "path.logs": data / "logs",
        # Or it would stop taking writes on a disk that is nearly full.
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    commands = {
        "mongodb": [
            *(programs / "bin" / "mongod", "--dbpath", data / "mongodb", "--nounixsocket"),
            *("--bind_ip", "127.0.0.1", "--port", str(ports["mongodb"])),
            *("--wiredTigerCacheSizeGB", "0.25"),
        ],
        "opensearch": [home / "bin" / "opensearch", *(f"-E{k}={v}" for k, v in settings.items())],
    }
    environment = os.environ | {
        "OPENSEARCH_JAVA_HOME": str(programs / "lib" / "jvm"),
        "OPENSEARCH_PATH_CONF": str(data / "config"),
        "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
    }
    running = {}
    for name, command in commands.items():
        with (folder / f"{name}.log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            running[name] = subprocess.Popen(
                command, cwd=data, env=environment, start_new_session=True, **streams, **USER
            )
        (folder / f"{name}.pid").write_text(str(running[name].pid))
    deadline = time.monotonic() + PATIENCE
    for name, process in running.items():
        while not listens(ports[name]):
            if process.poll() is not None or time.monotonic() > deadline:
                stop(folder)
                sys.exit(f"{name} did not start: see {folder / name}.log")
            time.sleep(0.2)
    print(f"export EVENTLENS_MONGODB=mongodb://127.0.0.1:{ports['mongodb']}")
    print(f"export EVENTLENS_OPENSEARCH=http://127.0.0.1:{ports['opensearch']}")


def stop(folder: Path) -> None:
    for file in folder.glob("*.pid"):
        pid = file.read_text()
        # The id may have passed to another program since.
        show = ["ps", "-ww", "-o", "args=", "-p", pid]
        while str(folder) in subprocess.run(show, capture_output=True, text=True).stdout:
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGTERM)
            time.sleep(0.5)
        file.unlink()


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("folder", nargs="?", type=Path, default=Path(".servers"))
    asked = parser.parse_args()
    {"start": start, "stop": stop}[asked.action](asked.folder.resolve())
