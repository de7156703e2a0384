"""Write each row of some files again, with what the learner makes of its label."""

from collections.abc import Mapping, Sequence
from typing import BinaryIO

import msgspec
import numpy as np

from stream_svm._native.arrays import Array
from stream_svm.data.classes import Classes, Label
from stream_svm.data.flatten import Faults
from stream_svm.data.labels import Labels
from stream_svm.learner import Learner

from ..errors import UserError
from ..feed.records import Chunk
from ..formats.protocol import Annotated
from .predictions import Tally
from .votes import Labelled, count_votes

_DIGITS = 6


class _Finding(msgspec.Struct, gc=False):
    probability: float | None = None  # of yes
    teacher_status: str | None = None
    contradicted: bool | None = None


class _ClassFinding(_Finding, gc=False):
    """Its probability is that of the row's own label."""

    best_label: Label | None = None


def write_audit(files: Sequence[Labelled], learner: Learner, out: BinaryIO, votes: bool) -> Tally:
    """With `votes`, files are read twice, as a row's probability needs those of later rows."""
    tally, classes, snapshot = Tally(), learner.classes, learner.snapshot()
    status_of = {teacher.id: teacher.status for teacher in snapshot.teachers()}
    added = (_Finding if classes.is_yes_no else _ClassFinding).__struct_fields__
    if len({(type(each.format), tuple(each.format.columns)) for each in files}) > 1:
        raise UserError("These files differ in format or in columns. Audit them one at a time.")
    if files[0].format.container and out.isatty():
        raise UserError(f"The result is a file like {files[0].file.name}. Send it to one with >.")
    count = count_votes(files, learner, Tally()) if votes else None

    def annotated(chunk: Chunk, labels: Labels, faults: Faults) -> Annotated:
        tally.add(chunk, faults)
        chances = learner.model.probabilities(labels.rows)
        if count and labels.items:
            item = np.array([count.numbers.get(id, 0) for id in labels.items])
            chances[item > 0] = count.probabilities[item[item > 0]]
        unread = {i: fault for i, fault in faults.items() if not fault.reason.endswith("_label")}
        findings = _findings(labels, chances, classes, status_of, faults)
        for index in unread:
            findings[index] = type(findings[index])()
        return Annotated(chunk, findings, unread)

    parts = (annotated(*part) for each in files for part in each.chunks(learner))
    files[0].format.annotate(added, parts, out)
    return tally


def _findings(
    labels: Labels, chances: Array, classes: Classes, status_of: Mapping[str, str], faults: Faults
) -> list[_Finding]:
    c = classes.numbers_of(labels.classes)[labels.y]
    best, statuses = chances.argmax(axis=1), [status_of.get(t, "unjudged") for t in labels.teachers]
    own = chances[:, 1] if classes.is_yes_no else chances[np.arange(len(c)), c]
    columns = own.round(_DIGITS).tolist(), statuses, (best != c).tolist()
    if classes.is_yes_no:
        findings = list(map(_Finding, *columns, strict=True))
    else:
        names = map(classes.shown.__getitem__, best.tolist())
        findings = list(map(_ClassFinding, *columns, names, strict=True))
    for index in faults:
        findings[index].contradicted = None
        if not classes.is_yes_no:
            findings[index].probability = None
    return findings
