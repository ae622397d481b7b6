"""Arguments in, messages out. Commands import what they need, so that --help is quick."""

import sys
import warnings

import typer

from rejbench.cli import comparing, listing, shipping
from rejbench.errors import InputError, Unavailable

app = typer.Typer(
    help="The benchmark for learning to reject.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    comparing.compare,
    shipping.fit,
    shipping.apply,
    listing.methods,
    listing.tasks,
    listing.info,
):
    app.command()(command)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app(prog_name="rejbench")
    except (InputError, Unavailable) as error:
        sys.exit(f"error: {error}")
