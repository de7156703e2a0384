"""One feed played over one data set, and how a model of it is scored."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from stream_svm import StreamSVM
from stream_svm.simulation.data import Dataset
from stream_svm.simulation.feeds import Feed, promote, simulate

from .datasets import split

SEEDS = range(5)  # the defaults were chosen on seeds from 100


class Trial(NamedTuple):
    attack: str
    feed: Feed
    test: Dataset

    def loss(self, scores):
        """Return the error in points, or for clicks 1 − AUC."""
        if "click" in self.attack:
            return 100 * (1 - roc_auc_score(self.test.y, scores))
        return 100 * np.mean((scores > 0) != self.test.y)

    def loss_of(self, model):
        return self.loss(model.predict_proba_many(self.test.X)[:, 1] - 0.5)

    def flipped(self, model):
        """Return the percentage of negative predictions that the promoted feature turns."""
        everything = promote(self.plain_test(), np.ones(len(self.test.y), bool))
        return 100 * model.predict_many(everything.X)[~model.predict_many(self.test.X)].mean()

    def plain_test(self):
        test = self.test
        return Dataset(test.X[:, :-1], test.y, test.topic, test.names[:-1])

    def watch(self, step=100):
        """Return the default model, its loss before the last re-solve, and all it ever named."""
        model, feed, ids, ever = StreamSVM(), self.feed, self.feed.ids, set()
        for start in range(0, len(ids), step):
            rows = slice(start, start + step)
            model.learn_many(feed.data.X[rows], feed.y[rows], teacher=ids[rows])
            ever.update(teacher.id for teacher in model.suspects())
        live = self.loss_of(model)
        model.resolve()
        return model, live, ever | {teacher.id for teacher in model.suspects()}


def trial(data, attack, seed, teachers=50, evil_share=0.4):
    train, test = split(data, seed)
    share = min(evil_share, 0.3) if attack == "lying-specialists" else evil_share
    feed = simulate(attack, teachers=teachers, evil_share=share, seed=seed, data=train)
    if attack == "promoters":
        test = promote(test, np.zeros(len(test.y), bool))
    return Trial(attack, feed, test)
