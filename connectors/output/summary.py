"""What `stream-svm run` says when it ends."""

import json
import shlex
from pathlib import Path

from stream_svm.snapshot import Snapshot

from ..service.status import Status
from ..storage.contents import State
from ..storage.rejects import FILE_NAME
from ..terminal import printable
from . import findings
from .roster import short_name

SUSPECTS_LISTED = 20


def as_json(status: Status, state: State, *, unfinished: bool) -> str:
    summary: dict[str, object] = {
        "labels": status.snapshot.labels,
        "rejected": sum(status.rejected.values()),
        "teachers": len(status.snapshot.ids),
        "suspects": [teacher.id for teacher in status.snapshot.suspects()],
        "quality": status.snapshot.quality._asdict() | {"reversals": status.snapshot.reversals},
    }
    summary |= {"unfinished": True} if unfinished else {}
    return json.dumps(summary if state.join is None else summary | {"search": state.join.counts})


def as_text(status: Status, state: State, folder: Path, labels_before: int) -> str:
    snapshot = status.snapshot
    lines = [] if state.join is None else state.join.describe().split("\n")
    new = f" ({snapshot.labels - labels_before:,} new)" if labels_before else ""
    labels, teachers = _count(snapshot.labels, "label"), _count(len(snapshot.ids), "teacher")
    lines.append(f"Learned {labels}{new} from {teachers}.")
    if figures := [f"{title} {figure}" for title, figure in findings.quality(snapshot).items()]:
        lines.append(f"Recent labels, scored before they were learned: {', '.join(figures)}.")
    if snapshot.reversals:
        lines.append(findings.reversals(snapshot))
    if rejected := [f"{count:,} {reason}" for reason, count in status.rejected.items() if count]:
        lines.append(f"Rejected {', '.join(rejected)}: see {folder / FILE_NAME}")
    return "\n".join(map(printable, [*lines, *_finding(snapshot, folder)]))


def in_brief(snapshot: Snapshot) -> list[str]:
    """For a state that is not kept."""
    labels, teachers = _count(snapshot.labels, "label"), _count(len(snapshot.ids), "teacher")
    return [f"Learned {labels} from {teachers}.", _finding(snapshot, Path())[0]]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _finding(snapshot: Snapshot, folder: Path) -> list[str]:
    suspects = snapshot.suspects()
    if not suspects:
        if snapshot.can_judge:
            return ["No teacher is suspect."]
        return ["The teachers cannot be judged: too few of them, or too little to go on."]
    names = ", ".join(short_name(teacher.id) for teacher in suspects[:SUSPECTS_LISTED])
    more = ", ..." if len(suspects) > SUSPECTS_LISTED else ""
    return [
        f"Suspects ({len(suspects):,}), worst first: {names}{more}",
        f"See why with: stream-svm teachers ID --state {shlex.quote(str(folder))}",
    ]
