"""Text for people. Ids and records come from strangers, so they must not steer a terminal."""

import sys
from contextlib import suppress


def printable(text: str) -> str:
    r"""Escape control characters, direction marks and lone surrogates.

    >>> print(printable("zoë\x1b[2J\n"))
    zoë\x1b[2J\n
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def say(text: str) -> None:
    """Write one line to standard error, which keeps standard output for results."""
    with suppress(OSError):  # a log on a full disk must not stop the service
        print(printable(text), file=sys.stderr, flush=True)
