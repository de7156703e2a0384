"""Format 2: a learner as a JSON header and plain arrays, one for each field.

The tables below are the format. They name their own types, so a change in memory is no change on
disk. What they leave out is worked out again on loading.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._native.arrays import Array, aligned_zeros
from ..data.classes import Classes
from ..state import Memory, State
from ..trust.evidence import Evidence
from ..window.anchor import Past
from ..window.items import Items
from ..window.pairs import remember_pairs
from . import migrations
from .checks import check

FORMAT = 2

# For each array of records in the state, its stored fields by type.
RECORDS = {
    "model.heads": {"i8": "features columns", "f8": "unit slope offset"},
    "model.features": {"f4": "scale", "f8": "centre", "i4": "column"},
    "model.weights": {"f4": "w served steps"},
    "budgets.heads": {"f8": "C epsilon class_weight smoothing"},
    "budgets.everyone": {"f8": "U A r2", "i4": "labels support_vectors"},
    "budgets.accounts": {"f8": "U A r2", "i4": "labels support_vectors"},
    "window.heads": {"i8": "labels class_labels rows entries truth_since reversals reversed_at"},
    "window.rows": {
        "i8": "stop mark",
        "f8": "u",
        "f4": "trust honesty forecast weight",
        "i4": "tag item query search teacher",
        "i2": "bin c likeliest",
        "i1": "side predicted",
    },
    "window.notes": {"i4": "origin", "i8": "position", "S116": "excerpt"},
    "schedule.heads": {
        "i8": "reviewed_at review_at interval patience most_entries",
        "f8": "usual_error surge suspect_mass",
    },
    "beliefs.heads": {
        "i8": "teachers can_judge undecided is_crowd tolerance",
        "f8": "ordinary click_rate busy dissent most_dissent bin_scale bin_offset",
        "f4": "likelihood tilt newcomer",
    },
    "beliefs.teachers": {
        "i8": "labels positives last_seen",
        "f4": "accuracy",
        "i2": "fold ruling tolerance pattern",
        "?": "named is_pooled has_origin",
    },
    "past.weights": {"f4": "anchor stiffness solved"},
    "past.credits": {"i4": "teacher slot plane", "f4": "anchor stiffness"},
    "past.labels": {"i4": "teacher item query", "i1": "c"},
    "evidence.kept": {
        "i8": "number position",
        "i4": "teacher origin",
        "i2": "c",
        "f4": "doubt",
        "S116": "excerpt",
    },
}
PLAIN = {
    "model.indices": "i4",
    "window.slots": "i4",
    "window.values": "f8",
    "window.duals": "f8",
    "items.known": "i2",
    "items.opinions": "f4",
    "beliefs.current": "f4",
    "beliefs.origin": "f4",
    "beliefs.judges": "f4",
}
# These have a last axis by plane.
BY_PLANE = "model.weights", "window.duals", "beliefs.judges", "past.weights", "items.opinions"

type Header = dict[str, Any]


def pack(header: Header, state: State, memory: Memory) -> dict[str, Array]:
    """Return the arrays to store. Most are views, so store them before learning more."""
    header = header | {"format": FORMAT, "classes": memory.classes.names}
    header |= {"items": memory.items.ids(), "origins": list(memory.evidence.origins)}
    text = json.dumps(header, default=lambda number: number.item())
    stored, held = {"learner": np.frombuffer(text.encode(), np.uint8)}, _by_name(state, memory)
    stored |= {name: np.asarray(held[name], kind) for name, kind in PLAIN.items()}
    for name in RECORDS:
        for field, kind in _fields(name).items():
            stored[f"{name}.{field}"] = np.asarray(held[name][field], kind)
    return stored


def unpack(stored: Mapping[str, Array]) -> tuple[Header, State, Memory]:
    """Return what `pack` was given, in any release. Raises ValueError or KeyError if it cannot."""
    if "learner" not in stored:
        raise ValueError("This archive holds no stream-svm model.")
    header = json.loads(stored["learner"].tobytes())
    if header["format"] == 1:
        header, stored = migrations.from_format_1(header, stored)
    elif header["format"] != FORMAT:
        raise ValueError(
            f"The model is in format {header['format']}, and this version reads up to {FORMAT}. "
            "Upgrade stream-svm."
        )
    blank = State.blank()
    held = _by_name(blank, Memory())
    for name, kind in PLAIN.items():
        held[name] = _room_for(stored[name], held[name], name)
        _fill(held[name], stored, name, kind)
    for name in RECORDS:
        fields = _fields(name)
        held[name] = _room_for(stored[f"{name}.{min(fields)}"], held[name], name)
        for field, kind in fields.items():
            _fill(held[name][field], stored, f"{name}.{field}", kind)
    state = State._make(
        type(part)._make(held[f"{owner}.{name}"] for name in part._fields)
        for owner, part in blank._asdict().items()
    )
    past = Past(**{name: held[f"past.{name}"] for name in vars(Past())})
    items = Items(header["items"], held["items.known"], held["items.opinions"])
    evidence = Evidence(header["origins"], held["evidence.kept"])
    memory = Memory(Classes(header["classes"]), past, items, evidence)
    check(state, memory, header)
    remember_pairs(state.window, past.labels)
    state.model.rebuild_slots()
    return header, state, memory


def _by_name(state: State, memory: Memory) -> dict[str, Array]:
    parts = {owner: part._asdict() for owner, part in state.used()._asdict().items()}
    parts |= {"past": vars(memory.past), "evidence": {"kept": memory.evidence.kept}}
    parts["items"] = {"known": memory.items.answers(), "opinions": memory.items.opinions}
    return {f"{owner}.{name}": array for owner in parts for name, array in parts[owner].items()}


def _room_for(stored: Array, blank: Array, name: str) -> Array:
    if name in BY_PLANE:
        blank = np.zeros((0, *blank.shape[1:-1], stored.shape[-1]), blank.dtype)
    return aligned_zeros(len(stored), blank)


def _fields(name: str) -> dict[str, str]:
    return {field: kind for kind, fields in RECORDS[name].items() for field in fields.split()}


def _fill(target: Array, stored: Mapping[str, Array], name: str, kind: str) -> None:
    array = stored[name]
    if array.dtype != kind or array.shape != target.shape:
        raise ValueError(f"The model's {name} has an unknown layout.")
    if array.dtype.kind == "f" and np.isnan(array.min(initial=0)):
        raise ValueError(f"The model's {name} holds NaN.")
    target[:] = array
