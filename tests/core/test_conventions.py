"""What a user of river expects of a classifier."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from river import compose, evaluate, metrics, preprocessing
from river.utils import VectorDict

from stream_svm import StreamSVM

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*without a teacher")
X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
DICTS, Y = X.to_dict("records"), (X["a"] > 0).to_numpy()


def chances(model):
    return model.predict_proba_many(X).to_numpy().tolist()


def taught(y=Y, **settings):
    model = StreamSVM(**settings)
    model.learn_many(X, y)
    return model


def test_predictions_are_the_labels_as_given(tmp_path):
    model, y = StreamSVM(), np.where(Y, 1, -1)
    stream = zip(DICTS, y.tolist(), strict=True)
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.95
    model.save(tmp_path / "model")
    for each in StreamSVM.load(tmp_path / "model"), taught(y):
        assert [each.predict_one({"a": a}) for a in (-1, 1)] == [-1, 1]
        assert list(each.predict_proba_one({})) == list(each.predict_proba_many(X)) == [-1, 1]
        assert np.mean(each.predict_many(X) == y) > 0.95


def test_labels_of_0_and_1_still_give_a_mask():
    assert taught(Y * 1).predict_many(X).dtype == bool


@pytest.mark.parametrize(("first", "second"), [(0, -1), (-1, 0), (-1.0, False)])
def test_two_ways_to_say_no_are_not_merged(first, second):
    model = StreamSVM()
    model.learn_many([[1], [2]], [1, first])
    model.learn_one({"a": 1}, second)
    assert sorted(model.predict_proba_one({})) == [-1, 0, 1]


def test_a_weight_counts_like_copies_and_passes_through_river():
    def stream(heavy):
        return [({"a": 1}, y, {"w": 3.0 if y == heavy else 1}) for y in [True, False] * 200]

    for heavy in True, False:
        pipeline = preprocessing.MaxAbsScaler() | StreamSVM()
        evaluate.progressive_val_score(stream(heavy), pipeline, metrics.Accuracy())
        pipeline["StreamSVM"].resolve()
        assert pipeline.predict_one({"a": 1}) is heavy


def test_weights_in_a_batch_equal_the_loop_and_zero_is_no_label():
    w = np.arange(600) % 3 * 0.7
    looped, batched, fewer = StreamSVM(), StreamSVM(), StreamSVM()
    for x, y, weight in zip(DICTS, Y, w, strict=True):
        looped.learn_one(x, y, w=weight)
    batched.learn_many(X, Y, w=pd.Series(w))
    fewer.learn_many(X[w > 0], Y[w > 0], w=w[w > 0])
    assert chances(looped) == chances(batched) == chances(fewer) != chances(taught())


@pytest.mark.parametrize("w", [-1, float("nan"), float("inf"), "2", None, [1, 2]])
def test_a_bad_weight_is_refused(w):
    with pytest.raises(ValueError, match=r"w must|weights"):
        StreamSVM().learn_one({"a": 1}, True, w=w)


def test_an_assigned_setting_takes_effect(tmp_path):
    early, late, mutated = StreamSVM(), taught(), taught()
    early.C = late.C = 0.001
    early.learn_many(X, Y)
    mutated.mutate({"C": 0.001})
    cloned = taught().clone({"C": 0.001}, include_attributes=True)
    assert chances(early) == chances(taught(C=0.001))
    assert chances(late) == chances(mutated) == chances(cloned)
    assert late.teachers()[0].dual_mass > 5 * taught().teachers()[0].dual_mass
    late.save(tmp_path / "model")
    assert StreamSVM.load(tmp_path / "model").C == late.clone().C == 0.001
    for name, value in ("C", -1), ("seed", 4):
        with pytest.raises(ValueError, match=name):
            setattr(late, name, value)
    assert (late.C, late.seed) == (0.001, 0)


@pytest.mark.parametrize("mapping", [VectorDict, pd.Series])
def test_any_mapping_is_a_dict(mapping):
    model = StreamSVM()
    for x, y in zip(DICTS, Y, strict=True):
        model.learn_one(mapping(x), y)
    assert chances(model) == chances(taught())
    assert model.predict_proba_one(mapping(DICTS[0])) == model.predict_proba_one(DICTS[0])


def test_text_goes_through_every_method():
    texts = pd.Series(np.where(X["b"] > 0, "Fine film", "dull film")).mask(X["a"] > 2)
    y, looped, batched = X["b"] > 0, compose.Select("a") | StreamSVM(), StreamSVM()
    for x, label, text in zip(DICTS, y, texts.to_numpy(object, na_value=None), strict=True):
        looped.learn_one(x, label, text=text)
    batched.learn_many(X[["a"]], y, text=texts)
    fine = looped.predict_proba_one({"a": None}, text="fine!")[True]
    assert batched.predict_proba_many(None, text=["fine!"])[0, 1] == pytest.approx(fine)
    assert [batched.predict_one({}, text=text) for text in ("FINE", "dull")] == [True, False]
    assert np.mean(batched.predict_many(X, text=texts) == y) > 0.97
    with pytest.raises(ValueError, match="must be a string"):
        batched.learn_one({}, True, text=5)
    with pytest.raises(ValueError, match="600 rows, but 1 texts"):
        batched.learn_many(X, y, text=["a"])


def test_predictions_are_sound_while_another_thread_learns():
    """A review rewrites scales and weights, and a prediction must not see it half done."""
    rng, answers = np.random.default_rng(0), set()
    wide = rng.normal(1e6, 1, size=(20_000, 20))
    y, probe, model = wide[:, 0] > 1e6, np.full((1, 20), 1e6), StreamSVM(window=300)
    probe[0, 0] += 2
    model.learn_many(wide[:1000], y[:1000])

    def learn():
        for start in range(1000, 20_000, 300):
            model.learn_many(wide[start : start + 300], y[start : start + 300])

    thread = threading.Thread(target=learn)
    thread.start()
    while thread.is_alive():
        copy = pickle.loads(pickle.dumps(model))
        answers |= {
            model.predict_one(dict(enumerate(probe[0]))),
            *model.predict_many(probe),
            *copy.predict_many(probe),
        }
    assert answers == {True}
