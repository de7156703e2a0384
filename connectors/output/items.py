"""Each item's best label, as a table, CSV or JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import batched
from typing import BinaryIO

from stream_svm.ballot import Item

from ..spreadsheets import csv_rows
from ..terminal import printable
from .predictions import in_words
from .roster import json_list
from .tables import as_table

HEADINGS = ["item", *(field.name for field in fields(Item)[1:])]
_AT_A_TIME = 1000


def as_record(item: Item) -> dict[str, object]:
    values = item.id, item.label, round(item.probability, 6), item.votes
    return dict(zip(HEADINGS, values, strict=True))


def as_json(items: Iterable[Item]) -> Iterator[str]:
    parts = batched(items, _AT_A_TIME, strict=False)
    return json_list(list(map(as_record, part)) for part in parts)


def write_json(items: Iterable[Item], out: BinaryIO) -> None:
    out.writelines(map(str.encode, as_json(items)))


def write_csv(items: Iterable[Item], out: BinaryIO) -> None:
    out.write(csv_rows([HEADINGS], ",").encode())
    for part in batched(items, _AT_A_TIME, strict=False):
        out.write(csv_rows([_cells(item, 6) for item in part], ",").encode(errors="replace"))


def write_table(items: Iterable[Item], out: BinaryIO) -> None:
    rows = ([*map(printable, _cells(item, 3))] for item in items)
    out.write(f"{as_table(HEADINGS, rows, words=HEADINGS[:2])}\n".encode())


def _cells(item: Item, digits: int) -> list[str]:
    return [item.id, in_words(item.label), f"{item.probability:.{digits}f}", str(item.votes)]
