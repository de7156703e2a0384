"""Helpers for tests and benchmarks that run real programs."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import pytest
from stream_svm.connectors.cli import main

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "stream_svm.connectors"]


def require(program):
    """Return the path of a program. Without it, skip the test; under CI, fail it."""
    if path := shutil.which(program):
        return path
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"{program} is not installed")


# Each of pytest's workers has ports of its own, below those that the system hands out.
_FIRST_PORT = 10_000 + 600 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 4)
_PORTS = cycle(range(_FIRST_PORT, _FIRST_PORT + 600))


def free_port():
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_until(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def run_cli(*args, stdin=None, check=True):
    """Run `stream-svm` to its end in this process, which spares it two seconds of imports."""
    args, out, err = list(map(str, args)), _capture(), _capture()
    with (
        _pipe(stdin) as pipe,
        patch.multiple(sys, stdin=pipe, stdout=out, stderr=err),
        pytest.raises(SystemExit) as exit,
    ):
        main(args, prog_name="stream-svm")
    texts = (stream.buffer.getvalue().decode(errors="surrogateescape") for stream in (out, err))
    done = subprocess.CompletedProcess(args, exit.value.code, *texts)
    assert not check or done.returncode == 0, done.stderr
    return done


def run_process(*args):
    """Run `stream-svm` to its end in a process of its own, as benchmarks must."""
    subprocess.run([*COMMAND, *map(str, args)], capture_output=True, check=True)


def _capture():
    return io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)


@contextmanager
def _pipe(data):
    """Yield a real pipe that holds the data, since the command waits on its descriptor."""
    reading, writing = os.pipe()

    def write():
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as end:
            end.write(data.encode() if isinstance(data, str) else data or b"")

    threading.Thread(target=write).start()
    with os.fdopen(reading) as end:
        yield end


def payload(record):
    """Return a dict as JSON. Bytes and tombstones stay as they are."""
    return json.dumps(record).encode() if isinstance(record, dict) else record


def metric(port, name):
    """Return the sum of a running service's samples of one metric, or None if it has none."""
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=10) as response:
            lines = response.read().decode().split("\n")
    except OSError:
        return None
    prefixes = (f"stream_svm_{name} ", f"stream_svm_{name}{{")
    values = [float(line.rpartition(" ")[2]) for line in lines if line.startswith(prefixes)]
    return sum(values) if values else None


class Background(subprocess.Popen):
    """A process whose output goes to a file, and which is killed on leaving its `with` block."""

    def __init__(self, command, log_path, **options):
        self.log_path = log_path
        with log_path.open("wb") as log:
            super().__init__(list(map(str, command)), stdout=log, stderr=log, **options)

    def log(self):
        return self.log_path.read_text(errors="replace")

    def __exit__(self, *error):
        self.kill()
        super().__exit__(*error)
