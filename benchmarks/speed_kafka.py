"""`stream-svm run` on Kafka, against kafka-python with json and river, and against a bare poll.

Our time is the whole command's: starting, reviews, the last re-solve and the checkpoint.
"""

import argparse
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from stream_svm.connectors.state.folder import open_state

from benchmarks.service_rig import fill_topic, measure, payloads, read_set
from benchmarks.timing import table
from stream_svm.encoding import encode_records
from tests.broker import Broker
from tests.support import COMMAND, free_port

PEERS = {"river": "kafka-python, json, river", "poll": "bare KafkaConsumer.poll"}


def ours(url, labels, test):
    with TemporaryDirectory() as state:
        options = "--until-end", "--json", "--listen", f"127.0.0.1:{free_port()}"
        run = measure(*COMMAND, "run", url, "--state", state, *options)
        model = open_state(Path(state)).learner.snapshot().model
    assert run.output["labels"] == labels
    guesses = model.probabilities(encode_records([r["features"] for r in test])[0]) > 0.5
    error = np.mean(guesses != [r["label"] > 0 for r in test])
    return run.wall / labels, run.cpu / labels, run.peak_mb, error


def peer(job, address, topic, labels, *data):
    command = sys.executable, "-m", "benchmarks.plain_kafka", job, address, topic, labels, *data
    run = measure(*command).output
    return run["wall"] / labels, run["cpu"] / labels, run["peak_mb"], run.get("error", np.nan)


def compare(broker, name, args):
    train, test = read_set(args.data, name)
    topic = fill_topic(broker, payloads(train, args.labels), partitions=4)
    runs = {title: [] for title in ["stream-svm run", *PEERS.values()]}
    for _ in range(args.rounds):
        runs["stream-svm run"].append(ours(broker.url(topic), args.labels, test))
        for job, title in PEERS.items():
            runs[title].append(peer(job, broker.address, topic, args.labels // 10, args.data, name))
    medians = {title: [*map(median, zip(*found, strict=True))] for title, found in runs.items()}
    our_wall, our_cpu, *_ = medians["stream-svm run"]
    for title, (wall, cpu, peak, error) in medians.items():
        cost = f"{1 / wall:,.0f}", f"{cpu * 1e6:.1f}", f"{peak:.0f}"
        ratios = f"{wall / our_wall:.1f}×", f"{cpu / our_cpu:.1f}×"
        yield name, title, *cost, "" if np.isnan(error) else f"{error:.1%}", *ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--labels", type=int, default=500_000, help="the peers read a tenth")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sets", nargs="+", default=["rcv1", "adult"], choices=["rcv1", "adult"])
    args = parser.parse_args()
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        rows = [row for name in args.sets for row in compare(broker, name, args)]
    costs = "labels/s", "CPU µs/label", "peak MB"
    print(table(["data", "job", *costs, "error", "our speed, wall", "our speed, CPU"], rows))


if __name__ == "__main__":
    main()
