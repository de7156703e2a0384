"""The model's settings as options."""

import functools
from collections.abc import Callable
from typing import Any

import click

from stream_svm.settings import Settings

_OPTIONS: dict[str, tuple[Any, str]] = {
    "C": (float, "How closely to fit the labels."),
    "epsilon": (float, "The slack in each teacher's budget; inf for no budgets."),
    "window": (int, "How many recent labels can be re-solved and unlearned."),
    "resolve_every": (int, "Labels between reviews."),
    "half_life": (float, "In labels, of the memory of what left the window; 0 for none."),
    "class_weight": (str, "How to weigh the two classes."),
    "max_teachers": (int, "How many teachers to remember."),
    "quarantine": (bool, "Whether suspects lose their weight."),
    "seed": (int, "Fixed once the state has learned a label."),
}


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option for each setting, and pass those that were typed as one dict, `settings`."""

    @functools.wraps(command)
    def gather(**options: Any) -> None:
        typed = {name: options.pop(name) for name in _OPTIONS}
        command(settings={k: v for k, v in typed.items() if v is not None}, **options)

    for name, (kind, text) in reversed(_OPTIONS.items()):
        flag = name.replace("_", "-")
        flags = f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}"
        default = getattr(Settings, name)
        shown = f"{text}  [default: {'automatic' if default is None else default}]"
        click.option(flags, name, type=kind, default=None, help=shown)(gather)
    return gather
