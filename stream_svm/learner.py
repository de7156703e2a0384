"""The driver: labels in, online steps and reviews at the right moments, snapshots out."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import isfinite, isnan
from typing import Any, Self

import numpy as np

from ._native.arrays import Array
from ._native.compiling import without_dispatch
from .ballot import Ballot, has_votes
from .data.classes import MAX_CLASSES, Classes, Label
from .data.distinct import Roster
from .data.encoding import NO_ROOM, NOT_PLAIN, Numeric, encode_record, feature_indices
from .data.flatten import flatten
from .data.labels import Labels, place_items, teacher_id
from .data.rows import Rows
from .online import REVIEW_DUE, learn_dict, learn_rows
from .review import Review, review
from .settings import Settings
from .snapshot import Snapshot, standing
from .state import Memory, State, with_class
from .storage import layout
from .svm.model import Model
from .svm.scoring import BIAS, logits_of_dict
from .trust.beliefs import BANNED, TRUSTED, UNRULED
from .trust.roster import worth_keeping
from .window.pairs import remember_pairs
from .window.quality import RECENT

_RULINGS = {None: UNRULED, "banned": BANNED, "trusted": TRUSTED}
_HISTORY = 256
_RECENT_ROWS = 500  # a feature in two of them is hardly a chance collision of hashes


class Learner:
    """Learns from hashed rows. One thread at a time may use it; others read `snapshot()`.

    The model depends only on the settings and on the order of labels, rulings and calls of
    `resolve`. `clock` only times the reviews.
    """

    def __init__(self, settings: Settings, clock: Callable[[], float] = float) -> None:
        self.settings, self._clock = settings, clock
        self.lock = threading.Lock()  # for callers that share one learner among threads
        self._state, self._memory, self._roster = State.blank(), Memory(), Roster[str]()
        self._logits = np.empty(MAX_CLASSES)
        self._history: list[Review] = []
        self._reviews = self._unconverged = 0
        self._resolved_teachers = 0  # how many there were at the last call of `resolve`
        self._adopt(settings)

    @property
    def labels(self) -> int:
        return int(self._state.window.head["labels"])

    @property
    def classes(self) -> Classes:
        return self._memory.classes

    @property
    def class_labels(self) -> tuple[int, ...]:
        """How many labels said each class."""
        return tuple(self._state.window.head["class_labels"][: len(self.classes.names)].tolist())

    @property
    def has_items(self) -> bool:
        return len(self._memory.items) > 1

    @property
    def unreviewed(self) -> int:
        return self.labels - int(self._state.schedule.head["reviewed_at"])

    @property
    def model(self) -> Model:
        """The live model, valid until the next label."""
        return self._state.model

    def recent_rows(self) -> Rows:
        """Return the latest labels' raw rows, by slot."""
        return self._state.window.matrix_of(slice(-RECENT, None))

    def learn_dict(self, x: Any, c: int, teacher: Any, weight: float, item: str | None) -> None:
        """Learn one label of class `c` as `learn` would, but with no copy of its features.

        On ValueError nothing has changed.
        """
        numbers, items = self._roster.numbers, self._memory.items
        t = known = numbers.get(teacher) if type(teacher) is str else None
        if t is None:
            teacher = teacher_id(teacher)
            t = numbers.get(teacher, len(numbers))
        number, answer = (0, 0) if item is None else items.look_up(item)
        quarantine = self.settings.quarantine
        outcome = self._learn_dict(self._state, quarantine, id(x), c, t, weight, number, answer)
        if outcome == NOT_PLAIN:
            return self.learn_dict(flatten(x), c, teacher, weight, item)
        if outcome == NO_ROOM:
            self._state = self._state.with_room(len(x), t + 1)
            return self.learn_dict(x, c, teacher, weight, item)
        if known is None:
            numbers[teacher] = t
        if item is not None:
            items.roster.numbers[item] = number
        if outcome == REVIEW_DUE:
            self._review(thorough=False)

    def logits(self, x: Any, text: str | None = None) -> float | list[float]:
        """Return the log-odds of the second class, or of more classes their logits."""
        model = self._state.model
        found = np.nan if text is not None else self._score_dict(id(x), model, self._logits)
        if isnan(found):
            self._logits[: model.planes] = model.logits(encode_record(x, text, self.numeric))[0]
            found = float(self._logits[0])
        planes = self._memory.classes.planes
        return found if planes == 1 else list(self._logits[:planes].tolist())

    @cached_property
    def _learn_dict(self) -> Callable[..., Any]:
        return without_dispatch(learn_dict, self._state, True, 0, 0, 0, 1.0, 0, 0)

    @cached_property
    def _score_dict(self) -> Callable[..., Any]:
        return without_dispatch(logits_of_dict, 0, self._state.model, self._logits)

    @property
    def numeric(self) -> Numeric:
        return Numeric(self.model.slot_of, self._unquote)

    def _unquote(self, name: str, text: str) -> float | str:
        """Read a quoted number as a number, if recent rows have numbers under its name."""
        try:
            number = float(text)
        except ValueError:
            return text
        slot, window = self.model.slot_of[feature_indices([name])[0]], self._state.window.used()
        stops = window.rows["stop"]
        recent = window.slots[stops[-_RECENT_ROWS] if len(stops) > _RECENT_ROWS else 0 :]
        is_numeric = slot != BIAS and np.count_nonzero(recent == slot) > 1
        return number if is_numeric and isfinite(number) else text

    def learn(self, labels: Labels) -> None:
        """Learn a batch, exactly as if its labels had come one by one."""
        rows, count, memory = labels.rows, len(labels.y), self._memory
        weights = np.ones(count) if labels.weights is None else labels.weights
        if not rows.count == count == len(labels.teachers) == len(weights):
            raise ValueError("A batch needs one label, one teacher and one weight for each row.")
        self.classes.check_room(labels.said())
        notes = None if labels.notes is None else memory.evidence.pack(labels.notes)
        contexts, done = labels.context(), 0
        while done < count:
            # A review may renumber teachers and items, so enrol only those who come before it.
            until_review = self._state.schedule.head["review_at"] - self.labels
            c, known = self._number_classes(labels, slice(done, done + max(1, until_review)))
            part, items_before = slice(done, done + len(c)), len(memory.items)
            teacher, context = self._roster.enrol(labels.teachers[part]), contexts[part]
            if labels.items is not None:
                place_items(context, memory.items.enrol(labels.items[part]), known)
            X = rows._replace(indptr=rows.indptr[done : part.stop + 1])
            columns = teacher, c, weights[part], context, memory.items.answers()
            learned, outcome = self._learn_part(
                X, self.model.columns_among(labels.implied), columns
            )
            if notes is not None:
                noted = self._state.window.with_notes(notes[done : done + learned])
                self._state = self._state._replace(window=noted)
            done += learned
            if outcome == REVIEW_DUE:
                self._roster.withdraw(self._state.beliefs.head["teachers"])
                memory.items.roster.withdraw(max(items_before, context["item"][:learned].max() + 1))
                self._review(thorough=False)

    def _number_classes(self, labels: Labels, part: slice) -> tuple[Array, Array]:
        """Return the labels' classes, and known classes + 1, until a later row has a new class."""
        y = labels.y[part].astype(np.intp)
        known = np.full(len(y), -1) if labels.known is None else labels.known[part]
        for code in y[0], known[0]:
            if code >= 0:
                self.add_class(labels.classes[code])
        numbers = np.array([*(self.classes.numbers.get(name, -2) for name in labels.classes), -1])
        c, known = numbers[y], numbers[known]
        stop = np.argmax(np.minimum(c, known) == -2) or len(c)
        return c[:stop], known[:stop] + 1

    def add_class(self, label: Label) -> None:
        self._state = with_class(self._state, self._memory, label)

    def rename_classes(self, names: Sequence[Label | None]) -> None:
        self._memory.classes = Classes(names)

    def know(self, item: str, label: Label) -> None:
        """Note an item's true class. It counts from the next review, and on labels to come."""
        self.add_class(label)
        items = self._memory.items
        (number,) = items.enrol([item])
        items.answers()[number] = self.classes.numbers[label] + 1

    def has_votes(self, labels: Labels, besides_latest: int) -> Array:
        """Say which labels are remembered, as from the same teacher on the same item."""
        return has_votes(self._state, self._memory, self._roster.numbers, labels, besides_latest)

    def ballot(self) -> Ballot:
        """Return a count of the remembered votes. Add any others before the next label."""
        return Ballot(self._state, self._memory, self._roster.numbers)

    def _learn_part(self, X: Rows, zeros: Array, columns: tuple[Array, ...]) -> tuple[int, int]:
        row, quarantine = 0, bool(self.settings.quarantine)
        while True:
            row, outcome = learn_rows(self._state, quarantine, row, X, zeros, columns)
            if outcome != NO_ROOM:
                return row, outcome
            width = X.indptr[row + 1] - X.indptr[row] + len(zeros)
            self._state = self._state.with_room(width, columns[0][row] + 1)

    def retract(self, tag: int) -> None:
        """Take back the labels with this tag. Those that have left the window left no weight."""
        window = self._state.window
        if len(rows := window.labels[chosen := window.labels["tag"] == tag]):
            self._remove(chosen, rows["teacher"], rows["c"])
            self._state.schedule.review_at_next_label(window)

    def retract_searches(self, labels: Labels) -> None:
        """Take back these labels of whole searches, which are about to come again in full."""
        assert labels.searches is not None
        chosen = np.isin(self._state.window.labels["search"], labels.searches.numbers)
        teacher = np.array([self._roster.numbers.get(name, -1) for name in labels.teachers])
        self._remove(chosen, teacher, labels.y.astype(np.intp))

    def _remove(self, rows: Array, teacher: Array, c: Array) -> None:
        window = self._state.window
        self._state.beliefs.uncount(teacher[teacher >= 0], c[teacher >= 0])
        window.uncount(c)
        if rows.any():
            window.remove(rows)
            remember_pairs(window, self._memory.past.labels)

    def refresh(self) -> None:
        """Review the teachers and re-solve, in a feed that goes on."""
        self._review(thorough=True)

    def resolve(self) -> None:
        """Review the teachers and re-solve, at the end of an input.

        Only then can a narrow majority be final. But an end that more teachers followed was a
        pause, so the next one counts only if most of the teachers came since.
        """
        before, self._resolved_teachers = self._resolved_teachers, len(self._roster.numbers)
        self._review(thorough=True, complete=self._resolved_teachers > 2 * before)

    def _review(self, *, thorough: bool, complete: bool = False) -> None:
        if not self._state.window.head["rows"]:
            return
        began = self._clock()
        self._state, outcome = review(
            self._state, self._memory, self.settings, thorough=thorough, complete=complete
        )
        self._forget_teachers()
        remember_pairs(self._state.window, self._memory.past.labels)
        self._reviews += 1
        self._unconverged += not outcome.converged
        history = [*self._history, outcome._replace(seconds=self._clock() - began)]
        if len(history) > _HISTORY:  # thin the older half, so that the whole run stays in view
            del history[1 : _HISTORY // 2 : 2]
        self._history = history

    def _forget_teachers(self) -> None:
        _, budgets, window, _, beliefs = state = self._state
        limit = self.settings.max_teachers
        keep = worth_keeping(beliefs.used().teachers, window.labels["teacher"], limit)
        if keep is not None:
            numbers = self._roster.keep(keep)
            window.renumber("teacher", numbers)
            self._memory.evidence.renumber(numbers)
            self._memory.past.renumber(numbers)
            self._state = state._replace(budgets=budgets.only(keep), beliefs=beliefs.only(keep))

    def rule(self, rulings: Mapping[str, str | None]) -> None:
        """Make teachers "banned" or "trusted", or with None release them; then re-solve."""
        known, standing = self._roster.numbers, self._state.beliefs.teachers["ruling"]
        codes = {
            name: _RULINGS[ruling]
            for name, ruling in rulings.items()
            if _RULINGS[ruling] != (standing[known[name]] if name in known else UNRULED)
        }
        if not codes:
            return
        numbers = self._roster.enrol(list(codes))
        _, _, window, _, beliefs = self._state = self._state.with_room(0, len(known))
        beliefs.rule(numbers, list(codes.values()))
        theirs = np.flatnonzero(np.isin(window.labels["teacher"], numbers))
        allowed = beliefs.allowed(window.labels["teacher"][theirs])
        window.revise(theirs, u=allowed, honesty=allowed)
        self._review(thorough=True)

    def reconfigure(self, settings: Settings) -> None:
        """Adopt other settings, and re-solve under them."""
        if settings.seed != self.settings.seed and self.labels:
            raise ValueError(f"seed cannot change from {self.settings.seed} once learning began.")
        if settings != self.settings:
            self._adopt(settings)
            self._review(thorough=True)

    def _adopt(self, settings: Settings) -> None:
        self.settings = settings
        if not self.labels:  # later, a review sets them
            self._state.budgets.set_terms(settings.C or 1, settings.slack(0), (), smoothing=0)
        self._state.schedule.plan(self._state.window, settings)

    def snapshot(self) -> Snapshot:
        return Snapshot(
            labels=self.labels,
            class_labels=self.class_labels,
            reviews=self._reviews,
            unconverged=self._unconverged,
            history=self._history,
            **standing(self._state, self._memory, self._roster.numbers, self.settings),
        )

    def to_arrays(self) -> dict[str, Array]:
        """Return the whole state. The arrays are views: store them before learning more."""
        header = {
            "settings": self.settings.to_plain(),
            "ids": list(self._roster.numbers),
            "history": self._history,
            "reviews": [self._reviews, self._unconverged],
            "resolved_teachers": self._resolved_teachers,
        }
        return layout.pack(header, self._state, self._memory)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], clock: Callable[[], float] = float) -> Self:
        """Raises ValueError unless the arrays are a whole learner."""
        try:
            header, state, memory = layout.unpack(arrays)
            learner = cls(Settings.from_plain(header["settings"]), clock)
            learner._state, learner._memory, learner._roster = state, memory, Roster(header["ids"])
            learner._history = [Review(*entry) for entry in header["history"]]
            learner._reviews, learner._unconverged = header["reviews"]
            learner._resolved_teachers = header["resolved_teachers"]
        except (KeyError, IndexError, TypeError) as error:
            raise ValueError(f"The model is incomplete or malformed: {error!r}.") from error
        return learner

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            return Learner.from_arrays, ({k: v.copy() for k, v in self.to_arrays().items()},)
