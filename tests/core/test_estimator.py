import copy
import math
import pickle
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import checks, datasets, evaluate, linear_model, metrics, multiclass, preprocessing

from stream_svm import StreamSVM
from stream_svm.simulation.baselines import PLAIN, error, fit
from stream_svm.simulation.data import make_dataset
from stream_svm.simulation.feeds import simulate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*without a teacher")
quick = settings(max_examples=8, deadline=None, derandomize=True)
TEST = make_dataset(1500, seed=99)
attacks = st.sampled_from(["flip", "fresh-names", "sleepers", "drift", "zipf"])
options = st.fixed_dictionaries(
    {
        "window": st.sampled_from([60, 300, 100_000]),
        "max_teachers": st.sampled_from([5, 1000]),
        "quarantine": st.booleans(),
    }
)


def fingerprint(model):
    return model.predict_proba_many(TEST.X[:50]).tolist(), model.teachers()


def learn(model, feed, rows):
    model.learn_many(feed.data.X[rows], feed.y[rows], teacher=feed.ids[rows])


def numbered(row):
    return dict(zip(row.indices.tolist(), row.data.tolist(), strict=True))


def test_passes_rivers_checks():
    checks.check_estimator(StreamSVM())


@quick
@given(attacks, options, st.lists(st.integers(0, 700), max_size=4))
def test_batches_equal_the_loop(attack, options, cuts):
    feed = simulate(attack, labels=700, teachers=8)
    looped, batched = StreamSVM(**options), StreamSVM(**options)
    for i, teacher in enumerate(feed.ids):
        looped.learn_one(numbered(feed.data.X[[i]]), feed.y[i], teacher=teacher)
    cuts = [0, *sorted(cuts), 700]
    for rows in map(slice, cuts, cuts[1:], strict=False):
        learn(batched, feed, rows)
    assert fingerprint(looped) == fingerprint(batched)


@quick
@given(attacks, options, st.integers(0, 900))
def test_saving_mid_stream_changes_nothing(tmp_path_factory, attack, options, cut):
    feed, path = simulate(attack, labels=900, teachers=8), tmp_path_factory.mktemp("m") / "model"
    model = StreamSVM(**options, class_weight={True: 2})
    learn(model, feed, slice(cut))
    model.save(path)
    twins = [StreamSVM.load(path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    for each in model, *twins:
        learn(each, feed, slice(cut, None))
    assert [fingerprint(twin) for twin in twins] == [fingerprint(model)] * 3
    assert twins[0]._get_params() == model._get_params()


@quick
@given(attacks, options, st.sampled_from([None, 0.05, 1]))
def test_budgets_hold_after_each_solve(attack, options, epsilon):
    feed = simulate(attack, labels=600, teachers=8)
    model = StreamSVM(**options, epsilon=epsilon, resolve_every=7)
    for start in range(0, 595, 35):
        learn(model, feed, slice(start, start + 35))
        if model._learner.unreviewed:
            model.resolve()
        assert all(teacher.dual_mass <= teacher.budget + 1e-6 for teacher in model.teachers())


def test_the_budget_holds_back_a_liar_and_its_absence_does_not():
    feed = simulate("flip", labels=3000, teachers=10, evil_share=0.3)
    paper = fit(feed, quarantine=False)
    used = {t.id: t.dual_mass / t.budget for t in paper.teachers()}
    assert [used[name] for name in feed.liars] == pytest.approx([1, 1, 1], abs=0.01)
    assert error(paper, TEST) < error(fit(feed, **PLAIN), TEST) - 0.01


def test_every_kind_of_table_gives_the_model_of_its_dicts():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 90, 300), "pay": rng.normal(5e4, 1e4, 300)})
    frame.loc[::7, "pay"] = np.nan
    frame.index += 10
    y, teacher = frame["age"] > 50, pd.Series([17, None, 3] * 100)
    for table in frame, frame.convert_dtypes(), frame.assign(town=["a", "b", None] * 100):
        looped, batched = StreamSVM(), StreamSVM()
        dicts = [{k: v for k, v in row.items() if pd.notna(v)} for row in table.to_dict("records")]
        for x, label, name in zip(dicts, y, ["17", None, 3] * 100, strict=True):
            looped.learn_one(x, label, teacher=name)
        batched.learn_many(table, y, teacher=teacher)
        many = batched.predict_proba_many(table)
        assert looped.teachers() == batched.teachers()
        assert many[True].tolist() == pytest.approx([looped.predict_proba_one(x)[1] for x in dicts])
        assert batched.predict_many(table).equals(many[True].rename(None) > 0.5)


