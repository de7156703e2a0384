"""A real Apache Kafka broker on loopback, for tests and benchmarks."""

import fcntl
import os
import signal
import subprocess
import uuid
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import gettempdir

from kafka import KafkaAdminClient, KafkaProducer

from tests.support import ROOT, Background, free_port, payload, require, wait_until


class Broker:
    def __init__(self, folder, *settings, port=None):
        require("java")
        require("mvn")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.settings, self.port = folder, settings, port or free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()

    def start(self):
        self.launch()
        self.await_start()

    def launch(self):
        command = [ROOT / "deploy/local-kafka", self.folder, self.port, *self.settings]
        with (Path(gettempdir()) / f"stream-svm-kafka-{os.getuid()}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # so that only the first broker waits for Maven
            self.process = Background(command, self.folder / "log")
            self._await("starting on")

    def await_start(self):
        self._await("Server started")

    def _await(self, words):
        process = self.process
        wait_until(lambda: words in process.log() or process.poll() is not None, 600)
        assert process.poll() is None, process.log()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def java(self, *arguments):
        """Run a program with Kafka's classes at hand, and return its output."""
        own = Path(f"/proc/{self.process.pid}/cmdline").read_text().split("\0")
        command = own[: own.index("kafka.Kafka")]
        return subprocess.check_output([*command, *map(str, arguments)], text=True)

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.address))

    def producer(self, **options):
        options = {"linger_ms": 20, "batch_size": 1 << 17, **options}
        return closing(KafkaProducer(bootstrap_servers=self.address, **options))

    def topic(self, partitions=1, name=None, **options):
        name = name or f"labels-{uuid.uuid4().hex[:8]}"
        with self.admin() as admin:
            layout = {"num_partitions": partitions, **options}
            admin.create_topics({name: layout}, wait_for_metadata=True)
        return name

    def url(self, *topics):
        return f"kafka://{self.address}/{','.join(topics)}"

    def send(self, topic, records, partition=None, **options):
        with self.producer(**options) as producer:
            deal(producer, topic, records, partition)


def deal(producer, topic, records, partition=None):
    """Deal records (dicts, bytes or None) to the partitions in turn, or give all to one."""
    targets = sorted(producer.partitions_for(topic)) if partition is None else [partition]
    receipts = []
    for i, record in enumerate(records):
        key = b"gone" if record is None else None  # a tombstone needs a key
        target = targets[i % len(targets)]
        receipts.append(producer.send(topic, payload(record), key, partition=target))
    producer.flush()
    for receipt in receipts:
        receipt.get()


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
