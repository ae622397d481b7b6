"""Reading users' tables as cells under headings. columns.py decides what the columns mean."""

import csv
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from rejbench.errors import BadRows, InputError
from rejbench.io.checks import refuse_size
from rejbench.io.tables.json_files import read_json
from rejbench.io.tables.packed_tables import (
    HEADER_SEARCH_ROWS,
    arrow_cells,
    read_parquet,
    read_workbook,
)
from rejbench.io.tables.spreadsheets import restored_cells
from rejbench.io.tables.text_files import SEPARATORS, TextFile, file_kind, text_file

_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame  # The index holds the row numbers that messages give.
    separator: str = ","
    # This maps the number of each row that does not fit the file's layout to its problem.
    damaged: Mapping[int, str] = field(default_factory=dict)
    title: str = ""  # the lines above a text file's header

    @property
    def headings(self) -> list[str]:
        return list(map(str, self.cells.columns))

    def only(self, is_kept: Any) -> "Table":
        return self if is_kept.all() else replace(self, cells=self.cells[is_kept])

    def refuse_damaged_rows(self) -> None:
        if rows := [row for row in self.damaged if row in self.cells.index]:
            raise BadRows(self.damaged[rows[0]], rows)


def table_in_memory(data: Any) -> Table | None:
    """Wrap a DataFrame or an Arrow-compatible table, such as Polars'. Otherwise return None."""
    if isinstance(data, pd.DataFrame):
        has_plain_index = data.index.is_unique and data.index.nlevels == 1
        cells = data if has_plain_index else data.reset_index(drop=True)
    elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        cells = arrow_cells(pa.table(data))
    else:
        return None
    return Table(restored_cells(cells))  # It may well have been read from our own CSV.


def _unquoted(heading: str) -> str:
    heading = heading.removeprefix("# ")  # NumPy's savetxt starts a header with this.
    return heading.strip().strip('"') if heading.startswith(" ") else heading


class _Header(NamedTuple):
    separator: str
    row: int
    headings: list[str]
    title: str


def _find_header(file: TextFile, is_known: Callable[[str], bool]) -> _Header:
    """Find the row with the most known headings, so that any titles above it are skipped."""
    with file.open() as text:
        lines = list(islice(iter(lambda: text.readline(2**22), ""), HEADER_SEARCH_ROWS))
    candidates, has_separator = [], any(mark in line for line in lines for mark in SEPARATORS)
    # R and NumPy separate cells with a space by default.
    first_line = lines[0].replace('"', "") if lines else ""
    is_spaced = not has_separator and sum(map(is_known, first_line.split())) > 1
    if is_spaced and lines[0].startswith("# "):
        lines[0] = lines[0][2:]
    for separator in " " if is_spaced else SEPARATORS:
        reader, lines_above = csv.reader(lines, delimiter=separator), 0
        try:
            for row, cells in enumerate(reader):
                if filled := sum(bool(cell.strip()) for cell in cells):
                    known = sum(map(is_known, map(_unquoted, cells)))
                    candidates.append(((known, filled, -row), separator, row, cells, lines_above))
                lines_above = reader.line_num
        except csv.Error:  # With the wrong separator, a whole line can be one oversized cell.
            continue
    if not candidates:
        raise InputError("it is empty, or not a table")
    _, separator, row, cells, lines_above = max(candidates, key=lambda candidate: candidate[0])
    return _Header(separator, row, cells, title="".join(lines[:lines_above]))


def _refuse_joined_rows(cells: pd.DataFrame) -> None:
    """Raise if a quotation mark has joined several rows, as it can in an unquoted TSV file."""
    for _, column in cells.items():
        joined = column.str.contains("\t", regex=False) & column.str.contains("\n", regex=False)
        if joined.any():
            raise InputError(
                f"a quotation mark in row {joined.idxmax()} joins it to the next lines, or a "
                "cell holds both tabs and line breaks: save the file as CSV or JSON Lines"
            )


def _read_cells(file: TextFile, separator: str, skipped: int, width: int, spaced: bool) -> Any:
    refuse_size(cells=file.line_count * (width - 1))  # Short rows are padded to this width.
    with file.open() as text:
        chunks = pd.read_csv(
            text,
            sep=separator,
            skiprows=skipped,
            names=range(width),
            dtype="string[pyarrow]",
            na_filter=False,
            skipinitialspace=spaced,
            skip_blank_lines=False,
            chunksize=max(2, _CHUNK_CELLS // width),
        )
        return pd.concat(chunks).iloc[1:]


def _is_filled(cells: pd.DataFrame) -> pd.Series:
    """Mark the rows that have any text. Each column is searched only in the rows still empty."""
    empty = cells.index
    for column in cells:
        empty = empty[(cells.loc[empty, column].str.strip() == "").to_numpy(bool)]
    return pd.Series(~cells.index.isin(empty), cells.index)


def _read_delimited(file: TextFile, is_known: Callable[[str], bool]) -> Table:
    separator, header_row, headings, title = _find_header(file, is_known)
    # Skip leading spaces only in a file typed as `a, "b, c"`. Elsewhere they are part of the text.
    spaced = separator == "," and any(heading.startswith(" ") for heading in headings[1:])
    headings, width = list(map(_unquoted, headings)), len(headings)
    try:  # One column is spare, to catch the rows that are too long.
        cells = _read_cells(file, separator, header_row, width + 1, spaced)
    except pd.errors.ParserError:
        with file.open() as text:
            most = max(line.count(separator) for line in text) + 1
        cells = _read_cells(file, separator, header_row, max(most, width + 1), spaced)
    cells.index += header_row + 1
    is_filled = _is_filled(cells)
    cells = cells if is_filled.all() else cells[is_filled]
    too_long = _is_filled(cells.iloc[:, width:])
    if len(cells) > 1 and too_long.all() and cells[0].is_unique:
        headings, width = ["", *headings], width + 1  # R writes its index with no heading.
        too_long = _is_filled(cells.iloc[:, width:])
    if separator == "\t":
        _refuse_joined_rows(cells)
    headings += [""] * (cells.shape[1] - width)
    used = [i for i, name in enumerate(headings) if name.strip() or _is_filled(cells[[i]]).any()]
    cells = cells[used].set_axis([headings[i] for i in used], axis=1)
    damaged = {row: f"row {row} has more cells than the header" for row in cells.index[too_long]}
    return Table(restored_cells(cells), separator, damaged, title)


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except (pd.errors.ParserError, pa.ArrowException) as error:
        raise InputError(f"it cannot be read as a table: {' '.join(str(error).split())}") from None


@_explaining_failures()
def read_lines(path: Path, heading: str) -> Table:
    """Read plain text as a table of one column, and skip its blank lines."""
    with text_file(path).open() as text:
        lines = {n: line.rstrip("\r\n") for n, line in enumerate(text, start=1) if line.strip()}
    return Table(pd.DataFrame({heading: pd.Series(lines, dtype=object)}))


@_explaining_failures()
def read_table(path: Path, is_known: Callable[[str], bool]) -> Table:
    kind = file_kind(path)
    if kind in (".parquet", ".pq"):
        return Table(read_parquet(path))
    if kind == ".xlsx":
        return Table(restored_cells(read_workbook(path, is_known)))
    if kind in (".jsonl", ".ndjson", ".json"):
        cells, damaged = read_json(text_file(path), is_known)
        return Table(cells, damaged=damaged)
    if kind not in (".csv", ".tsv", ".tab", ".txt"):
        raise InputError("its name must end in .csv, .tsv, .xlsx, .jsonl, .parquet, .npz or .npy")
    return _read_delimited(text_file(path), is_known)
