from contextlib import ExitStack
from itertools import count

import pytest

from tests.broker import Broker
from tests.support import COMMAND, Background, run_cli


@pytest.fixture(scope="session")
def cli():
    return run_cli


@pytest.fixture
def spawn(tmp_path):
    """Start `stream-svm` in the background. Whatever still runs when the test ends is killed."""
    numbers = count()
    with ExitStack() as running:

        def start(*args, **options):
            log = tmp_path / f"stream-svm-{next(numbers)}.log"
            return running.enter_context(Background([*COMMAND, *args], log, **options))

        yield start


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker
