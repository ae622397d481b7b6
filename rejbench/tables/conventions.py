"""Roles for the headings that common tools write, where the standard ones leave a need unmet."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rejbench.errors import UnclearRoles
from rejbench.fields import GENERATED_FIELDS
from rejbench.tables import cells
from rejbench.tables.cells import class_key, listing, name_key
from rejbench.tables.classes import classes_in_headings, natural_order, polarities
from rejbench.tables.roles import (
    CLASS_TABLES,
    ROLES,
    SUMMARIES,
    WIDE,
    ColumnOptions,
    Columns,
    assign,
    standard_role,
)
from rejbench.tables.sample_columns import are_samples
from rejbench.tables.table import Table

HEADINGS = {
    "label": "y_true y_test y true truth true_label true_class ground_truth gold gold_label obs "
    "observed actual actual_label target outcome",
    "prediction": "y_pred y_hat pred preds predict predictions pred_label pred_class "
    "predicted_label predicted_class prediction_label",
    "correct": "is_correct acc exact_match",
    # The positive class's, the answer's or, as a list, every class's. The values tell which.
    "probability": "y_prob y_proba y_score y_pred_prob y_pred_proba prob probs proba probability "
    "pred_prob pred_proba predicted_prob predicted_probability max_prob score conf "
    "confidence_score prediction_score positive",
}
# Without the words that are common in cells too.
_KNOWN = set(" ".join(HEADINGS.values()).split()) - {"y", "true", "positive"}
_STATISTICS = (*SUMMARIES, "margin", "gap", "diff", "norm", "var", "entropy")
_SAMPLE_ROWS = 1000
_NEARLY_ALL = 0.95  # so that a few bad cells hide no column's role, and are named when it is read
_SUM_SLACK, _ROUNDING = 0.02, 1e-4
_FEWEST_ANSWERS = 3  # of each class, to tell what a probability is for


def _key(heading: object) -> str:
    return name_key(str(heading).replace(".", " "))


def is_known(options: ColumnOptions, heading: str) -> bool:
    """For finding the header among a file's first rows."""
    is_score = name_key(heading) in map(name_key, options.directions)
    return is_score or _key(heading) in _KNOWN or bool(options.role_of(heading))


def knows_outcomes(found: Columns) -> bool:
    has_answers = bool(found.keys() & {"predicted", "samples", *CLASS_TABLES})
    return "correct" in found or ("labels" in found and has_answers)


def has_scores(found: Columns) -> bool:
    return bool(found.keys() & {*WIDE, "confidence", "scores", "samples", *GENERATED_FIELDS})


def fractions(column: pd.Series) -> np.ndarray | None:
    """The first rows' values, if nearly all are from 0 to 1. The others are 0."""
    values = cells.rough_numbers(column.iloc[:_SAMPLE_ROWS])
    is_fraction = (values >= 0) & (values <= 1.001)
    return np.where(is_fraction, values, 0) if is_fraction.mean() >= _NEARLY_ALL else None


def is_graded(values: np.ndarray | None) -> bool:
    return values is not None and not np.isin(values, (0, 1)).all()


def positive_class(values: np.ndarray, predicted: np.ndarray) -> str | None:
    """The class whose probability this plainly is: a threshold on it gives the predictions."""
    counts = pd.Series(predicted).value_counts()[:2]
    if (
        len(counts) < 2
        or counts.min() < _FEWEST_ANSWERS
        or counts.sum() < _NEARLY_ALL * len(values)
    ):
        return None
    low, high = sorted(counts.index, key=lambda name: np.nanmean(values[predicted == name]))
    below, above = values[predicted == low], values[predicted == high]
    # Thresholds may vary a little, as they do between folds.
    is_parted = np.nanquantile(below, _NEARLY_ALL) < np.nanquantile(above, 1 - _NEARLY_ALL)
    is_plain = is_parted and np.nanmin(below) < 0.5 and len(np.unique(values)) > 2
    return str(high) if is_plain else None


def as_positive(heading: object, name: str, predicted: np.ndarray) -> dict[str, str]:
    """The option that reads this column as the probability of the class `name`."""
    is_usual = (
        polarities(list(map(str, pd.Series(predicted).value_counts().index[:2]))).get(name) == 1
    )
    return {"positive": str(heading) if is_usual else f"{heading}:{name}"}


@dataclass
class Roles:
    """A table's roles so far."""

    table: Table
    options: ColumnOptions
    labelled: bool

    def __post_init__(self) -> None:
        self.add({})

    def add(self, columns: Mapping[str, str | list[str]]) -> None:
        self.options = self.options.with_columns(columns)
        self.found = assign(self.table.cells, self.options, self.labelled)
        # These headings are common words, so the cells must fit them too.
        fits = {"samples": are_samples, "novel": lambda own: cells.are_flags(own[""])}
        for field in (fits.keys() & self.found.keys()) - self.options.renamed.keys():
            if not fits[field](self.found[field]):
                del self.found[field]

    def add_classes(self, role: str, headings: Mapping[str, str]) -> None:
        self.add({role: [f"{headings[key]}:{key}" for key in sorted(headings, key=natural_order)]})

    def column(self, field: str) -> pd.Series | None:
        return self.found.get(field, {}).get("")

    def unused(self) -> list[pd.Series]:
        used = {column.name for columns in self.found.values() for column in columns.values()}
        return [column for heading, column in self.table.cells.items() if heading not in used]

    def headed(self, *kinds: str) -> list[pd.Series]:
        known = [heading for kind in kinds for heading in HEADINGS[kind].split()]
        return [c for c in self.unused() if _key(c.name) in known]

    def could_be_classes(self, column: pd.Series) -> bool:
        sample = column.iloc[:_SAMPLE_ROWS]
        filled = sample[~cells.blank(sample)]
        return len(filled) > 0 and not is_graded(fractions(filled))

    def classes(self) -> set[str]:
        """Those that the labels and the predictions name."""
        given = (self.column(field) for field in ("labels", "predicted"))
        return {class_key(s) for c in given if c is not None for s in cells.spellings(c)[1]}


def add_answers_and_labels(roles: Roles) -> None:
    for role in ("prediction", "correct", "label") if roles.labelled else ("prediction",):
        options = [column for column in roles.headed(role) if roles.could_be_classes(column)]
        if role == "label" and "confidence" in roles.found:  # an outcome may then be right or wrong
            options = [column for column in options if _key(column.name) != "outcome"]
        is_needed = role == "prediction" or not knows_outcomes(roles.found)
        if len(options) == 1 and is_needed and ROLES[role] not in roles.found:
            roles.add({role: str(options[0].name)})
    # A Hugging Face pipeline calls its answer label, and its confidence score.
    truths, answer = roles.headed("label"), roles.column("labels")
    has_score = any(name_key(column.name) == "score" for column in roles.unused())
    is_open = not knows_outcomes(roles.found) and "labels" not in roles.options.renamed
    if is_open and has_score and len(truths) == 1 and answer is not None:
        roles.add({"prediction": str(answer.name), "label": str(truths[0].name)})


def _adding_up_to_one(roles: Roles) -> list[list[str]]:
    """The runs of unused columns, skipping those that are no fractions, whose rows add up to 1."""
    found = {str(c.name): v for c in roles.unused() if (v := fractions(c)) is not None}
    # A constant is a setting, such as a learning rate, unless it is a class's 0.
    found = {h: v for h, v in found.items() if np.ptp(v) or not v[0] or len(v) < _FEWEST_ANSWERS}
    headings, runs, start = list(found), [], 0
    sums = np.cumsum([*found.values()], axis=0)
    while start < len(headings) - 1:
        gaps = np.abs(sums[start:] - (sums[start - 1] if start else 0) - 1)
        gaps = np.quantile(gaps, _NEARLY_ALL, axis=1, method="lower")
        end = np.flatnonzero(gaps <= gaps.min() + _ROUNDING)[-1]
        run = headings[start : start + end + 1] if gaps[end] <= _SUM_SLACK else []
        # Columns of 0 and 1 alone may well be the labels, one-hot.
        if len(run) > 1 and is_graded(np.array([found[heading] for heading in run])):
            runs.append(run)
        start += max(1, len(run))
    return runs


