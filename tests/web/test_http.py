import http.client
import json
import math
import socket
import subprocess
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, replace

import pytest
from stream_svm.connectors.errors import UserError
from stream_svm.connectors.formats.schema import Schema
from stream_svm.connectors.http import connections
from stream_svm.connectors.http.app import MAX_BODY_BYTES, MAX_BYTES_IN_FLIGHT
from stream_svm.connectors.http.server import serve
from stream_svm.connectors.output.roster import FIELDS

from tests.support import require, wait_until
from tests.web.feeds import HOSTILE_IDS, fetch, learn, status_of, teach


@pytest.fixture(scope="module")
def address(attacked):
    with serve("127.0.0.1:0", lambda: attacked) as bound:
        yield bound


def ask(address, path, content=None, **options):
    body = (
        content if content is None or isinstance(content, bytes) else json.dumps(content).encode()
    )
    code, text, headers = fetch(address, path, body, **options)
    assert headers["Content-Type"] == "application/json"
    return code, json.loads(text, parse_constant=pytest.fail)


def ask_once(status, path, content=None):
    with serve("127.0.0.1:0", lambda: status) as bound:
        return ask(bound, path, content)


def test_predict_answers_a_list_in_order_and_a_record_alike(address, feed):
    honest = [record for record in feed.records() if record["teacher"] not in feed.liars]
    unlabelled = [{"features": record["features"]} for record in honest]
    code, answers = ask(address, "/predict", unlabelled)
    right = [a["label"] == (r["label"] > 0) for a, r in zip(answers, honest, strict=True)]
    assert code == 200
    assert sum(right) > 0.8 * len(right)
    assert all(answer["label"] is (answer["probability"] > 0.5) for answer in answers)
    assert ask(address, "/predict", unlabelled[7]) == (200, answers[7])
    assert ask(address, "/predict", unlabelled[7:8]) == (200, answers[7:8])
    assert ask(address, "/predict", []) == (200, [])


