"""For commands that look at files: the state that they were given, or one learned for them."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stream_svm.learner import Learner

from .disk import writing_temporary_files
from .errors import UserError
from .formats.opening import open_to_score
from .formats.schema import merge_schema
from .job import Job
from .output import summary
from .output.votes import Labelled
from .storage import rejects
from .storage.contents import State
from .storage.folder import open_model
from .terminal import say


@contextmanager
def learned_from(
    paths: Sequence[str], given: dict[str, Any], settings: dict[str, Any]
) -> Iterator[tuple[State, list[str]]]:
    """Yield a state that is not kept, and paths at which the files can be read again."""
    with TemporaryDirectory() as folder:
        copies = [_lasting(path, Path(folder) / str(number)) for number, path in enumerate(paths)]
        try:
            Job(tuple(copies), Path(folder) / "state", given, settings).run(aside=True)
        except UserError as error:  # the list of rejects goes with the folder
            lines = (line for line in str(error).split("\n") if rejects.FILE_NAME not in line)
            raise UserError("\n".join(lines)) from error
        state = open_model(Path(folder) / "state")
        for line in summary.in_brief(state.learner.snapshot()):
            say(line)
        yield state, copies


@contextmanager
def labelled_files(
    paths: Sequence[str], folder: Path | None, given: dict[str, Any], settings: dict[str, Any],
    *, votes: bool,
) -> Iterator[tuple[Learner, list[Labelled], bool]]:  # fmt: skip
    """Yield the learner, the open files, and whether votes on items are to be counted."""
    with ExitStack() as stack:
        if folder is None:
            state, paths = stack.enter_context(learned_from(paths, given, settings))
        elif settings:
            raise UserError(f"--{min(settings)} would change the state. Give it to `run` instead.")
        else:
            state = open_model(folder)
        if state.schema.is_search_log:
            raise UserError(
                "A search log has no labelled rows to audit, as its labels come from a join. "
                "`stream-svm teachers ID` shows a searcher's most contradicted labels."
            )
        schema = state.schema if folder is None else merge_schema(given, state.schema)
        votes, opened = votes or bool(schema.item) or state.learner.has_items, []
        for path in dict.fromkeys(paths):
            file, format, fitted = stack.enter_context(
                open_to_score(path, schema, given.get("format"), twice=votes, labelled=True)
            )
            opened.append(
                Labelled(file, format, format.scorer(fitted, state.vocabulary, state.catalog))
            )
        yield state.learner, opened, votes


def _lasting(path: str, folder: Path) -> str:
    """A pipe can be read only once."""
    if path != "-" and not Path(path).is_fifo():
        return path
    copy = folder / ("stdin" if path == "-" else Path(path).name)
    with writing_temporary_files(), ExitStack() as files:
        folder.mkdir()
        pipe = sys.stdin.buffer if path == "-" else files.enter_context(Path(path).open("rb"))
        shutil.copyfileobj(pipe, files.enter_context(copy.open("wb")))
    return str(copy)
