"""The loop behind `stream-svm run`: learn what arrives, and do the chores in between."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from ..errors import UserError
from ..feed.batch import Batch, Source
from .item_list import ItemList
from .ledger import Ledger
from .pace import Pace
from .read_ahead import Arrival, ReadAhead
from .status import Status

SILENCE_SECONDS = 30  # a source that gives no sign for this long counts as disconnected


class Service:
    """`live` says that the source is Kafka, whose backlog is a lag in records."""

    def __init__(self, ledger: Ledger, source: Source, *, live: bool) -> None:
        self._ledger, self._live = ledger, live
        self._feed = ReadAhead(source)
        self._last, self._last_time = Arrival(None, None, source.connected), time.monotonic()
        self._reviews = Pace(shortest=2, longest=60, share=0.05)
        self._updates = Pace(shortest=0.5, longest=2)
        self._published_changes = ledger.changes
        self.status = Status.of(ledger.state)  # replaced whole, so any thread may read it
        learner = ledger.state.learner
        self._learning = learner.lock
        self._items = None if ledger.state.schema.is_search_log else ItemList(learner)
        self._publish()

    def stop(self) -> None:
        self._feed.stop()

    def run(self, show: Callable[[Status, int | None], None]) -> bool:
        """Learn until the input ends or `stop` is called, and save. Return whether it ended."""
        with closing(self._feed):
            for arrival in self._feed:
                with self._learning:
                    self._turn(arrival)
                if self._updates.due:
                    self._update()
                    show(self.status, self._last.backlog)
            if self._feed.error:
                self._save()  # what came before the failure is sound
                raise self._feed.error
            if self._feed.finished:
                self._finish()
            self._ledger.check_something_was_read(self._feed.finished)
            if not self._save():
                cause = self._ledger.disk_trouble
                raise UserError(f"The last labels are not saved in {cause}, and run again.")
        self._publish()
        return self._feed.finished

    def _turn(self, arrival: Arrival | None) -> None:
        if arrival:
            self._last, self._last_time = arrival, time.monotonic()
            if arrival.batch:
                self._take(arrival.batch)
            # A file is never quiet, so the clock has no say in what is learned from it.
            quiet = arrival.batch is None or (self._live and arrival.backlog == 0)
            if quiet and self._reviews.due:
                self._review()
        if self._ledger.save_is_due:
            self._save()

    def _take(self, batch: Batch) -> None:
        bare = batch.labels is None and batch.events is None and not batch.rejects
        is_start = bare and not batch.cursor.keys() <= self._ledger.state.cursor.keys()
        self._ledger.take(batch)
        if self._live and is_start:  # where "--from latest" began cannot be found after a crash
            self._save()

    def _review(self) -> None:
        with self._reviews.doing():
            if self._last.connected and not self._last.backlog:
                self._ledger.close_idle_searches()
            self._ledger.review()

    def _finish(self) -> None:
        with self._learning:
            self._ledger.finish()
            self._ledger.apply_new_rulings()

    def _save(self) -> bool:
        saved = self._ledger.save()
        if saved:
            self._feed.commit(self._ledger.state.cursor)
        return saved

    def _update(self) -> None:
        with self._learning:
            self._ledger.apply_new_rulings()
        with self._updates.doing():
            self._publish()

    def _publish(self) -> None:
        ledger, status = self._ledger, self.status
        if self._published_changes != ledger.changes:
            status, self._published_changes = Status.of(ledger.state), ledger.changes
        silent = time.monotonic() - self._last_time > SILENCE_SECONDS
        self.status = replace(
            status,
            items=self._items,
            lag_records=self._last.backlog if self._live else None,
            source_connected=self._last.connected and not silent,
            heartbeat_time=time.time(),
            checkpoint_time=ledger.state.saved_time,
            checkpoint_failures=ledger.failures,
        )