def _add_class_columns(roles: Roles, runs: list[list[str]]) -> None:
    table = np.array(
        [fractions(column) for column in roles.unused() if str(column.name) in runs[0]]
    )
    repeats = [table.max(axis=0), *table]  # a lone column often repeats one of these
    rivals = runs[1:] + [
        [str(column.name)]
        for column in roles.headed("probability")
        if (values := fractions(column)) is not None
        and not any(np.median(np.abs(values - own)) <= _SUM_SLACK for own in repeats)
    ]
    if rivals:
        problem = f"both {listing(runs[0])} and {listing(rivals[0])} could be the probabilities"
        raise UnclearRoles(problem, {"prob": ",".join(runs[0])})
    roles.add_classes("prob", dict(zip(classes_in_headings(runs[0]), runs[0], strict=True)))


def _holds_lists(column: pd.Series) -> bool:
    return str(column.iloc[0]).startswith("[")


def _add_lone_probability(roles: Roles) -> None:
    """Only where the values leave no doubt."""
    lists = [c for c in roles.headed("probability") if _holds_lists(c)]
    if len(lists) == 1:
        roles.add({"prob": str(lists[0].name)})
        return
    options = [c for c in roles.headed("probability", "prediction") if is_graded(fractions(c))]
    if len(options) != 1:
        return
    heading, values = str(options[0].name), cells.rough_numbers(options[0])
    classes, answers, least = roles.classes(), roles.column("predicted"), np.nanmin(values)
    if answers is None:
        if len(classes) == 2 and "correct" not in roles.found and least < 0.5:
            roles.add({"positive": heading})
        return
    predicted = cells.keys_or_blanks(answers)
    if name := positive_class(values, predicted):
        roles.add(as_positive(heading, name, predicted))
    elif len(set(predicted)) > 2 or least >= 0.5:
        roles.add({"confidence": heading})


def _settle_doubtful_classes(roles: Roles, role: str) -> None:
    """prob_mean is a class if the rows name one so, and logit_margin is none unless they do."""
    field, named = ROLES[role], roles.classes()
    columns = dict(roles.found.get(field, {}))
    if field in roles.options.renamed or (len(columns) < 2 and named.isdisjoint(SUMMARIES)):
        return
    for column in roles.unused():
        if (own := standard_role(str(column.name))) and own[0] == field:
            columns |= {own[1]: column} if own[1] not in roles.options.directions else {}
    dropped = _STATISTICS if named else SUMMARIES
    keys = sorted((k for k in columns if k in named or k not in dropped), key=natural_order)
    headings = {key: str(columns[key].name) for key in keys}
    # Probabilities need no such check, since a stray column would spoil their sum.
    numbers = [key for key in keys if key.lstrip("-").isdigit()]
    others = [key for key in keys if key not in numbers and key not in named]
    doubtful = others if len(numbers) > 1 else [key for key in others if key in _STATISTICS]
    if field == "logits" and doubtful:
        problem = f"no label is {doubtful[0]!r}, so {headings[doubtful[0]]!r} may be no class's"
        sure = [heading for key, heading in headings.items() if key not in doubtful]
        raise UnclearRoles(problem, {role: ",".join(sure)})
    if keys != list(roles.found[field]):
        roles.add_classes(role, headings)


def find_roles(table: Table, options: ColumnOptions, labelled: bool) -> Roles:
    """The options grow by each role that is found, so that a rejector reads new files alike."""
    roles = Roles(table, options, labelled)
    if not has_scores(roles.found) or (labelled and not knows_outcomes(roles.found)):
        add_answers_and_labels(roles)
        if not roles.found.keys() & {*CLASS_TABLES, "confidence", "samples"}:
            if runs := _adding_up_to_one(roles):
                _add_class_columns(roles, runs)
            else:
                _add_lone_probability(roles)
    for role in ("prob", "logit"):
        columns = roles.found.get(ROLES[role], {})
        if len(columns) == 1 and "" not in columns and _holds_lists(*columns.values()):
            roles.add({role: str(*(column.name for column in columns.values()))})
        elif columns and labelled:
            _settle_doubtful_classes(roles, role)
    return roles
