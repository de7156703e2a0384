"""The four things we ask of Kafka: its layout, offsets, records, and to note our progress.

These go through kafka-python's connection and protocol layers, not its KafkaConsumer. A fetch is
then a plain function of a position, which any process can repeat; it names the topic by id, so a
re-created topic cannot pass for the old one; and records arrive as whole batches.
"""

import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID

from kafka import errors
from kafka.net import KafkaConnectionManager, NetworkSelector
from kafka.protocol.consumer import (
    FetchRequest,
    IsolationLevel,
    ListOffsetsRequest,
    OffsetCommitRequest,
)
from kafka.protocol.metadata import FindCoordinatorRequest, MetadataRequest

from ..feed import UserError
from .kafka_settings import KafkaSettings

EARLIEST, LATEST = -2, -1  # Kafka's stand-ins for a time
PARTITION_BYTES = 1 << 20  # of one fetch; a larger record still arrives, alone
BROKER_BYTES = 16 << 20
ANSWER_BYTES = 300 << 20  # three times what a broker accepts by default
LAYOUT_SECONDS = 5  # an added partition is noticed within this


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}[{self.number}]"


class Position(NamedTuple):
    """Where reading goes on. The id and the epoch tell whether the log is still the same one."""

    topic_id: str
    offset: int
    epoch: int = -1  # of the leader that wrote the last record read


class Unavailable(Exception):
    """Kafka cannot answer now, but may later."""


class Cluster:
    """Connections to the brokers. For one thread, which does the waiting."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self.topic_ids: dict[str, str] = {}  # empty strings before Kafka 2.8
        self.leaders: dict[Partition, int] = {}
        self._fresh_until = 0.0
        self._trouble = "a broker is not ready"
        self._loop = NetworkSelector()
        self._connections = KafkaConnectionManager(
            self._loop, receive_message_max_bytes=ANSWER_BYTES, **settings.client_options()
        )

    @property
    def stale(self) -> bool:
        return time.monotonic() >= self._fresh_until

    def refresh(self) -> None:
        """Learn which partitions there are, and which broker leads each."""
        wanted = [MetadataRequest.MetadataRequestTopic(name=name) for name in self.settings.topics]
        layout = self._ask_any(
            lambda: MetadataRequest(topics=wanted, allow_auto_topic_creation=False)
        )
        self._connections.cluster.update_metadata(layout)
        for topic in layout.topics:
            if topic.error_code == errors.UnknownTopicOrPartitionError.errno:
                raise Unavailable(f"it has no topic named {topic.name}")
            self.check(topic.error_code, f"topic {topic.name}")
        self.topic_ids = {topic.name: str(topic.topic_id or "") for topic in layout.topics}
        self.leaders = {
            Partition(topic.name, partition.partition_index): partition.leader_id
            for topic in layout.topics
            for partition in topic.partitions
        }
        self._fresh_until = time.monotonic() + LAYOUT_SECONDS

    def offsets_at(self, times: Mapping[Partition, int]) -> dict[Partition, int]:
        """Return each partition's first offset from a time in milliseconds, or -1 if none."""
        topic = ListOffsetsRequest.ListOffsetsTopic

        def entry(partition: Partition) -> Any:
            when = times[partition]
            return topic.ListOffsetsPartition(partition_index=partition.number, timestamp=when)

        offsets = {}
        for leader, partitions in self._by_leader(list(times)).items():
            request = ListOffsetsRequest(
                replica_id=-1,
                isolation_level=IsolationLevel.READ_COMMITTED,
                topics=[topic(name=n, partitions=p) for n, p in _by_topic(partitions, entry)],
            )
            for answer in self._wait(self._send(leader, request)).topics:
                for found in answer.partitions:
                    partition = Partition(answer.name, found.partition_index)
                    self.check(found.error_code, str(partition))
                    offsets[partition] = found.offset
        return offsets

    def fetch(self, positions: Mapping[Partition, Position], wait_ms: int) -> dict[Partition, Any]:
        """Return Kafka's answer for each partition, or an Unavailable if its leader gave none."""
        answers: dict[Partition, Any] = {p: Unavailable(f"{p} has no leader") for p in positions}
        names = {position.topic_id: partition.topic for partition, position in positions.items()}
        asked = [
            (partitions, self._send(leader, _fetch_request(partitions, positions, wait_ms)))
            for leader, partitions in self._by_leader(list(positions)).items()
        ]
        for partitions, reply in asked:
            try:
                response = self._wait(reply)
            except Unavailable as outage:
                answers |= dict.fromkeys(partitions, outage)
                continue
            for topic in response.responses:
                name = topic.topic or names[str(topic.topic_id)]  # newer brokers send only the id
                answers |= {
                    Partition(name, data.partition_index): data for data in topic.partitions
                }
        return answers

    def commit(self, group: str, positions: Mapping[Partition, Position]) -> None:
        """Record positions under a consumer group, which we never join and never read back."""
        topic = OffsetCommitRequest.OffsetCommitRequestTopic

        def entry(partition: Partition) -> Any:
            return topic.OffsetCommitRequestPartition(
                partition_index=partition.number, committed_offset=positions[partition].offset
            )

        coordinator = self._ask_any(lambda: FindCoordinatorRequest(key=group, max_version=3))
        self.check(coordinator.error_code, f"group {group}")
        topics = [topic(name=n, partitions=p) for n, p in _by_topic(sorted(positions), entry)]
        request = OffsetCommitRequest(group_id=group, topics=topics, max_version=8)
        for answer in self._wait(self._send(coordinator.node_id, request)).topics:
            for partition in answer.partitions:
                self.check(partition.error_code, f"group {group}")

    def check(self, error_code: int, subject: str) -> None:
        """Raise what an error code in one of Kafka's answers stands for."""
        if error_code:
            raise self._explain(errors.for_code(error_code)(subject))

    def close(self) -> None:
        self._connections.close()
        self._loop.close()

    def _by_leader(self, partitions: list[Partition]) -> dict[int, list[Partition]]:
        led: dict[int, list[Partition]] = {}
        for partition in partitions:
            led.setdefault(self.leaders.get(partition, -1), []).append(partition)
        return led

    def _ask_any(self, request: Callable[[], Any]) -> Any:
        known = self._connections.cluster
        for broker in [*known.brokers(), *known.bootstrap_brokers()]:
            try:
                return self._wait(self._send(broker.node_id, request()))
            except Unavailable as error:
                outage = error
        raise outage

    def _send(self, node: int | str, request: Any) -> Any:
        async def exchange() -> Any:
            if self._connections.cluster.broker_metadata(node) is None:
                raise Unavailable("a partition has no leader")
            connection = await self._connections.get_connection(node, refresh_metadata_on_err=False)
            return await connection.send_request(request)

        return self._loop.call_soon_with_future(exchange)

    def _wait(self, reply: Any) -> Any:
        self._loop.poll(future=reply)
        if reply.failed():
            raise self._explain(reply.exception) from reply.exception
        return reply.value

    def _explain(self, error: Exception) -> Exception:
        """Tell what may pass by itself from what a person must mend."""
        passing = isinstance(error, errors.RetriableError | errors.UnknownError)
        untrusted = isinstance(error.__context__, ssl.SSLCertVerificationError)
        if untrusted or (isinstance(error, errors.KafkaError) and not passing):
            return UserError(
                f"Cannot use {self.settings.name}: {error}. Check the address, the settings in "
                "--kafka-config, and that this user may read the topics."
            )
        if not isinstance(error, errors.NodeNotReadyError):  # that is the pause after a failure
            self._trouble = str(error)
        if self._connections.cluster.brokers():
            return Unavailable(self._trouble)
        return Unavailable(f"{self._trouble}. Check the address; TLS or SASL needs --kafka-config")


