"""A record to score gets its right score or an error, and never that of an empty record."""

import json
import random

import pytest
from stream_svm.connectors.errors import UserError
from stream_svm.connectors.formats.json.requests import read_request
from stream_svm.connectors.formats.opening import message_format
from stream_svm.connectors.storage.folder import open_state

from stream_svm import StreamSVM
from tests.service.feeds import checkpoints, click, learn, query, write

RNG = random.Random(0)
GOODS = [{"price": RNG.randrange(500, 2500) / 1000, "brand": RNG.choice("ab")} for _ in range(400)]


def is_liked(features):
    return features["price"] + (features["brand"] == "a") / 2 > 1.8


def asker(folder, source, *options):
    learn(source, folder / "state", *options)
    state = open_state(folder / "state")
    model = state.learner.model
    scorer = message_format(state.schema).scorer(state.schema, state.vocabulary, state.catalog)

    def ask(body):
        return model.probabilities(read_request(scorer, model, json.dumps(body).encode())[0].rows)[
            :, 1
        ].tolist()

    ask.state = folder / "state"
    return ask


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    feed = [
        {"label": is_liked(x), "features": x, "text": ["poor buy", "fine buy"][is_liked(x)]}
        for x in GOODS
    ]
    return asker(folder, write(folder / "feed.jsonl", feed))


@pytest.mark.parametrize(
    "bare",
    [
        {"price": 1.9, "brand": "a"},
        {"price": "1.9", "brand": "a", "teacher": "t", "label": 0, "sent": 1.8e12},
        {"features": {"price": "$1.90", "brand": "a"}},
        {"features": None, "price": 1.9, "brand": "a"},
    ],
)
@pytest.mark.parametrize("text", [{}, {"text": "poor"}])
def test_features_need_no_wrapper_and_no_unquoting(native, bare, text):
    assert (
        native(bare | text)
        == native({"features": {"price": 1.9, "brand": "a"}} | text)
        != native(text)
    )


@pytest.mark.parametrize("record", [{"prize": 1.9}, {"object_id": "p4"}, {"id": 7}, {"item": "p4"}])
def test_a_record_of_unknown_fields_is_refused(native, record):
    with pytest.raises(
        UserError, match=f"knows nothing of {next(iter(record))}; send features such as price"
    ):
        native(record)


def test_a_record_may_be_empty_on_purpose(native):
    assert (
        native({"features": {"new": 1}, "id": 7})
        == native({"text": "", "id": 7})
        == native({"price": None})
        == native({})
    )


def test_a_state_taught_with_text_reads_text_in_python(native):
    model = StreamSVM.load(checkpoints(native.state)[-1])
    expected = native({"features": {"price": 1.5}, "text": "Fine buy"})
    assert [model.predict_proba_one({"price": 1.5}, text="Fine buy")[True]] == pytest.approx(
        expected
    )
    assert expected != native({"features": {"price": 1.5}})


def test_a_state_taught_with_decimal_commas_reads_them_when_it_predicts(tmp_path, cli):
    rows = "".join(f"{is_liked(x):d};{x['price']}\n".replace(".", ",") for x in GOODS)
    (tmp_path / "goods.csv").write_text("label;price\n" + rows)
    ask = asker(tmp_path, tmp_path / "goods.csv")
    assert ask({"price": "1,250"}) == ask({"price": 1.25}) != ask({"price": 1250})
    answer = cli("predict", "-", "--state", ask.state, stdin='id,price\n7,"1,250"\n').stdout
    assert [json.loads(answer)["probability"]] == ask({"price": 1.25})
    with pytest.raises(UserError, match="knows nothing of prize"):
        ask({"prize": 1.25})


def impression(i, place):
    shown = {
        "object": {"object_id": f"d{place}", "features": {"bm25": 5 * (place == i % 3) + i % 4}}
    }
    return click(i) | {"action_name": "impression", "event_attributes": shown}


@pytest.mark.parametrize("hit_lists", [0, 5])
def test_a_model_of_features_refuses_a_bare_id(tmp_path, hit_lists):
    log = [event for i in range(100) for event in (*(impression(i, p) for p in range(3)), click(i))]
    log += map(query, range(100, 100 + hit_lists))
    ask = asker(tmp_path, write(tmp_path / "log.ndjson", log))
    assert (
        ask({"object_id": "x", "bm25": 7})
        == ask({"object_id": "x", "features": {"bm25": 7}})
        > [0.5]
    )
    for body in {"user_query": "tea", "candidates": ["x"]}, {"object_id": "x", "title": "tea"}:
        with pytest.raises(UserError, match="this one has none"):
            ask(body)


def test_a_model_of_ids_scores_by_id_whatever_else_is_sent(tmp_path):
    log = [event for i in range(0, 300, 3) for event in (query(i), click(i))]
    ask = asker(tmp_path, write(tmp_path / "log.ndjson", log))
    liked, other, new = ask({"user_query": "lamp", "candidates": ["d0", "d1", "new"]})
    assert liked > new > other
    assert ask({"user_query": "lamp", "object_id": "d0", "features": {"bm25": 7}}) == [liked]
    with pytest.raises(UserError, match="neither an object_id nor"):
        ask({"features": {"bm25": 7}})
