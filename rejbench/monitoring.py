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


def labels_until_broken(correct: np.ndarray, precision: float, risk: float) -> int | None:
    """The first look, with labels in this order, whose interval lies below the precision."""
    labels, errors = np.arange(1, len(correct) + 1), np.cumsum(~correct)
    is_ruled_out = _evidence_against(precision, labels, errors, risk) > 0
    is_broken = is_ruled_out & (1 - errors / labels < precision)
    return int(labels[is_broken.argmax()]) if is_broken.any() else None
