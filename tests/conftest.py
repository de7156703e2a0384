import fcntl
import os
import sys
from contextlib import ExitStack
from functools import cache
from itertools import count

import pytest

from stream_svm.simulation.baselines import fit
from stream_svm.simulation.feeds import simulate
from tests.broker import Broker
from tests.support import COMMAND, Background, run_cli

# Without bytecode, each of some hundred processes would spend a second on compiling its imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers, which already fill the cores


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give all tests of one set of brokers, or a browser, to one worker, which starts it once."""
    for item in items:
        if shared := {"nodes", "kafka", "broker", "browser"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(max(shared)))


@pytest.fixture(autouse=True)
def kernels(tmp_path_factory):
    """Let one worker fill numba's cache, while the others start their brokers and then wait."""
    compile_kernels(tmp_path_factory.getbasetemp().parent / "kernels.lock")


@cache
def compile_kernels(lock_path):
    with lock_path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        model = fit(simulate("promoters", labels=1500, teachers=12))
        model.learn_one({"a": 1}, True)
        model.predict_one({"a": 1})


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
