"""Decides whether a feed's labels are yes and no or classes, and which values it takes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from stream_svm.data.classes import MAX_CLASSES, Label
from stream_svm.data.distinct import each_once

from ..feed.batch import Vocabulary
from .answers import WORDS, are_classes, beyond_yes_and_no, spelling, written
from .schema import Schema

# After so many labels of yes and no, programs rely on booleans, and no stranger may change that.
SETTLED_AFTER = 10_000
_MAX_COUNTED = 1000  # values, which strangers write


class ClassReader:
    """Reads labels as a state has them. In `learn`, it keeps a vocabulary of its own."""

    def __init__(self, taught: Vocabulary) -> None:
        self._known, self._seen = taught, Counter[str]()

    def read(self, values: Sequence[Any], schema: Schema) -> list[Label | None]:
        """Return each value's class, or None if it has none."""
        known, answers = self._known, schema.answers

        def label(value: Any) -> Label | None:
            if answers.are_named:
                return answers.meaning(value)
            text = spelling(value)
            if not schema.allows(text):
                return None
            if known.has_classes:
                return known.classes.get(text)
            return None if beyond_yes_and_no(Counter([text]), known.classes) else WORDS[text]

        return each_once(label, values)

    def learn(self, values: Sequence[Any], schema: Schema) -> Vocabulary:
        """Take in the values that may be classes, and return what that adds."""
        known, new = self._known, Vocabulary(labels=len(values))
        if schema.answers.are_named:
            return new
        texts = each_once(spelling, values)
        firsts = {
            text: word
            for text, value in dict(zip(texts[::-1], values[::-1], strict=True)).items()
            if (word := written(value)) is not None and schema.allows(text)
        }
        counts = Counter({text: count for text, count in Counter(texts).items() if text in firsts})
        self._seen.update(counts if len(self._seen) < _MAX_COUNTED else {})
        others, total = beyond_yes_and_no(counts, known.classes), known.labels + counts.total()
        is_young = known.labels < SETTLED_AFTER
        new.has_classes = known.has_classes or schema.has_classes or bool(schema.classes)
        new.has_classes |= is_young and are_classes([self._seen[text] for text in others], total)
        was_yes_no = not known.has_classes and (known.labels > 0 or not new.has_classes)
        room = MAX_CLASSES - len({*known.classes.values()})
        for text in (text for text, _ in counts.most_common() if text not in known.classes):
            if was_yes_no and text not in others:  # all words for one side are one class
                side = str(WORDS[text])
                new.classes[text] = new.sides.setdefault(side, known.sides.get(side, firsts[text]))
            elif new.has_classes and len(new.classes) < room:
                new.classes[text] = firsts[text]
        known.extend(new)
        return new
