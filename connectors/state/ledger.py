"""Every change to the state, and making it durable. Each record counts exactly once."""

import time
from dataclasses import replace
from pathlib import Path

from ..feed import Batch, UserError
from ..formats.join import Join
from ..pace import Pace
from ..terminal import say
from .checkpoints import Checkpoints
from .contents import State
from .probation import Probation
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
        self._rejects = RejectsFile(folder, state.rejects_bytes)
        self._folder, self._checkpoints = folder, checkpoints
        self._saves = Pace(shortest=2, longest=save_seconds, share=0.01)
        self._saved_changes = 0
        self._must_save = self._disk_failing = False
        self._names = set(state.numeric_names)
        self._rulings = read_rulings(folder)
        self._rulings_trouble = ""
        self._probation = Probation(state.cursor if state.learner.labels else ())
        state.learner.rule(self._rulings)

    def take(self, batch: Batch) -> None:
        """Learn a batch and move the cursor. No checkpoint can fall between the two."""
        self._rejects.check_room()
        state = self.state
        self._absorb(batch)
        if batch.events is not None:
            if state.join is None:
                state.join = Join()
            self._absorb(state.join.add(batch.events, time.monotonic()))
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
            if self._probation.failing:
                return False
            try:
                self._write()
            except OSError as error:
                self._note_failure(error)
                return False
        if self._disk_failing:
            say("Checkpoints are being saved again.")
        self._disk_failing = False
        return True

    def check_something_was_read(self, finished: bool) -> None:
        if self._probation.failing:
            raise self._probation.failure(self._rejects.path)
        if finished and not self.state.learner.labels:
            searches = "" if self.state.join is None else f"\n{self.state.join.describe()}"
            raise UserError(
                f"Nothing could be learned: the input is empty, or holds no labels.{searches}"
            )

    def _write(self) -> None:
        state, now = self.state, time.time()
        if self._saved_changes != self.changes:
            # 1. The rejects first. After a crash here they are cut back to the last checkpoint's.
            state.rejects_bytes = self._rejects.sync()
            # 2. Model and cursor in one atomic file. After a crash here, both are the old ones.
            self._checkpoints.save(replace(state, saved_time=now))
            # 3. The caller tells Kafka. After a crash here, only lag tools are behind.
            self._saved_changes = self.changes
        state.saved_time = now

    def _note_failure(self, error: OSError) -> None:
        if not self._disk_failing:
            say(f"Cannot save a checkpoint in {self._folder}: {error}. The last one still stands.")
        self._disk_failing = True
        self.failures += 1

    def _absorb(self, batch: Batch) -> None:
        state = self.state
        self._probation.watch(batch)
        if batch.labels is not None:
            state.learner.learn(batch.labels)
            state.last_label_time = time.time()
            self.changes += 1
        for name in batch.numeric_names:
            if name not in self._names and len(self._names) < MAX_NUMERIC_NAMES:
                self._names.add(name)
                state.numeric_names.append(name)
        for reject in batch.rejects:
            state.rejected[reject.reason] = state.rejected.get(reject.reason, 0) + 1
        if batch.rejects:
            self._rejects.append(batch.rejects)
            self.changes += 1
