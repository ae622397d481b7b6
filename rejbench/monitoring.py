"""An interval for a precision that holds however often it is looked at, as labels arrive.

A precision is ruled out when a mixture of all precisions explains the labels 1/risk times better.
Under the true precision that ratio is a martingale, so by Ville's inequality it ever gets so high
with a chance of at most the risk.
"""

import math
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaln, xlog1py, xlogy

_PRIOR = 0.5  # Jeffreys's beta distribution, which is quick to see precisions near 1
_ORDERS, _MOST_LABELS = 25, 2000


def _evidence_against(precision: float, labels: Any, errors: Any, risk: float) -> Any:
    """At or above 0, the precision is ruled out."""
    right = labels - errors
    mixture = betaln(right + _PRIOR, errors + _PRIOR) - betaln(_PRIOR, _PRIOR)
    return mixture - xlogy(right, precision) - xlog1py(errors, -precision) + math.log(risk)


def precision_interval(labels: int, errors: int, risk: float) -> tuple[float, float]:
    if not labels:
        return 0.0, 1.0
    observed, arguments = 1 - errors / labels, (labels, errors, risk)

    def bound(end: float) -> float:
        inside = min(max(end, 1e-300), math.nextafter(1, 0))
        if _evidence_against(inside, *arguments) < 0:
            return end
        return float(brentq(_evidence_against, inside, observed, arguments))

    return bound(0.0), bound(1.0)


def _is_broken(precision: float, labels: np.ndarray, errors: np.ndarray, risk: float) -> np.ndarray:
    is_ruled_out = _evidence_against(precision, labels, errors, risk) > 0
    return is_ruled_out & (1 - errors / labels < precision)


def labels_until_broken(correct: np.ndarray, precision: float, risk: float) -> int | None:
    """The first look, with labels in this order, whose interval lies below the precision."""
    labels = np.flatnonzero(~correct) + 1  # only a wrong row can tip the verdict
    is_broken = _is_broken(precision, labels, np.arange(1, len(labels) + 1), risk)
    return int(labels[is_broken.argmax()]) if is_broken.any() else None


def median_labels_until_broken(rows: int, errors: int, precision: float, risk: float) -> float:
    """Over random orders of labelling these rows. Infinite if most orders end with no verdict."""
    rng, labelled = np.random.default_rng(0), min(rows, _MOST_LABELS)
    is_wrong = np.arange(rows) < errors
    orders = (rng.choice(is_wrong, labelled, replace=False) for _ in range(_ORDERS))
    found = [labels_until_broken(~order, precision, risk) or math.inf for order in orders]
    return float(np.median(found))
