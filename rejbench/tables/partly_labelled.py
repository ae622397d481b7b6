"""The labels of a file in which only some rows, or none, may have one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rejbench.predictions import Predictions
from rejbench.tables import cells
from rejbench.tables.array_files import LabelledArray
from rejbench.tables.columns import Reading, read_columns
from rejbench.tables.conventions import Roles, add_answers_and_labels
from rejbench.tables.logs import unpacked
from rejbench.tables.reading import read_rows
from rejbench.tables.roles import ColumnOptions, assign
from rejbench.tables.table import Table

_PLACEHOLDERS = ("-", "--", "–", "—", "?", "??", "tbd", "todo", "pending", "unreviewed")


class Labels(NamedTuple):
    positions: np.ndarray  # of the labelled rows
    correct: np.ndarray
    groups: np.ndarray | None  # of every row


def _without_absent(options: ColumnOptions, headings: list[str]) -> ColumnOptions:
    """A new file need not have the columns that only the fit read, such as its split."""
    absent = {name for name, _ in options.roles(headings)[1]}
    kept = {name: given for name, given in options.renamed.items() if name not in absent}
    return replace(options, columns=kept)


def _is_filled(column: pd.Series, answers: pd.Series | None) -> np.ndarray:
    """A placeholder is no label, unless the predictor has a class of that name."""
    keys = pd.Series(cells.keys_or_blanks(column))
    classes = set() if answers is None else set(cells.keys_or_blanks(answers))
    return ~cells.blank(column) & ~keys.isin(set(_PLACEHOLDERS) - classes).to_numpy()


def _of_table(source: Table, options: ColumnOptions) -> Labels:
    table, _ = unpacked(source, options, labelled=False)
    roles = Roles(table, _without_absent(options, list(map(str, table.cells.columns))), True)
    add_answers_and_labels(roles)
    groups = None if (column := roles.column("groups")) is None else cells.identifiers(column)

    has_classes = "outputs" not in roles.found or "predicted" in roles.found
    given = {n: roles.column(n) for n in ("correct", "labels")[: 1 + has_classes]}
    answers = roles.column("predicted")
    filled = {name: _is_filled(own, answers) for name, own in given.items() if own is not None}
    outcomes = np.full(len(table.cells), np.nan)
    split = [column.name for column in roles.found.get("split", {}).values()]
    # A row may have either of the two columns filled, or both.
    for names in (["correct"], ["labels"], ["correct", "labels"]):
        if not filled.keys() >= set(names):
            continue
        rows = np.all([own == (name in names) for name, own in filled.items()], axis=0)
        if rows.any():
            blank = [roles.found[name][""].name for name in filled if name not in names]
            part = table.cells[rows].drop(columns=[*blank, *split])
            own = _without_absent(roles.options, list(map(str, part.columns)))
            outcomes[rows] = read_columns(Table(part, table.separator), own, True).rows.correct
    if (novel := roles.column("novel")) is not None:  # a flag is a label too
        outcomes[cells.flags(novel)] = 0
    positions = np.flatnonzero(~np.isnan(outcomes))
    return Labels(positions, outcomes[positions] > 0, groups)


def read_labels(
    data: Any, unlabelled: Reading, options: ColumnOptions, required: Mapping[str, str]
) -> Labels:
    """Of data that has been read once without its labels. It must have the `required` columns."""
    if isinstance(unlabelled.source, Table):
        assign(unlabelled.source.cells, ColumnOptions(required), labelled=True)
        return _of_table(unlabelled.source, options)
    rows = data if isinstance(data, Predictions) else unlabelled.rows
    if isinstance(data, LabelledArray):
        rows = read_rows(data, ColumnOptions()).rows
    elif unlabelled.source is not None and not str(data).lower().endswith(".npy"):
        rows = read_rows(data, _without_absent(options, list(unlabelled.source))).rows
    if rows.correct is None:
        return Labels(np.arange(0), np.empty(0, bool), rows.groups)
    return Labels(np.arange(len(rows)), rows.correct, rows.groups)
