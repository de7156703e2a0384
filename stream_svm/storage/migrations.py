"""Brings a learner that an earlier release stored into today's format."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._native.arrays import Array

_RENAMED = {
    "backing": "honesty",
    "contested": "undecided",
    "standard": "tolerance",
    "tainted": "suspect_mass",
}
# Arrays that start as zeros: their type, and the old array whose length they have, if any.
_ZEROS = {
    f"{owner}.{name}": (kind, like)
    for owner, names, kind, like in (
        ("window.rows", "tag item query search", "i4", "rows"),
        ("window.heads", "reversals reversed_at", "i8", "heads"),
        ("budgets.heads", "smoothing", "f8", "heads"),
        ("beliefs.heads", "click_rate busy", "f8", "heads"),
        ("beliefs.heads", "is_crowd", "i8", "heads"),
        ("beliefs.teachers", "accuracy", "f4", "teachers"),
        ("beliefs.teachers", "pattern", "i2", "teachers"),
        ("beliefs.teachers", "is_pooled", "?", "teachers"),
        ("past.credits", "teacher slot plane", "i4", None),
        ("past.credits", "anchor stiffness", "f4", None),
        ("past.labels", "teacher item query", "i4", None),
        ("past.labels", "c", "i1", None),
    )
    for name in names.split()
}


def from_format_1(
    header: dict[str, Any], old: Mapping[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Format 1 stored records as they lay in memory, with one head for the whole learner.

    It had float32 values, two classes, and no zeros, weights, tags, items or counts by class.
    """
    heads, features, rows, teachers = (old[n] for n in ("heads", "features", "rows", "teachers"))
    owners = "model", "budgets", "window", "schedule", "beliefs"
    new = {
        f"{name}.{_RENAMED.get(field, field)}": records[field]
        for name, records in (
            *((f"{owner}.heads", heads) for owner in owners),
            ("model.features", features),
            ("budgets.everyone", heads["everyone"]),
            ("budgets.accounts", old["accounts"]),
            ("window.rows", rows),
            ("window.notes", old["notes"]),
            ("beliefs.teachers", teachers),
            ("evidence.kept", old["exhibits"]),
            ("evidence.kept", old["exhibits"]["note"]),
        )
        for field in records.dtype.names or ()
    }
    centred = features["centre"] != 0
    # The window speaks for the labels that have left it.
    positives = np.ceil(np.sum(rows["c"] == 1) * heads["labels"] / max(len(rows), 1)).astype("i8")
    given = (np.bincount(rows["teacher"], w, len(teachers)) for w in (rows["c"], None))
    yes_rates = (next(given) + positives / max(heads["labels"][0], 1)) / (next(given) + 1)
    more_bins = (0, 0), (0, 0), (0, 292), (0, 0)
    for name, (kind, like) in _ZEROS.items():
        new[name] = np.zeros(len(old[like]) if like else 0, kind)
    by_plane = {f"model.weights.{name}": features[name] for name in ("w", "served", "steps")} | {
        "past.weights.anchor": features["anchor"],
        "past.weights.stiffness": np.zeros(len(features), "f4"),
        "past.weights.solved": features["w"],
        "window.duals": rows["a"],
        "beliefs.judges": features["judges"],
        "items.opinions": np.zeros(0, "f4"),
    }
    new |= {name: array[..., None] for name, array in by_plane.items()}
    more_classes, counts = (
        ((0, 0), (0, 126)),
        np.column_stack([heads["labels"] - positives, positives]),
    )
    classes = ["", 1] if heads["labels"][0] else [None, None]  # no was 0 or -1
    return header | {"classes": classes, "items": [], "resolved_teachers": 0}, new | {
        "beliefs.heads.tilt": np.ones((1, 8), "f4"),
        "beliefs.heads.ordinary": np.ones(1),
        "items.known": np.zeros(1, "i2"),
        "budgets.heads.class_weight": np.pad(
            heads["class_weight"], more_classes, constant_values=1
        ),
        "window.rows.side": rows["c"].astype("i1"),
        "window.rows.predicted": (rows["score"] > 0).astype("i1"),
        "window.rows.likeliest": np.full(len(rows), -1, "i2"),
        "model.heads.columns": centred.sum(dtype="i8", keepdims=True),
        "model.features.column": (np.cumsum(centred) * centred).astype("i4"),
        "model.features.centre": features["centre"].astype("f8"),
        "model.indices": features["index"],
        "window.heads.class_labels": np.pad(counts, more_classes),
        "window.rows.weight": np.ones(len(rows), "f4"),
        "window.rows.forecast": (heads["slope"] * rows["score"] + heads["offset"]).astype("f4"),
        "window.slots": old["slots"],
        "window.values": old["values"].astype("f8"),
        "beliefs.teachers.positives": np.rint(teachers["labels"] * yes_rates).astype("i8"),
        # It had one level of keenness, and no evidence in the other bins.
        "beliefs.heads.likelihood": np.pad(heads["likelihood"], more_bins, constant_values=1),
        "beliefs.current": teachers["beliefs"],
        "beliefs.origin": teachers["origin"],
    }
