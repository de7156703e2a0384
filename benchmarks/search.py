"""Search logs: what becomes of the UBI sample, and ranking quality when 20% of clicks are bad."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.files_support import command, learn, read_lines, write_lines
from benchmarks.timing import table
from stream_svm.simulation.clicks import CANDIDATES, ndcg, simulate_clicks


def account_for_sample(data, folder):
    counts = learn(data / "ubi_sample.ndjson.gz", folder / "sample")["search"]
    rows = [[name, f"{count:,}"] for name, count in counts.items()]
    print(
        table(["records of the UBI sample", "count"], [*rows, ["all", f"{sum(counts.values()):,}"]])
    )


def mean_ndcg(log, state):
    results = (
        {"user_query": query.text, **candidate}
        for query in log.queries
        for candidate in query.candidates
    )
    asked = write_lines(state.with_suffix(".asked"), results)
    answers = read_lines(command("predict", asked, "--state", state, out=state.with_suffix(".out")))
    scores = np.reshape([answer["probability"] for answer in answers], (-1, CANDIDATES))
    return np.mean(
        [ndcg(query.grades, row) for query, row in zip(log.queries, scores, strict=True)]
    )


def one_log(log, folder):
    """Return the NDCG of the engine and of three models, and whom ours named."""
    everyone = write_lines(folder / "everyone.jsonl", log.records())
    honest = write_lines(folder / "honest.jsonl", log.records(honest_only=True))
    plain = ("--no-quarantine", "--epsilon", "inf")
    learn(everyone, folder / "plain", *plain)
    learn(honest, folder / "oracle", *plain)
    named = set(learn(everyone, folder / "ours")["suspects"])
    engine = np.mean([ndcg(query.grades, query.engine_scores) for query in log.queries])
    models = [mean_ndcg(log, folder / name) for name in ("plain", "ours", "oracle")]
    return [engine, *models, len(named & log.liars), len(log.liars), len(named - log.liars)]


def compare(searches, seeds):
    rows = []
    for title, own_features in (("the log's own", True), ("query × result", False)):
        results = []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                log = simulate_clicks(searches, own_features=own_features, seed=seed)
                results.append(one_log(log, Path(folder)))
        results = np.array(results)
        found, liars, wronged = results[:, 4:].sum(axis=0).astype(int)
        worst = (results[:, 3] - results[:, 2]).max()
        means = [f"{mean:.4f}" for mean in results[:, :4].mean(axis=0)]
        rows.append([title, *means, f"{worst:+.4f}", f"{found} of {liars}", wronged])
    header = ["features", "engine", "plain SVM", "ours", "honest searchers only", "worst gap"]
    print(f"NDCG@10 after {searches:,} searches, mean of seeds {seeds}\n")
    print(table([*header, "liars named", "honest named"], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--searches", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        account_for_sample(arguments.data, Path(scratch))
    compare(arguments.searches, arguments.seeds)
