"""The values in a table's columns as Predictions, once each column has its role."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rejbench.errors import BadValue, InputError, UnclearRoles
from rejbench.fields import UNKNOWN_CLASS, two_class_probabilities
from rejbench.predictions import Predictions
from rejbench.tables import cells, classes
from rejbench.tables.cells import listing
from rejbench.tables.novel_rows import with_novel_rows_marked
from rejbench.tables.roles import CLASS_TABLES, WIDE, ColumnOptions, Columns
from rejbench.tables.sample_columns import read_samples
from rejbench.tables.table import Table

_TELLING_ROWS = 5

Layout = dict[str, list[str]]  # for each field of numbers or of several columns, its keys in order


def _matrix(columns: dict[str, pd.Series], separator: str) -> np.ndarray:
    if "" in columns:
        if len(columns) > 1:
            raise InputError(f"column {columns[''].name!r} doubles the columns with that prefix")
        return cells.number_lists(columns[""])
    single = all(column.dtype == np.float32 for column in columns.values())
    rows = len(next(iter(columns.values())))
    matrix = np.empty((rows, len(columns)), np.float32 if single else np.float64)
    for index, column in enumerate(columns.values()):
        matrix[:, index] = cells.numbers(column, separator)
    return matrix


def _located(error: BadValue, found: Columns) -> InputError:
    """The same complaint, by the table's own column and row."""
    columns = list(found.get(error.field.removeprefix("sum of "), {}).values())
    if not columns:
        return error
    if error.field.endswith("samples"):
        row, sample = columns[0].index[error.place[0]], error.place[1] + 1
        return InputError(f"row {row}, sample {sample} gives {error.value:.6g}: {error.problem}")
    if len(error.place) == 1 and len(columns) > 1:
        return InputError(
            f"columns {columns[0].name!r} to {columns[-1].name!r}, row "
            f"{columns[0].index[error.place[0]]} give {error.value:.6g}: {error.problem}"
        )
    column = columns[error.place[-1] if len(columns) > 1 else 0]
    return cells.cell_error(column, error.place[0], error.problem)


def _two_classes(column: pd.Series, name: str, given: dict[str, pd.Series]) -> dict[str, Any]:
    """Labels and predictions beside one column, of the class `name`. That class is number 1."""
    found = classes.is_class(list(given.values()), name)
    if found is not None and (given or classes.side_of(name) is not None):
        return {field: own.astype(np.int64) for field, own in zip(given, found, strict=True)}
    present = sorted(set().union(*map(cells.keys, given.values())), key=classes.natural_order)
    if len(present) == 2:
        problem = f"it is unclear whether {column.name!r} is for {present[0]!r} or {present[1]!r}"
        raise UnclearRoles(problem, {"positive": f"{column.name}:{present[1]}"})
    problem = (
        f"one column of probabilities, {column.name!r}, needs two classes, and the rows have "
        f"{listing(present) or 'none'}. If it is for each row's own answer, give it as confidence"
    )
    for own in given.values():
        keys = pd.Series(cells.keys(own))
        cells.refuse_cells(own, ~keys.isin(keys.value_counts().index[:2]), problem)
    raise InputError(problem)


def _read_classes(
    found: Columns, layout: Layout, by_place: bool, labelled: bool
) -> tuple[dict[str, Any], list[str]]:
    given: dict[str, pd.Series] = {n: found[n][""] for n in ("labels", "predicted") if n in found}
    if tables := [name for name in CLASS_TABLES if name in layout]:
        keys, columns = layout[tables[0]], found[tables[0]]
        if keys != layout[tables[-1]]:
            raise InputError("the logit and probability columns name different classes")
        if len(keys) == 1 and "" not in columns:
            if not given and not labelled:
                return {}, []
            return _two_classes(columns[keys[0]], keys[0], given), []
        role = "" if not labelled or "" in columns else "logit" if "logits" in layout else "prob"
        headings = {key: str(columns[key].name) if key in columns else key for key in keys}
        return {
            name: classes.class_numbers(
                c, headings, is_label=name == "labels", by_place=by_place, role=role
            )
            for name, c in given.items()
        }, []
    if not given:
        return {}, []
    if not labelled:  # as they are spelt, since a fitted rejector knows which are one class
        which, spellings = cells.spellings(given["predicted"])
        names = np.array(spellings, object)[which]
        cells.refuse_cells(given["predicted"], names == "", "a value is needed")
        return {"predicted": names}, []
    fields, notes = classes.class_names(given)
    # In a few rows, such as an audit's first, every answer may just be wrong.
    is_telling = len(fields) == 2 and len(fields["labels"]) >= _TELLING_ROWS
    if is_telling and set(fields["predicted"]).isdisjoint(fields["labels"]):
        label, prediction = (column.name for column in given.values())
        raise InputError(f"columns {label!r} and {prediction!r} share no class: spell them alike")
    return fields, notes


