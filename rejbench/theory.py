"""The constants of the surrogate loss."""

import math

__all__ = ["beta"]


def beta(*, cost: float, alpha: float = 3.5) -> float:
    """The slope β that makes the surrogate's minimiser change sign where the best rule does."""
    if not 0 < cost < 1:
        raise ValueError(f"cost must lie strictly between 0 and 1, not {cost}")
    if not 0 < alpha <= 1000:
        raise ValueError(f"alpha must be positive and at most 1000, not {alpha}")
    return alpha * (cost * math.exp(alpha / 2) + (1 - cost) * math.exp(-alpha / 2)) / (2 * cost)
