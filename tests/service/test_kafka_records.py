"""Our walk through record batches, against kafka-python's own writer."""

import struct
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.record import MemoryRecordsBuilder
from stream_svm.connectors.sources.kafka_cluster import Position
from stream_svm.connectors.sources.kafka_records import unpack

optional_bytes = st.none() | st.binary(max_size=300)
headers = st.lists(st.tuples(st.text("abé", max_size=5), optional_bytes), max_size=2)
record = st.tuples(st.integers(0, 2**41), optional_bytes, optional_bytes, headers)


def batch(base, records, codec=0):
    builder = MemoryRecordsBuilder(magic=2, compression_type=codec, batch_size=1 << 20)
    for fields in records:
        builder.append(*fields)
    builder.close()
    return struct.pack(">q", base) + bytes(builder.buffer())[8:]


def fetched(data):
    return SimpleNamespace(records=data, aborted_transactions=None)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(record, min_size=1, max_size=8), st.integers(0, 4), st.data())
def test_values_come_back_from_any_offset_of_a_fetch_cut_anywhere(records, codec, data):
    start = data.draw(st.integers(0, len(records) - 1))
    following = batch(200, records, codec)
    cut = following[: data.draw(st.integers(0, len(following) - 1))]
    answer = fetched(batch(100, records, codec) + cut)
    chunk, after = unpack("t[0] offset", answer, Position("", 100 + start))
    assert chunk.payloads == [value for _, _, value, _ in records[start:]]
    assert chunk.positions == list(range(100 + start, 100 + len(records)))
    assert after.offset == 100 + len(records)


def test_a_damaged_batch_is_rejected_alone():
    good, bad, last = (batch(base, [(0, None, b"value", [])] * 2) for base in (0, 2, 4))
    bad = bad.replace(b"value", b"vague")
    chunk, after = unpack("t[0] offset", fetched(good + bad + last), Position("", 0))
    assert (chunk.positions, after.offset) == ([0, 1], 2)
    reject, after = unpack("t[0] offset", fetched(bad + last), after)
    assert (reject.reason, reject.position, after.offset) == ("damaged_batch", 2, 4)
