"""Read the body of a prediction request."""

import functools
from typing import Any, NamedTuple

import msgspec

from stream_svm.rows import Rows

from ..feed import Chunk, UserError
from .decoder import Decoder, encode_fields
from .fields import Fields
from .parsing import parse_all
from .reasons import Problem
from .records import decode_object
from .schema import Schema
from .ubi import BadEventError, EventReader, query_text

MAX_RECORDS = 100_000
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Request(NamedTuple):
    rows: Rows
    single: bool  # one record, as against a list or a query's candidates
    ids: list[str] | None = None  # of a query's candidates


def read_request(schema: Schema, body: bytes) -> Request:
    """Read a record, a list of records, or a query with its candidates."""
    single = not body.lstrip().startswith(b"[")
    if single and schema.format == "ubi" and (request := _query(schema, body)):
        return request
    payloads: list[Any] = [body]
    if not single:
        (records,), problems = parse_all(_decode_list, payloads, [])
        _refuse(problems, "The body")
        _check_count(records)
        payloads = list(map(bytes, records))
    fields = _decoder(msgspec.msgpack.encode(schema)).fields(Chunk("", [], payloads))
    rows, problems = encode_fields(fields)
    _refuse(problems, "The body" if single else "Record {}")
    return Request(rows, single)


def _query(schema: Schema, body: bytes) -> Request | None:
    records, problems = parse_all(decode_object, [body], {})
    _refuse(problems, "The body")
    record = records[0]
    candidates = record.get("candidates", record.get("query_response_hit_ids"))
    if not isinstance(candidates, list):
        return None
    _check_count(candidates)
    query = query_text(record) or query_text({"user_query": record.get("query")})
    reader, ids, features = EventReader(schema), [], []
    for index, candidate in enumerate(candidates):
        try:
            name, found = reader.candidate(query, candidate)
        except BadEventError as error:
            _refuse({index: error.problem}, "Candidate {}")
        ids.append(name)
        features.append(found)
    nothing = [None] * len(ids)
    rows, problems = encode_fields(Fields(nothing, nothing, features, nothing, None))
    _refuse(problems, "Candidate {}")
    return Request(rows, False, ids)


@functools.lru_cache(2)
def _decoder(schema: bytes) -> Decoder:
    return Decoder(msgspec.msgpack.decode(schema, type=Schema))


def _check_count(records: list[Any]) -> None:
    if len(records) > MAX_RECORDS:
        raise UserError(f"Send at most {MAX_RECORDS:,} records at a time, not {len(records):,}.")


def _refuse(problems: dict[int, Problem], subject: str) -> None:
    if problems:
        index = min(problems)
        reason, detail = problems[index]
        raise UserError(f"{subject.format(index)} cannot be read ({reason}): {detail}.")
