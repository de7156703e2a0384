"""Read files as the service does, but keep what comes out for a test to look at."""

import json
from dataclasses import dataclass, field

import msgspec
from stream_svm.connectors.feed.batch import Vocabulary
from stream_svm.connectors.formats.catalog import Catalog
from stream_svm.connectors.formats.json.requests import read_request
from stream_svm.connectors.formats.opening import message_format, open_files
from stream_svm.connectors.formats.schema import Schema, merge_schema
from stream_svm.connectors.formats.search.join import Join

from stream_svm.data.encoding import encode_records
from stream_svm.learner import Learner
from stream_svm.settings import Settings


def row(features=None, text=None):
    """Return the entries that the core makes of one record."""
    return entries(encode_records([features], [text])[0])[0]


def entries(rows):
    pairs = list(zip(rows.indices.tolist(), rows.values.tolist(), strict=True))
    return [sorted(pairs[a:b]) for a, b in zip(rows.indptr[:-1], rows.indptr[1:], strict=True)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


@dataclass
class Learned:
    """All that a state folder would have taken in, over any number of runs."""

    labels: list = field(default_factory=list)  # (teacher, y, row)
    positions: list = field(default_factory=list)
    items: list = field(default_factory=list)
    rejects: list = field(default_factory=list)
    excerpts: list = field(default_factory=list)
    tags: list = field(default_factory=list)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    cursor: dict = field(default_factory=dict)
    schema: Schema | None = None
    catalog: Catalog = field(default_factory=Catalog)
    description: str = ""

    def __post_init__(self):
        self.join = Join(self.vocabulary, self.catalog)

    @property
    def reasons(self):
        return [(reject.position, reject.reason) for reject in self.rejects]

    @property
    def names(self):
        return list(self.vocabulary.numbers)

    def take(self, batch):
        if batch.retracts and batch.retracts in self.tags:
            at = self.tags.index(batch.retracts)
            del self.labels[at], self.positions[at], self.tags[at]
        if batch.labels:
            rows, y, teachers, items, notes, _, tags, *_ = batch.labels
            self.tags += [0] * len(y) if tags is None else tags.tolist()
            said = [batch.labels.classes[code] for code in y.tolist()]
            self.excerpts += notes.excerpts
            self.labels += zip(teachers, said, entries(rows), strict=True)
            self.positions += notes.positions
            self.items += items or []
        self.rejects += batch.rejects
        self.vocabulary.extend(batch.names or Vocabulary())
        self.cursor |= json.loads(json.dumps(batch.cursor))
        if batch.events:
            self.take_all(self.join.add(batch.events, now=0, wait=1800))

    def take_all(self, batches):
        for batch in batches:
            self.take(batch)

    def run(self, *paths, batches=None, **given):
        """Read the files to their end, or stop after some batches as if killed."""
        schema = merge_schema(given, self.schema)
        paths, cursor = list(map(str, paths)), dict(self.cursor)
        source, schema, self.description = open_files(paths, schema, cursor, self.vocabulary)
        self.schema = msgspec.json.decode(msgspec.json.encode(schema), type=Schema)
        self.join = Join(self.vocabulary, self.catalog, self.join.to_bytes())
        taken = 0
        while taken != batches and not source.finished:
            if batch := source.poll(1):
                self.take(batch)
                taken += 1
        self.finished = source.finished
        if source.finished:
            self.take_all(self.join.flush())
        source.close()
        return self


def request(schema, body):
    """Read a request as for a model that has learned nothing."""
    scorer = message_format(schema).scorer(schema, Vocabulary(), Catalog())
    return read_request(scorer, Learner(Settings()).model, body)[0]


def read(path, contents, **given):
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return Learned().run(path, **given)
