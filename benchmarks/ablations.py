"""Each rule of trust taken out in turn, on the feeds that it is there for.

python -m benchmarks.ablations DATA
"""

import math
import sys
import tempfile
from functools import partial
from unittest import mock

import numpy as np

from stream_svm import review
from stream_svm.settings import Settings
from stream_svm.simulation.baselines import oracle
from stream_svm.simulation.browsing import with_ring
from stream_svm.simulation.feeds import ATTACKS
from stream_svm.svm import posing
from stream_svm.trust import assessment, constants, groups, inference, reading, votes
from stream_svm.trust.change import follow_change
from stream_svm.trust.clicks import name_by_pattern, notice_clicks
from stream_svm.trust.majority import take_sides
from stream_svm.trust.promotion import mute_promoted
from stream_svm.window.pairs import Pairs
from tests.trust.feeds import EXTRA_FEEDS

from . import ranklens
from .datasets import LOADERS
from .timing import table
from .trials import SEEDS, trial


def without(owner, name, replacement):
    return mock.patch.object(owner, name, replacement)


def skipping(rule):
    return without(assessment, "RULES", [other for other in assessment.RULES if other is not rule])


def nothing(*_):
    return None


# The rule, how to take it out, and the data set, feed and number of teachers that need it.
RULES = [
    (
        "cap on a teacher's pace",
        without(votes, "capped", lambda teacher: np.ones(len(teacher))),
        "RCV1", "busy-flippers", 50,
    ),
    (
        "caps for each class apart",
        without(votes, "capped_by_class", lambda teacher, _: votes.capped(teacher)),
        "polarity", "click-everything", 50,
    ),
    (
        "priors by cohort",
        without(constants, "PRIOR_MEMBERS", 1e9),
        "polarity", "fresh-names", 50,
    ),
    (
        "cohorts by habit",
        without(inference, "_habits", lambda labels, _: np.zeros(len(labels))),
        "polarity", "always-yes", 200,
    ),
    (
        "leaning on agreeable teachers",
        without(reading, "_leaning", lambda _, bins: np.ones(len(bins))),
        "polarity", "five-each-flip", 50,
    ),
    (
        "siding with the early majority",
        skipping(take_sides),
        "RCV1", "flippers-in-turn", 50,
    ),
    ("the search for camps", without(groups, "split", nothing), "Adult", "colluders", 50),
    (
        "judging specialists",
        without(groups, "are_specialists", nothing),
        "RCV1", "one-topic-each", 50,
    ),
    ("following a change", skipping(follow_change), "RCV1", "drift", 50),
    ("muting", skipping(mute_promoted), "RCV1", "promoters", 50),
    (
        "a slack that grows (ε = 2)",
        without(Settings, "slack", lambda *_: 2.0),
        "Adult", "one-topic-each", 50,
    ),
    (
        "each teacher's budget (ε = ∞)",
        without(Settings, "slack", lambda *_: math.inf),
        "RCV1", "flip", 50,
    ),
]  # fmt: skip


def harm(cases):
    """Return the mean points above the oracle, or for promoters the percentage flipped."""
    found = []
    for case, best in cases:
        model, _, _ = case.watch(step=len(case.feed.y))
        promoted = case.attack == "promoters"
        found.append(case.flipped(model) if promoted else case.loss_of(model) - best)
    return f"{np.mean(found):+.2f}"


def on_real_clicks(folder, scratch):
    pages, films = ranklens.load(folder)
    train, test = pages[: len(pages) * 4 // 5], pages[len(pages) * 4 // 5 :]

    def run(visits):
        return ranklens.Ours(scratch, visits, [{}] * len(films))

    def quality():
        return f"{ranklens.mean_ndcg(run(ranklens.as_visits(train)).scores(), test):.4f}"

    def named():
        return len(run(ranklens.as_visits(train)).reasons())

    def pushed_by(*shape):
        visits = with_ring(ranklens.as_visits(train), *shape)
        return f"{ranklens.place(run(visits), visits.pushed, test):.1f}"

    few, many = partial(pushed_by, 4, 40, 3), partial(pushed_by, 80, 6, 6)
    no_shares = without(Pairs, "shares", lambda pairs: 1)
    no_intercepts = without(posing, "_intercept_size", lambda _: 0.0)
    for rule, removal, figure, measure in (
        ("the budget on each item", no_shares, "place of films that 4 accounts push", few),
        ("rings", skipping(name_by_pattern), "place of films that 80 accounts push", many),
        ("the smoothed hinge", without(review, "SMOOTHING", 0.0), "NDCG@10", quality),
        ("an intercept for each searcher", no_intercepts, "NDCG@10", quality),
        ("allowing for keenness and taste", skipping(notice_clicks), "searchers named", named),
    ):
        whole = measure()
        with removal:
            yield [rule, figure, whole, measure()]


def main(folder):
    sets, lines = {name: load(folder) for name, load in LOADERS.items()}, []
    ATTACKS.update(EXTRA_FEEDS)
    for rule, removal, name, attack, teachers in RULES:
        trials = [trial(sets[name], attack, seed, teachers) for seed in SEEDS]
        cases = [(case, case.loss_of(oracle(case.feed))) for case in trials]
        whole = harm(cases)
        with removal:
            lines.append([rule, f"{name}, {attack}", whole, harm(cases)])
    print(table(["rule", "feed", "with", "without"], lines))
    with tempfile.TemporaryDirectory() as scratch:
        print(table(["rule", "RankLens", "with", "without"], on_real_clicks(folder, scratch)))


if __name__ == "__main__":
    main(sys.argv[1])
