"""A user's table as rows: which columns are read, and which rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rejbench.errors import InputError
from rejbench.fields import SOURCE
from rejbench.predictions import Predictions
from rejbench.tables import advice, cells
from rejbench.tables.cells import listing, name_key
from rejbench.tables.column_values import Layout, read_fields
from rejbench.tables.conventions import find_roles
from rejbench.tables.logs import unpacked
from rejbench.tables.novel_rows import spells_a_class_minus_one
from rejbench.tables.roles import CLASS_TABLES, LABELLING, WIDE, ColumnOptions, Columns
from rejbench.tables.table import Table

LABELLED_BY, AUTOMATIC = "labelled_by", "automatic"  # a heading, and how a rule's cells start
_UNJUDGED = "No person judged those."


@dataclass(frozen=True)
class Reading:
    rows: Predictions
    layout: Layout | None = None  # None without a table
    account: Sequence[str] = ()  # how each column was read
    source: Any = None  # the Table, or an archive's arrays
    reordered: bool = False  # whether sorting by name moved any class or feature
    positions: np.ndarray | None = None  # of the rows, among the table's, if some were left out
    notes: Sequence[str] = ()  # for the report
    options: ColumnOptions = field(default_factory=ColumnOptions)  # with the roles that were found
    headings: Mapping[str, list[str]] = field(default_factory=dict)  # by field


def _label_notes(table: Table) -> list[str]:
    return [
        f"{count:,} of the {len(column):,} labels are {source.lower()}. {_UNJUDGED}"
        for heading, column in table.cells.items()
        if name_key(heading) == LABELLED_BY
        for source, count in Counter(map(str.strip, cells.texts(column))).items()
        if source.lower().startswith(AUTOMATIC)
    ]


def is_on_automatic_labels(note: str) -> bool:
    return note.endswith(_UNJUDGED)


def read_columns(source: Table, options: ColumnOptions, labelled: bool) -> Reading:
    if not len(source.cells):
        raise InputError("it has a header but no rows")
    table, notes = unpacked(source, options, labelled)
    roles = find_roles(table, options, labelled)
    advice.require_roles(roles)
    found, positions = roles.found, None
    if "outputs" not in found:  # beside a classifier's columns, an input is only a row's name
        found = {n: columns for n, columns in found.items() if n not in ("inputs", "alternatives")}
    elif not found.keys() & {"predicted", *CLASS_TABLES}:
        found.pop("labels", None)  # nothing here is a class
    if not labelled:
        found = {name: columns for name, columns in found.items() if name not in LABELLING}
    elif {"outputs", "correct"} <= found.keys():
        # People label a sheet of text over time, so some of its rows may have no label yet.
        judged, heading = ~cells.blank(found["correct"][""]), found["correct"][""].name
        if not judged.any():
            raise InputError(f"no row is labelled: put 1 or 0 in column {heading!r}")
        table, positions = Table(table.cells[judged], table.separator), np.flatnonzero(judged)
        found = {name: {k: c[judged] for k, c in own.items()} for name, own in found.items()}
        if left_out := (~judged).sum():
            notes.append(f"{left_out:,} of {len(judged):,} rows are unlabelled, and were left out.")
        notes += _label_notes(table)

    rows, layout, more = read_fields(found, table, roles.options, labelled)
    if labelled:
        if "confidence" in found:
            advice.refuse_positive_as_confidence(rows, found["confidence"][""].name)
        # Novel rows that a flag, a test set or an earlier fit explains say nothing of counting.
        is_usual = np.ones(len(rows), bool) if rows.test_set is None else rows.test_set == SOURCE
        if rows.novel is not None and ("novel" in found or options.minus_one_is_novel):
            is_usual &= ~rows.novel
        if is_usual.any():
            advice.refuse_shifted_labels(rows if is_usual.all() else rows[is_usual])
        advice.refuse_answers_as_labels(rows, roles)
    options = roles.options
    if "labels" in found and not spells_a_class_minus_one(found, rows.novel):
        options = replace(options, minus_one_is_novel=True)
    places = {heading: place for place, heading in enumerate(table.cells.columns)}
    orders = [[places[column.name] for column in found.get(name, {}).values()] for name in WIDE]
    reordered = any(order != sorted(order) for order in orders)
    account = _account(table, roles.options, found)
    headings = {name: [str(c.name) for c in own.values()] for name, own in found.items()}
    return Reading(
        rows, layout, account, source, reordered, positions, notes + more, options, headings
    )


def _account(table: Table, options: ColumnOptions, found: Columns) -> list[str]:
    account = []
    for name, columns in found.items():
        if name in CLASS_TABLES and len(columns) == 1 and "" not in columns:
            name = f"{name} of the {next(iter(columns))} class, of two"
        if name != "scores":
            account.append(f"{name}: {listing([column.name for column in columns.values()])}")
    account += [
        f"score, {'higher' if options.directions[name] > 0 else 'lower'} is better: {column.name!r}"
        for name, column in found.get("scores", {}).items()
    ]
    used = {column.name for columns in found.values() for column in columns.values()}
    used |= {heading for heading in table.cells.columns if name_key(heading) == LABELLED_BY}
    if ignored := [heading for heading in table.cells.columns if heading not in used]:
        account.append(f"not used: {listing(ignored)}")
    has_classes = found.keys() & set(CLASS_TABLES)
    if (has_classes or "token_logprobs" in found) and "confidence" in found:
        better = "the class columns" if has_classes else "token_logprobs"
        account.append(f"maxprob ranks by {better}, not by confidence")
    return account
