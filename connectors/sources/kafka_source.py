"""Every partition of some topics, as one source that resumes from a checkpoint's offsets."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..feed import Batch, UserError
from ..terminal import say
from .kafka_cluster import EARLIEST, LATEST, Cluster, Partition, Position, Unavailable
from .kafka_reader import Lost, Readers, Records, origin
from .kafka_settings import SCHEME, KafkaSettings

# How long a run that is meant to end waits for Kafka: at its start, and once under way.
FIRST_PATIENCE_SECONDS, PATIENCE_SECONDS = 10, 120
LEAD_SECONDS = 30 * 60
NOTICE_AFTER_SECONDS = 1  # leaders move in less, and nobody needs to hear of that


class KafkaSource:
    """`start` is EARLIEST, LATEST or a time in milliseconds. It applies only where `cursor` has
    no position that still works, so that restarting with the same command repeats nothing.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        readers: Readers,
        cursor: dict[str, Any],
        *,
        start: int | None,
        until_end: bool,
        group: str,
    ) -> None:
        self._cluster, self._readers = Cluster(settings), readers
        self._saved, self._start, self._until_end, self._group = cursor, start, until_end, group
        self._fetched: dict[Partition, Position] = {}  # where the next fetch begins
        self._delivered: dict[Partition, int] = {}  # the offset after the last batch handed on
        self._ready: deque[tuple[Batch, Partition, Position]] = deque()
        self._ends: dict[Partition, int] = {}
        self._goal: dict[Partition, int] = {}  # the ends when we started
        self._confirmed: set[Partition] = set()  # Kafka has accepted our position in these
        self._outages: dict[Partition | None, float] = {}  # since when; None is the cluster
        self._event_times: dict[Partition, float] = {}  # search logs only
        self._announced = self._commit_failed = False

    @property
    def finished(self) -> bool:
        return self._until_end and bool(self._goal) and not (self._ready or self._unread())

    @property
    def connected(self) -> bool:
        return bool(self._confirmed) and not self._announced

    def backlog(self) -> int | None:
        if not self._ends:
            return None
        return sum(max(0, end - self._delivered[p]) for p, end in self._ends.items())

    def poll(self, timeout_seconds: float) -> Batch | None:
        deadline = time.monotonic() + timeout_seconds
        while not (self._ready or self.finished) and time.monotonic() < deadline:
            if self._cluster.stale or None in self._outages:
                if starts := self._discover():
                    return Batch(cursor=starts)
            elif unread := self._unread():
                self._read(self._in_step(unread))
            if self._outages and not self._ready:
                time.sleep(0.1)
        if not self._ready:
            return None
        batch, partition, position = self._ready.popleft()
        self._delivered[partition] = position.offset
        if batch.events is not None:
            batch.events.unread = {
                origin(p) for p in self._ends if self._lags(p, self._delivered[p])
            }
        return replace(batch, cursor={_key(partition): list(position)})

    def commit(self, cursor: dict[str, Any]) -> None:
        """Tell lag tools how far we are. Resuming never depends on it, so a failure is no harm."""
        positions = {p: Position(*cursor[_key(p)]) for p in self._fetched if _key(p) in cursor}
        if not positions or self._outages:
            return
        try:
            _retry(lambda: self._cluster.commit(self._group, positions))
        except (Unavailable, UserError) as error:
            if not self._commit_failed:
                say(f"Lag tools will not see our progress in the group {self._group}. {error}")
            self._commit_failed = True

    def close(self) -> None:
        self._readers.close()
        self._cluster.close()

    def _unread(self) -> dict[Partition, Position]:
        """A position counts as reached only once Kafka has confirmed it."""
        return {
            p: position
            for p, position in self._fetched.items()
            if not self._until_end or p not in self._confirmed or position.offset < self._goal[p]
        }

    def _lags(self, partition: Partition, offset: int) -> bool:
        return offset < self._ends[partition] or partition in self._outages

    def _in_step(self, positions: dict[Partition, Position]) -> dict[Partition, Position]:
        """Pause partitions far ahead in event time, whose searches would only fill the join."""
        times = {p: self._event_times.get(p, -math.inf) for p in positions}
        lagging = [times[p] for p in positions if self._lags(p, positions[p].offset)]
        limit = min(lagging, default=math.inf) + LEAD_SECONDS
        return {p: position for p, position in positions.items() if times[p] <= limit}

    def _discover(self) -> dict[str, Any]:
        """Take up partitions that we do not read yet. Return a cursor for those with none."""
        try:
            self._cluster.refresh()
            new = [p for p in self._cluster.leaders if p not in self._fetched]
            saved = {p: Position(*self._saved[_key(p)]) for p in new if self._resumes(p)}
            starts = self._locate({p: self._first_time(p) for p in new if p not in saved})
            ends = self._cluster.offsets_at(dict.fromkeys(new, LATEST))
        except Unavailable as outage:
            self._note_outage(None, outage)
            return {}
        self._note_recovery(None)
        if saved and not starts and self._start is not None:
            say("Resuming from the checkpoint. --from applies only where that is impossible.")
        for partition, position in (saved | starts).items():
            self._fetched[partition], self._delivered[partition] = position, position.offset
        self._ends |= ends
        self._goal |= ends
        return {_key(p): list(position) for p, position in starts.items()}

    def _resumes(self, partition: Partition) -> bool:
        return not self._goal and _key(partition) in self._saved

    def _first_time(self, partition: Partition) -> int:
        """A partition added to a topic that we already read is read whole, whatever --from says."""
        added = self._goal or _key(partition._replace(number=0)) in self._saved
        return EARLIEST if added or self._start is None else self._start

    def _locate(self, times: dict[Partition, int]) -> dict[Partition, Position]:
        ends = self._cluster.offsets_at(dict.fromkeys(times, LATEST))
        return {
            p: Position(self._cluster.topic_ids[p.topic], ends[p] if offset < 0 else offset)
            for p, offset in self._cluster.offsets_at(times).items()
        }

    def _read(self, positions: dict[Partition, Position]) -> None:
        for partition, outcome in self._readers.read(positions).items():
            if isinstance(outcome, Records):
                self._confirmed.add(partition)
                self._note_recovery(partition)
                self._ends[partition] = outcome.end
                for batch, position in outcome.batches:
                    self._queue(batch, partition, position)
            elif isinstance(outcome, Lost):
                self._start_again(partition, outcome.cause)
            else:
                self._note_outage(partition, outcome)

    def _queue(self, batch: Batch, partition: Partition, position: Position) -> None:
        self._ready.append((batch, partition, position))
        self._fetched[partition] = position
        if batch.events is not None and batch.events.time is not None:
            self._event_times[partition] = batch.events.time

    def _start_again(self, partition: Partition, cause: str) -> None:
        """Go on from --from, but only at start-up: a person must hear of labels that are lost."""
        problem = f"Cannot go on from {partition} offset {self._fetched[partition].offset}: {cause}"
        if self._start is None or partition in self._confirmed:
            raise UserError(
                f"{problem}. Labels may be lost. To keep the model and carry on, run again with "
                "--from earliest, --from latest or --from TIME."
            )
        try:
            self._cluster.refresh()
            position = self._locate({partition: self._start})[partition]
        except Unavailable as outage:
            self._note_outage(partition, outage)
        else:
            say(f"{problem}. Going on from offset {position.offset}, as --from says.")
            self._queue(Batch(), partition, position)

    def _note_outage(self, subject: Partition | None, outage: Unavailable) -> None:
        seconds = time.monotonic() - self._outages.setdefault(subject, time.monotonic())
        name = self._cluster.settings.name
        patience = PATIENCE_SECONDS if self._confirmed else FIRST_PATIENCE_SECONDS
        if self._until_end and seconds > patience:
            raise UserError(f"Gave up on {name} after {patience} seconds: {outage}.")
        if seconds > NOTICE_AFTER_SECONDS and not self._announced:
            say(f"Waiting for {name}: {outage}.")
            self._announced = True

    def _note_recovery(self, subject: Partition | None) -> None:
        self._outages.pop(subject, None)
        if self._announced and not self._outages:
            say(f"Reading from {self._cluster.settings.name}.")
            self._announced = False


def _key(partition: Partition) -> str:
    return f"{SCHEME}{partition}"


def _retry(attempt: Callable[[], None], times: int = 10) -> None:
    """A cluster makes its offsets topic on first use, and is not ready for a moment."""
    for _ in range(times - 1):
        try:
            return attempt()
        except Unavailable:
            time.sleep(0.2)
    attempt()
