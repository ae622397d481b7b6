"""What a rejector was fitted on, so that rows which would mean something else are refused."""

from dataclasses import dataclass

import numpy as np

from rejbench.errors import InputError
from rejbench.files.columns import Reading
from rejbench.predictions import (
    Predictions,
    answers_below_top,
    available_fields,
    field,
    has_text_inputs,
)


@dataclass(frozen=True)
class Schema:
    shapes: list[str]
    headings: list[str] | None  # None where the rows were arrays
    reordered: bool
    needs_answers: bool

    @classmethod
    def of(cls, reading: Reading, fields: set[str]) -> "Schema":
        rows, layout = reading.rows, reading.layout
        return cls(
            _shapes(rows, fields),
            None if layout is None else _headings(layout),
            reading.reordered,
            "predicted" in fields and answers_below_top(rows),
        )

    def check(self, reading: Reading, fields: set[str]) -> None:
        if self.headings is not None and reading.layout is not None:
            _refuse_changes(self.headings, _headings(reading.layout))
        elif self.reordered or reading.reordered:
            raise InputError(
                "a table's classes and features are sorted by name, and an array's cannot be: give "
                "a table both times, or put the table's columns in that order"
            )
        _refuse_changes(self.shapes, _shapes(reading.rows, fields))
        if self.needs_answers and not reading.rows._names_its_answers:
            _refuse_changes(["prediction"], [])


def _shapes(rows: Predictions, fields: set[str]) -> list[str]:
    """What a method is given, in words that can be compared and shown."""
    names = sorted((fields & available_fields(rows)) - {"labels", "groups", "predicted", "scores"})
    shapes = [f"{name}{list(field(rows[:1], name).shape[1:]) or ''}" for name in names]
    if "inputs" in names and not has_text_inputs(
        rows
    ):  # 8-bit pixels are scaled, and other numbers are not
        shapes.append("8-bit inputs" if field(rows, "inputs").dtype == np.uint8 else "other inputs")
    return shapes + [f"score {name}" for name in rows.scores or () if "scores" in fields]


def _headings(layout: dict[str, list[str]]) -> list[str]:
    return [f"{name} {key}".strip() for name, keys in layout.items() for key in keys or [""]]


def _refuse_changes(fitted: list[str], given: list[str]) -> None:
    changes = {"missing": set(fitted) - set(given), "new": set(given) - set(fitted)}
    parts = [f"{kind}: {', '.join(sorted(names)[:8])}" for kind, names in changes.items() if names]
    if parts:
        raise InputError(f"its columns differ from the fit ({'; '.join(parts)})")
