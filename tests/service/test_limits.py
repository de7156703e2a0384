"""Small inputs that would take the machine, under a limit of 3 GB on the address space."""

import gzip
import json
import resource
import socket
import subprocess
import time
from contextlib import ExitStack, closing

import pytest
from stream_svm.connectors.formats.opening import open_files
from stream_svm.connectors.formats.schema import Schema
from stream_svm.connectors.service import read_ahead
from stream_svm.connectors.storage.checkpoints import Checkpoints
from stream_svm.connectors.storage.rejects import MAX_BYTES

from tests.service.feeds import (
    click,
    learn,
    lines,
    query,
    records,
    rejects,
    start_service,
    stop,
    write,
)
from tests.support import COMMAND, metric, wait_until


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def run_in_3_gb(path, *options):
    command = [*COMMAND, "run", path, "--state", path.parent / "state", "--json", *options]
    done = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=limited(resource.RLIMIT_AS, 3 << 30)
    )
    assert "Traceback" not in done.stderr
    return done


KEY = "k" * 100_000
BOMBS = [
    {KEY: [1] * 50_000},
    {KEY: [{"a": 1}] * 20_000},
    {KEY: dict.fromkeys(map(str, range(20_000)), 1)},
]


@pytest.mark.parametrize("options", [(), ("--ignore", "other"), ("--feature", "*")])
def test_a_long_key_over_many_values_is_rejected(tmp_path, options):
    feed = [*({"label": True, "features": bomb} for bomb in BOMBS), *records(50)]
    summary = json.loads(run_in_3_gb(write(tmp_path / "feed.jsonl", feed), *options).stdout)
    assert summary["labels"] == 50
    assert [reject["reason"] for reject in rejects(tmp_path / "state")] == ["too_large"] * 3


def test_a_search_log_is_as_safe(tmp_path):
    shown = [{"object": {"object_id": "d0"}, "features": bomb} for bomb in BOMBS]
    log = [query(0), click(0), query(1) | {"query_response_hit_ids": list(range(1_000_000))}]
    log += [click(2) | {"action_name": "impression", "event_attributes": each} for each in shown]
    assert json.loads(run_in_3_gb(write(tmp_path / "log.ndjson", log)).stdout)["labels"] == 3
    assert [reject["reason"] for reject in rejects(tmp_path / "state")] == ["too_large"] * 4


@pytest.mark.parametrize(
    ("start", "filling"), [(b'[{"text": "', b"a"), (b"[", b'{"label":1},'), (b"[", b" ")]
)
def test_a_gzip_of_2_gb_is_refused(tmp_path, start, filling):
    member = gzip.compress(filling * (2**24 // len(filling)))
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(start) + member * 128)
    done = run_in_3_gb(tmp_path / "a.json.gz")
    assert done.returncode == 1
    assert "is too large" in done.stderr


def test_rejects_are_counted_exactly_and_only_the_latest_kept(tmp_path):
    path, state = tmp_path / "feed.jsonl.gz", tmp_path / "state"
    path.write_bytes(gzip.compress(lines(records(50)) + b"x\n" * 300_000))
    assert json.loads(run_in_3_gb(path).stdout)["rejected"] == 300_000
    assert (
        learn(write(tmp_path / "more.jsonl", [*records(9, seed=1), b"last"]), state)["rejected"]
        == 300_001
    )
    assert sum(file.stat().st_size for file in state.glob("rejects*")) <= 2 * MAX_BYTES
    assert rejects(state)[-1]["record"] == "last"


def test_reading_waits_while_too_much_is_queued(tmp_path, monkeypatch):
    monkeypatch.setattr(read_ahead, "QUEUED_BYTES", 1 << 20)
    path = write(tmp_path / "feed.jsonl", records(1000) * 60)
    source, _, _ = open_files([str(path)], Schema(), {})
    with closing(read_ahead.ReadAhead(source)) as feed:
        arrivals = iter(feed)
        first = next(filter(None, arrivals))
        time.sleep(1)  # ample time to read it all
        assert source.backlog() > 0.7 * path.stat().st_size
        batches = [first.batch, *(arrival.batch for arrival in arrivals if arrival)]
    assert sum(len(batch.answers) for batch in batches) == 60_000


def test_idle_connections_stop_neither_a_save_nor_a_scrape(tmp_path, spawn):
    state, few_files = tmp_path / "state", limited(resource.RLIMIT_NOFILE, 128)
    options = {"stdin": subprocess.PIPE, "preexec_fn": few_files}
    service = start_service(spawn, "-", state, "--checkpoint-every", 0, **options)
    service.reaches("labels_total", 0)
    with ExitStack() as idle:
        for _ in range(300):
            idle.enter_context(socket.create_connection(("127.0.0.1", service.port)))
        service.stdin.write(lines(records(400)))
        service.stdin.flush()
        service.reaches("labels_total", 400)
        wait_until(lambda: (saved := Checkpoints(state).load()) and saved.learner.labels == 400)
        assert metric(service.port, "checkpoint_failures_total") == 0
        assert stop(service)["labels"] == 400


def test_a_folder_that_takes_nothing_is_named_with_the_remedy(tmp_path):
    (tmp_path / "a.csv").write_text("label,x\n" + "1,2\n0,3\n" * 50_000)  # too many to hold
    command = [*COMMAND, "run", tmp_path / "a.csv", "--state", tmp_path / "state"]
    done = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=limited(resource.RLIMIT_FSIZE, 4000)
    )
    assert done.returncode == 1
    assert "temporary folder" in done.stderr
    assert "disk is full" in done.stderr
    assert "Errno" not in done.stderr
