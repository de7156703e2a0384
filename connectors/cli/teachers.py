"""The commands that show who gave the labels, and what the model thinks of them."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from ..errors import UserError
from ..terminal import say
from .options import format_options, optional_state_option, settings_options, state_option

TABLE_ROWS = 250


@click.command()
@click.argument("teacher", metavar="[ID]", required=False)
@state_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"List only the worst N.  [default: {TABLE_ROWS} in the table, all in JSON and CSV]",
)
def teachers(
    teacher: str | None, state: Path, as_json: bool, as_csv: bool, limit: int | None
) -> None:
    """List the teachers, worst first, or show the evidence on one."""
    if as_json and as_csv:
        raise click.UsageError("Choose one of --json and --csv.")

    from ..output import findings, listing, roster
    from ..storage.folder import open_state

    snapshot = open_state(state).learner.snapshot()
    if snapshot.labels and not snapshot.can_judge:
        say(findings.CANNOT_JUDGE)
    if teacher is None:
        if limit is None and not (as_json or as_csv):
            limit = TABLE_ROWS
        chosen = roster.records(snapshot, snapshot.worst_first()[:limit])
    elif found := findings.find(snapshot, teacher):
        chosen = [found]
    else:
        raise UserError(
            f"No teacher is called {teacher!r}.{roster.nearest(teacher, snapshot.ids)} "
            f"`stream-svm teachers --state {state}` lists them all."
        )

    if as_json:
        print(json.dumps(chosen))
    elif as_csv:
        listing.write_csv(chosen, sys.stdout)
    elif teacher is None:
        print(listing.overview(snapshot, chosen, str(state)))
    else:
        print(listing.details(chosen[0], str(state)))


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@optional_state_option
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The file to write.",
)
@format_options
@settings_options
def report(files: tuple[str, ...], state: Path | None, out: Path, **options: Any) -> None:
    """Write a self-contained HTML report: who is suspect and why, and the model's health."""
    if bool(files) == bool(state) or (state and any(options.values())):
        raise click.UsageError("Give either --state alone, or files to learn from.")
    from ..disk import writing
    from ..http.page import render_page
    from ..output.findings import headline
    from ..service.status import Status
    from ..storage.folder import open_state

    if state:
        status = Status.of(open_state(state))
    else:
        from ..one_off import learned_from

        with learned_from(files, **options) as (learned, _):
            status = Status.of(learned)
    with writing(out):
        out.write_text(render_page(status, live=False), encoding="utf-8")
    say(f"{headline(status.snapshot)}. Wrote {out}.")