def _read_known_classes(
    found: Columns, layout: Layout, by_place: bool, labelled: bool
) -> tuple[dict[str, Any], list[str]]:
    """Beside class columns, a novel row's -1 is set aside, lest it pass for one of two classes."""
    if not {"novel", "labels"} <= found.keys() or not layout.keys() & set(CLASS_TABLES):
        return _read_classes(found, layout, by_place, labelled)
    labels = found["labels"][""]
    is_known = ~cells.flags(found["novel"][""]) | (
        cells.keys_or_blanks(labels) != str(UNKNOWN_CLASS)
    )
    others = {name: own for name, own in found.items() if name != "labels"}
    known = {"labels": {"": labels[is_known]}} if is_known.any() else {}
    fields, notes = _read_classes(others | known, layout, by_place, labelled and bool(known))
    positions = np.full(len(labels), UNKNOWN_CLASS)
    positions[is_known] = fields.get("labels", UNKNOWN_CLASS)
    return fields | {"labels": positions}, notes


def _ready_made_score(column: pd.Series, direction: int, separator: str) -> np.ndarray:
    """A row without one ranks last."""
    is_given, scores = ~cells.blank(column), np.full(len(column), -np.inf)
    scores[is_given] = direction * cells.numbers(column[is_given], separator)
    return scores


def _blank_notes(columns: Sequence[pd.Series]) -> list[str]:
    counts = {column.name: cells.blank(column).sum() for column in columns}
    return [f"{n:,} rows have no {name}, and rank last by it." for name, n in counts.items() if n]


def _with_samples(found: Columns, separator: str) -> tuple[Columns, np.ndarray | None]:
    """Where a table has no other class columns, the samples' mean stands in for them."""
    if "samples" not in found:
        return found, None
    keys = next((list(found[name]) for name in CLASS_TABLES if name in found), [])
    samples, classes = read_samples(found["samples"], keys if len(keys) > 1 else None, separator)
    if keys:
        return found, samples
    index, means = next(iter(found["samples"].values())).index, samples.mean(axis=1).T
    columns = zip(classes, means, strict=True)
    table = {key: pd.Series(mean, index, name=f"the samples of {key}") for key, mean in columns}
    return found | {"probabilities": table}, samples


def read_fields(
    found: Columns, table: Table, options: ColumnOptions, labelled: bool
) -> tuple[Predictions, Layout, list[str]]:
    """The rows, their layout, and notes."""
    separator, headings = table.separator, list(map(str, table.cells.columns))
    if separator != ",":
        numeric = found.keys() & {*WIDE, "confidence", "scores"}
        columns = [
            c
            for name in sorted(numeric)
            for key, c in found[name].items()
            if key or name not in WIDE
        ]
        cells.refuse_doubtful_points(columns, separator)
    found, samples = _with_samples(found, separator)
    found = with_novel_rows_marked(found, options)
    fields: dict[str, Any] = {
        name: _matrix(found[name], separator) for name in WIDE if name in found
    }
    layout = {
        name: [str(i) for i in range(values.shape[1])] if "" in found[name] else list(found[name])
        for name, values in fields.items()
    }
    by_place = any(options.numbers_classes(name, headings) for name in CLASS_TABLES)
    named, notes = _read_known_classes(found, layout, by_place, labelled)
    fields |= named
    if len(layout.get("probabilities", ())) == 1:
        fields["probabilities"] = two_class_probabilities(fields["probabilities"][:, 0])
    if len(layout.get("logits", ())) == 1:
        fields["logits"] = np.column_stack([np.zeros(len(table.cells)), fields["logits"]])

    readers: dict[str, Any] = {
        "correct": cells.outcomes,
        "confidence": lambda column: cells.numbers(column, separator),
        # A row of a test set needs no split.
        "split": cells.keys_or_blanks if "test_set" in found else cells.keys,
        "test_set": cells.categories_or_blanks,
        "novel": cells.flags,
        "groups": cells.identifiers,
        "segments": cells.categories,
        "inputs": cells.texts,
        "outputs": cells.texts,
        "token_logprobs": cells.token_lists,
    }
    if (cut := options.least_quality(headings)) is not None:
        readers["correct"] = lambda column: cells.numbers(column, separator) >= cut
    fields |= {name: read(found[name][""]) for name, read in readers.items() if name in found}
    if "alternatives" in found:
        fields["alternatives"] = cells.text_lists(list(found["alternatives"].values()))
        layout["alternatives"] = list(found["alternatives"])
    layout |= {"confidence": []} if "confidence" in found else {}
    scores = {
        name: _ready_made_score(column, options.directions[name], separator)
        for name, column in found.get("scores", {}).items()
    }
    notes += _blank_notes(list(found.get("scores", {}).values()))
    try:
        return Predictions(**fields, samples=samples, scores=scores or None), layout, notes
    except BadValue as error:
        raise _located(error, found) from None
