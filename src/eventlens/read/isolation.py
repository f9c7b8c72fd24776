"""Decode Parquet files and workbooks in a second process.

A damaged one can make its decoder ask for terabytes, and Rust then ends the whole process.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

_PROGRAM = Path(__file__).with_name("decoder_process.py")
_lock = threading.Lock()
# By the id of the process that started it, as a fork must not share its pipes.
_children: dict[int, "subprocess.Popen[bytes]"] = {}


class DamageError(Exception):
    """The decoder refused the file, or died of it."""


def decode(task: Literal["parquet", "workbook"], *arguments: object) -> Any:
    """What `decoder_process` makes of a path or bytes. One process serves all files."""
    with _lock:
        child = _child()
        assert child.stdin and child.stdout
        try:
            pickle.dump((task, arguments), child.stdin)
            child.stdin.flush()
            result, failure = pickle.load(child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            _stop()
            raise DamageError("its decoder gave up, as when sizes are misstated") from error
        except BaseException:
            _stop()  # Its answer would be taken for the next file's.
            raise
    if failure:
        raise DamageError(failure.splitlines()[0])
    return result


def _child() -> "subprocess.Popen[bytes]":
    child = _children.get(os.getpid())
    if child is None or child.poll() is not None:
        _stop()
        child = _children[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", str(_PROGRAM)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
    return child


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()
