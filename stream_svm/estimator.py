"""The learner as a river classifier."""

import os
import warnings
from dataclasses import fields, replace
from math import exp
from typing import Any, Self

import numpy as np
from river import base
from river.utils import dataframe

from ._native.arrays import Array
from .ballot import Item
from .data.classes import Label, coded, label_of
from .data.encoding import encode_record
from .data.labels import MAX_WEIGHT, MIN_WEIGHT, Labels, item_id, teacher_id, weights_of
from .data.naming import names_of
from .data.rows import Rows
from .data.tables import Table, encode_table, ids_of
from .learner import Learner
from .settings import ClassWeight, Settings
from .snapshot import Snapshot, Teacher
from .storage.archive import read_arrays, write_arrays
from .svm.scoring import likeliest, probabilities_of
from .trust.evidence import Contradiction

_WARN_AFTER = 2000  # labels in a row without a teacher


class _Setting:
    """An attribute that lives in the learner's settings, so that assigning it takes effect."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: StreamSVM | None, owner: type) -> Any:
        return getattr(model._learner.settings if model else Settings, self._name)

    def __set__(self, model: StreamSVM, value: Any) -> None:
        learner = model._learner
        with learner.lock:
            learner.reconfigure(replace(learner.settings, **{self._name: value}))


class StreamSVM(base.Classifier):  # type: ignore[misc]
    """A linear SVM that learns online from teachers who cannot all be trusted.

    Parameters
    ----------
    C
        The cost of a margin error, on rows that are scaled to a median norm of 1. By default
        it is 1: more for the first few thousand labels, and less where rows come many times.
    epsilon
        The slack in each teacher's budget of dual mass. `math.inf` removes the budgets. By
        default it grows with the largest teacher, or is 0.5 without `quarantine`.
    window
        How many of the latest labels each re-solve covers, and can unlearn exactly.
    resolve_every
        The labels between reviews, at most `window`. By default reviews come often while the
        window is young, then once a window, and early when mistakes surge or a liar is named.
    half_life
        The labels after which what left the window counts half. By default, four windows.
    class_weight
        "auto" balances the classes only for clicks, or one too rare to learn otherwise, and keeps
        probabilities true to the feed. "balanced" or a dict shifts them too. None weighs nothing.
    max_teachers
        How many teachers are tracked. The least recently seen go first and suspects last.
    quarantine
        Whether suspects lose their weight. If not, they are only named.
    seed
        Seeds the order of the solver's and the judges' passes.

    Examples
    --------
    >>> from stream_svm.simulation.feeds import simulate
    >>> feed = simulate("flip", labels=2000, teachers=10, evil_share=0.2, seed=1)
    >>> model = StreamSVM()
    >>> for record in feed.records():
    ...     model.learn_one(record["features"], record["label"], teacher=record["teacher"])
    >>> {teacher.id for teacher in model.suspects()} == feed.liars
    True

    References
    ----------
    [^1]: Dekel and Shamir, "Good Learners for Evil Teachers", ICML 2009.
    """

    C = _Setting()
    epsilon = _Setting()
    window = _Setting()
    resolve_every = _Setting()
    half_life = _Setting()
    class_weight = _Setting()
    max_teachers = _Setting()
    quarantine = _Setting()
    seed = _Setting()

    def __init__(
        self,
        C: float | None = Settings.C,
        epsilon: float | None = Settings.epsilon,
        window: int = Settings.window,
        resolve_every: int | None = Settings.resolve_every,
        half_life: float | None = Settings.half_life,
        class_weight: ClassWeight = Settings.class_weight,
        max_teachers: int = Settings.max_teachers,
        quarantine: bool = Settings.quarantine,
        seed: int = Settings.seed,
    ) -> None:
        memory = window, resolve_every, half_life
        self._learner = Learner(
            Settings(C, epsilon, *memory, class_weight, max_teachers, quarantine, seed)
        )
        self._until_warning = _WARN_AFTER

    @property
    def _mutable_attributes(self) -> set[str]:
        return {field.name for field in fields(Settings)} - {"seed"}

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def classes(self) -> list[Label]:
        """The labels that can be predicted, in the order of `predict_proba_many`'s columns."""
        return list(self._learner.classes.shown)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        clone: Self = super().clone(new_params, include_attributes)
        for name, value in (new_params or {}).items():  # a copied learner has the old settings
            setattr(clone, name, value)
        return clone

    def learn_one(
        self,
        x: dict[Any, Any],
        y: Any,
        teacher: str | int | None = None,
        *,
        item: str | int | None = None,
        w: float = 1.0,
        text: str | None = None,
    ) -> None:
        """Learn one label, of weight `w`. Bad input raises ValueError and changes nothing."""
        learner = self._learner
        is_usual = isinstance(w, (float, int)) and MIN_WEIGHT <= w <= MAX_WEIGHT and text is None
        try:
            c = learner.classes.numbers[y] if is_usual else -1
        except KeyError, TypeError:
            c = -1
        if c >= 0:
            with learner.lock:
                learner.learn_dict(x, c, teacher, float(w), None if item is None else item_id(item))
        else:
            ids = teacher_id(teacher), item_id(item)
            self._learn(Table(encode_record(x, text)), [label_of(y)], *ids, w)
        self._note_teacher(teacher, 1)

    def learn_many(
        self,
        X: Any,
        y: Any,
        teacher: Any = None,
        *,
        item: Any = None,
        w: Any = 1.0,
        text: Any = None,
    ) -> None:
        """Learn a DataFrame, sparse matrix or array, exactly as a loop over its rows would."""
        has_only_votes = X is None and text is None and item is not None
        table = Table(Rows.blank(len(y), 0)) if has_only_votes else encode_table(X, text)
        self._learn(table, y, teacher, item, w)
        self._note_teacher(teacher, table.rows.count)

    def _learn(self, table: Table, y: Any, teacher: Any, item: Any, w: Any) -> None:
        learner, count = self._learner, table.rows.count
        teachers, weights = ids_of(teacher, count, teacher_id, "teacher"), weights_of(w, count)
        items = None if item is None else ids_of(item, count, item_id, "item")
        codes, classes = coded(y, count)
        labels = Labels(table.rows, codes, teachers, items, weights=weights)
        labels = labels._replace(implied=table.implied, classes=classes)
        with learner.lock:
            learner.learn(labels if weights.all() else labels.take(weights > 0))

    def know(self, item: str | int, label: Any) -> None:
        """Give an item's true label. Its teachers are judged by it from the next review on."""
        if (name := item_id(item)) is None:
            raise ValueError(f"A known answer needs an item, not {item!r}.")
        with self._learner.lock:
            self._learner.know(name, label_of(label))

    def items(self) -> list[Item]:
        """Return the best label for each item that is remembered, the least sure first."""
        with self._learner.lock:
            return list(self._learner.ballot().count().least_sure_first())

    def _note_teacher(self, teacher: object, labels: int) -> None:
        if self._until_warning > 0:
            self._until_warning = self._until_warning - labels if teacher is None else _WARN_AFTER
            if self._until_warning <= 0:
                warnings.warn(
                    f"{_WARN_AFTER:,} labels in a row came without a teacher, so nobody can be "
                    "judged. If you pass teacher=..., check that no wrapper drops it.",
                    stacklevel=3,
                )

    def predict_one(
        self, x: dict[Any, Any], teacher: object = None, *, text: str | None = None, **_: object
    ) -> Label:
        learner = self._learner
        with learner.lock:
            logits, names = learner.logits(x, text), learner.classes.shown
        return names[-(logits > 0) if isinstance(logits, float) else logits.index(max(logits))]

    def predict_proba_one(
        self, x: dict[Any, Any], teacher: object = None, *, text: str | None = None, **_: object
    ) -> dict[Label, float]:
        learner = self._learner
        with learner.lock:
            logits, names = learner.logits(x, text), learner.classes.shown
        if not isinstance(logits, float):
            top = max(logits)
            total = sum(odds := [exp(logit - top) for logit in logits])
            return {name: odds[c] / total for c, name in enumerate(names)}
        p = 1 / (1 + exp(-logits)) if logits > -700 else 0.0
        return {names[0]: 1 - p, names[1]: p} if len(names) == 2 else {names[0]: 1.0}

    def explain_one(self, x: dict[Any, Any], *, text: str | None = None) -> dict[str, float]:
        """Return what each feature adds to the log-odds of yes, the largest in size first.

        With other classes than yes and no, it is what each adds for the predicted one.
        """
        learner = self._learner
        with learner.lock:
            row = encode_record(x, text, learner.numeric)
            names = names_of(x, text, learner.numeric.unquote)
            c = 1 if learner.classes.is_yes_no else likeliest(learner.model.logits(row))[0]
            return learner.model.shares(row.indices, row.values, names, c)

    def predict_many(self, X: Any, teacher: object = None, *, text: Any = None) -> Any:
        """Return labels: a Series for a DataFrame, else an array."""
        logits, names = self._logits_many(X, text)
        is_mixed = len({isinstance(name, str) for name in names}) > 1
        labels = np.array(names, object if is_mixed else None).take(likeliest(logits), mode="clip")
        if hasattr(X, "columns"):
            return dataframe.to_native_series(labels, name=None, like=dataframe.into_frame(X))
        return labels

    def predict_proba_many(self, X: Any, teacher: object = None, *, text: Any = None) -> Any:
        """Return a column for each of `classes`: a DataFrame for a DataFrame, else an array."""
        logits, names = self._logits_many(X, text)
        chances = probabilities_of(logits) if len(names) > 1 else np.ones((len(logits), 1))
        if hasattr(X, "columns"):
            columns = dict(zip(names, chances.T, strict=True))
            return dataframe.to_native_frame(columns, like=dataframe.into_frame(X))
        return chances

    def _logits_many(self, X: Any, text: Any) -> tuple[Array, tuple[Label, ...]]:
        learner = self._learner
        with learner.lock:
            logits = learner.model.logits(*encode_table(X, text, learner.numeric))
            return logits, learner.classes.shown

    def resolve(self) -> None:
        """Review the teachers and re-solve now. Call it at the end of a finite input."""
        with self._learner.lock:
            self._learner.resolve()

    def teachers(self) -> list[Teacher]:
        """Return every tracked teacher, in order of arrival."""
        return self._snapshot().teachers()

    def suspects(self) -> list[Teacher]:
        """Return the teachers to alert on, worst first."""
        return self._snapshot().suspects()

    def evidence(self, teacher: str | int) -> list[Contradiction]:
        """Return a teacher's most clearly contradicted labels, worst first."""
        return self._snapshot().evidence(teacher_id(teacher))

    def ban(self, teacher: str | int) -> None:
        """Unlearn a teacher's labels, and ignore those to come."""
        self._rule(teacher, "banned")

    def trust(self, teacher: str | int) -> None:
        """Give a teacher full weight, whatever the judges say."""
        self._rule(teacher, "trusted")

    def release(self, teacher: str | int) -> None:
        """Take a ruling back."""
        self._rule(teacher, None)

    def _rule(self, teacher: str | int, ruling: str | None) -> None:
        with self._learner.lock:
            self._learner.rule({teacher_id(teacher): ruling})

    def _snapshot(self) -> Snapshot:
        with self._learner.lock:
            return self._learner.snapshot()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to one file, atomically."""
        with self._learner.lock:
            write_arrays(path, self._learner.to_arrays())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Return a model that goes on exactly as the saved one would have."""
        model = cls()
        model._learner = Learner.from_arrays(read_arrays(path))
        return model
