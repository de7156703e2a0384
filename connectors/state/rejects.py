"""The file of records that could not be learned, one JSON object to a line."""

import json
import os
from contextlib import suppress
from pathlib import Path

from ..feed import Reject, UserError

FILE_NAME = "rejects.jsonl"
MAX_HELD_BYTES = 64 << 20  # in memory, while the disk is full


class RejectsFile:
    """Opened anew for each write, so that an operator may move or empty it at any time."""

    def __init__(self, folder: Path, saved_bytes: int) -> None:
        self.path = folder / FILE_NAME
        self._held = bytearray()
        if self._size() > saved_bytes:  # what follows the checkpoint will be read again
            os.truncate(self.path, saved_bytes)

    def append(self, rejects: list[Reject]) -> None:
        self._held += "".join(map(_line, rejects)).encode()
        with suppress(OSError):  # the next checkpoint tries again, and reports it
            self._write()

    def check_room(self) -> None:
        if len(self._held) > MAX_HELD_BYTES:
            raise UserError(
                f"Cannot write {self.path}. Make room, and run again to go on from the last "
                "checkpoint."
            )

    def sync(self) -> int:
        """Make the file durable, and return its length."""
        if self._held:
            self._write()
        if size := self._size():
            with self.path.open("ab") as file:
                os.fsync(file.fileno())
        return size

    def _write(self) -> None:
        with self.path.open("ab", buffering=0) as file:
            while self._held:
                del self._held[: file.write(self._held)]

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0


def _line(reject: Reject) -> str:
    entry = {
        "source": reject.origin,
        "position": reject.position,
        "reason": reject.reason,
        "detail": reject.detail,
        "record": reject.payload.rstrip(b"\r\n").decode(errors="backslashreplace"),
    }
    return json.dumps(entry) + "\n"  # ASCII, so that `cat` cannot steer a terminal
