"""Gives each label the state's name for its class. Labels of only one class are an error."""

from collections import Counter
from dataclasses import replace

import numpy as np

from stream_svm.data.classes import MAX_CLASSES, SOME_NO, Label
from stream_svm.data.flatten import Fault

from ..feed.batch import Batch
from ..feed.records import Chunk
from ..formats.answers import spelling, tallied
from ..storage.contents import State
from ..storage.folder import only_answer
from ..terminal import say

_MAX_VALUES = 100  # strangers write them
_NOTICE_AFTER = 1000  # labels of one class


class Classes:
    def __init__(self, state: State, *, endless: bool) -> None:
        self._state, self._endless = state, endless
        self._seen = Counter[str]()
        self._noticed = False

    def admit(self, batch: Batch) -> Batch:
        """Readers work apart and ahead, so their names for a class may differ from the state's."""
        counts, learner, taught = (
            Counter(batch.answers),
            self._state.learner,
            self._state.vocabulary,
        )
        room = _MAX_VALUES - len(self._seen)
        self._seen.update(
            {v: n for v, n in counts.items() if v in self._seen or room >= len(counts)}
        )
        if batch.labels is None or not taught.has_classes:
            return batch
        if learner.classes.is_yes_no:
            names = (False if name == SOME_NO else name for name in learner.classes.names)
            learner.rename_classes([name if name is None else self._name(name) for name in names])
        labels = batch.labels._replace(classes=list(map(self._name, batch.labels.classes)))
        new = [name for name in dict.fromkeys(labels.said()) if name not in learner.classes.numbers]
        return _without(
            replace(batch, labels=labels), new[MAX_CLASSES - len(learner.classes.numbers) :]
        )

    def _name(self, label: Label) -> Label:
        taught = self._state.vocabulary
        if type(label) is bool:
            return taught.sides.get(str(label), label)
        return taught.classes.get(spelling(label), label)

    @property
    def only_one(self) -> bool:
        return self._state.classes_said == 1

    def notice_only_one(self) -> None:
        if (
            self._endless
            and self._state.learner.labels >= _NOTICE_AFTER
            and self.only_one
            and not self._noticed
        ):
            say(self.describe_only_one().replace("\n", " "))
            self._noticed = True

    def describe_only_one(self) -> str:
        state = self._state
        same = (
            f"Every answer is the same: all {state.learner.labels:,} labels {only_answer(state)}."
        )
        if state.join is not None:
            remedy = "Name the actions with --positive (a click) and --negative (an impression)."
            return f"{same} {remedy}\n{state.join.describe()}"
        named = [
            f"--{side} {value}"
            for side in ("positive", "negative")
            for value in getattr(state.schema, side)
        ]
        return " ".join(
            [
                same,
                *([f"The label values are: {tallied(self._seen)}."] if self._seen else []),
                f"Check {' '.join(named) or '--label'}: a model needs two classes or more.",
            ]
        )


def _without(batch: Batch, classes: list[Label]) -> Batch:
    """Reject the labels that would be one class too many."""
    if not classes:
        return batch
    labels = batch.labels
    assert labels and labels.notes
    origin, positions, excerpts = labels.notes
    is_bad = np.array([*(name in classes for name in labels.classes), False])
    good = ~(is_bad[labels.y] | is_bad[-1 if labels.known is None else labels.known])
    fault = Fault("unknown_label", f"a model has at most {MAX_CLASSES} classes")
    chunk = Chunk(str(origin), list(positions), list(excerpts))
    rejects = chunk.rejects(dict.fromkeys(np.flatnonzero(~good).tolist(), fault))
    kept = labels.take(good) if good.any() else None
    return replace(batch, labels=kept, rejects=batch.rejects + rejects)
