"""From the bytes of a fetch to the values of its committed records.

The layout is that of https://kafka.apache.org/documentation/#recordbatch. kafka-python reads each
batch's header; we step over keys, times and headers ourselves, since building objects for them
would take longer than learning the label.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from kafka import codec
from kafka.record import MemoryRecords

from stream_svm.compiling import inner_kernel, kernel
from stream_svm.rows import Array

from ..feed import Chunk, Reject, UserError
from ..formats.reasons import Problem
from .kafka_cluster import Position

CHUNK_BYTES = 16 << 20  # once uncompressed; the rest of a fetch is fetched again
_HEADER_BYTES = 61
_DECOMPRESS: dict[int, Callable[[bytes], bytes]] = {
    0: bytes,
    1: codec.gzip_decode,
    2: codec.snappy_decode,
    3: codec.lz4_decode,
    4: codec.zstd_decode,
}


def unpack(origin: str, fetched: Any, start: Position) -> tuple[Chunk | Reject, Position]:
    """Return the records from `start` on, or the damaged batch there, and the next position."""
    chunk, after, size = Chunk(origin, [], []), (start.offset, start.epoch), 0
    for batch, body, committed in _batches(origin, fetched):
        try:
            records = _open(batch, body) if committed else b""
            offsets, values = _split(records, batch, start.offset)
        except Exception as error:  # every codec raises its own
            if chunk.positions:
                break  # the next fetch begins with this batch
            detail = f"Kafka's batch of {batch.records_count} records is damaged: {error}"
            reject = Problem("damaged_batch", detail).at(origin, batch.base_offset, body)
            return reject, Position(start.topic_id, batch.next_offset, batch.leader_epoch)
        chunk.positions.extend(offsets)
        chunk.payloads.extend(values)
        after, size = (batch.next_offset, batch.leader_epoch), size + len(records)
        if size > CHUNK_BYTES:
            break
    return chunk, Position(start.topic_id, *after)


def _batches(origin: str, fetched: Any) -> Iterator[tuple[Any, bytes, bool]]:
    """Yield each batch, its body, and whether it holds records that a producer stood by."""
    data = bytes(fetched.records or b"")
    aborts = sorted((t.first_offset, t.producer_id) for t in fetched.aborted_transactions or [])
    aborting = set()  # producers that are inside a transaction which they go on to abort
    end = 0
    for batch in MemoryRecords(data):
        if batch.magic < 2:
            raise UserError(
                f"Cannot read {origin} {batch.base_offset}: its format predates Kafka 0.11. "
                "Copy the records to a new topic, or start a new state with --from TIME."
            )
        begin, end = end, end + batch.size_in_bytes
        while aborts and aborts[0][0] <= batch.last_offset:
            aborting.add(aborts.pop(0)[1])
        if batch.is_control_batch and any(marker.abort for marker in batch):
            aborting.discard(batch.producer_id)
        aborted = batch.is_transactional and batch.producer_id in aborting
        yield batch, data[begin + _HEADER_BYTES : end], not (aborted or batch.is_control_batch)


def _open(batch: Any, body: bytes) -> bytes:
    if not batch.validate_crc():
        raise ValueError("its checksum is wrong")
    return _DECOMPRESS[batch.compression_type](body)


def _split(records: bytes, batch: Any, first: int) -> tuple[list[int], list[bytes | None]]:
    """Return the offsets and the values of the batch's records from offset `first` on."""
    spans = np.empty((3, min(batch.records_count, len(records))), np.int64)
    if _find_values(np.frombuffer(records, np.uint8), batch.base_offset, spans) != len(records):
        raise ValueError("its records do not add up to its length")
    offsets, starts, stops = spans.tolist()
    values = [records[a:b] if a <= b else None for a, b in zip(starts, stops, strict=True)]
    skipped = bisect_left(offsets, first)  # a fetch returns whole batches
    return offsets[skipped:], values[skipped:]


@kernel
def _find_values(records: Array, base: int, spans: Array) -> int:
    """Write each record's offset, and where its value starts and stops, to a column of `spans`.

    A tombstone stops before it starts. Return where the last record ends, or -1 on an overrun.
    """
    end = 0
    for i in range(spans.shape[1]):
        length, at = _varint(records, end)
        end = at + length
        _, at = _varint(records, at + 1)  # one byte of attributes, then the time
        delta, at = _varint(records, at)
        key_length, at = _varint(records, at)
        value_length, at = _varint(records, at + max(0, key_length))
        if not 0 <= at <= at + max(0, value_length) <= end <= len(records):
            return -1
        spans[0, i], spans[1, i], spans[2, i] = base + delta, at, at + value_length
    return end


@inner_kernel
def _varint(data: Array, at: int) -> tuple[int, int]:
    """Return the zigzag number at `at` and the place after it. Never reads outside `data`."""
    number = 0
    for shift in range(0, 64, 7):
        byte = np.int64(data[at]) if 0 <= at < len(data) else 0
        number, at = number | int(byte & 0x7F) << shift, at + 1
        if byte < 0x80:
            break
    return (number >> 1) ^ -(number & 1), at
