"""Strata: the predicted classes, or the segments, that each have a threshold of their own."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from rejbench.errors import InputError
from rejbench.predictions import Predictions
from rejbench.tables.cells import class_key, listing
from rejbench.thresholds import ACCEPT_NOTHING

NOUNS = {"predicted": ("predicted class", "predicted classes"), "segments": ("segment", "segments")}


def strata_of(
    rows: Predictions, by: str, class_names: Sequence | None
) -> tuple[list[Any], np.ndarray]:
    """The names that occur, and each row's place among them."""
    if (values := getattr(rows, by)) is None:
        role = "segment" if by == "segments" else "prediction"
        raise InputError(
            f"a threshold for each {NOUNS[by][0]} needs the field {by}: in a table, a {role} column"
        )
    found, places = np.unique(values, return_inverse=True)
    is_numbered = by == "predicted" and class_names is not None
    return [class_names[n] if is_numbered and class_names else n for n in found.tolist()], places


def as_fitted(names: Sequence[Any], fitted: Collection[Any]) -> list[Any]:
    """Each name as the fit spelt it: 1 for "1.0", or "North" for "north"."""
    known = {class_key(name): name for name in fitted} | {str(name): name for name in fitted}
    return [known.get(str(name), known.get(class_key(name), name)) for name in names]


def row_thresholds(
    thresholds: Mapping[Any, float], names: Sequence[Any], places: np.ndarray, by: str
) -> np.ndarray:
    if not all(name in thresholds for name in names):
        names = as_fitted(names, thresholds)
    if unseen := [name for name in names if name not in thresholds]:
        noun = NOUNS[by][len(unseen) > 1]
        message = f"the fit never saw the {noun} {listing(unseen)}, so those rows are rejected"
        warnings.warn(message, stacklevel=4)
    return np.array([thresholds.get(name, ACCEPT_NOTHING) for name in names])[places]
