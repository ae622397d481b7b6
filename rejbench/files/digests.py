"""Digests of rows and of code, by which stored results are known to be current."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rejbench.files.archives import prediction_arrays
from rejbench.predictions import Predictions

_PACKAGE = Path(__file__).parent.parent


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def rows_digest(rows: Predictions) -> str:
    return digest(
        *(
            (
                name,
                values.dtype.str,
                values.shape,
                hashlib.sha256(np.ravel(values).data).hexdigest(),
            )
            for name, values in sorted(prediction_arrays(rows).items())
        )
    )


def code_digest(sources: Iterable[str]) -> str:
    """Of these files and folders of the package."""
    paths = [_PACKAGE / source for source in sources]
    files = [file for path in paths for file in (path.glob("*.py") if path.is_dir() else [path])]
    return digest(*(file.read_bytes() for file in sorted(files)))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_digest(model: str) -> str:
    """Of a language model's name or, if that is a folder, of the files in it."""
    if not model or not Path(model).is_dir():
        return digest(model)
    return digest(*(file_digest(file) for file in sorted(Path(model).iterdir()) if file.is_file()))
