"""Arguments in, messages out. Commands import what they need, so that --help is quick."""

import warnings

import typer

from rejbench.cli import comparing, generating, listing, shipping
from rejbench.errors import exiting_on_faults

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
    generating.generate,
    listing.methods,
    listing.tasks,
    listing.info,
):
    app.command()(command)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    with exiting_on_faults():
        app(prog_name="rejbench")
