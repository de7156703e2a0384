"""The state folder, as readers and its one writer see it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..feed import UserError
from . import rejects
from .checkpoints import Checkpoints
from .contents import State
from .rulings import read_rulings


def open_state(folder: Path) -> State:
    """Return the last checkpoint under today's rulings. Safe while a service runs."""
    state = Checkpoints(folder).load()
    if state is None or not state.learner.labels:
        raise UserError(
            f"{folder} holds no model yet. Learn one with: stream-svm run SOURCE --state {folder}"
        )
    state.learner.rule(read_rulings(folder))
    return state


def known_teachers(folder: Path) -> set[str]:
    state = Checkpoints(folder).load()
    return set(state.learner.snapshot().ids) if state else set()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create the folder and keep other runs out. The lock dies with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    ours = (folder / "lock").exists() or any(folder.glob("checkpoint-*.npz"))
    if not ours and (folder / rejects.FILE_NAME).exists():
        raise UserError(
            f"{folder} is no state folder, and its {rejects.FILE_NAME} would be overwritten. "
            "Give --state a new folder."
        )
    with (folder / "lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"{folder} is locked: it is in use by another `stream-svm run`. Stop that one, or "
                "give this one a --state of its own."
            ) from None
        yield
