"""Many classes, several votes on an item, and known answers."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse

from stream_svm import StreamSVM


class Crowd(NamedTuple):
    truth: np.ndarray  # by item
    X: sparse.csr_array  # by item
    item: np.ndarray
    teacher: np.ndarray
    y: np.ndarray

    @property
    def right(self):
        return self.truth[self.item]


def crowd(classes=2, items=600, votes=5, teachers=20, accuracy=0.9, words=0, seed=0):
    """Each item has some `words`, of which half speak for its class."""
    rng = np.random.default_rng(seed)
    truth, item = rng.integers(classes, size=items), rng.permutation(np.arange(items).repeat(votes))
    seats = rng.random((items, teachers)).argsort(axis=1)[:, :votes]
    teacher = np.empty_like(item)
    teacher[np.argsort(item, kind="stable")] = seats.ravel()
    is_right = rng.random(len(item)) < np.broadcast_to(accuracy, teachers)[teacher]
    y = (truth[item] + ~is_right * rng.integers(1, classes, len(item))) % classes
    kinds = np.where(
        rng.random((items, words)) < 0.5, truth[:, None], rng.integers(classes, size=(items, words))
    )
    columns = kinds * 20 + rng.integers(20, size=kinds.shape)
    rows = np.arange(items).repeat(words)
    X = sparse.csr_array((np.ones(len(rows)), (rows, columns.ravel())), (items, classes * 20))
    return Crowd(truth, X, item, teacher, y)


def learn(crowd, y=None, model=None, **settings):
    model, y = model or StreamSVM(**settings), crowd.y if y is None else y
    model.learn_many(
        crowd.X[crowd.item] if crowd.X.nnz else None, y, teacher=crowd.teacher, item=crowd.item
    )
    model.resolve()
    return model


def named(model):
    return {int(teacher.id) for teacher in model.suspects()}


def items_right(model, crowd):
    return np.mean([item.label == crowd.truth[int(item.id)] for item in model.items()])


def error(model, classes):
    test = crowd(classes, 1000, words=10, seed=9)
    return np.mean(model.predict_many(test.X) != test.truth)


@pytest.mark.parametrize("classes", [3, 6])
def test_those_who_shift_every_answer_are_named_and_unlearned(classes):
    feed = crowd(classes, 3000, 1, 18, accuracy=1, words=10)
    shifts = feed.teacher < 6
    model = learn(feed, (feed.y + shifts) % classes)
    oracle = StreamSVM()
    oracle.learn_many(feed.X[feed.item[~shifts]], feed.y[~shifts], teacher=feed.teacher[~shifts])
    oracle.resolve()
    assert named(model) == set(range(6))
    assert error(model, classes) < error(oracle, classes) + 0.01
    for teacher in model.suspects():
        assert (teacher.reason, teacher.accuracy < 0.1) == ("contradicts", True)
        assert {(each.label - each.truth) % classes for each in teacher.confusions} == {1}


def test_reasons_tell_a_guesser_from_one_who_gives_one_answer():
    feed = crowd(4, accuracy=[0.25, *[0.9] * 19])
    model = learn(feed, np.where(feed.teacher == 1, 2, feed.y))
    assert {t.id: t.reason for t in model.suspects()} == {"0": "guesses", "1": "one_answer"}


def test_votes_alone_beat_their_majority_and_show_each_teachers_accuracy():
    accuracy = np.linspace(0.4, 0.95, 20)
    feed = crowd(3, 1500, accuracy=accuracy)
    model, counts = learn(feed), np.zeros((1500, 3))
    np.add.at(counts, (feed.item, feed.y), 1)
    assert items_right(model, feed) > np.mean(counts.argmax(axis=1) == feed.truth) + 0.03
    for teacher in model.teachers():
        assert teacher.accuracy == pytest.approx(accuracy[int(teacher.id)], abs=0.08)
    chances = [item.probability for item in model.items()]
    assert chances == sorted(chances)
    assert np.mean(chances) == pytest.approx(items_right(model, feed), abs=0.04)
    assert {item.votes for item in model.items()} == {5}


@pytest.mark.parametrize("said", ["aab", "abb", "abbc", "a"])
def test_with_nothing_else_to_go_on_the_majority_wins(said):
    model = StreamSVM()
    model.learn_many(None, list(said), teacher=list(range(len(said))), item="first")
    model.know("second", "z")
    assert [item.label for item in model.items()] == [max(said, key=said.count), "z"]


def test_features_settle_what_few_votes_cannot():
    with_words, without = (crowd(votes=2, accuracy=0.75, items=1500, words=n) for n in (10, 0))
    assert items_right(learn(with_words), with_words) > items_right(learn(without), without) + 0.1


def test_a_label_that_the_other_votes_contradict_teaches_little():
    feed = crowd(votes=5, accuracy=0.75, words=10)
    is_wrong = feed.y != feed.right
    u = learn(feed)._learner._state.window.labels["u"]
    assert u[is_wrong].mean() < u[~is_wrong].mean() / 4


def test_coin_tossers_are_found_among_many_from_sixty_votes_each():
    model = learn(crowd(items=6000, teachers=500, accuracy=[0.5] * 50 + [0.85] * 450))
    assert len(named(model) & set(range(50))) >= 40
    assert named(model) <= set(range(50))


def test_in_a_poor_crowd_the_ordinary_are_not_named():
    assert named(learn(crowd(5, 1500, 6, accuracy=[0.2] + [0.45] * 13 + [0.9] * 6))) == {0}


def test_votes_that_err_together_are_not_taken_at_their_word():
    feed = crowd(votes=9, items=1500)
    hard, easy = (crowd(votes=9, items=1500, accuracy=share).y for share in (0.5, 0.97))
    model = learn(feed, np.where(feed.item % 3 == 0, hard, easy))
    wrong = [item.probability for item in model.items() if item.label != feed.truth[int(item.id)]]
    assert np.median(wrong) < 0.8


def test_busy_teachers_who_share_a_blind_spot_do_not_set_the_truth():
    feed = crowd(items=2400, votes=8, teachers=8)
    truth = feed.truth * (np.arange(2400) % 2)
    y = np.where(feed.item % 2, feed.y, feed.y != feed.right)
    y = np.where((feed.item % 4 == 0) & (feed.teacher < 3), 1, y)
    assert items_right(learn(feed, y), feed._replace(truth=truth)) > 0.99


@pytest.mark.parametrize(("votes", "words"), [(1, 10), (5, 0)])
@pytest.mark.parametrize("is_late", [False, True])
def test_a_few_known_answers_outweigh_a_majority_that_flips(votes, words, is_late):
    feed = crowd(items=3000 // votes, votes=votes, accuracy=0.95, words=words)
    y, model = feed.y ^ (feed.teacher < 12), StreamSVM()
    if is_late:
        assert named(learn(feed, y, model)) == set(range(12, 20))
    for item in range(len(feed.truth) // 50):
        model.know(item, feed.truth[item])
    model.resolve() if is_late else learn(feed, y, model)
    assert named(model) == set(range(12))
    assert items_right(model, feed) > 0.9


def test_a_known_answer_settles_its_item_and_judges_those_who_labelled_it():
    feed, model = crowd(items=400, votes=1, teachers=5, accuracy=[0] + [1] * 4), StreamSVM()
    for item in range(200):
        model.know(item, feed.truth[item])
    assert named(learn(feed, model=model)) == {0}
    settled = [item for item in model.items() if int(item.id) < 200]
    assert [(i.label, i.probability) for i in settled] == [
        (feed.truth[int(i.id)], 1) for i in settled
    ]


def test_a_loop_a_batch_and_a_saved_model_agree_while_classes_arrive_and_the_window_slides():
    feed = crowd(5, 300, 3, 8, words=4)
    order = np.argsort(np.arange(900) + 150 * feed.y, kind="stable")
    X, names = feed.X[feed.item[order]], np.array(["a", "b", "c", "d", "e"])[feed.y[order]]
    looped, batched = StreamSVM(window=250), StreamSVM(window=250)
    for i, row in enumerate(order):
        x = dict(zip(X[[i]].indices.tolist(), X[[i]].data.tolist(), strict=True))
        looped.learn_one(x, names[i], teacher=feed.teacher[row], item=feed.item[row])
        looped = pickle.loads(pickle.dumps(looped)) if i % 200 == 0 else looped
    batched.learn_many(X, names, teacher=feed.teacher[order], item=feed.item[order])
    assert looped.classes == batched.classes == list(dict.fromkeys(names))
    assert looped.teachers() == batched.teachers()
    assert looped.items() == batched.items()
    assert len(batched.items()) == 300
    assert list(looped.predict_proba_one(x).values()) == pytest.approx(
        batched.predict_proba_many(X[[-1]])[0]
    )


def test_one_budget_holds_a_teacher_over_all_classes():
    feed = crowd(4, 2000, 1, 10, accuracy=[0] * 2 + [1] * 8, words=10)
    held, free = (learn(feed, quarantine=False, epsilon=epsilon) for epsilon in (0.5, np.inf))
    assert all(each.dual_mass <= each.budget * 1.000001 for each in held.teachers())
    assert error(held, 4) < error(free, 4)


def test_items_are_forgotten_with_their_labels_but_not_with_a_known_answer(monkeypatch):
    monkeypatch.setattr("stream_svm.window.anchor.MOST_LABELS", 300)
    feed, model = crowd(items=3000, votes=1, words=4), StreamSVM(window=200)
    model.know("gold", 1)
    kept = {item.id: item for item in learn(feed, model=model).items()}
    assert kept.keys() == {"gold", *map(str, feed.item[-500:])}
    assert len(model._learner._memory.items) < 800
