"""The options that say how to read a table."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from rejbench.errors import InputError

if TYPE_CHECKING:
    from rejbench.files.columns import ColumnOptions

Columns = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=NAME",
        help="Read a column as correct, label, prediction, confidence, split or group; or those "
        "with a prefix as prob, logit or feature.",
    ),
]
Scores = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A ready-made score: higher is accepted sooner."),
]
Uncertainties = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A ready-made score: lower is accepted sooner.")
]


def column_options(column: Columns, score: Scores, uncertainty: Uncertainties) -> "ColumnOptions":
    from rejbench.files.columns import ColumnOptions

    roles = {}
    for pair in column or ():
        role, _, name = pair.partition("=")
        if not name:
            raise InputError(f"--column takes ROLE=NAME, such as correct=is_right, not {pair!r}")
        roles[role.strip().lower()] = name
    return ColumnOptions(roles, score or (), uncertainty or ())
