import gzip
import io
import json
import pickle

import msgspec
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from stream_svm.connectors.errors import UserError
from stream_svm.connectors.feed.records import REASONS, Chunk
from stream_svm.connectors.formats.json.arrays import unpack_array
from stream_svm.connectors.formats.opening import message_decoder
from stream_svm.connectors.formats.schema import Schema, merge_schema

from tests.formats.reading import Learned, entries, lines, read, request, row

GOOD = b'{"teacher": 17, "label": 1, "features": {"x": 2.5, "brand": "acme"}, "text": "Hi"}'
GOOD_LABEL = ("17", True, row({"x": 2.5, "brand": "acme"}, "Hi"))
SCHEMAS = [Schema(), Schema(item="item"), Schema(label="label", text=("a",), positive=("1",))]
BAD = {
    "not_json": [b"hello", b'{"label": 1', b"", b'{"label": 1, "text": "\\ud800"}'],
    "bad_record": [b"[1, 2]", b"3", b'{"label": 1, "features": [1]}', b'{"label": 1, "text": 5}'],
    "no_label": [b"{}", b'{"label": null}'],
    "unknown_label": [b'{"label": 0.5}', b'{"label": {"a": 1}}', b'{"label": [1, 0]}'],
    "not_finite": [b'{"label": 1, "features": {"x": %s}}' % x for x in (b"NaN", b"1e999")],
    "invalid_utf8": [b'{"label": 1, "text": "\xff"}', GOOD.decode().encode("utf-16")],
    "too_deep": [
        b'{"label": 1, "features": ' + b'{"a":' * depth + b"1" + b"}" * (depth + 1)
        for depth in (50, 100_000)
    ],
    "bad_teacher": [
        b'{"label": 1, "teacher": {}}',
        b'{"label": 1, "teacher": "%s"}' % (b"w" * 2000),
    ],
    "binary_format": [b"\0\0\0\0\x07\x06u17\x02", b"Obj\x01\x04", b"\x0a\x03u17\x10\x01"],
    "tombstone": [None],
}


def decode(payloads, schema=None):
    learned = Learned()
    chunk = Chunk("topic[0] offset", list(range(10, 10 + len(payloads))), payloads)
    learned.take(message_decoder(pickle.loads(pickle.dumps(schema or Schema()))).decode(chunk))
    return learned


@pytest.mark.parametrize("reason", BAD)
def test_a_bad_record_is_rejected_by_reason_and_its_neighbours_are_learned(reason):
    for payload in BAD[reason]:
        learned = decode([GOOD, payload, GOOD])
        assert learned.reasons == [(11, reason)]
        assert learned.labels == [GOOD_LABEL] * 2
        assert learned.positions == [10, 12]


def test_every_spelling_of_a_label_is_understood():
    learned = decode(
        [b'{"label": %s}' % y for y in (b"true", b"1.0", b'"Y"', b"false", b"0", b'"no"')]
    )
    assert [y for _, y, _ in learned.labels] == [True] * 3 + [False] * 3


def test_huge_numbers_are_learned():
    learned = decode([b'{"label": 1, "features": {"x": 1e308, "y": 1%s}}' % (b"0" * 30)])
    assert (len(learned.labels), learned.reasons) == (1, [])


def test_schema_registry_framing_is_removed_and_avro_gets_a_recipe():
    learned = decode([b"\0\0\0\0\x7b" + GOOD, BAD["binary_format"][0]])
    assert learned.labels == [GOOD_LABEL]
    assert "kafka-avro-console-consumer" in learned.rejects[0].detail


@pytest.mark.parametrize("options", [{}, {"item": "item"}, {"ignore": ("x",)}, {"label": "gold"}])
def test_other_fields_of_a_native_record_never_become_features(options):
    record = {"label": 1, "text": "good", "gold": 1, "item": "7"}
    learned = decode([json.dumps(record).encode()], Schema(**options))
    assert learned.labels[0][2] == row(text="good")
    assert learned.items == ["7"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)
FIELDS = st.sampled_from(["teacher", "label", "features", "text", "item", "a"])
RECORDS = st.dictionaries(FIELDS, JSON | st.just(1)).map(lambda r: json.dumps(r).encode())


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(RECORDS | st.binary(max_size=12) | st.none(), max_size=5), st.sampled_from(SCHEMAS))
def test_every_record_is_either_learned_or_rejected(payloads, schema):
    learned = decode(payloads, schema)
    positions = learned.positions + [position for position, _ in learned.reasons]
    assert sorted(positions) == list(range(10, 10 + len(payloads)))
    assert {reason for _, reason in learned.reasons} <= set(REASONS)


@pytest.mark.parametrize("schema", SCHEMAS)
@pytest.mark.parametrize("name", ["teacher", "label", "item", "a"])
def test_nesting_near_the_recursion_limit_stops_nothing(schema, name):
    payloads = [
        b'{"label": 1, "%s": %s%s}' % (name.encode(), b"[" * depth, b"]" * depth)
        for depth in range(850, 1010)
    ]
    learned = decode(payloads, schema)
    assert len(learned.labels) + len(learned.rejects) == len(payloads)


