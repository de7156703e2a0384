"""Find the teacher, the label and the item by the names that people usually give them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..errors import UserError
from ..terminal import listed
from .fields import is_named, purpose_of
from .schema import Schema, matches


class Platform(NamedTuple):
    """The columns of a crowd platform's export, whose others must never become features."""

    teacher: str
    inputs: str
    answers: str
    item: str


PLATFORMS = (
    Platform("WorkerId", "Input.*", "Answer.*", "HITId"),  # Mechanical Turk
    Platform("ASSIGNMENT:worker_id", "INPUT:*", "OUTPUT:*", "ASSIGNMENT:task_id"),  # Toloka
)
# Each string is a rank. A name gives way to one of a higher rank, and ties within one are unclear.
_USUAL = {
    "teacher": (
        "teacher",
        "worker annotator labeler labeller rater coder contributor performer judge assessor "
        "grader turker tagger voter completedby",
        "reviewer participant respondent volunteer user",
    ),
    "label": (
        "label",
        "answer response vote annotation judgment judgement choice verdict decision",
        "rating class category",
    ),
    "item": (
        "item",
        "task unit hit question example instance sample subject object",
        "document doc image img audio video sentence tweet post",
    ),
}
_ID = re.compile(r"(id|hash|key|uuid|no|number)$")
_NAME = re.compile(r"(name|email|url)$")


def is_usual(name: str) -> bool:
    """Whether a cell looks like part of a header."""
    patterns = ["text", *(pattern for platform in PLATFORMS for pattern in platform)]
    return matches(name, patterns) or any(_rank(name, role) for role in _USUAL)


def recognise(schema: Schema, names: Sequence[str], file: str) -> Schema:
    """Fill in the options that the user left out."""
    schema = _from_platform(schema, names)
    for role in _USUAL:
        if getattr(schema, role) not in (role, None) or is_named(role, schema.ignore):
            continue
        if getattr(schema, role) and any(is_named(name, [role]) for name in names):
            continue
        free = [name for name in names if _is_free(name, schema)]
        ranks = {name: rank for name in free if (rank := _rank(name, role))}
        best = [name for name in ranks if ranks[name] == min(ranks.values())]
        if len(best) > 1:
            raise UserError(
                f"{file} has {len(best)} fields that could be the {role}: {listed(best)}. "
                f"Name one with --{role}."
            )
        if best:
            schema = replace(schema, **{role: best[0]})
    return schema


def _is_free(name: str, schema: Schema) -> bool:
    is_named_otherwise = is_named(name, (*schema.ignore, *schema.text, *schema.feature))
    return purpose_of(name, schema) in ("other", "unused") and not is_named_otherwise


def _rank(name: str, role: str) -> tuple[int, int] | None:
    """An id goes before the bare word, and that before a name or an address."""
    word = re.sub(r"[\W_]", "", name.lower()) if len(name) < 40 else ""
    stems = _ID.sub("", word), word, _NAME.sub("", word)
    for rank, words in enumerate(_USUAL[role]):
        if word in words.split():
            return rank, 1
        for form, stem in enumerate(stems if role != "label" else ()):
            if stem in words.split():
                return rank, form
    return None


def _from_platform(schema: Schema, header: Sequence[str]) -> Schema:
    def columns(pattern: str) -> list[str]:
        return [name for name in header if matches(name, [pattern])]

    for platform in PLATFORMS:
        if columns(platform.teacher) and (columns(platform.inputs) or columns(platform.answers)):
            answers = columns(platform.answers)
            label = answers[0] if len(answers) == 1 else platform.answers
            return replace(
                schema,
                teacher=platform.teacher if schema.teacher == "teacher" else schema.teacher,
                label=label if schema.label == "label" else schema.label,
                item=schema.item or (platform.item if columns(platform.item) else None),
                feature=schema.feature or (platform.inputs,),
            )
    return schema
