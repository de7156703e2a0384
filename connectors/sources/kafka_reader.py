"""Fetches and decodes. A reader remembers no position, so it can run anywhere and be replaced."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

from kafka import errors

from ..feed import Batch, Chunk, Reject
from ..formats.decoder import Decoder
from ..formats.schema import Schema
from .kafka_cluster import Cluster, Partition, Position, Unavailable
from .kafka_records import unpack
from .kafka_settings import KafkaSettings

BATCH_BYTES = 1 << 17  # more would overflow the processor's cache, and keep HTTP requests waiting
IDLE_WAIT_MS = 200


class Records(NamedTuple):
    """What one partition gave."""

    batches: list[tuple[Batch, Position]]  # each with the position that follows it
    end: int  # the offset after the partition's last committed record


class Lost(NamedTuple):
    """The partition no longer continues from our position."""

    cause: str


Outcome = Records | Lost | Unavailable


class Readers(Protocol):
    """One reader in this process, or several elsewhere."""

    def read(self, positions: Mapping[Partition, Position]) -> dict[Partition, Outcome]:
        """Return what follows some or all of these positions."""

    def close(self) -> None: ...


class Reader:
    def __init__(self, settings: KafkaSettings, schema: Schema) -> None:
        self._cluster = Cluster(settings)
        self._decoder = Decoder(schema)
        self._rounds = 0
        self._idle = self._troubled = False

    def read(self, positions: Mapping[Partition, Position]) -> dict[Partition, Outcome]:
        try:
            if self._troubled or self._cluster.stale or set(positions) - set(self._cluster.leaders):
                self._cluster.refresh()
        except Unavailable as outage:
            return dict.fromkeys(positions, outage)
        # One broker with nothing to say must not hold up a round while others have records.
        answers = self._cluster.fetch(self._in_turn(positions), IDLE_WAIT_MS * self._idle)
        outcomes = {p: self._outcome(p, positions[p], answer) for p, answer in answers.items()}
        self._idle = not any(isinstance(o, Records) and o.batches for o in outcomes.values())
        self._troubled = not all(isinstance(o, Records) for o in outcomes.values())
        return outcomes

    def close(self) -> None:
        self._cluster.close()

    def _in_turn(self, positions: Mapping[Partition, Position]) -> dict[Partition, Position]:
        """Put each partition first in turn, since a broker fills its answer from the front."""
        self._rounds += 1
        items = list(positions.items())
        first = self._rounds % len(items)
        return dict(items[first:] + items[:first])

    def _outcome(self, partition: Partition, start: Position, fetched: Any) -> Outcome:
        topic_id = self._cluster.topic_ids[partition.topic]
        if start.topic_id and topic_id and start.topic_id != topic_id:
            return Lost("the topic was deleted and created again, or this is another cluster")
        if isinstance(fetched, Unavailable):
            return fetched
        if fetched.error_code == errors.OffsetOutOfRangeError.errno:
            return Lost("that offset has expired, or the log was truncated")
        try:
            self._cluster.check(fetched.error_code, str(partition))
        except Unavailable as outage:
            return outage
        if fetched.diverging_epoch and fetched.diverging_epoch.end_offset >= 0:
            return Lost(f"the log was truncated to offset {fetched.diverging_epoch.end_offset}")
        content, after = unpack(origin(partition), fetched, start)
        batches = list(self._decode(content, after)) if after != start else []
        return Records(batches, fetched.last_stable_offset)

    def _decode(self, content: Chunk | Reject, after: Position) -> Iterator[tuple[Batch, Position]]:
        if isinstance(content, Reject) or not content.positions:
            yield Batch(rejects=[content] if isinstance(content, Reject) else []), after
            return
        count = len(content.positions)
        size = sum(map(len, filter(None, content.payloads)))
        step = max(1, count * BATCH_BYTES // (size + count))
        for begin, end in pairwise([*range(0, count, step), count]):
            offsets, payloads = content.positions[begin:end], content.payloads[begin:end]
            batch = self._decoder.decode(Chunk(content.origin, offsets, payloads))
            yield batch, after if end == count else Position(after.topic_id, content.positions[end])


def origin(partition: Partition) -> str:
    return f"{partition} offset"
