"""From the bytes of a fetch to the values of its committed records.

The layout is that of https://kafka.apache.org/documentation/#recordbatch. kafka-python reads each
batch's header; we step over keys, times and headers ourselves, since building objects for them
would take longer than learning the label.
"""

from collections.abc import Callable, Iterator
from typing import Any

from kafka import codec
from kafka.record import MemoryRecords
from kafka.record.util import decode_varint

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
            offsets, values = _split(records, batch.base_offset, start.offset)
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


def _split(records: bytes, base: int, first: int) -> tuple[list[int], list[bytes | None]]:
    """Return the offsets and the values of the records from offset `first` on."""
    offsets, values = [], []
    end, total = 0, len(records)
    while end < total:
        length, at = decode_varint(records, end)
        end = at + length
        _, at = decode_varint(records, at + 1)  # one byte of attributes, then the time
        delta, at = decode_varint(records, at)
        key_length, at = decode_varint(records, at)
        value_length, at = decode_varint(records, at + key_length if key_length > 0 else at)
        if not at <= end <= total:
            raise ValueError("a record overruns it")
        if base + delta >= first:  # a fetch returns whole batches
            offsets.append(base + delta)
            values.append(records[at : at + value_length] if value_length >= 0 else None)
    return offsets, values
