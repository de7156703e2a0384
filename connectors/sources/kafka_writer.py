"""Writes records to a topic, for `stream-svm simulate`."""

from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaProducer, errors

from ..feed import UserError
from .kafka_settings import KafkaSettings

PATIENCE_MS = 60_000  # a broker may still be starting


def write_to_kafka(url: str, records: Iterable[dict[str, Any]], config: Path | None = None) -> int:
    """Send records as JSON, creating the topic if need be. Return how many were sent."""
    settings = KafkaSettings.parse([url], config)
    if len(settings.topics) > 1:
        raise UserError(f"Cannot write to several topics at once: name one in {url}.")
    options = {**settings.client_options(), "bootstrap_timeout_ms": PATIENCE_MS}
    try:
        _create(settings.topics[0], options)
        return _send(settings.topics[0], records, options)
    except errors.KafkaError as error:
        raise UserError(
            f"Cannot write to {settings.name}: {error}. Check that it is running, and the "
            "settings in --kafka-config."
        ) from error


def _create(topic: str, options: dict[str, Any]) -> None:
    # A user who may not create topics may still write to one that is there.
    harmless = suppress(errors.TopicAlreadyExistsError, errors.AuthorizationError)
    with closing(KafkaAdminClient(**options)) as admin, harmless:
        admin.create_topics([topic], wait_for_metadata=True)


def _send(topic: str, records: Iterable[dict[str, Any]], options: dict[str, Any]) -> int:
    failures: list[Exception] = []
    sent = 0
    with closing(KafkaProducer(linger_ms=20, batch_size=1 << 17, **options)) as producer:
        for record in records:
            if failures:
                break
            producer.send(topic, msgspec.json.encode(record)).add_errback(failures.append)
            sent += 1
        producer.flush()
    if failures:
        raise failures[0]
    return sent
