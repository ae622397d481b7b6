"""Checks on the fields of Predictions, and the fields that follow from others."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rejbench.arrays import as_array, as_names, as_numbers, as_outcomes, is_text, refuse
from rejbench.errors import BadValue, InputError

GENERATED_FIELDS = frozenset({"outputs", "token_logprobs", "alternatives"})
OUTPUT_FIELDS = GENERATED_FIELDS | {"confidence", "logits", "probabilities", "predicted", "scores"}
INPUT_FIELDS = frozenset({"features", "inputs"})
_PROTOCOL_FIELDS = frozenset({"correct", "labels", "groups", "split", "segments"})
FIELDS = tuple(sorted(_PROTOCOL_FIELDS | OUTPUT_FIELDS | INPUT_FIELDS))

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
UNKNOWN_CLASS = -1  # the label of a row whose class the predictor lacks
NO_LOGPROB = -9999.0  # stands in for a missing log-probability, as in OpenAI's responses
_PROBABILITY_SLACK = 1e-3  # published probabilities reach 1.00001


def softmax(logits: np.ndarray) -> np.ndarray:
    values = logits - logits.max(axis=1, keepdims=True)
    np.exp(values, out=values)
    values /= values.sum(axis=1, keepdims=True)
    return values


def two_class_probabilities(positive: np.ndarray) -> np.ndarray:
    """From the second class's."""
    positive = positive.astype(np.float64)
    # 1 - 0.07 is not quite 0.93, and would not tie with it.
    negative = np.where(positive == positive.round(9), (1 - positive).round(9), 1 - positive)
    return np.column_stack([np.maximum(negative, 0), positive])


def checked_classes(given: Any) -> np.ndarray:
    classes = _names("classes", given)
    if len(set(classes.tolist())) < len(classes):
        raise InputError("classes repeats a name")
    return classes


def checked_fields(given: dict[str, Any], classes: np.ndarray | None) -> tuple[dict[str, Any], int]:
    """The fields to store, and their number of rows."""
    fields = {name: _CHECKS[name](name, values) for name, values in given.items()}
    lengths = {name: len(values) for name, values in fields.items() if name != "scores"}
    lengths |= {f"scores[{key!r}]": len(column) for key, column in fields.get("scores", {}).items()}
    if not lengths:
        raise InputError("Predictions needs at least one field")
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"every field needs the same number of rows, but {counts}")
    _derive(fields, classes)
    return fields, next(iter(lengths.values()))


def _derive(fields: dict[str, Any], classes: np.ndarray | None) -> None:
    table = fields.get("logits", fields.get("probabilities"))
    if classes is not None and (table is None or table.shape[1] != len(classes)):
        raise InputError(
            f"classes has {len(classes)} names, so logits or probabilities need as many columns"
        )
    if table is None:
        _check_class_names(fields)
        if "token_logprobs" in fields and "confidence" not in fields:
            fields["confidence"] = np.exp([row.sum() for row in fields["token_logprobs"]])
    else:
        if fields.get("probabilities", table).shape != table.shape:
            raise InputError("logits and probabilities have different numbers of classes")
        for name in fields.keys() & {"predicted", "labels"}:
            if classes is None:
                fields[name] = _class_positions(name, fields[name], table.shape[1])
            else:
                fields[name] = _named_positions(name, fields[name], classes)
        # The first of tied classes. Using the outcome to settle a tie would hand it to methods.
        fields.setdefault("predicted", table.argmax(axis=1))
        if "confidence" not in fields:
            probabilities = fields["probabilities"] if "probabilities" in fields else softmax(table)
            fields["confidence"] = probabilities[np.arange(len(table)), fields["predicted"]]
    if "predicted" in fields and "labels" in fields:
        agree = fields["predicted"] == fields["labels"]
        given = fields.setdefault("correct", agree)
        differs = given != agree
        if table is not None and differs.any():  # the predictor may have chosen another of a tie
            differs[differs] = ~_tied_at_the_top(table[differs], fields["labels"][differs])
        refuse("correct", given, differs, "the prediction and the label say otherwise")


def _named_positions(name: str, given: np.ndarray, classes: np.ndarray) -> np.ndarray:
    places = {UNKNOWN_CLASS: UNKNOWN_CLASS} if name == "labels" else {}
    places |= {own: place for place, own in enumerate(classes.tolist())}
    found, which = np.unique(given, return_inverse=True)
    is_known = np.array([own in places for own in found.tolist()], bool)
    refuse(name, given, ~is_known[which], f"the classes are {str(classes.tolist())[:200]}")
    return np.array([places[own] for own in found.tolist()], np.int64)[which]


def _class_positions(name: str, given: np.ndarray, classes: int) -> np.ndarray:
    values = as_numbers(name, given, dimensions=1)
    # Of two classes, -1 and 1 are more likely to be their names.
    may_be_unknown = name == "labels" and (classes > 2 or (values == 0).any())
    outside = (values < 0) | (values >= classes) | (values != np.floor(values))
    outside &= ~((values == UNKNOWN_CLASS) & may_be_unknown)
    problem = f"the classes are 0 to {classes - 1}"
    if values.min(initial=1) == 1 and values.max(initial=0) == classes:
        problem += ". These seem to count from 1: subtract 1"
    refuse(name, given, outside, problem)
    return values.astype(np.int64)


def _tied_at_the_top(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows whose label ties with another class for first place."""
    is_top = table == table.max(axis=1, keepdims=True)
    return is_top[np.arange(len(table)), labels] & (is_top.sum(axis=1) > 1) & (labels >= 0)


def _check_class_names(fields: dict[str, Any]) -> None:
    """Names stay names: numbering them would give one class another number in the next file."""
    names = [name for name in ("predicted", "labels") if name in fields]
    if len({is_text(fields[name]) for name in names}) > 1:
        raise InputError("predicted and labels must both be class names or both be numbers")
    for name in names:
        if not is_text(fields[name]) and (fields[name] == fields[name].astype(np.int64)).all():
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
    if array.ndim != 1:
        raise InputError(f"{name} must have one value for each row, but has shape {array.shape}")
    if array.dtype == object:
        missing = [
            not isinstance(item, (str, int, float, np.number)) or item != item for item in array
        ]
        refuse(name, array, np.array(missing, bool), "a value is needed")
        return as_names(array.tolist())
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
    array = _names(name, values)
    spellings, which = np.unique(array, return_inverse=True)
    parts = np.array([_PART_NAMES.get(str(s).strip().lower(), "") for s in spellings], str)[which]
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
    "segments": _names,
    "split": _split,
}
