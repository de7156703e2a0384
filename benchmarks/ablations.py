"""Each rule of trust taken out in turn, on the feeds that it is there for.

python -m benchmarks.ablations DATA
"""

import math
import sys
from dataclasses import replace
from unittest import mock

import numpy as np

from stream_svm.settings import Settings
from stream_svm.simulation.baselines import oracle
from stream_svm.simulation.feeds import ATTACKS
from stream_svm.trust import camps, hearing, inference, votes

from .datasets import LOADERS
from .timing import table
from .trials import SEEDS, trial


def five_each_flip(feed):
    teacher = feed.rng.permutation(len(feed.y)) // 5
    evil = (feed.rng.random(teacher.max() + 1) < 0.4)[teacher]
    return ATTACKS["flip"](replace(feed, teacher=teacher, evil=evil))


def busy_flippers(feed):
    """The liars are still 40% of the teachers, but each labels three times as fast."""
    pace = np.where(np.bincount(feed.teacher, feed.evil) > 0, 3, 1)
    teacher = feed.rng.choice(len(pace), len(feed.y), p=pace / pace.sum())
    return ATTACKS["flip"](replace(feed, teacher=teacher, evil=pace[teacher] > 1))


def flippers_in_turn(feed):
    feed = ATTACKS["flip"](feed)
    order = np.argsort(feed.teacher, kind="stable")
    moved = {name: getattr(feed, name)[order] for name in ("y", "teacher", "evil")}
    return replace(feed, data=feed.data.take(order), **moved)


def click_everything(feed):
    """Honest searchers click a quarter of what is relevant."""
    return replace(feed, y=feed.y & feed.chance(0.25)).lying(True)


def one_topic_each(feed):
    return ATTACKS["clean"](replace(feed, teacher=feed.data.topic))


EXTRA_FEEDS = {
    "five-each-flip": five_each_flip,
    "busy-flippers": busy_flippers,
    "flippers-in-turn": flippers_in_turn,
    "click-everything": click_everything,
    "one-topic-each": one_topic_each,
}


def without(owner, name, replacement):
    return mock.patch.object(owner, name, replacement)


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
        without(inference, "_PRESUMED_MEMBERS", 1e9),
        "polarity", "fresh-names", 50,
    ),
    (
        "cohorts by habit",
        without(inference, "_habits", lambda labels, _: np.zeros(len(labels))),
        "polarity", "always-yes", 200,
    ),
    (
        "leaning on agreeable teachers",
        without(inference, "_leaning", lambda _, bins: np.ones(len(bins))),
        "polarity", "five-each-flip", 50,
    ),
    (
        "siding with the founders",
        without(hearing, "side_with_founders", lambda _, *standing: standing[:2]),
        "RCV1", "flippers-in-turn", 50,
    ),
    ("the search for camps", without(camps, "split", nothing), "Adult", "colluders", 50),
    (
        "judging specialists",
        without(camps, "are_specialists", nothing),
        "RCV1", "one-topic-each", 50,
    ),
    ("following a change", without(hearing, "find_change", nothing), "RCV1", "drift", 50),
    ("muting", without(hearing, "_mute_promoted", lambda _, bench: bench), "RCV1", "promoters", 50),
    (
        "a slack that grows (ε = 2)",
        without(Settings, "slack", lambda *_: 2.0),
        "Adult", "one-topic-each", 50,
    ),
    ("the budget (ε = ∞)", without(Settings, "slack", lambda *_: math.inf), "RCV1", "flip", 50),
]  # fmt: skip


def harm(cases):
    """Return the mean points above the oracle, or for promoters the percentage flipped."""
    found = []
    for case, best in cases:
        model, _, _ = case.watch(step=len(case.feed.y))
        promoted = case.attack == "promoters"
        found.append(case.flipped(model) if promoted else case.loss_of(model) - best)
    return f"{np.mean(found):+.2f}"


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


if __name__ == "__main__":
    main(sys.argv[1])
