"""Label Studio's default export, in which each task holds its annotations."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from ...feed.records import Chunk
from .parsing import decode_object, parse_all


def is_task(record: dict[str, Any]) -> bool:
    return type(record.get("annotations")) is list and type(record.get("data")) is dict


def write_annotations(chunks: Iterable[Chunk], out: BinaryIO) -> bool:
    """Write a line for each annotation. What is no task stays as it is, to be rejected."""
    for chunk in chunks:
        records, _ = parse_all(decode_object, chunk.payloads, {})
        for payload, record in zip(chunk.payloads, records, strict=True):
            if is_task(record):
                out.write(msgspec.json.Encoder().encode_lines(_annotations(record)))
            else:
                out.write((payload or b"").rstrip() + b"\n")
    return True


def _annotations(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for annotation in _objects(task["annotations"]):
        if annotation.get("was_cancelled"):
            continue
        who, answers = annotation.get("completed_by"), {}
        for result in _objects(annotation.get("result")):
            if type(value := result.get("value")) is dict:
                answers[str(result.get("from_name"))] = value.get(str(result.get("type")))
        given = {"label": next(iter(answers.values()))} if len(answers) == 1 else answers
        who = who.get("id") if type(who) is dict else who
        yield task["data"] | given | {"annotator_id": who, "task_id": task.get("id")}


def _objects(values: Any) -> list[dict[str, Any]]:
    return [value for value in values if type(value) is dict] if type(values) is list else []
