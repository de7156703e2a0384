"""Count all the votes in some files, to find each item's best label."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream_svm._native.arrays import Array
from stream_svm.ballot import Count
from stream_svm.data.flatten import Faults
from stream_svm.data.labels import Labels
from stream_svm.learner import Learner

from ..feed.records import Chunk
from ..formats.protocol import Format, Scorer
from ..sources.files.input import InputFile
from .predictions import Tally


class Labelled(NamedTuple):
    """A file that is open to be read for its labels."""

    file: InputFile
    format: Format
    scorer: Scorer

    def chunks(self, learner: Learner) -> Iterator[tuple[Chunk, Labels, Faults]]:
        for chunk in self.file.all_chunks():
            if chunk.payloads:
                yield chunk, *self.scorer.read_labelled(chunk, learner.model)


def count_votes(files: Sequence[Labelled], learner: Learner, tally: Tally) -> Count | None:
    """Return None if no label names its item."""
    ballot, has_any = learner.ballot(), False
    for each in files:
        for chunk, labels, faults in each.chunks(learner):
            tally.add(chunk, faults)
            is_vote = has_item(labels)
            is_vote[list(faults)] = False
            if is_vote.any():
                ballot.add(labels if is_vote.all() else labels.take(is_vote))
                has_any = True
    return ballot.count() if has_any else None


def has_item(labels: Labels) -> Array:
    return np.array([*map(bool, labels.items)] if labels.items else [False] * len(labels.y))
