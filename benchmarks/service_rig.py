"""What the benchmarks of `stream-svm run` share: feeds of any length, and measured processes."""

import gzip
import json
import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

HELD_OUT = 5000


def read_set(folder, name):
    """Return the training records and the held-out records of a data set."""
    with gzip.open(Path(folder) / f"{name}.jsonl.gz") as file:
        records = [json.loads(line) for line in file]
    np.random.default_rng(0).shuffle(records)
    return records[HELD_OUT:], records[:HELD_OUT]


def payloads(records, labels, teachers=1000, liar_share=0.0):
    """Yield JSON for `labels` records drawn at random, each from a random teacher."""
    features = [json.dumps(r["features"], separators=(",", ":")).encode() for r in records]
    truths = [record["label"] > 0 for record in records]
    rng = np.random.default_rng(0)
    for done in range(0, labels, 100_000):
        draws = rng.integers(0, [len(records), teachers], (min(100_000, labels - done), 2))
        for row, teacher in draws.tolist():
            label = truths[row] != (teacher < liar_share * teachers)
            yield b'{"teacher":"t%d","label":%d,"features":%b}' % (teacher, label, features[row])


def fill_topic(broker, messages, partitions):
    topic = broker.topic(partitions)
    with broker.producer() as producer:
        for i, message in enumerate(messages):
            producer.send(topic, message, partition=i % partitions)
            if i % 20_000 == 0:
                producer.flush()  # or the whole feed would wait in memory
        producer.flush()
    return topic


def memory_mb(pid, field):
    """Read VmRSS (now) or VmHWM (the peak) of a live process on Linux."""
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


class Measured(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    output: dict


def measure(*command):
    """Run a program that prints one small JSON object."""
    began, peak = time.perf_counter(), 0.0
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(IndexError):  # it has just ended
            peak = memory_mb(process.pid, "VmHWM")
        time.sleep(0.02)
    wall, (_, status, usage) = time.perf_counter() - began, ended
    assert status == 0, f"{command} failed"
    return Measured(wall, usage.ru_utime + usage.ru_stime, peak, json.load(process.stdout))
