"""The losses as functions.

`scores` are the rejector's, and `correct` says which outputs were right: bool, 0/1 or ±1, in the
same shape. `weights` multiply the rows' losses; a mean still divides by the number of rows.

A list for `cost` or `alpha` asks for the stacked form: `scores` is [models, batch], `correct` and
`weights` are that or [batch], and a mean or sum gives one loss for each model.

The `_and_grad` forms return the loss and its gradient from one pass, outside autograd, and
write the gradient to `out` if that is given.
"""

from torch import Tensor

from rejbench.losses.arguments import PHIS, PerModel, Spec, make_spec
from rejbench.losses.autograd import differentiable_loss, loss_and_grad


def surrogate_loss(
    scores: Tensor,
    correct: Tensor,
    *,
    cost: PerModel,
    alpha: PerModel = 3.5,
    weights: Tensor | None = None,
    reduction: str = "mean",
    max_exponent: float | None = None,
) -> Tensor:
    """Mohri et al.'s e^((α/2)(r − a)) + c·e^(−βr), for score r and outcome a = ±1.

    `max_exponent` continues each exponential along its tangent above that exponent.
    """
    spec = make_spec("surrogate", cost, alpha, max_exponent, reduction)
    return differentiable_loss(scores, correct, weights, spec)


def surrogate_loss_and_grad(
    scores: Tensor,
    correct: Tensor,
    *,
    cost: PerModel,
    alpha: PerModel = 3.5,
    weights: Tensor | None = None,
    reduction: str = "mean",
    max_exponent: float | None = None,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`surrogate_loss` and its gradient, in one pass and without autograd."""
    spec = make_spec("surrogate", cost, alpha, max_exponent, reduction)
    return loss_and_grad(scores, correct, weights, spec, out)


def cross_entropy_loss(
    scores: Tensor,
    correct: Tensor,
    *,
    weights: Tensor | None = None,
    reduction: str = "mean",
    stacked: bool = False,
) -> Tensor:
    """log(1 + e^(−ar)). It has no cost to give as a list, so `stacked` asks for that form."""
    spec = cross_entropy_spec(scores, stacked, reduction)
    return differentiable_loss(scores, correct, weights, spec)


def cross_entropy_loss_and_grad(
    scores: Tensor,
    correct: Tensor,
    *,
    weights: Tensor | None = None,
    reduction: str = "mean",
    stacked: bool = False,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`cross_entropy_loss` and its gradient, in one pass and without autograd."""
    spec = cross_entropy_spec(scores, stacked, reduction)
    return loss_and_grad(scores, correct, weights, spec, out)


def cost_sensitive_loss(
    scores: Tensor,
    correct: Tensor,
    *,
    cost: PerModel,
    phi: str = "logistic",
    weights: Tensor | None = None,
    reduction: str = "mean",
    max_exponent: float | None = None,
) -> Tensor:
    """(1 − c)·φ(r) for a wrong output and c·φ(−r) for a right one.

    φ(t) is "logistic", log(1 + e^t); "exponential", e^t; or "hinge", max(0, 1 + t).
    `max_exponent` affects only the exponential.
    """
    spec = cost_sensitive_spec(phi, cost, max_exponent, reduction)
    return differentiable_loss(scores, correct, weights, spec)


def cost_sensitive_loss_and_grad(
    scores: Tensor,
    correct: Tensor,
    *,
    cost: PerModel,
    phi: str = "logistic",
    weights: Tensor | None = None,
    reduction: str = "mean",
    max_exponent: float | None = None,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`cost_sensitive_loss` and its gradient, in one pass and without autograd."""
    spec = cost_sensitive_spec(phi, cost, max_exponent, reduction)
    return loss_and_grad(scores, correct, weights, spec, out)


def cross_entropy_spec(scores: Tensor, stacked: bool, reduction: str) -> Spec:
    if stacked and not (isinstance(scores, Tensor) and scores.dim() == 2 and scores.shape[0]):
        raise ValueError("scores must be a [models, batch] tensor when stacked is True")
    unused_cost = [0.5] * scores.shape[0] if stacked else 0.5
    return make_spec("cross-entropy", unused_cost, 1.0, None, reduction)


def cost_sensitive_spec(
    phi: str, cost: PerModel, max_exponent: float | None, reduction: str
) -> Spec:
    if phi not in PHIS:
        raise ValueError(f"phi must be 'logistic', 'exponential' or 'hinge', not {phi!r}")
    return make_spec(phi, cost, 1.0, max_exponent, reduction)
