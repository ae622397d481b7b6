"""The sheet through which people label a pool's rows. It alone holds the labels, and only grows."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rejbench.data.names import name_key
from rejbench.errors import InputError, naming
from rejbench.io.atomic import replacing
from rejbench.io.digests import array_digest
from rejbench.io.tables import cells
from rejbench.io.tables.table import Table, read_table
from rejbench.io.tables.writing import write_cells

ITEM_COLUMN, CORRECT = "rejbench_row", "correct"
_ITEM = re.compile(r"v1-([0-9a-f]{8})-(\d+)")  # the format's version, the pool's mark and the row


def _stacked(*frames: pd.DataFrame) -> pd.DataFrame:
    """Stack tables by their headings, which may repeat, as blank ones above people's notes do."""
    numbered = []
    for frame in frames:
        headings = pd.Series(frame.columns, dtype=object)
        repeats = headings.groupby(headings).cumcount()
        numbered.append(frame.set_axis(pd.MultiIndex.from_arrays([headings, repeats]), axis=1))
    return pd.concat(numbered).droplevel(1, axis=1).astype(object)


@dataclass(frozen=True)
class LabelSheet:
    path: Path
    pool: Table
    scores: np.ndarray
    settings: tuple[float, ...]  # Another try on the same labels could give a false certificate.

    @property
    def _mark(self) -> str:
        """Hash the settings and the scores' order, which a processor's rounding leaves alone."""
        order = np.argsort(self.scores.astype(np.float32), kind="stable")
        return array_digest(np.append(order, self.settings))[:8]

    def _table(self) -> Table | None:
        if not self.path.exists() or not self.path.stat().st_size:
            return None
        table = read_table(self.path, lambda cell: name_key(cell) in (ITEM_COLUMN, CORRECT))
        table.refuse_damaged_rows()
        headings = [
            name_key(h) if name_key(h) in (ITEM_COLUMN, CORRECT) else h for h in table.headings
        ]
        counts = Counter(headings)
        if (counts[ITEM_COLUMN], counts[CORRECT]) != (1, 1):
            raise InputError(
                f"it is no sheet of this command: it needs one {ITEM_COLUMN} and one {CORRECT}"
            )
        return replace(table, cells=table.cells.set_axis(headings, axis=1))

    def _positions(self, column: pd.Series) -> np.ndarray:
        found = [_ITEM.fullmatch(text) for text in cells.plain_texts(column)]
        problem = "this command did not add that row, or its name was changed: mend or remove it"
        cells.refuse_cells(column, [not item for item in found], problem)
        mark, items = self._mark, [item for item in found if item]
        is_foreign = [item[1] != mark or int(item[2]) >= len(self.scores) for item in items]
        problem = (
            "it is not from this pool in this order, or the method, precision, confidence level "
            "or seed has changed. Give those again, or name a new sheet"
        )
        cells.refuse_cells(column, is_foreign, problem)
        return np.array([int(item[2]) for item in items], int)

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each pool row's outcome or NaN, and the positions of the rows on the sheet."""
        outcomes = np.full(len(self.scores), np.nan)
        with naming(self.path):
            if (table := self._table()) is None:
                return outcomes, np.arange(0)
            positions, column = self._positions(table.cells[ITEM_COLUMN]), table.cells[CORRECT]
            is_filled = ~cells.blank(column)
            is_unclear = is_filled & cells.outcomes_or_nan(column).isna().to_numpy()
            cells.refuse_cells(column, is_unclear, "put 1 for right, or 0 for wrong or unsure")
            given = cells.outcomes(column[is_filled])
            outcomes[positions[is_filled]] = given
            differs = outcomes[positions[is_filled]] != given
            cells.refuse_cells(column[is_filled], differs, "a later copy of the row says otherwise")
        return outcomes, positions

    def add(self, positions: np.ndarray) -> None:
        """Add these rows below those that are there, with all that people have typed."""
        rows = self.pool.cells.iloc[positions]
        rows = rows.loc[
            :, [name_key(heading) not in (ITEM_COLUMN, CORRECT) for heading in rows]
        ].copy()
        mark = self._mark
        rows.insert(0, ITEM_COLUMN, [f"v1-{mark}-{position}" for position in positions])
        rows.insert(1, CORRECT, "")
        title, separator = "", self.pool.separator
        if (table := self._table()) is not None:
            title, separator = table.title, table.separator
            rows = _stacked(table.cells, rows)
        with replacing(self.path) as draft:
            write_cells(draft, self.path, Table(rows, separator))
            draft.write_bytes((title + draft.read_bytes().decode("utf-8-sig")).encode("utf-8-sig"))
