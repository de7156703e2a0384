"""Write one prediction for every record."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

import msgspec
import numpy as np

from stream_svm.data.classes import Classes, Label
from stream_svm.data.flatten import Faults
from stream_svm.data.rows import Rows
from stream_svm.svm.model import Model

from ..errors import UserError
from ..feed.records import Chunk
from ..formats.protocol import Scorer
from ..terminal import say

MOST_REASONS = 5


class Prediction(msgspec.Struct, gc=False, omit_defaults=True):
    label: Label | None
    probability: float | None  # of yes; of other classes, the label's
    probabilities: dict[str, float] | None = None
    error: str | None = None
    because: dict[str, float] | None = None


def predict(model: Model, classes: Classes, rows: Rows) -> list[Prediction]:
    chances = model.probabilities(rows)
    if classes.is_yes_no:
        return [Prediction(p > 0.5, p) for p in chances[:, 1].tolist()]
    chances = chances if len(classes.shown) > 1 else np.ones((rows.count, 1))
    names = list(map(in_words, classes.shown))
    return [
        Prediction(classes.shown[c], each[c], dict(zip(names, each, strict=True)))
        for c, each in zip(chances.argmax(axis=1).tolist(), chances.tolist(), strict=True)
    ]


def in_words(label: Label) -> str:
    return str(label).lower() if type(label) is bool else str(label)


@dataclass
class Tally:
    """How many records could not be read, and why the first could not."""

    records: int = 0
    unread: int = 0
    first: str = ""

    def add(self, chunk: Chunk, faults: Faults) -> None:
        self.records += len(chunk.payloads)
        self.unread += len(faults)
        if faults and not self.first:
            reject = chunk.rejects(faults)[0]
            self.first = f"{reject} ({reject.reason})"

    def report(self, name: str) -> None:
        if self.unread == self.records > 0:
            raise UserError(f"No record of {name} could be read. The first is {self.first}.")
        if self.unread:
            say(f"{self.unread:,} of {self.records:,} records were unreadable, first {self.first}.")


def write_predictions(
    chunks: Iterable[Chunk],
    scorer: Scorer,
    model: Model,
    classes: Classes,
    output: BinaryIO,
    *,
    explain: bool = False,
) -> Tally:
    encoder, tally = msgspec.json.Encoder(), Tally()
    has_features = False
    for chunk in filter(lambda chunk: chunk.payloads, chunks):
        rows, faults, names, _ = scorer.read(chunk, model)
        predictions = predict(model, classes, rows)
        for index in set(range(rows.count)) - faults.keys() if explain else ():
            row = slice(rows.indptr[index], rows.indptr[index + 1])
            c = 1 if classes.is_yes_no else classes.shown.index(predictions[index].label)
            shares = model.shares(rows.indices[row], rows.values[row], names(index), c)
            predictions[index].because = {
                n: x for n, x in islice(shares.items(), MOST_REASONS) if x
            }
        for index, fault in faults.items():
            predictions[index] = Prediction(None, None, error=f"{fault.reason}: {fault}")
        output.write(encoder.encode_lines(predictions))
        output.flush()  # whoever feeds a pipe may be waiting for this answer
        tally.add(chunk, faults)
        has_features |= len(rows.indices) > 0
    if tally.records > tally.unread and not has_features:
        say("No record has a field that the model reads, so all get the same prediction.")
    return tally
