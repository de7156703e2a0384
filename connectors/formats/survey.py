"""What every survey of a file does: check its fields and labels, type them, and say so."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from ..errors import UserError
from ..terminal import listed, quoted
from .answers import beyond_yes_and_no, spelling
from .fields import feature_name, is_named, purpose_of
from .kinds import kind_of, placeholders
from .numbers import DecimalMark
from .schema import Schema, matches

Cells = dict[str, Counter[str]]
EXPORT = "an export,"  # why a file is mixed
_FEATURE_TITLES = {"text": "text", "number": "numbers", "category": "categories"}


def spelled_counts(labels: Counter[str]) -> Counter[str]:
    spelled = Counter[str]()
    for text, count in labels.items():
        spelled[spelling(text)] += count
    del spelled[""]
    return spelled


def with_labels(schema: Schema, labels: Counter[str], name: str) -> Schema:
    if schema.classes:
        return schema
    strays = schema.answers.check(labels, f"{quoted(schema.label)} in {name}")
    has_classes = schema.has_classes or (beyond_yes_and_no(labels) and not strays)
    if has_classes and not schema.answers.are_named:
        return replace(schema, has_classes=True, strays=())
    return replace(schema, strays=tuple(dict.fromkeys(schema.strays + strays)))


def with_kinds(schema: Schema, cells: Cells, mark: DecimalMark | None) -> Schema:
    """A column keeps the kind that it first had, since the model has learned it as that."""
    known = {schema.hashed_name(name): kind for name, kind in schema.kinds.items()}
    kinds, absent = dict(schema.kinds), list(schema.placeholders)
    for column, found in cells.items():
        name = feature_name(column)
        kind = known.get(schema.hashed_name(name))
        words = placeholders(found, mark) if kind in (None, "number") else []
        if kind is None and (kind := kind_of(name, found, mark, words)):
            wanted_by_name = kind == "date" and name in schema.feature
            kinds[name] = "category" if wanted_by_name else kind
        absent += words if kind == "number" else []
    mark = schema.decimal_mark or mark
    return replace(schema, kinds=kinds, decimal_mark=mark, placeholders=(*dict.fromkeys(absent),))


def checked_names(
    schema: Schema, names: Sequence[str], file: str, noun: str, *, strict: bool
) -> Schema:
    """Refuse options that name no field, or several. One that lies in `features` gets its path."""
    wanted = [("label", schema.label), *(("text", pattern) for pattern in schema.text)]
    wanted += [("teacher", schema.teacher)] if schema.teacher != "teacher" else []
    wanted += [("item", schema.item)] if schema.item else []
    wanted += [("gold", schema.gold)] if schema.gold and strict else []
    if strict:
        wanted += [("feature", pattern) for pattern in schema.feature if pattern.strip("*")]
        wanted += [("ignore", pattern) for pattern in schema.ignore if "*" not in pattern]
    for option, pattern in wanted:
        found = [n for n in names if is_named(n, [pattern])]
        if not found:
            raise UserError(
                f"{file} has no {noun} {quoted(pattern)}. Its {noun}s are: "
                f"{listed([name for name in names if name], 40)}. Name one with --{option}."
            )
        if option not in ("label", "teacher", "item", "gold"):
            continue
        if not any(matches(name, [pattern]) for name in found):
            schema = replace(schema, **{option: f"features.{pattern}"})
        found = [name for name in found if purpose_of(name, schema, names) == option]
        if not found and option == "label":
            raise UserError(f"{quoted(pattern)} cannot be both the label and the teacher.")
        if len(found) > 1:
            raise UserError(
                f"{file} has {len(found)} {noun}s that could be the {option}: {listed(found)}. "
                f"Name one with --{option}."
            )
    return schema


def described(lines: dict[str, str]) -> str:
    return "".join(f"\n  {title:<11}{text}" for title, text in lines.items() if text)


def describe_order(why_mixed: str | None) -> str:
    if why_mixed is None:
        return "learned in its own order"
    return f"{why_mixed} learned in mixed order (--order file keeps a log's order)"


def describe_fields(schema: Schema, uses: dict[str, str], labels: Counter[str] | None) -> str:
    """`uses` and `labels` are what a survey saw."""

    def fields(*wanted: str) -> str:
        return listed([feature_name(name) for name, use in uses.items() if use in wanted])

    features = {title: fields(use) for use, title in _FEATURE_TITLES.items()}
    left_out = [feature_name(name) for name, use in uses.items() if use in ("unused", "date")]
    left_out.sort(key=lambda name: schema.hashed_name(name) not in schema.left_out)
    nobody = "none, so nobody can be judged; name one with --teacher"
    nobody = "the file's name" if schema.teacher_is_file else nobody
    lines = {
        "teacher": fields("teacher") or nobody,
        "label": (fields("label") or "none; name one with --label") + _meanings(schema, labels),
        "item": schema.item or fields("item"),
        "known": fields("gold"),
        **features,
        "features": "" if any(features.values()) else "none; name some with --text or --feature",
        "left out": listed([_with_reason(name, schema) for name in left_out]),
    }
    return described(lines)


def _with_reason(name: str, schema: Schema) -> str:
    why = schema.left_out.get(schema.hashed_name(name))
    return f"{name} ({why})" if why else name


def _meanings(schema: Schema, labels: Counter[str] | None) -> str:
    answers = schema.answers
    if labels and (schema.has_classes or schema.classes):
        classes = sorted(filter(schema.allows, labels))
        return f" ({len(classes)} classes: {listed(classes)})"

    def meaning_of(text: str) -> bool | None:
        return None if text in schema.strays and not answers.are_named else answers.meaning(text)

    sides = {
        title: [text for text in sorted(labels or ()) if meaning_of(text) is meaning]
        for title, meaning in (("yes", True), ("no", False), ("rejected", None))
    }
    parts = [f"{title}: {listed(texts)}" for title, texts in sides.items() if texts]
    return f" ({'; '.join(parts)})" if parts else ""


def describe_options(schema: Schema) -> str:
    others = ", or where there is no such object, all other fields" if schema.own_names else ""
    lines = {
        "teacher": listed([schema.teacher]),
        "label": listed([schema.label]),
        "yes": listed(schema.positive),
        "no": listed(schema.negative),
        "item": listed([schema.item or "item"]),
        "known": listed([schema.gold or ""]),
        "classes": listed(schema.classes),
        "text": listed(schema.text or ["text"] * (not schema.feature)),
        "features": listed(schema.feature) or f"features.*{others}",
        "left out": listed(schema.ignore),
    }
    return described(lines)
