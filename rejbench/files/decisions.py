"""A user's rows written back, with a score and a decision added to each."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rejbench.errors import InputError
from rejbench.files.atomic import replacing
from rejbench.files.cells import name_key
from rejbench.files.spreadsheets import inert
from rejbench.files.tables import Table


def _archive_table(arrays: dict[str, Any], rows: int) -> Table:
    columns: dict[str, np.ndarray] = {}
    for name, values in arrays.items():
        if values.shape[:1] != (rows,) or values.ndim > 2:
            raise InputError(f"the array {name!r} does not fit in a table: write to an .npz file")
        wide = values.ndim == 2
        columns |= {f"{name}_{i}": v for i, v in enumerate(values.T)} if wide else {name: values}
    return Table(pd.DataFrame(columns))


def _new_names(existing: Any) -> list[str]:
    """Our two columns never replace one of the user's."""
    taken, names = {name_key(name) for name in existing}, []
    for name in ("score", "accept"):
        while name in taken:
            name = f"rejbench_{name}"
        names.append(name)
    return names


def _write_delimited(path: Path, frame: pd.DataFrame, separator: str) -> None:
    columns = [
        column
        if pd.api.types.is_numeric_dtype(column)
        else inert(column.map(_listed) if column.dtype == object else column)
        for _, column in frame.items()
    ]
    headings = inert(pd.Series(frame.columns, dtype=object)).tolist()
    pd.concat(columns, axis=1).to_csv(
        path,
        sep=separator,
        decimal="," if separator == ";" else ".",
        header=headings,
        index=False,
        lineterminator="\n",
    )


def _listed(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, (np.ndarray, np.generic)) else cell


def _jsonable(value: Any) -> Any:
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else str(value)


def write_decisions(path: Path, source: Any, scores: np.ndarray, accepted: np.ndarray) -> list[str]:
    """Returns the names of the added columns."""
    kind, is_archive = path.suffix.lower(), isinstance(source, dict)
    if kind not in (".csv", ".tsv", ".jsonl", ".parquet", *[".npz"] * is_archive):
        raise InputError(f"{path}: its name must end in .csv, .tsv, .jsonl or .parquet")
    names = _new_names(source if is_archive else source.cells.columns)
    added: dict[str, Any] = dict(zip(names, (scores, accepted), strict=True))
    with replacing(path) as draft:
        if kind == ".npz":
            with draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **source, **added)
            return names
        table = _archive_table(source, len(scores)) if is_archive else source
        frame = pd.concat([table.cells.reset_index(drop=True), pd.DataFrame(added)], axis=1)
        if kind in (".csv", ".tsv"):
            own = ";" if table.separator == ";" else ","
            _write_delimited(draft, frame, "\t" if kind == ".tsv" else own)
        elif frame.columns.has_duplicates:
            raise InputError(f"{path} cannot hold two columns with one name: write to a .csv file")
        elif kind == ".parquet":
            try:
                frame.to_parquet(draft, index=False)
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"{path} cannot hold these columns ({error}): use .jsonl"
                ) from None
        else:
            _write_json_lines(draft, frame)
    return names


def _write_json_lines(path: Path, frame: pd.DataFrame) -> None:
    """Through json, since pandas rounds floats as it writes them."""
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for row in frame.itertuples(index=False):
            values = [None if np.ndim(pd.isna(v)) == 0 and pd.isna(v) else _listed(v) for v in row]
            record = dict(zip(frame.columns, values, strict=True))
            file.write(json.dumps(record, ensure_ascii=False, default=_jsonable) + "\n")