def test_a_50_mb_line_is_rejected_and_the_lines_after_it_keep_their_numbers(tmp_path):
    huge = b'{"label": 1, "text": "' + b"a" * 50_000_000 + b'"}'
    learned = read(tmp_path / "a.jsonl", b"\n".join([GOOD, huge, b"", GOOD]))
    assert (learned.reasons, learned.positions) == ([(2, "too_large")], [1, 4])
    assert len(learned.rejects[0].payload) < 100_000


@pytest.mark.parametrize(
    "contents",
    [
        gzip.compress(GOOD + b"\n") + gzip.compress(GOOD),
        b"\xef\xbb\xbf" + GOOD + b"\r\n \r\n" + GOOD + b"\r\n",
        GOOD + b"\r" + GOOD + b"\r",
        json.dumps([json.loads(GOOD)] * 2, indent=2).encode(),
        json.dumps([json.loads(GOOD)] * 2).encode(),
    ],
    ids=["gzip", "windows", "old mac", "indented array", "array"],
)
def test_ways_of_saving_change_nothing(tmp_path, contents):
    learned = read(tmp_path / "a.json", contents)
    assert (learned.labels, learned.rejects) == ([GOOD_LABEL] * 2, [])


def test_own_names_may_be_dotted_paths_and_globs(tmp_path):
    records = [
        {"by": {"id": 7}, "out": [{"choice": [answer]}], "in": {"n": "3", "body": "so so", "x": 1}}
        for answer in ("Spam", "ham")
    ]
    options = {"teacher": "by.id", "label": "out.0.choice", "text": ("*.body",)}
    options |= {"feature": ("in.*",), "ignore": ("in.x",), "positive": ("spam",)}
    learned = read(tmp_path / "a.jsonl", lines(records), **options)
    assert sorted(learned.labels) == [("7", y, row({"in.n": 3}, "so so")) for y in (False, True)]
    assert learned.names == ["in.n"]


def test_a_record_with_features_keeps_its_other_fields_out(tmp_path):
    record = {"user": "a", "label": 1, "features": {"x": 1}, "sent": 1700000000}
    assert read(tmp_path / "a.jsonl", lines([record]), teacher="user").labels[0][2] == row({"x": 1})


@pytest.mark.parametrize(
    "options", [{"label": "b"}, {"text": ("t",)}, {"positive": ("1",)}, {"format": "ubi"}]
)
def test_an_option_that_would_change_the_meaning_is_refused_by_name(options):
    with pytest.raises(UserError, match=f"--{next(iter(options))}"):
        merge_schema(options, Schema(label="a", positive=("0",)))


def test_options_are_remembered_and_may_be_repeated_or_completed():
    remembered = Schema(label="a", positive=("0",))
    merged = merge_schema({"label": "a", "negative": ("1",), "order": "file"}, remembered)
    assert (merged.positive, merged.negative, merged.order) == (("0",), ("1",), "file")


def test_a_request_is_a_record_or_a_list():
    one, many = request(Schema(), GOOD), request(Schema(), b" [%s, {}]" % GOOD)
    assert entries(one.rows) == [GOOD_LABEL[2]]
    assert entries(many.rows) == [GOOD_LABEL[2], []]
    with pytest.raises(UserError, match=r"Record 1 .*bad_record"):
        request(Schema(), b"[{}, 3]")
    with pytest.raises(UserError, match="at most 100,000"):
        request(Schema(), b"[" + b"{}," * 100_000 + b"{}]")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(JSON, max_size=4), st.sampled_from([None, 0, 2]), st.integers(1, 9))
def test_an_array_in_any_blocks_gives_the_lines_that_format_1_counted_by(elements, indent, size):
    body, found = json.dumps(elements, indent=indent).encode(), io.BytesIO()
    assume(b"NaN" not in body and b"Infinity" not in body)
    assert unpack_array((body[i : i + size] for i in range(0, len(body), size)), found) == "whole"
    raws = msgspec.json.decode(body, type=list[msgspec.Raw])
    assert (
        found.getvalue()
        == b"\n".join(msgspec.json.format(bytes(r), indent=-1) for r in raws) + b"\n"
    )


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.text('[]{}",\\ \n1a', max_size=6).map(str.encode), max_size=6))
def test_any_bytes_unpack_to_no_more_than_they_were(blocks):
    found = io.BytesIO()
    unpack_array([b"[", *blocks], found)
    assert len(found.getvalue()) <= len(b"".join(blocks))


def test_a_bad_element_costs_only_itself_and_a_cut_array_is_named(tmp_path):
    body = b'[\n%s,\n{"label": 1 0},\n%s\n]' % (GOOD, GOOD)
    learned = read(tmp_path / "a.json", body)
    assert (learned.labels, learned.reasons) == ([GOOD_LABEL] * 2, [(2, "not_json")])
    with pytest.raises(UserError, match="never ends"):
        read(tmp_path / "a.json", body[:-1])


@pytest.mark.parametrize("label", ["y", "features.y"])
def test_a_label_inside_features_is_no_feature(tmp_path, label):
    feed = [{"features": {"x": 2, "y": y, "by": "ann"}} for y in (1, 0)]
    learned = read(tmp_path / "a.jsonl", lines(feed), label=label, teacher="by").run(
        tmp_path / "a.jsonl", label=label
    )
    assert sorted(learned.labels) == [("ann", y, row({"x": 2})) for y in (False, True)]
