"""Labels that are clicks: the loss, keenness, the budget on each item, and rings."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr

from stream_svm import StreamSVM
from stream_svm.data.labels import Labels, Searches
from stream_svm.data.rows import Rows
from stream_svm.learner import Learner
from stream_svm.settings import Settings
from stream_svm.simulation.browsing import PAGE, crowd, with_fans, with_returning, with_ring
from stream_svm.trust import rings
from stream_svm.window.anchor import Past
from stream_svm.window.pairs import pair_up
from tests.trust.watching import standing

ITEMS = 400


def people(seed=0):
    return crowd(75 * ITEMS, 250, seed)


def one_hot(items):
    return sparse.csr_array(
        (np.ones(len(items)), items, np.arange(len(items) + 1)), (len(items), ITEMS)
    )


def learn(visits, model=None, **settings):
    model, items = model or StreamSVM(**settings), visits.items.ravel()
    teacher = np.repeat(visits.ids, PAGE)
    model.learn_many(one_hot(items), visits.y.ravel(), teacher=teacher, item=items)
    model.resolve()
    return model


def scores(model):
    return model.predict_proba_many(one_hot(np.arange(ITEMS)))[:, 1]


def place(model, items):
    """Return where the items would be on a page of others."""
    return 1 + (PAGE - 1) * np.mean(scores(model)[:, None] > scores(model)[items])


def reasons(model):
    return {teacher.id: teacher.reason for teacher in model.suspects()}


def joined_by_one(visits, pages, clicks):
    """Add one account, whose clicks on its pages are given."""
    joined = visits.joined_by(np.zeros((1, pages, 0), int))
    theirs = joined.teacher == joined.teacher.max()
    joined.y[theirs] = clicks(joined.items[theirs])
    return joined, joined.ids[np.argmax(theirs)]


@pytest.fixture(scope="module")
def unattacked():
    return learn(people())


def test_scores_follow_click_rates_although_no_item_is_mostly_clicked(unattacked):
    visits = people()
    rates = np.bincount(visits.items.ravel(), visits.y.ravel()) / np.bincount(visits.items.ravel())
    assert spearmanr(scores(unattacked), rates).statistic > 0.93
    assert scores(unattacked).mean() == pytest.approx(visits.y.mean(), abs=0.04)


def test_nobody_is_named_for_keenness_or_taste(unattacked):
    assert reasons(unattacked) == {}


def test_those_who_seldom_click_keep_their_weight():
    visits, name = joined_by_one(people(), 14, lambda items: False)
    assert standing(learn(visits))[name].weight > 0.9


def test_the_keen_do_not_lift_what_they_happen_to_see():
    visits = people()
    seen = np.unique(visits.items[visits.teacher < 12])
    keen = replace(
        visits,
        y=visits.y | (visits.teacher[:, None] < 12) & (visits.rng.random(visits.y.shape) < 0.8),
    )
    showings = np.bincount(visits.items[visits.teacher < 12].ravel(), minlength=ITEMS)
    assert len(seen) > 300
    assert np.corrcoef(scores(learn(keen)) - scores(learn(visits)), showings)[0, 1] < 0.25


@pytest.mark.parametrize(("rate", "pages", "reason"), [(1, 4, "one_answer"), (0.4, 60, "guesses")])
def test_a_bot_is_named_if_it_clicks_everything_or_guesses_busily(rate, pages, reason):
    rng = np.random.default_rng(0)
    visits, name = joined_by_one(people(), pages, lambda items: rng.random(items.shape) < rate)
    assert reasons(learn(visits)) == {name: reason}


@pytest.mark.parametrize(
    "shape",
    [
        {"accounts": 8, "pages": 20, "items": 1},
        {"accounts": 12, "pages": 8, "items": 5, "each": 1},
        {"accounts": 60, "pages": 1, "items": 3},
        {"accounts": 20, "pages": 5, "items": 4, "chance": 0.8},
    ],
    ids=str,
)
def test_a_ring_is_named_and_its_items_fall_back(unattacked, shape):
    visits = with_ring(people(), **shape)
    model = learn(visits)
    assert reasons(model) == dict.fromkeys(visits.liars, "ring")
    assert place(model, visits.pushed) == pytest.approx(place(unattacked, visits.pushed), abs=1.5)
    assert all(each.label for each in model.evidence(min(visits.liars))[:1])


def test_a_ring_too_slow_for_any_one_window_is_found_and_unlearned(unattacked, tmp_path):
    visits = with_ring(people(), accounts=12, pages=4, items=1)
    model = learn(visits, window=4000, half_life=math.inf)
    assert reasons(model) == dict.fromkeys(visits.liars, "ring")
    assert place(model, visits.pushed) > place(unattacked, visits.pushed) - 3
    model.save(tmp_path / "model")
    later = with_returning(crowd(3000, 250, seed=1), 5)
    twin = learn(later, StreamSVM.load(tmp_path / "model"))
    assert scores(twin).tolist() == scores(learn(later, model)).tolist()


def test_a_person_can_vouch_for_a_ring():
    visits = with_ring(people(), accounts=6)
    model = learn(visits)
    for name in sorted(visits.liars)[:3]:
        model.trust(name)
    assert reasons(model) == {}


@pytest.mark.parametrize(
    "join",
    [
        lambda visits: with_returning(visits, 40, pages=15),
        lambda visits: with_fans(visits, 80),
        lambda visits: with_fans(visits, 60, pages=4, items=3),
    ],
)
def test_returning_visitors_and_a_surge_of_fans_are_not_named(join):
    assert reasons(learn(join(people(2)))) == {}


def learn_searches(visits):
    """As from a search log, which says what was shown together."""
    items, learner = visits.items.ravel(), Learner(Settings())
    rows = Rows(np.arange(len(items) + 1), items.astype(np.int32), np.ones(len(items)))
    searches = Searches(1 + np.arange(len(items)) // PAGE, [""] * len(items), -np.ones_like(items))
    who, what = np.repeat(visits.ids, PAGE).tolist(), list(map(str, items))
    learner.learn(Labels(rows, visits.y.ravel(), who, what, searches=searches))
    learner.resolve()
    return learner.snapshot()


def test_someone_who_clicks_whole_pages_on_some_days_is_not_guessing():
    crowd = people(1)
    liked = np.bincount(crowd.items.ravel(), crowd.y.ravel()) / np.bincount(crowd.items.ravel())

    def moody(items):
        whole_pages = np.arange(len(items))[:, None] % 3 == 0
        return whole_pages | (crowd.rng.random(items.shape) < liked[items] / 2)

    visits, name = joined_by_one(crowd, 40, moody)
    assert learn_searches(visits).teacher(name).suspicion < 0.5


def test_a_result_that_is_right_for_one_query_is_no_ring():
    def members(query):
        """Ten people click item 1 again and again, and ten once. Three hundred pass it over."""
        teacher = np.concatenate([np.arange(320).repeat(5), np.arange(10).repeat(8)])
        labels = np.zeros(len(teacher), Past().labels.dtype)
        labels["teacher"], labels["item"] = teacher, np.append(np.arange(1600) % 5 + 1, [1] * 80)
        labels["c"] = np.where(labels["item"] == 1, teacher < 20, teacher % 7 == labels["item"])
        labels["query"] = query * (teacher < 20)
        pairs = pair_up(labels[:0], labels)
        return len(rings.find_rings(pairs, np.ones(320, bool)))

    assert (members(query=0), members(query=7)) == (10, 0)


def test_the_budget_bounds_what_uncaught_teachers_do_to_one_item(unattacked):
    visits = with_ring(people(), accounts=3, pages=40, items=2)
    bounded, unbounded = learn(visits), learn(visits, epsilon=math.inf)
    assert "ring" not in reasons(bounded).values()
    assert place(bounded, visits.pushed) > place(unattacked, visits.pushed) - 6
    assert place(unbounded, visits.pushed) < 6


def test_the_budget_holds_between_reviews_too():
    model, item = learn(people()), people().unpopular(1)
    before = place(model, item)
    for _ in range(300):
        model.learn_one({int(item[0]): 1}, True, teacher="pusher", item=int(item[0]))
    assert (model._learner.unreviewed, place(model, item) > before - 3) == (300, True)


def test_a_teacher_who_is_the_whole_crowd_may_repeat_itself(unattacked):
    visits = people()
    alone = learn(replace(visits, teacher=visits.teacher * 0))
    before = scores(alone)
    assert before.std() > 0.8 * scores(unattacked).std()
    alone.learn_one({7: 1}, True, teacher="t0", item=7)
    assert scores(alone)[7] > before[7]


def test_a_ban_reaches_labels_that_have_left_the_window_and_can_be_taken_back(unattacked):
    visits = with_ring(people(), accounts=2, pages=30, items=1, span=(0, 0.3))
    model = learn(visits, window=5000, half_life=math.inf, epsilon=math.inf)
    pushed = place(model, visits.pushed)
    for name in visits.liars:
        model.ban(name)
    assert pushed < 10 < place(unattacked, visits.pushed) - 2 < place(model, visits.pushed)
    for name in visits.liars:
        model.release(name)
    assert place(model, visits.pushed) == pytest.approx(pushed, abs=1)


def test_a_small_window_ranks_nearly_as_one_that_holds_everything(unattacked):
    small = learn(people(), window=3000, half_life=math.inf)
    assert spearmanr(scores(small), scores(unattacked)).statistic > 0.97


def test_an_item_with_many_features_is_held_as_firmly_as_one_with_an_id():
    visits, tagged = people(), sparse.csr_array(np.repeat(np.eye(ITEMS), 6, axis=1))
    items, found = visits.items.ravel(), []
    for window in 4000, 100_000:
        model, teacher = StreamSVM(window=window, half_life=math.inf), np.repeat(visits.ids, PAGE)
        model.learn_many(tagged[items], visits.y.ravel(), teacher=teacher, item=items)
        model.resolve()
        found.append(model.predict_proba_many(tagged)[:, 1])
    assert np.corrcoef(found)[0, 1] > 0.98


def test_keen_searchers_bring_no_review_forward():
    model = learn(people())
    visits, reviews = crowd(20_000, 150, seed=1), model._snapshot().reviews
    visits = replace(visits, teacher=np.sort(visits.teacher) + 1000)
    items = visits.items.ravel()
    model.learn_many(one_hot(items), visits.y.ravel(), np.repeat(visits.ids, PAGE), item=items)
    assert model._snapshot().reviews - reviews < 3


@pytest.mark.parametrize(
    ("accounts", "pages", "is_named"), [(6, 1, False), (6, 2, True), (4, 9, False)]
)
def test_a_handful_of_accounts_must_keep_at_it_to_be_a_ring(accounts, pages, is_named):
    visits = with_ring(people(), accounts, pages, items=8)
    assert ("ring" in reasons(learn(visits)).values()) == is_named


def ring_among(*groups, rate=0.05, items=3, more=30):
    """Return who is named, given groups of (people, their clicks on each of the items in turn).

    Three hundred others have each seen one of the items, and everyone has seen `more`.
    """
    rng, rows = np.random.default_rng(0), []
    people = [clicks for count, clicks in groups for _ in range(count)]
    for teacher, clicks in enumerate(people):
        rows += [(teacher, 1 + i % items, 0, c) for i, c in enumerate(clicks)]
    for teacher in range(len(people) + 300):
        others = 1 + items + rng.choice(1000, more, replace=False)
        rows += [(teacher, item, 0, rng.random() < 0.2) for item in others]
        rows += [(teacher, 1 + teacher % items, 0, rng.random() < rate)] * (teacher >= len(people))
    labels = np.array(rows, Past().labels.dtype)
    pairs = pair_up(labels[:0], labels[rng.permutation(len(labels))])
    return len(set(pairs.teacher[rings.find_rings(pairs, np.ones(len(rows), bool))]))


def test_a_block_must_be_worth_more_than_its_cost_and_each_member_must_stand_out():
    assert ring_among((9, [1, 1, 1])) == 9
    by_chance = (14, [1, 1]), (45, [1, 0]), (45, [0, 1]), (900, [0, 0])
    assert ring_among(*by_chance) == 0
    assert ring_among((200, [1, 1]), rate=0.3) == 0


def test_those_who_like_a_film_and_its_sequel_are_no_ring():
    assert ring_among((100, [1, 1]), (25, [1, 0]), (25, [0, 1]), (250, [0, 0]), rate=0.15) == 0


def test_a_proved_ring_takes_in_those_who_click_its_items_less_often():
    assert ring_among((9, [1, 1, 1]), (2, [1, 1, 1, 0, 0, 1, 1, 0, 0, 0, 1, 0])) == 11


def test_a_few_accounts_that_push_a_whole_brand_are_a_ring():
    assert ring_among((5, [1] * 70), items=70, more=300) == 5
