"""Say which fields become what."""

from collections import Counter

from .cells import listed
from .fields import feature_name
from .schema import Schema
from .ubi import POSITIVE_ACTIONS, SHOWN_ACTIONS

_FEATURE_TITLES = {"text": "text", "number": "numbers", "category": "categories"}


def describe(
    schema: Schema, uses: dict[str, str] | None = None, labels: Counter[str] | None = None
) -> str:
    """`uses` and `labels` are what a survey saw; without them, the options are described."""
    if schema.format == "ubi":
        lines = _search_log(schema)
    elif uses is None:
        lines = _options(schema)
    else:
        lines = _findings(schema, uses, labels)
    return "\n".join(f"  {title:<11}{text}" for title, text in lines.items() if text)


def _findings(schema: Schema, uses: dict[str, str], labels: Counter[str] | None) -> dict[str, str]:
    def fields(*wanted: str) -> str:
        return listed([feature_name(name) for name, use in uses.items() if use in wanted])

    features = {title: fields(use) for use, title in _FEATURE_TITLES.items()}
    return {
        "teacher": fields("teacher") or "none, so nobody can be judged; name one with --teacher",
        "label": (fields("label") or "none; name one with --label") + _meanings(schema, labels),
        "item": schema.item or "",
        **features,
        "features": "" if any(features.values()) else "none; name some with --text or --feature",
        "left out": fields("unused", "date"),
    }


def _meanings(schema: Schema, labels: Counter[str] | None) -> str:
    answers = schema.answers(words=True)
    sides = {
        title: [text for text in sorted(labels or ()) if answers.meaning(text) is meaning]
        for title, meaning in (("yes", True), ("no", False), ("rejected", None))
    }
    parts = [f"{title}: {listed(texts)}" for title, texts in sides.items() if texts]
    return f" ({'; '.join(parts)})" if parts else ""


def _options(schema: Schema) -> dict[str, str]:
    others = ", or where there is no such object, all other fields" if schema.own_names else ""
    return {
        "teacher": listed([schema.teacher]),
        "label": listed([schema.label]),
        "yes": listed(schema.positive),
        "no": listed(schema.negative),
        "item": listed([schema.item or ""]),
        "text": listed(schema.text or ["text"] * (not schema.feature)),
        "features": listed(schema.feature) or f"features.*{others}",
        "left out": listed(schema.ignore),
    }


def _search_log(schema: Schema) -> dict[str, str]:
    own = listed(schema.feature) or "features or object_detail"
    searcher = "user_id, else client_id, else session_id"
    return {
        "teacher": searcher if schema.teacher == "teacher" else listed([schema.teacher]),
        "yes": listed(schema.positive or POSITIVE_ACTIONS),
        "no": f"any other result of {listed(schema.negative or SHOWN_ACTIONS)} or of a hit list",
        "features": f"an impression's {own}, else the query crossed with the result",
        "left out": listed(schema.ignore),
    }
