"""A real scheduler, worker processes and an S3 server, all on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Farm:
    def __init__(self, folder, stack):
        from distributed import Client

        self.folder, self.stack, self.workers = folder, stack, {}
        card = folder / "scheduler.json"
        self.scheduler = self.start("dask_scheduler", "--port", "0", "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        self.address = json.loads(card.read_text())["address"]
        self.client = stack.enter_context(Client(self.address, timeout=5, set_as_default=False))

    def start(self, program, *arguments):
        log = self.stack.enter_context((self.folder / "log").open("ab"))
        process = subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.{program}", *LOOPBACK, *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
            stdout=log,
            stderr=log,
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def staff(self, count):
        """Replace the workers that were lost."""
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", self.folder]
        self.workers = {name: one for name, one in self.workers.items() if one.poll() is None}
        while len(self.workers) < count:
            name = f"worker-{time.monotonic_ns()}"
            self.workers[name] = self.start("dask_worker", self.address, "--name", name, *options)
        wait_until(lambda: set(self.names().values()) == set(self.workers))
        return self

    def names(self):
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        return {address: worker["name"] for address, worker in workers.items()}

    def kill_a_busy_worker(self):
        busy = wait_until(lambda: [one for one, jobs in self.client.processing().items() if jobs])
        victim = self.workers[self.names()[busy[0]]]
        victim.kill()
        victim.wait()


@contextmanager
def start_farm(folder):
    with ExitStack() as stack:
        yield Farm(folder, stack)


@contextmanager
def start_s3():
    """Workers started meanwhile inherit its address."""
    import fsspec.config
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    settings = {"endpoint_url": url, "key": "test", "secret": "test"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSSPEC_S3", json.dumps(settings))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setitem(fsspec.config.conf, "s3", settings)
        fsspec.filesystem("s3").mkdir("bucket")
        yield
    server.stop()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def die_once(mark):
    """A job that ends the first worker to run it."""
    if mark and not mark.exists():
        mark.touch()
        os._exit(1)
    return mark


def write_numbers(work):
    work.put_array("numbers", np.arange(9))
