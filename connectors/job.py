"""One `stream-svm run`: puts the state, the source, the service and HTTP together."""

import functools
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from stream_svm.learner import Learner
from stream_svm.settings import Settings

from .errors import UserError
from .feed.batch import Source
from .formats.answers import WORDS
from .formats.opening import message_decoder, message_format, open_files
from .formats.schema import Schema, merge_schema
from .output import summary
from .output.progress import progress
from .service.ledger import Ledger
from .service.loop import Service
from .storage.checkpoints import Checkpoints
from .storage.contents import State
from .storage.folder import locked
from .terminal import printable, quoted, say

KAFKA_LISTEN = "127.0.0.1:9464"
# A review or a request takes the interpreter lock from the reader many times, and by default
# waits 5 ms for it each time.
SWITCH_INTERVAL_SECONDS = 0.0002


@dataclass(frozen=True)
class Job:
    """The options of `stream-svm run`. `given` holds those of the format that were typed."""

    sources: tuple[str, ...]
    state: Path
    given: dict[str, Any]
    settings: dict[str, Any]
    as_json: bool = False
    listen: str | None = None
    checkpoint_every: float = 30
    start: int | None = None
    until_end: bool = False
    group: str | None = None
    kafka_config: Path | None = None
    ray_address: str | None = None
    readers: int | None = None

    @property
    def _live(self) -> bool:
        return self.sources[0].startswith("kafka://")

    @property
    def _reads_a_pipe(self) -> bool:
        paths = [Path("/dev/stdin" if source == "-" else source) for source in self.sources]
        return any(path.exists() and not path.is_file() for path in paths)

    def run(self, *, aside: bool = False) -> None:
        """If run `aside`, it is only a step of another command, and prints no summary."""
        sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
        with locked(self.state), ExitStack() as stack:
            checkpoints = Checkpoints(self.state)
            state = self._resume(checkpoints.load())
            labels_before = state.learner.labels
            source, description = self._open(state, stack)
            for line in description.splitlines():
                say(line)
            endless = self._live and not self.until_end
            ledger = Ledger(state, self.state, checkpoints, self.checkpoint_every, endless=endless)
            service = Service(ledger, source, live=self._live)
            signals = stack.enter_context(_stopping_on_signals(service.stop))
            self._serve(service, stack)
            with progress() as show:
                finished = service.run(show)
        # SIGTERM is how a service ends, and a pipe may be one. Any other run was cut short.
        is_service = endless or (signal.SIGINT not in signals and self._reads_a_pipe)
        unfinished = not (finished or is_service)
        if ledger.repeats:
            say(f"{ledger.repeats:,} votes were already in an earlier export, and count once.")
        if not finished:
            stopped = "Unfinished: stopped before the end," if unfinished else "Stopped"
            say(f"{stopped} and saved. Run again with the same --state to go on.")
        if self.as_json:
            click.echo(summary.as_json(service.status, state, unfinished=unfinished))
        elif not aside:
            click.echo(summary.as_text(service.status, state, self.state, labels_before))
        if unfinished:
            raise SystemExit(128 + signals[0])  # so that `run && predict` does not use half a model

    def preview(self) -> None:
        """Say which fields would become features, and try the first records. Write nothing."""
        state = self._resume(Checkpoints(self.state).load() if self.state else None)
        with ExitStack() as stack:
            source, description = replace(self, until_end=True)._open(state, stack)
            stack.enter_context(closing(source))
            for line in [*description.splitlines(), *_try_first_records(source)]:
                click.echo(printable(line))

    def _resume(self, saved: State | None) -> State:
        """Apply the typed options to what the state remembers, or refuse them by name."""
        try:
            settings = replace(saved.learner.settings if saved else Settings(), **self.settings)
            if saved and (saved.learner.labels or saved.join is not None):
                saved.learner.reconfigure(settings)
                schema = merge_schema(self.given, saved.schema)
                _check_meanings(saved, schema)
                return replace(saved, schema=schema)
        except ValueError as error:
            raise UserError(f"Cannot use these settings: {error}") from error
        # Nothing is learned yet, so nothing binds but the place where reading began.
        fresh = Learner(settings, clock=time.perf_counter)
        return replace(saved or State(fresh), learner=fresh, schema=merge_schema(self.given, None))

    def _open(self, state: State, stack: ExitStack) -> tuple[Source, str]:
        """Return the source and how it will be read. Files add what they show to the schema."""
        if self._live:
            fields = message_format(state.schema).describe(state.schema)
            return self._open_kafka(state, stack), fields.lstrip("\n")
        files, state.schema, description = open_files(
            self.sources, state.schema, dict(state.cursor), state.vocabulary
        )
        return files, description

    def _open_kafka(self, state: State, stack: ExitStack) -> Source:
        from .sources.kafka.reader import Reader, Readers
        from .sources.kafka.settings import KafkaSettings
        from .sources.kafka.source import KafkaSource

        settings = KafkaSettings.parse(list(self.sources), self.kafka_config)
        decoder = functools.partial(message_decoder, state.schema, state.vocabulary)
        readers: Readers
        if self.ray_address:
            from .sources.kafka.ray_session import ray_session

            stack.enter_context(ray_session(self.ray_address))
            from .sources.kafka.ray_readers import RayReaders

            readers = RayReaders(settings, decoder, self.readers or 2)
        else:
            readers = Reader(settings, decoder)
        group, cursor = self.group or "stream-svm", dict(state.cursor)
        return KafkaSource(
            settings, readers, cursor, start=self.start, until_end=self.until_end, group=group
        )

    def _serve(self, service: Service, stack: ExitStack) -> None:
        listen = self.listen or (KAFKA_LISTEN if self._live else "off")
        if listen != "off":
            from .http.server import serve

            address = stack.enter_context(serve(listen, lambda: service.status))
            say(f"Serving on http://{address}/")


def _check_meanings(saved: State, schema: Schema) -> None:
    taught, answers = saved.vocabulary, schema.answers
    for label in taught.classes if answers.are_named else ():
        if taught.has_classes or answers.meaning(label) is not WORDS[label]:
            learned = "a class" if taught.has_classes else "yes" if WORDS[label] else "no"
            raise UserError(
                f"This state learned the label {quoted(label)} as {learned}, and --positive or "
                "--negative would mix two meanings in one model. Use a new --state folder."
            )


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Stop in good order at the first signal of a kind, and at once at the second."""
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        received.append(number)
        stop()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _try_first_records(source: Source) -> list[str]:
    while not source.finished:
        batch = source.poll(1)
        if batch and (batch.labels is not None or batch.events is not None or batch.rejects):
            count = f"Of the first records, {len(batch.rejects):,} would be rejected."
            return [count, *map(str, batch.rejects[:3])]
    return ["There is nothing new to read."]