def test_arrays_and_sparse_matrices_agree():
    feed = simulate("flip", labels=300)
    dense = StreamSVM()
    dense.learn_many(feed.data.X.toarray(), np.where(feed.y, 1, 0), teacher=feed.ids)
    dense.resolve()
    assert fingerprint(dense) == fingerprint(fit(feed))


@pytest.mark.parametrize(
    "spelling",
    [
        {17: 2, "brand": "acme", "gone": None, "blank": "", "nothing": 0},
        {np.int64(17): np.float32(2), "brand": ["acme"], "gone": pd.NA},
        {"17": Decimal(2), "brand=acme": np.True_},
        {"17": 2, "brand": "acme"} | dict.fromkeys(range(100, 3000), 1),  # wide, and unknown
        Counter(["17", "17", "brand=acme"]),
    ],
)
def test_spellings_of_one_row_predict_alike(spelling):
    model, plain = StreamSVM(), {"17": 2.0, "brand=acme": 1.0}
    model.learn_one(plain, True)
    model.learn_one({"other": 1}, False)
    assert model.predict_proba_one(spelling) == model.predict_proba_one(plain)
    assert model.predict_proba_one(plain) != model.predict_proba_one({})


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.learn_one({"new": 1, "a": math.nan}, 1, "new"), "'a' is nan"),
        (lambda m: m.learn_one({"a": -math.inf}, 1), "'a' is -inf"),
        (lambda m: m.learn_one({"a": object()}, 1), "'a' is a object"),
        (lambda m: m.learn_one(nested(50), 1), "nested"),
        (lambda m: m.learn_one(dict.fromkeys(range(200_001), 1), 1), "at most 200,000"),
        (lambda m: m.learn_one([1, 2], 1), "must be a dict"),
        (lambda m: m.learn_one({"a": 1}, "", "new"), "not ''"),
        (lambda m: m.learn_one({"a": 1}, None), "not None"),
        (lambda m: m.learn_one({"a": 1}, 1, ["new"]), "string or an integer"),
        (lambda m: m.learn_one({"a": 1}, 1, "x" * 1001), "at most 1,000"),
        (lambda m: m.learn_many([[1], [math.nan]], [1, 0], "new"), "Row 1"),
        (lambda m: m.learn_many([[1], [2]], [1, 0.5], "new"), "not 0.5"),
        (lambda m: m.learn_many([[1]] * 129, range(129), "new"), "the limit is 128"),
        (lambda m: m.know("a", None), "not None"),
        (lambda m: m.know(None, "new"), "needs an item"),
        (lambda m: m.learn_many([[1], [2]], [1, 0], ["new"]), "1 teachers"),
        (lambda m: m.learn_many([1, 2], [1, 0]), "2-d"),
        (lambda m: m.predict_one({"a": math.nan}), "'a' is nan"),
    ],
)
def test_bad_input_leaves_the_model_as_it_was(call, message):
    model = fit(simulate("flip", labels=50))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        call(model)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "setting",
    [{"C": 0}, {"epsilon": -1}, {"window": 0}, {"window": 1.5}, {"class_weight": "even"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} must be"):
        StreamSVM(**setting)


values = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False), st.integers(), st.text(), st.none()
)
weights = st.just(1) | st.sampled_from([1e-45, 1e-30, 1e12]) | st.floats(0, 1e12)
names = st.sampled_from(["a", "b", 3, -1, "\ud800", "é", ("n", "gram")])


