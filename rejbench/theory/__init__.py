"""The surrogate loss's theory, as functions of numbers or arrays. See docs/theory.md."""

from rejbench.theory.bounds import excess_risk_bound, psi
from rejbench.theory.constants import beta
from rejbench.theory.risks import (
    best_score,
    chance_from_score,
    expected_loss,
    minimum_loss,
    rejection_gap,
    surrogate_gap,
)

__all__ = [
    "best_score",
    "beta",
    "chance_from_score",
    "excess_risk_bound",
    "expected_loss",
    "minimum_loss",
    "psi",
    "rejection_gap",
    "surrogate_gap",
]
