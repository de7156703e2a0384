"""The `stream-svm` command: options and printing. The rest loads late, to keep --help quick."""

import functools
import gc
import os
from collections.abc import Callable
from typing import Any

import click

from ..errors import UserError
from ..terminal import printable, say
from .crowds import audit, items
from .rulings import ban, release, trust
from .run import run
from .scoring import predict, weights
from .simulate import demo, simulate
from .teachers import report, teachers


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def _invoke(callback: Callable[..., None], /, **options: Any) -> None:
    """Run a command, and turn what the user can mend into a message without a traceback."""
    # Decoding makes millions of short-lived objects and no cycles: the collector can rest.
    gc.set_threshold(100_000, 20, 100)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we have no work for the threads it spins
    from stream_svm._native.compiling import on_first_compile

    on_first_compile(lambda: say("Compiling the learner. This happens once, and takes a while."))
    try:
        callback(**options)
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except UserError as error:
        raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error
    except OSError as error:
        from ..disk import trouble

        failed = f"Cannot use {error.filename}" if error.filename else "Cannot go on"
        raise click.ClickException(printable(f"{failed}: {trouble(error)}.")) from error
    finally:
        gc.freeze()  # or exiting would walk all of numba's objects


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stream-svm", prog_name="stream-svm")
def main() -> None:
    """Learn from labels whose teachers cannot all be trusted, and name the liars."""


_COMMANDS = (
    demo,
    run,
    predict,
    items,
    teachers,
    ban,
    trust,
    release,
    audit,
    weights,
    report,
    simulate,
)
for _each in _COMMANDS:
    assert _each.callback
    _each.callback = functools.partial(_invoke, _each.callback)
    main.add_command(_each)
