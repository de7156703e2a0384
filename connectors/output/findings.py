"""The model's findings in words, shared by the page and the command line."""

import shlex
from dataclasses import asdict

from stream_svm.data.classes import Label
from stream_svm.snapshot import Snapshot

from ..terminal import printable
from .roster import Record, as_record, count_by_status, full_id, short_name

CANNOT_JUDGE = (
    "The teachers cannot be judged: that takes three or more, and labels that features or other "
    "votes predict better than chance. Nobody is named, and nobody is vouched for."
)
MEANINGS = {
    "contradicts": "What the other teachers taught contradicts this teacher too often for chance.",
    "guesses": "This teacher agrees with what the others taught about as often as a guess would.",
    "one_answer": "This teacher gives one answer to nearly everything, and the others do not.",
    "ring": "This teacher is one of a group that all click the same items, which others pass over.",
    "good": "This teacher agrees with what the other teachers taught.",
    "unjudged": "There is too little evidence either to name this teacher or to clear it.",
    "banned": "A person banned this teacher.",
    "trusted": "A person vouched for this teacher, which overrides the judges.",
}
NEXT_RULINGS = {"suspect": ("ban", "trust"), "banned": ("release",), "trusted": ("release",)}
FIGURES = {
    "labels": ",",
    "accuracy": ".0%",
    "lie_rate": ".0%",
    "suspicion": ".2f",
    "weight": ".2f",
    "dual_mass": ",.1f",
    "budget": ",.1f",
    "support_vectors": ",",
}


def headline(snapshot: Snapshot) -> str:
    total, suspects = len(snapshot.ids), count_by_status(snapshot)["suspect"]
    if not snapshot.labels:
        return "No labels have been learned yet"
    if suspects:
        return f"{suspects:,} of {total:,} teachers {'is' if suspects == 1 else 'are'} suspect"
    if not snapshot.can_judge:
        return "The teachers cannot be judged"
    return f"None of {total:,} teachers is suspect"


def quality(snapshot: Snapshot) -> dict[str, str]:
    """Return those figures of the model's quality that there are labels for, by their titles."""
    figures = zip(("AUC", "log loss", "NDCG@10"), snapshot.quality, strict=True)
    return {title: f"{figure:.3f}" for title, figure in figures if figure is not None}


def reversals(snapshot: Snapshot) -> str:
    times = "once" if snapshot.reversals == 1 else f"{snapshot.reversals:,} times"
    return (
        f"The model has turned into its opposite {times}: the truth changed, or the majority did."
    )


def find(snapshot: Snapshot, name: str) -> Record | None:
    """Return the teacher with this id or short name, with its evidence."""
    teacher = snapshot.teacher(full_id(name, snapshot.ids))
    return with_evidence(snapshot, as_record(teacher)) if teacher else None


def with_evidence(snapshot: Snapshot, teacher: Record) -> Record:
    return teacher | {"evidence": [asdict(label) for label in snapshot.evidence(teacher["id"])]}


def figures(teacher: Record) -> list[str]:
    """Return the teacher's FIGURES as a table shows them."""
    return [
        "no limit" if teacher[field] is None else format(teacher[field], style)
        for field, style in FIGURES.items()
    ]


def explain(teacher: Record) -> str:
    """Say why the teacher has its status, and what that does to its labels."""
    sentences = [MEANINGS[teacher["reason"] or teacher["status"]]]
    if teacher["status"] in ("suspect", "good") and teacher["reason"] != "ring":
        sentences.append(f"Its estimated lie rate is {teacher['lie_rate']:.0%}.")
    if teacher["confusions"]:
        sentences.append(f"More than others do, it calls {confusions(teacher)}.")
    if weight := round(teacher["weight"], 2):
        sentences.append(f"The model gives its labels {weight:.0%} of the usual weight.")
    else:
        sentences.append("The model ignores its labels.")
    return " ".join(sentences)


def confusions(teacher: Record) -> str:
    """For example: 40% of cat "dog"."""
    return ", ".join(
        f'{each["share"]:.0%} of {label_name(each["truth"])} "{label_name(each["label"])}"'
        for each in teacher["confusions"]
    )


def label_name(label: Label) -> str:
    return ("no", "yes")[label] if type(label) is bool else short_name(str(label))


def ruling_commands(teacher: Record, state: str) -> list[str]:
    """Return the rulings that make sense next."""
    return [command(ruling, teacher, state) for ruling in NEXT_RULINGS.get(teacher["status"], ())]


def command(verb: str, teacher: Record, state: str) -> str:
    """Return a command about this teacher that is safe to paste into a shell, whatever its id."""
    name, state = short_name(teacher["id"]), printable(state)
    words = ["--state", state, "--", name] if name.startswith("-") else [name, "--state", state]
    return shlex.join(["stream-svm", verb, *words])
