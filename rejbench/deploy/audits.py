"""Whether a rejector in use still gives its precision."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rejbench.certificates import independent_rows
from rejbench.deploy.drift import Reference
from rejbench.deploy.statements import percent
from rejbench.errors import InputError
from rejbench.monitoring import precision_interval
from rejbench.tables.cells import listing
from rejbench.tables.partly_labelled import Labels

HOLDS, BROKEN, UNDECIDED = "holds", "broken", "undecided"
_ON_GROUPS = (
    "One row of each group counts, picked whether or not it is accepted or labelled: keep every "
    "row of a group in the file, and label all of its accepted ones."
)


@dataclass(frozen=True)
class Audit:
    """What `Rejector.audit` found. Printing it gives the same in words.

    Attributes
    ----------
    verdict : {"holds", "broken", "undecided"}
        Whether the interval lies above the rejector's precision, below it, or neither. With a
        threshold for each class or segment, one broken is enough, and all must hold.
    low, high : float
        An interval for the precision of all accepted rows. Without labels, it is from 0 to 1.
    drifted : bool or None
        Whether the scores or the accepted share have moved. None if the rejector can't tell.

    Examples
    --------
    >>> from rejbench import Predictions, Rejector
    >>> rejector = Rejector(precision=0.9).fit(Predictions(confidence=[1] * 50, correct=[1] * 50))
    >>> rejector.audit(Predictions(confidence=[1] * 20, correct=[1, 0] * 10)).verdict
    'broken'
    """

    verdict: str
    low: float
    high: float
    drifted: bool | None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def _tested(correct: np.ndarray, precision: float | None, risk: float) -> tuple[str, float, float]:
    low, high = precision_interval(len(correct), int(np.sum(~correct)), risk)
    if precision is None or low < precision <= high:
        return UNDECIDED, low, high
    return HOLDS if low >= precision else BROKEN, low, high


def _evidence(correct: np.ndarray, low: float, high: float) -> str:
    return (
        f"{correct.sum():,} of {len(correct):,} accepted rows are right, so the precision is "
        f"between {low:.1%} and {high:.1%}"
    )


def _drift_lines(moves: list[str] | None) -> list[str]:
    if moves is None:
        return ["It was saved without its calibration scores, so drift was not looked for."]
    return [f"Warning: {move}." for move in moves] or ["The scores show no drift."]


def _without_labels(moves: list[str], all_accepted: bool) -> Audit:
    lines = [
        f"{UNDECIDED}: no row is labelled, and only labels can show the precision. If a column has "
        "them, name it, as with --column label=NAME or --column correct=NAME.",
        *_drift_lines(moves),
    ]
    if moves and all_accepted:
        lines.append("Every row is accepted: if the rejected ones were left out, that is no drift.")
    return Audit(UNDECIDED, 0.0, 1.0, bool(moves), "\n".join(lines))


def _with_labels(
    correct: np.ndarray,
    by_stratum: Mapping[Any, np.ndarray],
    precision: float | None,
    level: float,
    moves: list[str] | None,
) -> Audit:
    """From the outcomes of independent accepted rows. Any strata share half of the risk."""
    risk = (1 - level) / (2 if by_stratum else 1)
    verdict, low, high = _tested(correct, precision, risk)
    evidence = f"{_evidence(correct, low, high)}, with {percent(level)} confidence."

    verdicts, details = {}, []
    for name, own in by_stratum.items():
        verdicts[name], *interval = _tested(own, precision, risk / len(by_stratum))
        found = _evidence(own, *interval) if len(own) else "no accepted row is labelled"
        details.append(f"  {listing([name])}: {verdicts[name]}: {found}.")
    if broken := [name for name, own in verdicts.items() if own == BROKEN]:
        verdict, evidence = BROKEN, f"it fails for {listing(broken)}. In all, {evidence}"
    elif verdict != BROKEN and verdicts:
        verdict = HOLDS if set(verdicts.values()) == {HOLDS} else UNDECIDED

    if precision is None:
        aim = "It was fitted for a cost, so it has no precision to hold."
    else:
        aim = f"It should be at least {percent(precision, 4)}."
        aim += " More labels will narrow the interval." * (verdict == UNDECIDED)
    lines = [f"{verdict}: {evidence} {aim}", *details, *_drift_lines(moves)]
    return Audit(verdict, low, high, None if moves is None else bool(moves), "\n".join(lines))


def audit(
    scores: np.ndarray,
    accepted: np.ndarray,
    labels: Labels,
    stratum_rows: Mapping[Any, np.ndarray],
    precision: float | None,
    level: float,
    reference: Reference | None,
) -> Audit:
    if not len(scores):
        raise InputError("there are no rows to audit")
    groups = np.arange(len(scores)) if labels.groups is None else labels.groups
    has_labels, moves = len(labels.positions) > 0, None
    # As in the certificate, a group's row is picked whether or not it is accepted. Nor may the pick
    # depend on the labels, or each new one would be a fresh try at a false alarm.
    rows = independent_rows(groups, seed=0)
    if reference is not None:
        # A file for review often leaves the rejected rows out, which is no drift.
        only_accepted = has_labels and bool(accepted.all())
        moves = reference.moves(scores[rows], accepted[rows], only_accepted)
    if not has_labels:
        if moves is None:
            raise InputError(
                "no row is labelled, and this rejector was saved without the calibration scores "
                "that drift is measured against: label some accepted rows, or fit it again"
            )
        return _without_labels(moves, bool(accepted.all()))

    if not accepted[labels.positions].any():
        raise InputError(
            f"there are no accepted rows among its {len(labels.positions):,} labelled ones, and "
            "only those show the precision: label a random sample of accepted rows"
        )
    counts, correct = np.zeros((2, len(scores)), bool)
    counts[np.intersect1d(rows, labels.positions)] = True
    counts &= accepted
    correct[labels.positions] = labels.correct
    by_stratum = {name: correct[own[counts[own]]] for name, own in stratum_rows.items()}
    found = _with_labels(correct[counts], by_stratum, precision, level, moves)
    if labels.groups is None:
        return found
    return replace(found, _text=f"{found}\n{_ON_GROUPS}")
