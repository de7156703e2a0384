"""Teachers as plain text and as CSV."""

import csv
from typing import TextIO

from stream_svm.snapshot import Snapshot

from ..spreadsheets import csv_cell
from ..terminal import printable
from . import findings
from .roster import FIELDS, Record, short_name
from .tables import as_table


def overview(snapshot: Snapshot, teachers: list[Record], state: str) -> str:
    """Return the table, with the finding last, where a long table leaves the reader."""
    lines = [_table(teachers)]
    if left_out := len(snapshot.ids) - len(teachers):
        lines.append(f"... and {left_out:,} more, which --limit, --csv or --json will list.")
    lines += ["", f"{findings.headline(snapshot)}."]
    if teachers and teachers[0]["status"] == "suspect":
        lines.append(f"See why: {findings.command('teachers', teachers[0], state)}")
    return "\n".join(lines)


def details(teacher: Record, state: str) -> str:
    lines = [_table([teacher]), "", findings.explain(teacher)]
    if teacher["evidence"]:
        lines += ["", "Its most contradicted labels:"]
    for shown in teacher["evidence"]:
        label = findings.label_name(shown["label"])
        where = printable(shown["position"])
        lines.append(f"  {where}: labelled {label}, {shown['doubt']:.0%} likely to be wrong")
        lines.append(f"    {printable(shown['excerpt'])}")
    if commands := findings.ruling_commands(teacher, state):
        lines += ["", "To rule:", *(f"  {command}" for command in commands)]
    return "\n".join(lines)


def write_csv(teachers: list[Record], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(FIELDS)
    for teacher in teachers:
        cells = teacher | {
            "id": csv_cell(teacher["id"]),
            "confusions": findings.confusions(teacher),
        }
        writer.writerow([cells[field] for field in FIELDS])


def _table(teachers: list[Record]) -> str:
    words, figures = (
        ["teacher", "status", "reason"],
        (name.replace("_", " ") for name in findings.FIGURES),
    )
    rows = (
        [
            short_name(row["id"]),
            row["status"],
            row["reason"] or "",
            *findings.figures(row),
            findings.confusions(row),
        ]
        for row in teachers
    )
    return as_table([*words, *figures, "calls"], rows, [*words, "calls"])
