"""The Prometheus collector. Each scrape reads one status, so its figures agree with each other."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_svm._native.arrays import Array
from stream_svm.data.classes import Classes
from stream_svm.snapshot import Snapshot

from ..output.roster import short_name
from ..service.status import Status

PREFIX = "stream_svm_"
MAX_SUSPECT_SERIES = 200
MAX_CONTRIBUTOR_SERIES = 100

# A name that ends in _total is a counter, and any other a gauge. None leaves the sample out.
Reading = tuple[str, str, float | None]
INCUMBENT_ADVANTAGE = 2.0


class StatusCollector(Collector):
    """Exports the service's status, with series for the suspects and the largest contributors."""

    def __init__(self, current: Callable[[], Status]) -> None:
        self._current = current
        self._suspects = Shortlist(MAX_SUSPECT_SERIES)
        self._contributors = Shortlist(MAX_CONTRIBUTOR_SERIES)

    def collect(self) -> Iterator[Metric]:
        status = self._current()
        for name, text, value in (*_of_model(status.snapshot), *_of_service(status)):
            if value is not None:
                yield _family(name, text, [({}, value)])
        rejected = [({"reason": reason}, count) for reason, count in status.rejected.items()]
        yield _family("rejected_records_total", "Records that could not be learned.", rejected)
        joined = [({"outcome": short_name(name)}, count) for name, count in status.joined.items()]
        yield _family("search_records_total", "A search log's records, by outcome.", joined)
        counts = zip(
            _class_names(status.snapshot.classes), status.snapshot.class_labels, strict=True
        )
        classes = [({"class": name}, count) for name, count in counts]
        yield _family("class_labels_total", "Labels learned, by what they said.", classes)
        yield from _of_teachers(status.snapshot, self._shortlisted(status.snapshot))

    def _shortlisted(self, snapshot: Snapshot) -> list[int]:
        ids, table = snapshot.ids, snapshot.table
        suspect = snapshot.has_status("suspect")
        active = table["window_labels"] > 0
        suspects = self._suspects.update(ids, table["window_labels"], suspect)
        return suspects + self._contributors.update(ids, table["dual_mass"], active & ~suspect)


def _family(name: str, text: str, samples: Iterable[tuple[dict[str, str], float]]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(PREFIX + name, text)
    for labels, value in samples:
        family.add_sample(PREFIX + name, labels, value)
    return family


def _of_model(snapshot: Snapshot) -> Iterator[Reading]:
    suspects = np.count_nonzero(snapshot.has_status("suspect"))
    yield "labels_total", "Labels learned since the state began.", snapshot.labels
    yield "tracked_teachers", "Teachers whom the model remembers.", len(snapshot.ids)
    yield "suspect_teachers", "Suspects, with or without series of their own.", int(suspects)
    yield "can_judge", "1 if teachers can be judged, else 0.", snapshot.can_judge
    yield "distrusted_labels_ratio", "Share of recent labels distrusted.", snapshot.distrusted_share
    yield "resolves_total", "Reviews of the teachers, each with a re-solve.", snapshot.reviews
    yield "unconverged_resolves_total", "Re-solves that ran out of epochs.", snapshot.unconverged
    auc, log_loss, ndcg = snapshot.quality
    yield "recent_auc", "AUC on recent labels, each scored before it was learned.", auc
    yield "recent_log_loss", "Log loss on the same labels, in nats.", log_loss
    yield "recent_ndcg", "NDCG@10 on the searches among them.", ndcg
    yield "reversals_total", "Times that the model turned into its opposite.", snapshot.reversals
    # Zero before the first review, so that these names are there from the first scrape.
    last = snapshot.history[-1] if snapshot.history else None
    yield "resolve_duration_seconds", "Duration of the last re-solve.", last.seconds if last else 0
    yield "duality_gap_ratio", "Relative gap of the last re-solve.", last.gap if last else 0
    if last:
        yield "error_ratio", "Share of recent trusted labels mispredicted on arrival.", last.error
        yield "judge_accuracy_ratio", "Accuracy of the judges.", last.judge_accuracy


def _of_service(status: Status) -> Iterator[Reading]:
    unmeasured = 0 if status.source_connected else np.nan  # files have no lag; Kafka's is unknown
    lag = unmeasured if status.lag_records is None else status.lag_records
    yield "consumer_lag_records", "Kafka records not yet read.", lag
    yield (
        "open_searches",
        "Searches that wait for clicks, and are not learned.",
        status.open_searches,
    )
    if status.open_searches is not None:
        yield "join_wait_seconds", "How long a search waits for clicks.", status.schema.join_wait
        yield "catalog_items", "Items whose fields the state holds.", len(status.catalog)
    yield "source_connected", "1 if the source answers, else 0.", status.source_connected
    yield "heartbeat_timestamp_seconds", "Last turn of the learning loop.", status.heartbeat_time
    yield "last_label_timestamp_seconds", "Arrival of the last label.", status.last_label_time
    saved = status.checkpoint_time
    yield "checkpoint_timestamp_seconds", "When the saved state was current.", saved
    yield "checkpoint_failures_total", "Checkpoints that failed.", status.checkpoint_failures


def _of_teachers(snapshot: Snapshot, indices: list[int]) -> Iterator[Metric]:
    rows = snapshot.table[indices]
    labels = [{"teacher": short_name(snapshot.ids[index])} for index in indices]
    mass, budget = rows["dual_mass"], rows["budget"]
    used = np.divide(mass, budget, out=np.zeros(len(rows)), where=budget > 0)
    columns = (
        ("dual_mass", "Sum of the teacher's dual variables in the window.", mass),
        ("budget_used_ratio", "Dual mass over budget.", used),
        ("support_vectors", "The teacher's support vectors.", rows["support_vectors"]),
        ("suspicion", "Belief, from 0 to 1, that the teacher lies.", rows["suspicion"]),
        ("weight", "How much the teacher's labels count, from 0 to 1.", rows["weight"]),
        ("suspect", "1 if suspect and not ruled on.", snapshot.has_status("suspect")[indices]),
        ("labels_total", "Labels that the teacher has given.", rows["labels"]),
    )
    for name, text, values in columns:
        yield _family(f"teacher_{name}", text, zip(labels, values.tolist(), strict=True))


class Shortlist:
    """The `size` teachers with the highest scores. Prometheus pays for every series it has seen.

    A teacher keeps its place until another scores twice as much, so near ties cause no churn.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._members: frozenset[str] = frozenset()

    def update(self, ids: Sequence[str], scores: Array, eligible: Array) -> list[int]:
        """Choose among the eligible teachers, and return their indices."""
        chosen = np.flatnonzero(eligible)
        if len(chosen) > self._size:
            bar = np.partition(scores[chosen], -self._size)[-self._size]
            rivals = chosen[scores[chosen] * INCUMBENT_ADVANTAGE >= bar]
            members = self._members
            incumbent = np.array([ids[index] in members for index in rivals.tolist()])
            favoured = np.where(incumbent, INCUMBENT_ADVANTAGE, 1.0) * scores[rivals]
            chosen = rivals[np.lexsort((incumbent, favoured))[-self._size :]]
        indices: list[int] = chosen.tolist()
        self._members = frozenset(ids[index] for index in indices)
        return indices


def _class_names(classes: Classes) -> list[str]:
    if classes.is_yes_no:
        return ["no", "yes"]
    return ["" if name is None else short_name(str(name)) for name in classes.names]
