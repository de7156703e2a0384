"""Why a record is rejected."""

from typing import NamedTuple

from ..feed import Reject

MAX_RECORD_BYTES = 16 * 2**20
_KEPT_BYTES = 2**16

REASONS = (
    "bad_feature",
    "bad_number",
    "bad_record",
    "bad_row",
    "bad_teacher",
    "bad_timestamp",
    "binary_format",
    "damaged_batch",
    "invalid_utf8",
    "no_label",
    "not_finite",
    "not_json",
    "orphan_action",
    "tombstone",
    "too_deep",
    "too_large",
    "unknown_label",
)


class Problem(NamedTuple):
    reason: str  # one of REASONS
    detail: str  # the cause and, where there is one, the remedy

    def at(self, origin: str, position: int, payload: bytes | None) -> Reject:
        return Reject(origin, position, self.reason, self.detail, (payload or b"")[:_KEPT_BYTES])


TOO_LARGE = Problem("too_large", f"the record is over the limit of {MAX_RECORD_BYTES >> 20} MiB")
TOO_DEEP = Problem("too_deep", "the record is nested too deeply")
INVALID_UTF8 = Problem("invalid_utf8", "the record is not UTF-8; save the file as UTF-8")
