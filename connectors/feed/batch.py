"""What a chunk becomes (labels, new names, a search log's events), and who makes that."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import msgspec

from stream_svm.data.classes import Label
from stream_svm.data.labels import Labels

from .records import Chunk, Reject

IN_STEP_SECONDS = 30 * 60  # how far one search log may be read ahead of another, in event time

EventKind = Literal["query", "shown", "acted"]
# Names past these limits are learned too, but `weights` cannot list them.
MAX_NAMES, _MAX_CHARACTERS = 200_000, 2**24


class Event(msgspec.Struct, array_like=True, gc=False):
    kind: EventKind
    action: str
    query_id: str
    time: float | None  # only a query may lack one
    teacher: str
    query: str
    objects: list[str]  # a query's hits, or the one result of any other event
    ordinal: int | None
    features: dict[str, Any] | None
    origin: str
    position: int
    hit_features: tuple[dict[str, Any] | None, ...] = ()  # beside a query's hits, if any has some
    keeps_id: bool = False  # whether features come beside a result's id, and not in its place


@dataclass
class Events:
    """The events of one chunk."""

    origin: str
    events: list[Event]
    counts: Counter[str]  # records that the join need not see
    time: float | None  # their median
    items: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # ids, and their fields
    unread: Collection[str] = field(default_factory=set)  # origins with more to come


class Vocabulary(msgspec.Struct):
    """A state's, or what one batch adds to it. It only grows, so any thread may look names up."""

    numbers: dict[str, None] = {}  # the names of numeric features, in order of first sight
    codes: dict[str, None] = {}  # names whose quoted numbers came first, and so are categories
    characters: int = 0  # of those names
    by_id: int = 0  # search results that were learned from their ids
    by_features: int = 0  # from features of their own
    by_both: int = 0
    labels: int = 0  # that have been read
    has_classes: bool = False  # whether the labels are other than yes and no
    classes: dict[str, Label] = {}  # for each spelling of a label, its class as first written
    sides: dict[str, Label] = {}  # the same for "True" and "False", while labels were yes and no

    def extend(self, other: Vocabulary) -> None:
        for ours, theirs in (self.codes, other.codes), (self.numbers, other.numbers):
            for name in theirs:
                fits = len(ours) < MAX_NAMES and self.characters + len(name) < _MAX_CHARACTERS
                if fits and name not in ours:
                    ours[name] = None
                    self.characters += len(name)
        self.labels += other.labels
        self.has_classes |= other.has_classes
        self.classes, self.sides = other.classes | self.classes, other.sides | self.sides
        self.by_id += other.by_id
        self.by_features += other.by_features
        self.by_both += other.by_both


@dataclass(frozen=True)
class Batch:
    """What a chunk became. `cursor` is where its source resumes once the batch is learned."""

    labels: Labels | None = None
    rejects: list[Reject] = field(default_factory=list)
    names: Vocabulary | None = None  # first seen in this batch
    answers: list[str] = field(default_factory=list)  # how each label was written
    exported: int | None = None  # how many labels of the same export came before these
    retracts: int = 0  # the tag of an earlier label that turned out to be half written
    replaces: Labels | None = None  # of searches that were learned before their last events came
    unrejected: int = 0  # orphans that have found their results since
    events: Events | None = None  # of a search log, which become labels in the join
    cursor: dict[str, Any] = field(default_factory=dict)  # merged by key into the checkpoint

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        size = sum(500 + len(reject.payload) for reject in self.rejects)
        if self.labels is not None:
            size += 12 * len(self.labels.rows.indices) + 300 * self.labels.rows.count
        if self.events is not None:
            size += 1000 * len(self.events.events) + 4000 * len(self.events.items)
        return size


class Decoder(Protocol):
    """A format's reader. It holds only caches, so any process may decode any chunk."""

    def decode(self, chunk: Chunk) -> Batch: ...


class Source(Protocol):
    """Decoded batches, in order."""

    def poll(self, timeout_seconds: float) -> Batch | None:
        """Return the next batch, or None if none came in time or the source is finished."""

    @property
    def finished(self) -> bool: ...

    @property
    def connected(self) -> bool: ...

    def backlog(self) -> int | None:
        """Return how much is left to read, if known: bytes of files, or records of topics."""

    def commit(self, cursor: dict[str, Any]) -> None:
        """Hear that everything before `cursor` is in a durable checkpoint."""

    def close(self) -> None: ...
