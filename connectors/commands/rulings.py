"""`stream-svm ban`, `trust` and `release`: a person overrules the learner's judgement."""

from pathlib import Path

import click

from ..feed import UserError
from ..terminal import printable
from .options import state_option

ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@click.command()
@ids_argument
@state_option
def ban(ids: tuple[str, ...], state: Path) -> None:
    """Ignore these teachers, and unlearn their recent labels."""
    _rule(ids, state, "banned")


@click.command()
@ids_argument
@state_option
def trust(ids: tuple[str, ...], state: Path) -> None:
    """Give these teachers full weight, and never suspect them."""
    _rule(ids, state, "trusted")


@click.command()
@ids_argument
@state_option
def release(ids: tuple[str, ...], state: Path) -> None:
    """Take back a ban or a trust: the learner judges again."""
    _rule(ids, state, None)


def _rule(names: tuple[str, ...], folder: Path, ruling: str | None) -> None:
    from ..state.folder import known_teachers
    from ..state.rulings import read_rulings, record_rulings
    from ..web.names import full_id, short_name

    if not folder.is_dir():
        raise UserError(f"{folder} does not exist. Give the --state of your `stream-svm run`.")
    known = known_teachers(folder)
    candidates = known | set(read_rulings(folder))
    ids = [_checked(full_id(name, candidates)) for name in names]
    record_rulings(folder, dict.fromkeys(ids, ruling))
    for teacher in ids:
        note = "" if teacher in known else " (the last checkpoint has no label from this id)"
        click.echo(printable(f"{short_name(teacher)} is {ruling or 'released'}{note}."))


def _checked(name: str) -> str:
    from stream_svm.labels import teacher_id

    try:
        return teacher_id(name)
    except ValueError as error:
        raise UserError(f"Nothing was changed: {error}") from error
