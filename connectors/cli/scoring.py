"""The commands that put a model to use: `predict` and `weights`."""

import sys
from pathlib import Path

import click

from ..terminal import say
from .options import format_option, state_option


@click.command()
@click.argument("file")
@state_option
@format_option
@click.option("--explain", is_flag=True, help="Add `because`: the features that weigh most.")
def predict(file: str, state: Path, format: str | None, explain: bool) -> None:
    """Print a JSON line for each record of FILE, in order: its label and probability.

    FILE may be - for standard input. A record that cannot be read gets nulls and an error.
    """
    from ..formats.opening import open_to_score
    from ..output.predictions import write_predictions
    from ..storage.folder import open_model

    saved = open_model(state)
    with open_to_score(file, saved.schema, format) as (source, found, schema):
        scorer, model = found.scorer(schema, saved.vocabulary, saved.catalog), saved.learner.model
        chunks, output = source.all_chunks(), sys.stdout.buffer
        tally = write_predictions(
            chunks, scorer, model, saved.learner.classes, output, explain=explain
        )
        tally.report(source.name)


@click.command()
@state_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option(
    "--opensearch",
    is_flag=True,
    help="Print a model/linear to post to OpenSearch's _ltr/_featureset/NAME/_createmodel.",
)
@click.option("--class", "label", help="The class to give them for.  [default: yes]")
def weights(state: Path, as_json: bool, as_csv: bool, opensearch: bool, label: str | None) -> None:
    """Print the weights of named numeric features, in log-odds per raw unit."""
    from ..output.weights import named_weights
    from ..storage.folder import open_model

    if as_json + as_csv + opensearch > 1:
        raise click.UsageError("Choose one of --json, --csv and --opensearch.")
    saved = open_model(state)
    found = named_weights(saved.learner, saved.schema, list(saved.vocabulary.numbers), label)
    if opensearch:
        click.echo(found.as_opensearch())
    else:
        click.echo(found.as_json() if as_json else found.as_csv() if as_csv else found.as_table())
    if found.is_partial:
        say(
            f"These weights cover only part of the model: {found.share:.1%} of what sets its "
            "scores apart. The rest is on words, categories or ids, so they will rank differently."
        )
