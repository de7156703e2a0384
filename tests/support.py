"""Helpers for tests and benchmarks that run real programs."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "stream_svm.connectors"]


def require(program):
    """Return the path of a program. Without it, skip the test; under CI, fail it."""
    if path := shutil.which(program):
        return path
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def run_cli(*args, stdin=None, check=True):
    """Run `stream-svm` to its end in a real process. Its output comes back as text."""
    data = stdin.encode() if isinstance(stdin, str) else stdin or b""
    done = subprocess.run([*COMMAND, *map(str, args)], input=data, capture_output=True, timeout=300)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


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
