"""Every change to the state, and making it durable. Each record counts exactly once."""

import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..feed import Batch, Reject, UserError
from ..formats.join import Join
from ..pace import Pace
from ..terminal import say
from .checkpoints import Checkpoints
from .contents import State
from .rejects import RejectsFile
from .rulings import read_rulings

MAX_NUMERIC_NAMES = 200_000  # later names are learned too, but `weights` cannot list them


class Ledger:
    def __init__(
        self, state: State, folder: Path, checkpoints: Checkpoints, save_seconds: float
    ) -> None:
        self.state = state
        self.changes = 1  # goes up with every change; resuming may have changed settings
        self.failures = 0  # of checkpoints
        self.rejects = RejectsFile(folder, state.rejects_bytes)
        self._folder, self._checkpoints = folder, checkpoints
        self._saves = Pace(shortest=2, longest=save_seconds, share=0.01)
        self._saved_changes = 0
        self._must_save = self._failing = False
        self._names = set(state.numeric_names)
        self._rulings = read_rulings(folder)
        self._rulings_trouble = ""
        # To tell a wrong file or option from a few bad records in a feed that is known to work.
        self._proven_keys = set(state.cursor) if state.learner.labels else set()
        self._proven = False
        self._rejected: Counter[str] = Counter()
        self._first_rejects: dict[str, Reject] = {}
        state.learner.rule(self._rulings)

    def take(self, batch: Batch) -> None:
        """Learn a batch and move the cursor. No checkpoint can fall between the two."""
        self.rejects.check_room()
        state = self.state
        self._absorb(batch)
        if batch.events is not None:
            if state.join is None:
                state.join = Join()
            self._absorb(state.join.add(batch.events, time.monotonic()))
            self._proven |= batch.events.time is not None
        self._proven |= not self._proven_keys.isdisjoint(batch.cursor)
        # Where "--from latest" began cannot be found again after a crash.
        bare = batch.labels is None and batch.events is None and not batch.rejects
        self._must_save |= bare and not batch.cursor.keys() <= state.cursor.keys()
        state.cursor |= batch.cursor
        self.changes += 1

    def close_idle_searches(self) -> None:
        if self.state.join is not None:
            self._absorb(self.state.join.advance(time.monotonic()))

    def close_all_searches(self) -> None:
        if self.state.join is not None:
            self._absorb(self.state.join.flush())

    def review(self) -> None:
        if self.state.learner.unreviewed:
            self.state.learner.resolve()
            self.changes += 1

    def apply_new_rulings(self) -> None:
        try:
            rulings = read_rulings(self._folder)
        except (UserError, OSError) as error:
            if str(error) != self._rulings_trouble:
                say(f"Keeping the rulings as they were. {error}")
            self._rulings_trouble = str(error)
            return
        if rulings != self._rulings:
            self.state.learner.rule(rulings)
            self._rulings, self._rulings_trouble = rulings, ""
            self.changes += 1
            say("Applied new rulings.")

    @property
    def save_is_due(self) -> bool:
        return self._must_save or self._saves.due

    def save(self) -> bool:
        """Write a checkpoint if anything changed. Return whether the disk is now up to date."""
        self._must_save = False
        with self._saves.doing():
            if self._only_rejects:
                return False  # the same input must stay readable under mended options
            try:
                self._write()
            except OSError as error:
                self._note_failure(error)
                return False
        if self._failing:
            say("Checkpoints are being saved again.")
        self._failing = False
        return True

    def check_something_was_read(self, finished: bool) -> None:
        if self._only_rejects:
            reason, _ = self._rejected.most_common(1)[0]
            counts = ", ".join(f"{n:,} {reason}" for reason, n in self._rejected.most_common())
            raise UserError(
                f"Nothing could be learned: every record was rejected ({counts}).\n"
                f"{self._first_rejects[reason]}\n"
                f"They are listed in {self.rejects.path}. Mend the cause and run again."
            )
        if finished and not self.state.learner.labels:
            searches = "" if self.state.join is None else f"\n{self.state.join.describe()}"
            raise UserError(
                f"Nothing could be learned: the input is empty, or holds no labels.{searches}"
            )

    @property
    def _only_rejects(self) -> bool:
        return bool(self._rejected) and not self._proven

    def _write(self) -> None:
        state, now = self.state, time.time()
        if self._saved_changes != self.changes:
            # 1. The rejects first. After a crash here they are cut back to the last checkpoint's.
            state.rejects_bytes = self.rejects.sync()
            # 2. Model and cursor in one atomic file. After a crash here, both are the old ones.
            self._checkpoints.save(replace(state, saved_time=now))
            # 3. The caller tells Kafka. After a crash here, only lag tools are behind.
            self._saved_changes = self.changes
        state.saved_time = now

    def _note_failure(self, error: OSError) -> None:
        if not self._failing:
            say(f"Cannot save a checkpoint in {self._folder}: {error}. The last one still stands.")
        self._failing = True
        self.failures += 1

    def _absorb(self, batch: Batch) -> None:
        state = self.state
        if batch.labels is not None and batch.labels.rows.count:
            state.learner.learn(batch.labels)
            state.last_label_time, self._proven = time.time(), True
            self.changes += 1
        for name in batch.numeric_names:
            if name not in self._names and len(self._names) < MAX_NUMERIC_NAMES:
                self._names.add(name)
                state.numeric_names.append(name)
        for reject in batch.rejects:
            state.rejected[reject.reason] = state.rejected.get(reject.reason, 0) + 1
            self._rejected[reject.reason] += 1
            if self._first_rejects.setdefault(reject.reason, reject) is reject:
                say(f"Rejected {reject} (the first {reject.reason})")
        if batch.rejects:
            self.rejects.append(batch.rejects)
            self.changes += 1
