"""The state folder, as readers and its one writer see it."""

import fcntl
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..disk import file_mode, private, writing
from ..errors import UserError
from ..terminal import quoted
from . import rejects
from .checkpoints import Checkpoints
from .contents import State
from .rulings import read_rulings

_OUR_FILES = re.compile(r"(lock|checkpoint-\d{9}\.npz|rulings\.json|rejects\.jsonl(\.1)?)(\.tmp)?")


def open_state(folder: Path) -> State:
    """Return the last checkpoint under today's rulings. Safe while a service runs."""
    state = Checkpoints(folder).load()
    if state is None or not state.learner.labels:
        raise UserError(
            f"{folder} holds no model yet. Learn one with: stream-svm run SOURCE --state {folder}"
        )
    state.learner.rule(read_rulings(folder))
    return state


def open_model(folder: Path) -> State:
    """Like `open_state`, for a command that needs a model which tells classes apart."""
    state = open_state(folder)
    if state.classes_said < 2:
        raise UserError(
            f"All labels in {folder} {only_answer(state)}, so it can predict nothing yet."
        )
    return state


def only_answer(state: State) -> str:
    """Say what the labels of a state with one class are."""
    classes, c = state.learner.classes, state.learner.class_labels.index(state.learner.labels)
    return f"mean {('no', 'yes')[c]}" if classes.is_yes_no else f"are {quoted(classes.names[c])}"


def known_teachers(folder: Path) -> set[str]:
    if not is_state(folder):
        raise UserError(f"{folder} is no state folder. Give the --state of your `stream-svm run`.")
    state = Checkpoints(folder).load()
    return set(state.learner.snapshot().ids) if state else set()


def is_state(folder: Path) -> bool:
    return (folder / "lock").is_file() or any(folder.glob("checkpoint-*.npz"))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create the folder and keep other runs out. The lock dies with the process."""
    if not is_state(folder) and any(folder.glob(f"{rejects.FILE_NAME}*")):
        raise UserError(
            f"{folder} is no state folder, and its {rejects.FILE_NAME} would be overwritten. "
            "Give --state a new folder."
        )
    with writing(f"the state folder {folder}"):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _close_to_others(folder)
        file = open(folder / "lock", "a", opener=private)  # noqa: SIM115
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"{folder} is locked: it is in use by another `stream-svm run`. Stop that one, or "
                "give this one a --state of its own."
            ) from None
        yield


def _close_to_others(folder: Path) -> None:
    """Make our files private, and the folder too unless it holds anything else."""
    paths = list(folder.iterdir())
    ours = [path for path in paths if _OUR_FILES.fullmatch(path.name)]
    with suppress(PermissionError, FileNotFoundError):  # a mounted folder may be another's
        for path in ours:
            path.chmod(file_mode(folder.stat()))
        if folder.stat().st_mode & stat.S_IRWXO and ours == paths:
            folder.chmod(folder.stat().st_mode & stat.S_IRWXU)