@settings(quick, max_examples=60)
@given(
    st.lists(st.tuples(st.dictionaries(names, values), st.booleans(), st.integers(0, 4), weights))
)
def test_any_finite_record_leaves_probabilities_sound(labels):
    model = StreamSVM(window=10)
    for x, y, teacher, w in labels * 4:
        model.learn_one(x, y, teacher, w=w)
        assert 0 <= model.predict_proba_one(x)[True] <= 1
    assert all(math.isfinite(teacher.dual_mass) for teacher in model.teachers())
    assert pickle.loads(pickle.dumps(model)).teachers() == model.teachers()  # it passes the checks


@pytest.mark.parametrize("position", [0, 2000])
def test_raw_columns_need_no_scaling_even_beside_a_wild_value(position):
    rng = np.random.default_rng(0)
    standard = rng.normal(size=(5000, 3))
    X, y = standard * [3, 4e4, 1e-4] + [2020, 6e4, 1e-3], standard.sum(axis=1) > 0
    X[position, 1] = 1e30
    model = StreamSVM()
    model.learn_many(X[:4000], y[:4000])
    assert np.mean(model.predict_many(X[4000:]) != y[4000:]) < 0.02


def test_probabilities_are_calibrated():
    p = fit(simulate("flip", labels=6000)).predict_proba_many(TEST.X)[:, 1]
    tenths = np.minimum(p * 10, 9).astype(int)
    assert np.abs(np.bincount(tenths, p - TEST.y)).sum() / len(p) < 0.03


def test_the_anchor_remembers_what_left_the_window():
    feed = simulate("clean", labels=6000)
    forgetful, remembering = (fit(feed, window=300, half_life=life) for life in (0, 3000))
    assert error(remembering, TEST) < error(forgetful, TEST) - 0.03


def test_memory_levels_off_under_endless_new_teachers():
    feed, sizes = simulate("five-each", labels=1000), []
    model = StreamSVM(window=500, max_teachers=50)
    for lap in range(12):
        model.learn_many(feed.data.X, feed.y, teacher=feed.teacher + 1000 * lap)
        sizes.append(len(pickle.dumps(model)))
        assert len(model.teachers()) == 50
    assert max(sizes[6:]) < 1.1 * max(sizes[:6])


def test_river_passes_the_teacher_through_a_pipeline():
    feed = simulate("flip", labels=2500, teachers=10, evil_share=0.2)
    stream = [(r["features"], r["label"] == 1, {"teacher": r["teacher"]}) for r in feed.records()]
    pipeline = preprocessing.MaxAbsScaler() | StreamSVM()
    evaluate.progressive_val_score(stream, pipeline, metrics.Accuracy())
    assert {teacher.id for teacher in pipeline["StreamSVM"].suspects()} == feed.liars


def test_one_vs_rest():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    model, y = multiclass.OneVsRestClassifier(StreamSVM()), X.idxmax(axis=1)
    model.learn_many(X, y, teacher=np.arange(600) % 4)
    model.learn_one({"a": 1}, "a", teacher=9)
    assert (model.predict_many(X) == y).mean() > 0.9
    assert len(model.classifiers["b"].teachers()) == 5


@pytest.mark.parametrize("dataset", [datasets.Bananas(), datasets.Phishing()], ids=["ban", "phish"])
def test_as_accurate_as_rivers_scaled_logistic_regression(dataset):
    peer = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    ours, theirs = (
        evaluate.progressive_val_score(dataset, model, metrics.Accuracy()).get()
        for model in (StreamSVM(), peer)
    )
    assert ours >= theirs


def test_threads_that_share_a_model_lose_no_label():
    feed, model = simulate("flip", labels=20_000), StreamSVM()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: learn(model, feed, slice(i, i + 500)), range(0, 20_000, 500)))
    assert sum(teacher.labels for teacher in model.teachers()) == 20_000


def test_warns_once_when_teachers_are_missing():
    model = StreamSVM()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for i in range(5000):
            model.learn_one({"a": i % 2}, i % 2)
    assert ["without a teacher" in str(warning.message) for warning in caught] == [True]