def _by_topic(
    partitions: list[Partition], entry: Callable[[Partition], Any]
) -> Iterator[tuple[str, list[Any]]]:
    """Group entries by topic, keeping the order in which topics first appear."""
    order = list(dict.fromkeys(partition.topic for partition in partitions))
    ordered = sorted(partitions, key=lambda partition: order.index(partition.topic))
    for name, members in groupby(ordered, lambda partition: partition.topic):
        yield name, [entry(partition) for partition in members]


def _fetch_request(
    partitions: list[Partition], positions: Mapping[Partition, Position], wait_ms: int
) -> Any:
    topic = FetchRequest.FetchTopic
    ids = {p.topic: UUID(positions[p].topic_id) for p in partitions if positions[p].topic_id}

    def entry(partition: Partition) -> Any:
        return topic.FetchPartition(
            partition=partition.number,
            fetch_offset=positions[partition].offset,
            last_fetched_epoch=positions[partition].epoch,
            partition_max_bytes=PARTITION_BYTES,
        )

    return FetchRequest(
        max_wait_ms=wait_ms,
        min_bytes=1,
        max_bytes=BROKER_BYTES,
        isolation_level=IsolationLevel.READ_COMMITTED,
        topics=[
            topic(topic=name, topic_id=ids.get(name), partitions=entries)
            for name, entries in _by_topic(partitions, entry)
        ],
        forgotten_topics_data=[],
        max_version=13 if all(p.topic in ids for p in partitions) else 12,  # 13 goes by id
    )
