"""The commands that weigh the votes in files: `items` and `audit`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Any

import click

from ..errors import UserError
from .options import format_options, optional_state_option, settings_options


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@optional_state_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="List only the first N.")
@format_options
@settings_options
def items(
    files: tuple[str, ...], state: Path | None, as_json: bool, as_csv: bool, limit: int | None,
    **options: Any,
) -> None:  # fmt: skip
    """Print each item's best label, its probability and its count of votes, the least sure first.

    The first rows are the ones to have labelled again. For a workbook or a Parquet file, output
    that is sent to a file is of that kind too.
    """
    if as_json and as_csv:
        raise click.UsageError("Choose one of --json and --csv.")
    from ..one_off import labelled_files
    from ..output import items as output
    from ..output.predictions import Tally
    from ..output.votes import count_votes

    with labelled_files(files, state, votes=True, **options) as (learner, opened, _):
        count = count_votes(opened, learner, tally := Tally())
        tally.report(", ".join(each.file.name for each in opened))
    if count is None:
        raise UserError("No label says which item it is about. Name that field with --item.")
    listed, container = islice(count.least_sure_first(), limit), opened[0].format.container
    if container and not (as_json or as_csv or sys.stdout.isatty()):
        rows = (list(output.as_record(item).values()) for item in listed)
        return type(container)().write(output.HEADINGS, rows, sys.stdout.buffer)
    write = output.write_json if as_json else output.write_csv if as_csv else output.write_table
    write(listed, sys.stdout.buffer)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@optional_state_option
@format_options
@settings_options
def audit(files: tuple[str, ...], state: Path | None, **options: Any) -> None:
    """Print each row again, with probability, teacher_status and contradicted.

    The probability is that of yes. With other classes it is that of the row's own label, and
    best_label is added. Where rows name their items, it weighs all the votes on each.
    """
    from ..one_off import labelled_files
    from ..output.audit import write_audit

    with labelled_files(files, state, votes=False, **options) as (learner, opened, has_votes):
        tally = write_audit(opened, learner, sys.stdout.buffer, has_votes)
        tally.report(", ".join(each.file.name for each in opened))
