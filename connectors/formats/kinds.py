"""Tell from its cells whether a column holds numbers, categories, text or dates."""

import re
from collections import Counter

from .numbers import DecimalMark, parse_number
from .schema import Kind

_NUMBER_SHARE = 0.95  # the few cells that are not numbers then get their rows rejected
_MANY = 100
_NAMES_AN_ID = re.compile(r"(?i:(^|[\W_])(id|zip|zipcode|postcode|code|sku))$|[a-z]I[dD]$")
_LEADING_ZERO = re.compile(r"0\d+")
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d? [A-Z][a-z]{2} \d{4})([ T]\d.*)?"
)


def kind_of(name: str, cells: Counter[str], mark: DecimalMark) -> Kind | None:
    """Return None for a column with nothing in it."""
    numbers, others = Counter[str](), Counter[str]()
    for cell, count in cells.items():
        try:
            if parse_number(cell, mark) is not None:
                numbers[cell.strip()] += count
        except ValueError:
            others[cell.strip()] += count
    if not (numbers or others):
        return None
    if numbers.total() >= _NUMBER_SHARE * (numbers.total() + others.total()):
        is_code = _NAMES_AN_ID.search(name) or any(map(_LEADING_ZERO.fullmatch, numbers))
        return "category" if is_code else "number"
    if all(map(_DATE.fullmatch, others)):
        return "date"
    return "text" if _is_prose(list(others)) else "category"


def _is_prose(cells: list[str]) -> bool:
    words = sum(len(cell.split()) for cell in cells) / len(cells)
    size = sum(len(cell.encode(errors="replace")) for cell in cells) / len(cells)
    unspaced = size >= 20 and not all(map(str.isascii, cells))  # as Chinese and Japanese are
    return words >= 5 or (len(cells) > _MANY and (words >= 2 or unspaced))
