"""Keep people's text as text, in terminals and in spreadsheets."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)*|[.,]\d+)([eE][+-]?\d+)?\s*")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Return one line in which nothing can steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _escaped(c) for c in text)


def csv_cell(text: str) -> str:
    """Return a cell that a spreadsheet will not run as a formula, nor a terminal obey."""
    if not text.isprintable():
        text = _CONTROL.sub(lambda match: _escaped(match[0]), text)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        return "'" + text
    return text


def quoted(value: object, limit: int = 60) -> str:
    """Return a value as a message should show it: short, and safe to print."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def listed(names: list[str], limit: int = 12) -> str:
    """Return the first few names, and how many more there are."""
    shown = ", ".join(printable(name[:60]) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def _escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()
