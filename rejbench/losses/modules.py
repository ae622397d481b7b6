"""The losses as modules. Settings are checked when the module is made."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from rejbench.losses import functional
from rejbench.losses.arguments import PerModel, make_spec


class _Loss(nn.Module):
    def __init__(self, function: Callable[..., Tensor], **settings: Any) -> None:
        super().__init__()
        self._function = function
        self._settings = settings

    def forward(self, scores: Tensor, correct: Tensor, *, weights: Tensor | None = None) -> Tensor:
        return self._function(scores, correct, weights=weights, **self._settings)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self._settings.items())


class SurrogateLoss(_Loss):
    """`surrogate_loss` with its settings bound."""

    def __init__(
        self,
        cost: PerModel,
        *,
        alpha: PerModel = 3.5,
        reduction: str = "mean",
        max_exponent: float | None = None,
    ) -> None:
        make_spec("surrogate", cost, alpha, max_exponent, reduction)
        super().__init__(
            functional.surrogate_loss,
            cost=cost,
            alpha=alpha,
            reduction=reduction,
            max_exponent=max_exponent,
        )


class CrossEntropyLoss(_Loss):
    """`cross_entropy_loss` with its settings bound."""

    def __init__(self, *, reduction: str = "mean", stacked: bool = False) -> None:
        make_spec("cross-entropy", 0.5, 1.0, None, reduction)
        super().__init__(functional.cross_entropy_loss, reduction=reduction, stacked=stacked)


class CostSensitiveLoss(_Loss):
    """`cost_sensitive_loss` with its settings bound."""

    def __init__(
        self,
        cost: PerModel,
        *,
        phi: str = "logistic",
        reduction: str = "mean",
        max_exponent: float | None = None,
    ) -> None:
        functional.cost_sensitive_spec(phi, cost, max_exponent, reduction)
        super().__init__(
            functional.cost_sensitive_loss,
            cost=cost,
            phi=phi,
            reduction=reduction,
            max_exponent=max_exponent,
        )
