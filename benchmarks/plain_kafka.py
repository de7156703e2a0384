"""The peers of `speed_kafka`: a bare poll, and a job made of kafka-python, json and river.

Each prints its time from the first poll on, so that starting up does not count against it.
"""

import json
import os
import sys
import time

from kafka import KafkaConsumer, TopicPartition
from river import linear_model, optim, preprocessing

from benchmarks.service_rig import memory_mb, read_set

MODELS = {
    "rcv1": lambda: linear_model.LogisticRegression(optim.SGD(1.0)),
    "adult": lambda: preprocessing.StandardScaler() | linear_model.LogisticRegression(),
}


def polls(consumer, count):
    while count > 0:
        for messages in consumer.poll(1000, max_records=count).values():
            count -= len(messages)
            yield messages


def main(job, address, topic, count, folder, name):
    consumer = KafkaConsumer(
        bootstrap_servers=address, auto_offset_reset="earliest", metrics_enabled=False
    )
    consumer.assign([TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)])
    model = MODELS[name]()
    wall, cpu = time.perf_counter(), time.process_time()
    for messages in polls(consumer, int(count)):
        for message in messages if job == "river" else ():
            record = json.loads(message.value)
            model.learn_one(record["features"], record["label"] == 1)
    result = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    result["peak_mb"] = memory_mb(os.getpid(), "VmHWM")
    if job == "river":
        _, test = read_set(folder, name)
        wrong = sum(model.predict_one(r["features"]) != (r["label"] > 0) for r in test)
        result["error"] = wrong / len(test)
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
