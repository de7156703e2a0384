import pytest

from tests.support import payload
from tests.web.feeds import attack, hostile_attack, learn, status_of


@pytest.fixture(scope="session")
def feed():
    return attack()


@pytest.fixture(scope="session")
def attacked(feed):
    return status_of(learn(feed.records()))


@pytest.fixture(scope="session")
def hostile():
    return status_of(learn(hostile_attack()))


@pytest.fixture(scope="session")
def hostile_state(tmp_path_factory, cli):
    """A state folder, and beside it the file it was learned from."""
    folder = tmp_path_factory.mktemp("hostile")
    (folder / "feed.jsonl").write_bytes(b"\n".join(map(payload, hostile_attack())) + b"\n")
    cli("run", folder / "feed.jsonl", "--state", folder / "state")
    return folder / "state"
