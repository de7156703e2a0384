"""The service's HTTP side and the report: python -m benchmarks.speed_web DATA_DIR

First the latency of /predict while `run` learns RCV1 at half its top rate. Then /predict, a scrape
and `report`, each against the plainest script that does the same (see plain_web.py).
"""

import gzip
import http.client
import itertools
import json
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import race, table
from tests.support import COMMAND, Background, free_port, metric, payload, wait_until

PLAIN = [sys.executable, "-m", "benchmarks.plain_web"]
TEACHERS = 1000
LINES_PER_WRITE = 100
REQUESTS_PER_SECOND = 200
LATENCY_SECONDS = 30


def load_records(data):
    """Return RCV1, dealt among teachers of whom three in ten flip their labels."""
    with gzip.open(data / "rcv1.jsonl.gz") as lines:
        stories = [json.loads(line) for line in lines]
    teachers = np.random.default_rng(0).integers(TEACHERS, size=len(stories)).tolist()
    return [
        {"teacher": f"t{t}", "label": (s["label"] > 0) != (t % 10 < 3), "features": s["features"]}
        for s, t in zip(stories, teachers, strict=True)
    ]


@contextmanager
def server(command, folder):
    """Run a command that takes its address last. Yield its process and port."""
    port = free_port()
    command = [*command, f"127.0.0.1:{port}"]
    with Background(command, folder / f"{port}.log", stdin=subprocess.PIPE) as process:
        wait_until(lambda: metric(port, "labels_total") is not None, 180)
        yield process, port


def write_for(seconds, pipe, blocks, labels_per_second):
    """Write blocks of labels on a schedule, as far as the reader allows. Return the rate."""
    start = time.perf_counter()
    for written in itertools.count(0, LINES_PER_WRITE):
        elapsed = time.perf_counter() - start
        if elapsed > seconds:
            return written / elapsed
        time.sleep(max(0, written / labels_per_second - elapsed))
        pipe.write(next(blocks))
        pipe.flush()


def request(connection, path, body=None):
    connection.request("POST" if body else "GET", path, body)
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, answer
    return answer


def latencies(port, bodies):
    """Time each request from when it was due, so that a pause counts against all whom it delays."""
    times = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        start = time.perf_counter()
        for number in range(REQUESTS_PER_SECOND * LATENCY_SECONDS):
            due = start + number / REQUESTS_PER_SECOND
            time.sleep(max(0, due - time.perf_counter()))
            request(connection, "/predict", bodies[number % len(bodies)])
            times.append(time.perf_counter() - due)
    return 1000 * np.array(times)


def scrape_until(done, port):
    while not done.wait(5):
        metric(port, "labels_total")


def latency_table(process, port, records, bodies):
    lines = [payload(record) + b"\n" for record in records]
    starts = range(0, len(lines) - LINES_PER_WRITE, LINES_PER_WRITE)
    blocks = itertools.cycle([b"".join(lines[i : i + LINES_PER_WRITE]) for i in starts])
    while metric(port, "labels_total") < 200_000:  # compile, and fill the window
        write_for(1, process.stdin, blocks, np.inf)
    top = write_for(12, process.stdin, blocks, np.inf)
    time.sleep(3)  # for what was read ahead
    done = threading.Event()
    with ThreadPoolExecutor() as threads:
        rate = threads.submit(write_for, LATENCY_SECONDS, process.stdin, blocks, top / 2)
        threads.submit(scrape_until, done, port)
        times = latencies(port, bodies)
        done.set()
    figures = [f"{ms:.2f}" for ms in np.percentile(times, [50, 99, 99.9, 100])]
    header = ["top labels/s", "labels/s meanwhile", "requests", "p50 ms", "p99", "p99.9", "max"]
    return table(header, [[f"{top:,.0f}", f"{rate.result():,.0f}", f"{len(times):,}", *figures]])


def compared(work, contestants, calls, rounds):
    """Return a row for each peer."""
    ms = {name: 1000 * timing.wall / calls for name, timing in race(contestants, rounds).items()}
    ours = ms.pop("ours")
    return [[work, peer, f"{ours:.3f}", f"{t:.3f}", f"{t / ours:.2f}×"] for peer, t in ms.items()]


def http_rows(ports, bodies):
    lists = [b"[" + b",".join(bodies[i : i + 100]) + b"]" for i in range(0, 2000, 100)]

    def ask(port, path, contents):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for body in contents:
                request(connection, path, body)

    for work, path, contents in (
        ("/predict, one record", "/predict", bodies[:500]),
        ("/predict, 100 records", "/predict", lists),
        ("a scrape, 300 teachers' series", "/metrics", [None] * 10),
    ):
        contestants = {name: partial(ask, port, path, contents) for name, port in ports.items()}
        yield from compared(work, contestants, len(contents), rounds=9)


def report_rows(work, state):
    commands = {
        "ours": [*COMMAND, "report", "--state", state, "--out", state / "ours.html"],
        "pandas and matplotlib": [*PLAIN, "report", state, state / "plain.html"],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    return compared(work, {name: partial(run, c) for name, c in commands.items()}, 1, rounds=3)


def crowd_state(folder, records):
    """Return a state with 100,000 teachers: one-off visitors, and then the regulars."""
    visits = zip(range(100_000 - TEACHERS), itertools.cycle(records))
    visitors = [record | {"teacher": f"visitor{number}"} for number, record in visits]
    feed = b"".join(payload(record) + b"\n" for record in visitors + records)
    command = [*COMMAND, "run", "-", "--state", folder / "crowd"]
    subprocess.run(command, input=feed, check=True, capture_output=True)
    return folder / "crowd"


def main(data, folder):
    records = load_records(data)
    bodies = [payload({"features": record["features"]}) for record in records[:2000]]
    state = folder / "state"
    with ExitStack() as running:
        ours = [*COMMAND, "run", "-", "--state", state, "--listen"]
        process, port = running.enter_context(server(ours, folder))
        print(latency_table(process, port, records, bodies), flush=True)
        ports = {"ours": port}
        for name in ("http.server", "starlette"):
            ports[name] = running.enter_context(server([*PLAIN, name, data, state], folder))[1]
        rows = list(http_rows(ports, bodies))
    rows += report_rows("report, 1,000 teachers", state)
    rows += report_rows("report, 100,000 teachers", crowd_state(folder, records))
    print(table(["work", "plain script", "ours, ms", "plain, ms", "our speed"], rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
