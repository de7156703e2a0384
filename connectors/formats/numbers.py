"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

DecimalMark = Literal[".", ","]

_MISSING = frozenset(("", "-", "?", "na", "n/a", "#n/a", "null", "none", "\\n"))
_GROUPED = {
    ".": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?([eE][+-]?\d+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def parse_number(cell: str, mark: DecimalMark = ".") -> float | None:
    """Return the number, or None for a missing one. Raise ValueError for anything else.

    >>> parse_number("1,234.5"), parse_number("1.234,5", ","), parse_number("n/a")
    (1234.5, 1234.5, None)
    """
    text = _plain(cell)
    if text.lower() in _MISSING:
        return None
    if _GROUPED[mark].fullmatch(text):
        text = text.translate(_TO_PLAIN[mark])
    return float(text)


def decimal_mark(cells: Iterable[str], separator: str) -> DecimalMark:
    """Return the mark that more cells prove. Failing that, semicolons go with a decimal comma."""
    lead = 0
    seen_comma = False
    for text in (_plain(cell) for cell in cells if len(cell) < 30 and ("," in cell or "." in cell)):
        as_point, as_comma = (bool(_GROUPED[mark].fullmatch(text)) for mark in ".,")
        lead += as_comma - as_point
        seen_comma |= as_comma and "," in text
    return "," if lead > 0 or (lead == 0 and seen_comma and separator == ";") else "."


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