def test_predict_names_a_querys_candidates(attacked):
    searching = replace(attacked, schema=Schema(format="ubi"))
    code, answers = ask_once(searching, "/predict", {"user_query": "tea", "candidates": ["b", "a"]})
    assert code == 200
    assert [(answer["id"], len(answer)) for answer in answers] == [("b", 3), ("a", 3)]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{not json",
        b"17",
        b"[17]",
        b'{"text": "\xff"}',
        b'{"features": {"x": NaN}}',
        b'{"features": {"x": 1e999}}',
        b'{"features": "x"}',
        pytest.param(b'{"features": ' + b"[" * 100_000, id="deep"),
    ],
)
def test_a_bad_body_gets_a_reason(address, body):
    code, answer = ask(address, "/predict", body)
    assert code == 400
    assert len(answer["error"]) > 20


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_past_the_limit_is_refused(address, declared):
    connection = http.client.HTTPConnection(address)
    if declared:  # and never sent: the refusal does not wait for it
        connection.request("POST", "/predict", headers={"Content-Length": MAX_BODY_BYTES + 1})
    else:
        connection.request("POST", "/predict", iter([b" " * 2**20] * (MAX_BODY_BYTES // 2**20 + 1)))
    response = connection.getresponse()
    assert response.status == 413
    assert "16 MiB" in json.load(response)["error"]
    connection.close()


def unread_bytes(address):
    listing = subprocess.check_output(
        [require("ss"), "-Htn", f"src {address} or dst {address}"], text=True
    )
    return sum(int(size) for line in listing.splitlines() for size in line.split()[1:3])


def status_of_post(address, body):
    with closing(http.client.HTTPConnection(address)) as connection:
        connection.request("POST", "/predict", body)
        return connection.getresponse().status


@pytest.mark.parametrize(
    "sent", [b"", b"GET / HT", b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{"]
)
def test_a_client_that_stalls_is_dropped(address, monkeypatch, sent):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.1)
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0.2)
    with socket.create_connection(address.split(":"), timeout=5) as client:
        client.sendall(sent)
        assert client.recv(1) == b""


def test_endless_headers_are_cut_off(address):
    with (
        socket.create_connection(address.split(":"), timeout=5) as client,
        pytest.raises(ConnectionError),
    ):
        client.sendall(b"GET / HTTP/1.1\r\nX: " + b"a" * 2**26)


def test_large_bodies_in_flight_are_bounded_and_small_ones_still_pass(address):
    head = b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % MAX_BODY_BYTES
    large = b" " * 2**20 + b"{}"
    with ExitStack() as stalled:
        for _ in range(MAX_BYTES_IN_FLIGHT // MAX_BODY_BYTES):
            client = stalled.enter_context(socket.create_connection(address.split(":")))
            client.sendall(head + b" " * (MAX_BODY_BYTES - 1))
        wait_until(lambda: unread_bytes(address) == 0)
        assert status_of_post(address, large) == 503
        assert status_of_post(address, b"{}") == 200
    wait_until(lambda: status_of_post(address, large) == 200)


def test_teachers_are_listed_worst_first(address, attacked, feed):
    _, listed = ask(address, "/teachers")
    expected = [{f: asdict(t)[f] for f in FIELDS} for t in attacked.snapshot.teachers()]
    for teacher in expected:
        teacher["confusions"] = [confusion._asdict() for confusion in teacher["confusions"]]
    assert sorted(listed, key=str) == sorted(expected, key=str)
    assert {teacher["id"] for teacher in listed[: len(feed.liars)]} == feed.liars
    assert ask(address, "/teachers?status=suspect")[1] == listed[: len(feed.liars)]
    assert ask(address, "/teachers?limit=2")[1] == listed[:2]
    assert ask(address, "/teachers?status=banned")[1] == []


def test_a_long_list_is_strict_json_with_ids_intact():
    ids = [*HOSTILE_IDS, "\ud800", *map(str, range(1000))]
    _, listed = ask_once(status_of(teach(learn([], epsilon=math.inf), ids)), "/teachers")
    assert sorted(teacher["id"] for teacher in listed) == sorted(ids)
    assert listed[0]["budget"] is None


@pytest.mark.parametrize(
    ("method", "path", "code", "hint"),
    [
        ("GET", "/teachers?status=evil", 400, "suspect"),
        ("GET", "/teachers?limit=-1", 400, "limit"),
        ("GET", "/nothing", 404, "/predict"),
        ("GET", "/predict", 405, "POST"),
        ("POST", "/teachers", 405, "GET"),
        ("DELETE", "/", 405, "GET"),
    ],
)
def test_a_wrong_request_is_told_the_right_one(address, method, path, code, hint):
    answer = ask(address, path, method=method)
    assert answer[0] == code
    assert hint in answer[1]["error"]


def test_health_follows_the_loop_and_not_the_broker(attacked):
    brokerless = replace(attacked, heartbeat_time=time.time(), source_connected=False)
    assert ask_once(brokerless, "/healthz")[0] == 200
    assert ask_once(replace(attacked, heartbeat_time=time.time() - 3600), "/healthz")[0] == 503


def test_readiness_needs_a_model_or_a_source(attacked):
    assert ask_once(replace(attacked, source_connected=False), "/readyz")[0] == 200
    assert ask_once(status_of(learn([])), "/readyz")[0] == 200
    assert ask_once(status_of(learn([]), source_connected=False), "/readyz")[0] == 503


@pytest.mark.parametrize("listen", ["0", ":0"])
def test_a_bare_port_is_on_loopback_and_is_given_back(attacked, listen):
    with serve(listen, lambda: attacked) as bound:
        assert bound.startswith("127.0.0.1:")
        assert fetch(bound, "/metrics")[0] == 200
    with serve(bound, lambda: attacked):
        assert fetch(bound, "/metrics")[0] == 200


@pytest.mark.parametrize("listen", ["localhost", "127.0.0.1:70000", "127.0.0.1:http", ""])
def test_a_bad_address_is_explained(attacked, listen):
    with pytest.raises(UserError, match="HOST:PORT"), serve(listen, lambda: attacked):
        pass


def test_a_port_in_use_stops_the_command_with_the_remedy(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        done = cli("run", "-", "--state", tmp_path, "--listen", listen, check=False)
    assert done.returncode != 0
    assert f"{listen}: Address already in use. Choose another address with --listen" in done.stderr
