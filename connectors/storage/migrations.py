"""Brings the service's part of an earlier release's checkpoint into today's format."""

import json
from typing import Any

import numpy as np

from stream_svm._native.arrays import Array


def from_version_1(plain: dict[str, Any], join: bytes, arrays: dict[str, Array]) -> dict[str, Any]:
    """Return the new header. Adds to `arrays`, and takes out what --ignore named."""
    schema, names = plain["schema"], plain["numeric_names"]
    if schema.get("ignore") and not join:  # an excerpt was the start of the whole record
        arrays["notes"]["excerpt"] = arrays["exhibits"]["note"]["excerpt"] = b""
    arrays["catalog"] = np.zeros(0, np.uint8)
    vocabulary = {"numbers": dict.fromkeys(names), "characters": sum(map(len, names))}
    vocabulary["labels"] = int(arrays["heads"]["labels"][0])
    if join:  # numeric names show that results had features, but not how many of them did
        counts = json.loads(join).get("counts", {})
        impressions = counts.get("impressions", 0)
        by_id = not names or any(name.endswith("hit list") for name in counts)
        vocabulary |= {
            "by_features": impressions if names else min(impressions, 1),
            "by_id": int(by_id),
        }
    cursor = {
        key: _mark(value) if key.startswith("file:") else value
        for key, value in plain["cursor"].items()
    }
    return plain | {"vocabulary": vocabulary, "cursor": cursor, "exported": 0}


def _mark(mark: dict[str, Any]) -> dict[str, Any]:
    """The fingerprints were the checksums of a file's first and last records, with no lines."""
    return mark | {"fingerprints": {"sample": [[checksum, 0] for checksum in mark["witnesses"]]}}
