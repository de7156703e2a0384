"""Every change to the state, and making it durable. Each record counts exactly once."""

import time
from dataclasses import replace
from itertools import compress
from pathlib import Path

from ..disk import trouble
from ..errors import UserError
from ..feed.batch import Batch
from ..formats.search.join import Join
from ..storage.checkpoints import Checkpoints
from ..storage.contents import State
from ..storage.rejects import RejectsFile
from ..storage.rulings import read_rulings
from ..terminal import say
from .classes import Classes
from .input_check import InputCheck
from .pace import Pace


class Ledger:
    def __init__(
        self,
        state: State,
        folder: Path,
        checkpoints: Checkpoints,
        save_seconds: float,
        *,
        endless: bool,
    ) -> None:
        self.state = state
        self.changes = 1  # goes up with every change; resuming may have changed settings
        self.repeats = 0  # votes that this run has passed over
        self.failures = 0  # of checkpoints
        self._rejects = RejectsFile(folder, state.rejects_bytes)
        self._folder, self._checkpoints = folder, checkpoints
        self._saves = Pace(shortest=2, longest=save_seconds, share=0.01)
        self._saved_changes = 0
        self.disk_trouble = ""  # why the last checkpoint failed
        self._classes, self._endless = Classes(state, endless=endless), endless
        self._unresolved = False  # whether this run has learned anything
        self._rulings = read_rulings(folder)
        self._rulings_trouble = ""
        self._input = InputCheck(state.cursor if state.learner.labels else ())
        state.learner.rule(self._rulings)

    def take(self, batch: Batch) -> None:
        """Learn a batch and move the cursor. No checkpoint can fall between the two."""
        state = self.state
        if batch.names is not None:
            state.vocabulary.extend(batch.names)
        self._absorb(self._without_repeats(self._classes.admit(replace(batch, names=None))))
        if batch.events is not None:
            if state.join is None:
                state.join = Join(state.vocabulary, state.catalog)
            for joined in state.join.add(batch.events, time.monotonic(), state.schema.join_wait):
                self._absorb(joined)
        self._classes.notice_only_one()
        state.cursor |= batch.cursor
        self.changes += 1

    def _without_repeats(self, batch: Batch) -> Batch:
        """Exports overlap, and a vote that an earlier one gave counts once."""
        state = self.state
        if batch.labels is None or batch.exported is None:
            return batch
        state.exported = state.exported if batch.exported else 0
        is_new = ~state.learner.has_votes(batch.labels, besides_latest=state.exported)
        state.exported += sum(map(bool, compress(batch.labels.items or (), is_new)))
        self.repeats += len(is_new) - int(is_new.sum())
        if is_new.all():
            return batch
        return replace(batch, labels=batch.labels.take(is_new) if is_new.any() else None)

    def close_idle_searches(self) -> None:
        if self.state.join is not None:
            for joined in self.state.join.advance(time.monotonic(), self.state.schema.join_wait):
                self._absorb(joined)

    def review(self) -> None:
        """Review the teachers during a pause."""
        if self.state.learner.unreviewed:
            self.state.learner.refresh()
            self.changes += 1

    def finish(self) -> None:
        """Close every search, and review the teachers at the end of the input."""
        if self.state.join is not None:
            for joined in self.state.join.flush():
                self._absorb(joined)
        if self.state.learner.unreviewed or self._unresolved:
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
        # Progress is no use to a run that will end with one class, and would bind its options.
        return self._saves.due and (self._endless or self.state.classes_said > 1)

    def save(self) -> bool:
        """Write a checkpoint if anything changed. Return whether the disk is now up to date."""
        with self._saves.doing():
            if self._input.failing:
                return False
            try:
                self._write()
            except OSError as error:
                self._note_failure(error)
                return False
        if self.disk_trouble:
            say("Checkpoints are being saved again.")
        self.disk_trouble = ""
        return True

    def check_something_was_read(self, finished: bool) -> None:
        if self._input.failing:
            raise self._input.failure(self._rejects.path)
        join = self.state.join
        has_only_items = join is not None and {"items"} == join.counts.keys() - {"users ignored"}
        if finished and not (self.state.learner.labels or has_only_items):
            searches = "" if join is None else f"\n{join.describe()}"
            raise UserError(
                f"Nothing could be learned: the input is empty, or holds no labels.{searches}"
            )
        if finished and self._classes.only_one:
            found = [self._classes.describe_only_one(), *self._input.first_rejects()]
            raise UserError("\n".join([*found, "Nothing was saved. Mend the cause and run again."]))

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
        where = f"{self._folder}: {trouble(error)}"
        if not self.disk_trouble:
            say(f"Cannot save a checkpoint in {where}. The last one still stands.")
        self.disk_trouble = where
        self.failures += 1

    def _absorb(self, batch: Batch) -> None:
        state = self.state
        self._input.watch(batch)
        if batch.retracts:
            state.learner.retract(batch.retracts)
        if batch.replaces is not None:
            state.learner.retract_searches(batch.replaces)
        if batch.unrejected:
            state.rejected["orphan_action"] -= batch.unrejected
        if batch.labels is not None:
            state.learner.learn(batch.labels)
            self._unresolved = True
            state.last_label_time = time.time()
            self.changes += 1
        if batch.names is not None:
            state.vocabulary.extend(batch.names)
        for reject in batch.rejects:
            state.rejected[reject.reason] = state.rejected.get(reject.reason, 0) + 1
        if batch.rejects:
            self._rejects.append(batch.rejects)
            self.changes += 1
