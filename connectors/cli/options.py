"""Options that commands share: the state, how to read a file, and the model's settings."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from stream_svm.settings import ClassWeight, Settings

from ..formats import FORMATS

_YEAR_SECONDS = 365 * 86_400

type Command = Callable[..., None]

_state = functools.partial(
    click.option, "--state", type=click.Path(file_okay=False, path_type=Path), metavar="DIR"
)
state_option = _state(
    required=True, help="The folder that holds the model, its checkpoints and the rulings."
)
optional_state_option = _state(
    help="The state to go by.  [default: learn the files first, and keep nothing]"
)
kafka_config_option = click.option(
    "--kafka-config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A client.properties file with Kafka's TLS and SASL settings.",
)
format_option = click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="csv is any table; ubi and metarank are search logs.  [default: from the file]",
)


def _gathered(keyword: str, **options: Any) -> Callable[[Command], Command]:
    """Add options to a command, which receives those that were typed as one dict."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**values: Any) -> None:
            source = click.get_current_context().get_parameter_source
            ours = {name: values.pop(name) for name in options}
            typed = {k: v for k, v in ours.items() if source(k) is not ParameterSource.DEFAULT}
            command(**values, **{keyword: {k: v for k, v in typed.items() if v != ""}})

        for option in reversed(options.values()):
            option(gather)
        return gather

    return decorate


def _field(flag: str, text: str, metavar: str = "FIELD") -> Any:
    return click.option(flag, metavar=metavar, multiple=text.endswith("Repeatable."), help=text)


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def _seconds(text: str) -> float:
    if not 0 <= float(text) <= _YEAR_SECONDS:
        raise ValueError(f"{text} is not from 0 to {_YEAR_SECONDS:,} seconds.")
    return float(text)


# Each sets a field of `Schema`.
format_options = _gathered(
    "given",
    format=format_option,
    teacher=_field("--teacher", "Who gave the label. Fields may be dotted paths or globs."),
    label=_field("--label", "The label. In a table, a glob may name a column for each teacher."),
    text=_field("--text", "Free text. Repeatable."),
    feature=_field("--feature", "Use only these as features. Repeatable."),
    ignore=_field("--ignore", "Never use these. Repeatable."),
    item=_field("--item", "What was labelled, so that agreement on it counts as evidence."),
    gold=_field("--gold", "Known answers, on the rows that have them."),
    columns=click.option(
        "--columns", type=_names, metavar="A,B,C", help="The columns of a table with no header."
    ),
    classes=click.option(
        "--classes", type=_names, metavar="A,B,C", help="The only classes. Others are rejected."
    ),
    positive=_field("--positive", "A label or search action that means yes. Repeatable.", "VALUE"),
    negative=_field("--negative", "A label or search action that means no. Repeatable.", "VALUE"),
    order=click.option(
        "--order",
        type=click.Choice(["file", "mixed"]),
        help="Learn a file in its own order, as a log, or mixed, as an export.  "
        "[default: mixed for exports and plainly sorted files]",
    ),
    join_wait=click.option(
        "--join-wait",
        type=_seconds,
        metavar="SECONDS",
        help="How long a search waits for clicks before it is learned.  [default: 1800]",
    ),
)


def _class_weight(text: str) -> ClassWeight:
    words = {"auto": "auto", "balanced": "balanced", "none": None}
    try:
        return words[text] if text in words else {False: 1.0, True: float(text)}
    except ValueError:
        raise ValueError(f"{text!r} is not auto, balanced, none or a number.") from None


def _setting(name: str, kind: Any, text: str) -> Any:
    flag, default = name.replace("_", "-"), getattr(Settings, name)
    flags = f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}"
    metavar = {int: "N", float: "X", _class_weight: "WEIGHT"}.get(kind)
    shown = f"{text}  [default: {'automatic' if default is None else default}]"
    return click.option(flags, name, type=kind, default=None, metavar=metavar, help=shown)


_SETTINGS: dict[str, tuple[Any, str]] = {
    "C": (float, "How closely to fit the labels."),
    "epsilon": (float, "The slack in each teacher's budget; inf for no budgets."),
    "window": (int, "How many recent labels are re-solved, and can be unlearned exactly."),
    "resolve_every": (int, "The most labels between reviews."),
    "half_life": (float, "In labels, of the memory of what left the window; 0 for none."),
    "class_weight": (_class_weight, "auto, balanced, none, or the weight of a yes against a no."),
    "max_teachers": (int, "How many teachers to remember."),
    "quarantine": (bool, "Whether suspects lose their weight."),
    "seed": (int, "Fixed once the state has learned a label."),
}
settings_options = _gathered("settings", **{n: _setting(n, *rest) for n, rest in _SETTINGS.items()})
