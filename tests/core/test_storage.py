import json

import numpy as np
import pytest

from stream_svm import StreamSVM
from stream_svm.learner import Learner
from stream_svm.settings import Settings
from stream_svm.simulation.baselines import fit
from stream_svm.simulation.feeds import simulate
from stream_svm.state import State
from stream_svm.storage.archive import read_arrays, write_arrays


@pytest.fixture
def saved(tmp_path):
    fit(simulate("flip", labels=200)).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty"])
def test_damage_is_noticed(saved, damage):
    data = bytearray(saved.read_bytes())
    data[len(data) // 2] ^= 1
    saved.write_bytes({"cut": data[:1000], "flipped": data, "empty": b""}[damage])
    with pytest.raises(ValueError, match="damaged or is not a saved model"):
        StreamSVM.load(saved)


def test_a_later_format_asks_for_an_upgrade(saved):
    arrays = read_arrays(saved)
    about = json.loads(arrays["learner"].tobytes()) | {"format": 99}
    write_arrays(saved, arrays | {"learner": np.frombuffer(json.dumps(about).encode(), np.uint8)})
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        StreamSVM.load(saved)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("window.slots", 10**9),
        ("window.values", np.nan),
        ("window.rows.stop", 4000),
        ("window.rows.teacher", 50),
        ("window.rows.bin", 324),
        ("window.rows.c", 2),
        ("window.rows.side", 2),
        ("window.rows.item", 1),
        ("items.known", 3),
        ("window.rows.item", -1),
        ("window.heads.truth_since", -1),
        ("window.heads.entries", 10**9),
        ("model.indices", -1),
        ("model.features.column", 10**6),
        ("model.features.scale", np.nan),
        ("model.heads.columns", -1),
        ("beliefs.teachers.tolerance", 5),
        ("beliefs.teachers.fold", -1),
        ("beliefs.heads.tolerance", 99),
        ("beliefs.heads.bin_scale", np.nan),
    ],
)
def test_arrays_that_point_out_of_bounds_are_refused(saved, name, value):
    arrays = read_arrays(saved)
    arrays[name][0] = value
    write_arrays(saved, arrays)
    with pytest.raises(ValueError, match=r"do not agree|NaN"):
        StreamSVM.load(saved)


def test_a_missing_or_misshapen_part_is_refused(saved):
    arrays = read_arrays(saved)
    about = json.loads(arrays["learner"].tobytes())
    more_ids = json.dumps(about | {"ids": [*about["ids"], "extra"]}).encode()
    for name, array in arrays.items():
        rest = {other: arrays[other] for other in arrays if other != name}
        for damaged in rest, rest | {name: np.stack([array, array])}:
            write_arrays(saved, damaged)
            with pytest.raises(ValueError, match=r"model|Extra data"):
                StreamSVM.load(saved)
    write_arrays(saved, arrays | {"learner": np.frombuffer(more_ids, np.uint8)})
    with pytest.raises(ValueError, match="teachers"):
        StreamSVM.load(saved)


def test_a_failed_save_keeps_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        write_arrays(saved, {"objects": np.array([{}])})
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_every_field_in_memory_is_stored_or_worked_out_again():
    names = set()
    for owner, part in State.blank()._asdict().items():
        for name, array in part._asdict().items():
            fields = array.dtype.names
            names |= (
                {f"{owner}.{name}.{field}" for field in fields} if fields else {f"{owner}.{name}"}
            )
    stored = set(Learner(Settings()).to_arrays())
    assert names - stored == {"model.slot_of", "model.features.entry", "window.met"}
