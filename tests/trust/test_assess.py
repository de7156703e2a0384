"""Trust alone: a window and beliefs in, an assessment out."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from stream_svm.data.classes import Classes
from stream_svm.data.rows import Rows
from stream_svm.simulation.feeds import promote, simulate
from stream_svm.trust import constants
from stream_svm.trust.assessment import assess
from stream_svm.trust.beliefs import TRUSTED, UNRULED, WEIGHING, Beliefs
from stream_svm.trust.chain import teacher_weights
from stream_svm.trust.hypothesis import Hypothesis, WindowView
from stream_svm.window.anchor import Past
from stream_svm.window.pairs import pair_up
from tests.trust.feeds import news, signing_flippers

WORD = 2000  # the slot of the feature that `promote` adds


def view(feed, honesty=1.0):
    X, count = feed.data.X, len(feed.y)
    X = sparse.hstack([X / np.sqrt(X.nnz / count), np.full((count, 1), 0.4)], "csr", np.float32)
    return WindowView(
        X=Rows(X.indptr.astype(np.int64), X.indices.astype(np.int32), X.data),
        teacher=feed.teacher,
        c=feed.y.astype(np.intp),
        honesty=np.zeros(count) + honesty,
        mistaken=np.zeros(count, bool),
        is_repeat=np.zeros(count, bool),
        pairs=pair_up(Past().labels, np.zeros(count, Past().labels.dtype)),
        known=np.zeros(0, np.int16),
        classes=Classes(),
        pages=np.zeros((len(feed.y), 2), np.int32),
        scales=np.ones(X.shape[1], np.float32),
        can_be_muted=np.arange(X.shape[1]) < X.shape[1] - 1,
        from_start=True,
        complete=False,
        seed=0,
    )


def strangers(feed, rulings=UNRULED):
    count = feed.teacher.max() + 1
    beliefs = Beliefs.blank().with_room(count)
    beliefs.rule(np.arange(count), rulings)
    return beliefs.used()


def named(assessment):
    return {f"t{number}" for number in np.flatnonzero(assessment.beliefs.teachers["named"])}


@pytest.mark.parametrize("attack", ["flip", "promoters", "colluders", "lying-specialists", "drift"])
def test_assessing_changes_nothing_and_gives_the_same_again(attack):
    feed = simulate(attack, labels=3000, teachers=12, seed=1)
    window = view(feed)._replace(mistaken=feed.after(0.5) & (attack == "drift"))
    beliefs = assess(view(feed), strangers(feed)).beliefs
    before = pickle.dumps((window, beliefs))
    first, second = assess(window, beliefs), assess(window, beliefs)
    assert pickle.dumps((window, beliefs)) == before
    assert pickle.dumps(first) == pickle.dumps(second)
    assert (first.since > 0) == (attack == "drift")


def test_a_judge_never_learns_from_the_teacher_whom_it_judges():
    feed = simulate("flip", labels=3000, teachers=10, seed=1)
    feed = signing_flippers(replace(feed, y=feed.data.y))
    scores = Hypothesis.trained(view(feed), strangers(feed)).judges.opinions[:, 0]
    assert np.mean((scores > 0)[feed.evil] == feed.y[feed.evil]) < 0.4


def test_judges_are_retrained_within_one_assessment():
    feed = simulate("flip", labels=3000, teachers=20, evil_share=0.4, seed=1)
    assessment = assess(view(feed), strangers(feed))
    assert named(assessment) == feed.liars
    assert assessment.labels["trust"].tolist() == (~feed.evil).tolist()
    assert assessment.judge_accuracy > 0.88


def test_judges_find_their_way_back_when_nobody_is_trusted():
    feed = simulate("flip", labels=3000, teachers=10, seed=1)
    assert named(assess(view(feed, honesty=0), strangers(feed))) == feed.liars


def test_regular_teachers_settle_a_close_vote():
    feed = simulate("flip", labels=5000, teachers=100, evil_share=0.52, seed=1)
    one_off = 100 + np.cumsum(feed.evil) % 1300  # each gives two labels, far apart
    feed = replace(feed, teacher=np.where(feed.evil, one_off, feed.teacher))
    window = view(feed, honesty=feed.evil)._replace(complete=True)
    trust = assess(window, strangers(feed)).labels["trust"]
    assert trust[~feed.evil].mean() > 0.9 > 0.1 > trust[feed.evil].mean()


def test_a_topic_that_began_with_its_liars_gets_another_chance():
    feed = simulate("specialists", teachers=100, seed=2, data=news(6000, 2))
    feed = replace(feed, evil=feed.teacher % 3 == 1).lying(~feed.y)
    of_the_topic = np.bincount(feed.teacher, feed.data.topic == 2) > 30
    honesty = ~feed.evil ^ of_the_topic[feed.teacher]
    assert named(assess(view(feed, honesty), strangers(feed))) == feed.liars


def test_a_fresh_start_does_not_replace_judges_who_do_better():
    feed = simulate("lying-specialists", teachers=100, evil_share=0.35, seed=3, data=news(5000, 3))
    assert named(assess(view(feed, ~feed.evil), strangers(feed))) == feed.liars


def test_one_who_may_be_flipping_weighs_less_than_one_who_may_be_guessing():
    beliefs = strangers(simulate("clean", labels=100, teachers=2))
    beliefs.current[:, WEIGHING] = 0.7 * (constants.RATES == 0)
    beliefs.current[:, WEIGHING] += 0.3 * np.equal.outer([0.5, 1], constants.RATES)
    guessing, flipping = teacher_weights(beliefs, quarantine=True)
    assert 0 < flipping < guessing - 0.25


@pytest.mark.parametrize(("labels", "names"), [(900, 0), (1100, 1)])
def test_among_specialists_names_wait_until_it_is_plain_who_sees_what(labels, names):
    feed = simulate("lying-specialists", teachers=12, evil_share=0.1, seed=1, labels=labels)
    assert len(named(assess(view(feed), strangers(feed)))) == names


def test_a_strict_tolerance_ends_when_the_teacher_has_reformed():
    feed = simulate("part-time", labels=3000, teachers=10, evil_share=0.1, seed=1)
    beliefs = assess(view(feed), strangers(feed)).beliefs.with_teachers(tolerance=constants.STRICT)
    tolerances = assess(view(feed), beliefs).beliefs.teachers["tolerance"]
    assert {f"t{t}" for t in np.flatnonzero(tolerances == constants.STRICT)} == feed.liars


def pushed(teachers, share, answers=True):
    """Return a feed in which some teachers give `answers` on a marked share of their rows."""
    feed = simulate("clean", labels=6000, teachers=40, seed=1)
    feed = replace(feed, evil=(feed.teacher < teachers) & feed.chance(share))
    return replace(feed, data=promote(feed.data, feed.evil * 5.0)).lying(answers)


def is_muted(feed, rulings=UNRULED):
    return WORD in assess(view(feed), strangers(feed, rulings)).muted


def test_a_feature_that_a_few_push_is_muted_unless_a_person_vouches_for_them():
    assert is_muted(pushed(3, 0.5))
    assert not is_muted(pushed(3, 0.5), np.where(np.arange(40) < 3, TRUSTED, UNRULED))


def test_a_feature_that_everyone_backs_may_overrule_the_rest():
    assert not is_muted(pushed(40, 0.1))


def test_a_few_labels_make_no_promotion():
    assert not is_muted(pushed(2, 0.015))


def test_a_feature_that_agrees_with_the_rest_of_its_rows_is_left_alone():
    feed = pushed(3, 0)
    marked = (feed.teacher < 3) & feed.y
    assert not is_muted(
        replace(feed, data=promote(simulate("clean", 6000, 40, seed=1).data, marked * 5.0))
    )


def test_a_feature_whose_labels_are_not_one_sided_is_left_alone():
    assert not is_muted(pushed(3, 0.9, np.random.default_rng(0).random(6000) < 0.62))
