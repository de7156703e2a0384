"""The public data sets, in the simulator's form."""

import gzip
import json
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer

from stream_svm.simulation.data import Dataset


def read_records(folder, name):
    with gzip.open(Path(folder) / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def _dataset(records, X, topics, names):
    X = sparse.csr_array(X, dtype=float)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    y = np.array([record["label"] == 1 for record in records])
    return Dataset(X, y, np.unique(topics, return_inverse=True)[1], list(names))


def _named(records, topics):
    vectorizer = DictVectorizer()
    X = vectorizer.fit_transform(record["features"] for record in records)
    return _dataset(records, X, topics, vectorizer.feature_names_)


def rcv1(folder):
    records = read_records(folder, "rcv1")
    return _named(records, [record["topic"] for record in records])


def adult(folder):
    """Raw columns. Specialists divide the rows by occupation."""
    records = read_records(folder, "adult")
    jobs = [[name for name in r["features"] if name.startswith("occupation")] for r in records]
    return _named(records, ["".join(job) for job in jobs])


def polarity(folder):
    """Tf-idf of words and pairs of words. Specialists divide the rows by 20 clusters."""
    records = read_records(folder, "sentence_polarity")
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), binary=True)
    X = vectorizer.fit_transform(record["text"] for record in records)
    themes = TruncatedSVD(30, random_state=0).fit_transform(X)
    topics = KMeans(20, n_init=1, random_state=0).fit_predict(themes)
    return _dataset(records, X, topics, vectorizer.get_feature_names_out())


LOADERS = {"RCV1": rcv1, "polarity": polarity, "Adult": adult}


def split(data, seed):
    """Return a random 70% for training, and the rest."""
    order = np.random.default_rng([seed, 2]).permutation(len(data.y))
    cut = int(0.7 * len(order))
    return data.take(order[:cut]), data.take(order[cut:])
