"""Parse JSON payloads in bulk, and explain those that fail."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from .reasons import INVALID_UTF8, MAX_RECORD_BYTES, TOO_DEEP, TOO_LARGE, Problem

T = TypeVar("T")

PARSE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_FRAME_BYTES = 5  # Schema Registry: a zero byte, then the schema's id
_NOT_FINITE = re.compile(rb"[:,\[]\s*-?(NaN|Infinity)\s*[,\]}]")
_TOMBSTONE = Problem("tombstone", "the message has no value")
_BINARY = Problem(
    "binary_format",
    "the record looks like Avro or Protobuf, and only JSON is read. Pipe the topic through "
    "kafka-avro-console-consumer or kafka-protobuf-console-consumer into `stream-svm run -`, "
    "or copy it to a JSON topic",
)


def parse_all(
    decode: Callable[[bytes], T], payloads: Sequence[bytes | None], blank: Any
) -> tuple[list[T], dict[int, Problem]]:
    """Return one value per payload, `blank` for a bad one, and the bad ones' problems."""
    bodies = [
        b"" if not raw or len(raw) > MAX_RECORD_BYTES else raw if raw[0] else raw[_FRAME_BYTES:]
        for raw in payloads
    ]
    values: list[T] = []
    problems = {}
    remaining = map(decode, bodies)
    while len(values) < len(bodies):
        try:
            values.extend(remaining)  # keeps what it had when a payload fails
        except PARSE_ERRORS as error:
            problems[len(values)] = explain(error, payloads[len(values)])
            values.append(blank)
    return values, problems


def explain(error: Exception, payload: bytes | None) -> Problem:
    if payload is None:
        return _TOMBSTONE
    if len(payload) > MAX_RECORD_BYTES:
        return TOO_LARGE
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if payload.startswith(b"\xff\xfe") or isinstance(error, UnicodeDecodeError):
        return INVALID_UTF8
    if _is_binary(payload):
        return _BINARY
    if "out of range" in str(error) or _NOT_FINITE.search(payload):
        return Problem("not_finite", "the record holds NaN or infinity; write null for no value")
    if isinstance(error, msgspec.ValidationError) and payload.rstrip().endswith((b"}", b"]")):
        return Problem("bad_record", str(error))
    return Problem("not_json", f"{error}; write one JSON object per line, or use --format csv")


def _is_binary(payload: bytes) -> bool:
    framed = payload.startswith(b"\0") and not payload[_FRAME_BYTES:].lstrip().startswith(b"{")
    return framed or payload.startswith((b"Obj\x01", b"\xc3\x01"))  # Avro's own two headers


def flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield every value under its dotted path. A list of plain values stays whole."""
    for key, value in record.items():
        if type(value) is list and value and type(value[0]) is dict:
            value = {str(index): element for index, element in enumerate(value)}
        if type(value) is dict:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
