"""`stream-svm run` on Kafka, against kafka-python with json and river, and against a bare poll.

Our time includes HTTP, reviews, the last re-solve and checkpoints. The peers' leaves out start-up.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from stream_svm.connectors.storage.folder import open_state

from benchmarks.service_rig import fill_topic, measure, payloads, read_set
from benchmarks.timing import table
from stream_svm.data.encoding import encode_records
from tests.broker import Broker
from tests.support import COMMAND, free_port

JOBS = "stream-svm run", "the same, less start-up", "kafka-python, json, river", "a bare poll"


def run(url, state):
    options = "--until-end", "--json", "--listen", f"127.0.0.1:{free_port()}"
    return measure(*COMMAND, "run", url, "--state", state, *options)


def ours(url, tiny_url, labels, test):
    """Return the costs of the whole command, and the same less those of a run of ten labels."""
    with TemporaryDirectory() as name:
        whole, start = run(url, Path(name, "whole")), run(tiny_url, Path(name, "start"))
        model = open_state(Path(name, "whole")).learner.snapshot().model
    assert whole.output["labels"] == labels
    guesses = model.probabilities(encode_records([r["features"] for r in test])[0])[:, 1] > 0.5
    error = np.mean(guesses != [r["label"] > 0 for r in test])
    times = (whole.wall, whole.cpu), (whole.wall - start.wall, whole.cpu - start.cpu)
    return [(wall / labels, cpu / labels, whole.peak_mb, error) for wall, cpu in times]


def peer(job, address, topic, labels, *data):
    command = sys.executable, "-m", "benchmarks.plain_kafka", job, address, topic, labels, *data
    run = measure(*command).output
    return run["wall"] / labels, run["cpu"] / labels, run["peak_mb"], run.get("error", np.nan)


def compare(broker, name, args):
    train, test = read_set(args.data, name)
    topic = fill_topic(broker, payloads(train, args.labels), partitions=4)
    tiny = fill_topic(broker, payloads(train, 10), partitions=4)
    runs = []
    for _ in range(args.rounds):
        feed = broker.address, topic, args.labels // 5, args.data, name
        peers = [peer(job, *feed) for job in ("river", "poll")]
        runs.append([*ours(broker.url(topic), broker.url(tiny), args.labels, test), *peers])
    medians = np.median(runs, axis=0)
    (river_wall, river_cpu, *_), (poll_wall, *_) = medians[2:]
    for title, (wall, cpu, peak, error) in zip(JOBS, medians, strict=True):
        cost = f"{1 / wall:,.0f}", f"{cpu * 1e6:.1f}", f"{peak:.0f}"
        ratios = f"{river_wall / wall:.1f}×", f"{river_cpu / cpu:.1f}×", f"{poll_wall / wall:.0%}"
        yield name, title, *cost, "" if np.isnan(error) else f"{error:.1%}", *ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--labels", type=int, default=500_000, help="the peers read a fifth")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sets", nargs="+", default=["rcv1", "adult"], choices=["rcv1", "adult"])
    args = parser.parse_args()
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        rows = [row for name in args.sets for row in compare(broker, name, args)]
    costs = "labels/s", "CPU µs/label", "peak MB"
    ratios = "against river, wall", "against river, CPU", "share of a bare poll"
    print(table(["data", "job", *costs, "error", *ratios], rows))


if __name__ == "__main__":
    main()
