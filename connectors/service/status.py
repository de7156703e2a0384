"""What the service publishes about itself, for metrics, HTTP and the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from stream_svm.snapshot import Snapshot

from ..feed.batch import Vocabulary
from ..feed.records import REASONS
from ..formats.catalog import Catalog
from ..formats.schema import Schema
from ..storage.contents import State
from .item_list import ItemList


@dataclass(frozen=True)
class Status:
    """One moment of the service, safe to read from any thread. Times are Unix seconds."""

    snapshot: Snapshot
    schema: Schema
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    catalog: Catalog = field(default_factory=Catalog)
    items: ItemList | None = None  # of a running service that learns labels
    open_searches: int | None = None  # search logs only
    joined: Mapping[str, int] = field(default_factory=dict)  # their records, by outcome
    rejected: Mapping[str, int] = field(default_factory=dict)  # by reason, since the state began
    lag_records: int | None = None  # Kafka only
    source_connected: bool = True
    heartbeat_time: float | None = None  # the loop's last turn; None when no service runs
    last_label_time: float | None = None
    checkpoint_time: float | None = None  # when the state on disk was last known to be current
    checkpoint_failures: int = 0  # since this process started

    @classmethod
    def of(cls, state: State) -> Status:
        """Return what a state shows by itself, with no service running."""
        join = state.join
        return cls(
            snapshot=state.learner.snapshot(),
            schema=state.schema,
            vocabulary=state.vocabulary,
            catalog=state.catalog,
            open_searches=join.open_searches if join else 0 if state.schema.is_search_log else None,
            joined=join.counts if join else {},
            rejected=dict.fromkeys(REASONS, 0) | state.rejected,
            last_label_time=state.last_label_time,
            checkpoint_time=state.saved_time,
        )
