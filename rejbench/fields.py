"""Checks on the fields of Predictions, and the fields that follow from others."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rejbench.arrays import as_array, as_numbers, as_outcomes, refuse
from rejbench.errors import BadValue, InputError

GENERATED_FIELDS = frozenset({"outputs", "token_logprobs", "alternatives"})
OUTPUT_FIELDS = GENERATED_FIELDS | {"confidence", "logits", "probabilities", "predicted", "scores"}
INPUT_FIELDS = frozenset({"features", "inputs"})
FIELDS = tuple(sorted({"correct", "labels", "groups", "split", *OUTPUT_FIELDS, *INPUT_FIELDS}))

PARTS = ("train", "validation", "calibration", "test")
_PART_NAMES = {part: part for part in PARTS} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "cal": "calibration",
    "calib": "calibration",
    "testing": "test",
}
_PROBABILITY_SLACK = 1e-3  # published probabilities reach 1.00001


def softmax(logits: np.ndarray) -> np.ndarray:
    values = logits - logits.max(axis=1, keepdims=True)
    np.exp(values, out=values)
    values /= values.sum(axis=1, keepdims=True)
    return values


def checked_fields(given: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """The fields to store, and their number of rows."""
    fields = {name: _CHECKS[name](name, values) for name, values in given.items()}
    lengths = {name: len(values) for name, values in fields.items() if name != "scores"}
    lengths |= {f"scores[{key!r}]": len(column) for key, column in fields.get("scores", {}).items()}
    if not lengths:
        raise InputError("Predictions needs at least one field")
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"every field needs the same number of rows, but {counts}")
    _derive(fields)
    return fields, next(iter(lengths.values()))


def _derive(fields: dict[str, Any]) -> None:
    table = fields.get("logits", fields.get("probabilities"))
    if table is None:
        _check_class_names(fields)
        if "token_logprobs" in fields and "confidence" not in fields:
            fields["confidence"] = np.exp([row.sum() for row in fields["token_logprobs"]])
    else:
        if fields.get("probabilities", table).shape != table.shape:
            raise InputError("logits and probabilities have different numbers of classes")
        classes = table.shape[1]
        for name in ("predicted", "labels"):
            if name in fields:
                values = as_numbers(name, fields[name], dimensions=1)
                outside = (values < 0) | (values >= classes) | (values != np.floor(values))
                refuse(name, fields[name], outside, f"the classes are 0 to {classes - 1}")
                fields[name] = values.astype(np.int64)
        if "predicted" not in fields:
            fields["predicted"] = _top_classes(table, fields)
        if "confidence" not in fields:
            probabilities = fields["probabilities"] if "probabilities" in fields else softmax(table)
            fields["confidence"] = probabilities[np.arange(len(table)), fields["predicted"]]
    if "predicted" in fields and "labels" in fields:
        agree = fields["predicted"] == fields["labels"]
        given = fields.setdefault("correct", agree)
        refuse("correct", given, given != agree, "the prediction and the label say otherwise")


def _top_classes(table: np.ndarray, fields: dict[str, Any]) -> np.ndarray:
    """Where rounding ties the top classes, `correct` tells whether the label was the answer."""
    top = table.argmax(axis=1)
    if "correct" in fields and "labels" in fields:
        rows, labels, correct = np.arange(len(table)), fields["labels"], fields["correct"]
        doubtful = (table[rows, labels] == table[rows, top]) & ((top == labels) != correct)
        for row in np.flatnonzero(doubtful):
            tied = np.flatnonzero(table[row] == table[row].max())
            top[row] = labels[row] if correct[row] else tied[-1]
    return top


def _check_class_names(fields: dict[str, Any]) -> None:
    """Names stay names: numbering them would give one class another number in the next file."""
    names = [name for name in ("predicted", "labels") if name in fields]
    if len({fields[name].dtype.kind == "U" for name in names}) > 1:
        raise InputError("predicted and labels must both be class names or both be numbers")
    for name in names:
        if fields[name].dtype.kind != "U" and (fields[name] == fields[name].astype(np.int64)).all():
            fields[name] = fields[name].astype(np.int64)


def _finite(name: str, values: Any) -> np.ndarray:
    array = as_array(values)
    array = as_numbers(name, array[:, None] if array.ndim == 1 else array, dimensions=2)
    refuse(name, array, np.isinf(array), "a finite number is needed")
    return array


def _class_table(name: str, values: Any) -> np.ndarray:
    table = as_numbers(name, values, dimensions=2)
    if table.shape[1] < 2:
        raise InputError(f"{name} needs a column for each of at least 2 classes")
    return table


def _logits(name: str, values: Any) -> np.ndarray:
    table = _class_table(name, values)
    # Minus infinity is the logarithm of an ordinary probability, 0.
    top = table.max(axis=1)
    refuse(name, top, np.isinf(top), "a row's largest logit must be finite")
    return table


def _unit_interval(name: str, array: np.ndarray, advice: str) -> np.ndarray:
    outside = (array < 0) | (array > 1 + _PROBABILITY_SLACK)
    refuse(name, array, outside, f"a probability lies in [0, 1]; {advice}")
    return array


def _confidence(name: str, values: Any) -> np.ndarray:
    array = as_numbers(name, values, dimensions=1)
    return _unit_interval(name, array, "give any other number as a ready-made score")


def _probabilities(name: str, values: Any) -> np.ndarray:
    table = _unit_interval(name, _class_table(name, values), "are these logits?")
    sums = table.sum(axis=1, dtype=np.float64)
    # Rounding to two decimals moves a sum by up to 0.005 a class, and to one by up to 0.05.
    step = 0.1 if np.allclose(table[:1000], table[:1000].round(1), atol=1e-6) else 0.01
    slack = min(0.5, step / 2 * table.shape[1]) + _PROBABILITY_SLACK
    refuse(f"sum of {name}", sums, np.abs(sums - 1) > slack, "a row's probabilities add up to 1")
    return table


def _names(name: str, values: Any) -> np.ndarray:
    """One number or one string for each row."""
    array = as_array(values)
    if array.dtype.kind == "U" and isinstance(values, (list, tuple)):
        array = np.array(values, object)  # or a NaN among names would pass as the name "nan"
    if array.ndim != 1:
        raise InputError(f"{name} must have one value for each row, but has shape {array.shape}")
    if array.dtype == object:
        missing = [
            not isinstance(item, (str, int, float, np.number)) or item != item for item in array
        ]
        refuse(name, array, np.array(missing, bool), "a value is needed")
        return np.array(array.tolist())
    if array.dtype.kind == "f":
        refuse(name, array, ~np.isfinite(array), "a value is needed")
    return array.astype(str) if array.dtype.kind == "S" else array


def _text(name: str, values: Any) -> np.ndarray:
    array = np.asarray(values, dtype=object)
    if array.ndim != 1:
        raise InputError(f"{name} must have one text for each row, but has shape {array.shape}")
    refuse(name, array, np.array([not isinstance(item, str) for item in array], bool), "not text")
    return array


def _inputs(name: str, values: Any) -> np.ndarray:
    if isinstance(values, (list, tuple)) and any(isinstance(item, str) for item in values[:1]):
        return _text(name, values)  # NumPy would pad every text to the longest
    array = as_array(values)
    if array.ndim == 1 and array.dtype.kind in "OUT":
        return _text(name, array)
    if array.dtype == np.uint8 and array.ndim > 1:
        return array
    width = int(np.prod(array.shape[1:]))
    table = _finite(name, array.reshape(len(array), width))
    return table.reshape(array.shape) if array.ndim > 1 else table


def _token_logprobs(name: str, values: Any) -> np.ndarray:
    rows = np.empty(len(values), object)
    for index, row in enumerate(values):
        rows[index] = tokens = np.array(as_numbers(f"{name}[{index}]", row, dimensions=1), float)
        tokens.flags.writeable = False
        if not len(tokens) or tokens.max() > _PROBABILITY_SLACK or tokens.min() == -np.inf:
            problem = "it takes one or more log-probabilities, each finite and at most 0"
            raise BadValue(name, (index,), tokens, problem)
    return rows


def _alternatives(name: str, values: Any) -> np.ndarray:
    rows = np.empty(len(values), object)
    for index, row in enumerate(values):
        rows[index] = tuple(_text(f"{name}[{index}]", row))
    return rows


def _scores(name: str, values: Any) -> dict[str, np.ndarray]:
    if not isinstance(values, Mapping) and not hasattr(values, "columns"):
        raise InputError("scores must map each score's name to its column")
    return {str(key): as_numbers(f"{name}[{key!r}]", values[key], dimensions=1) for key in values}


def _split(name: str, values: Any) -> np.ndarray:
    array = _names(name, values).astype(str)
    spellings, which = np.unique(array, return_inverse=True)
    parts = np.array([_PART_NAMES.get(item.strip().lower(), "") for item in spellings], str)[which]
    refuse(name, array, parts == "", "use train, validation, calibration or test")
    return parts


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "correct": lambda _, values: as_outcomes(values),
    "confidence": _confidence,
    "logits": _logits,
    "probabilities": _probabilities,
    "predicted": _names,
    "labels": _names,
    "features": _finite,
    "inputs": _inputs,
    "outputs": _text,
    "token_logprobs": _token_logprobs,
    "alternatives": _alternatives,
    "scores": _scores,
    "groups": _names,
    "split": _split,
}
