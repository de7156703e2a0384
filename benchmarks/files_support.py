"""Run the command line in this process, as the file benchmarks do."""

import contextlib
import io
import json
from pathlib import Path

from stream_svm.connectors.cli import main


def command(*arguments, out: Path):
    """Run `stream-svm` with its standard output going to a file, and return that file."""
    with (
        out.open("w") as stdout,
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        main(list(map(str, arguments)), standalone_mode=False)
    return out


def learn(source, state: Path, *options):
    """Return the summary of `run --json`."""
    out = state.with_name(state.name + ".summary")
    return json.loads(
        command("run", source, "--state", state, "--json", *options, out=out).read_text()
    )


def write_lines(path: Path, records):
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def read_lines(path: Path):
    return [json.loads(line) for line in path.read_text().splitlines()]
