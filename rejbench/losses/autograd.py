"""The plain call as a torch operator, for tracing, and as an autograd function, for eager mode.

Eager calls skip the dispatcher, which costs several times what a small batch does.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from rejbench.losses.arguments import Spec, check_out, check_tensors
from rejbench.losses.launch import empty_loss, launch
from rejbench.losses.reference import reference_loss

_OPERATOR = "rejbench::loss_and_grad"
torch.library.define(
    _OPERATOR,
    "(Tensor scores, Tensor correct, Tensor? weights, str formula, float[] costs, float[] alphas, "
    "float? max_exponent, bool stacked, str reduction) -> (Tensor, Tensor)",
)


def _spec(formula: str, costs: list[float], alphas: list[float], *rest: Any) -> Spec:
    return Spec(formula, tuple(costs), tuple(alphas), *rest)


@torch.library.impl(_OPERATOR, ("cpu", "cuda"))
def _operator(scores: Tensor, correct: Tensor, weights: Tensor | None, *settings: Any) -> Any:
    spec = _spec(*settings)
    check_tensors(scores, correct, weights, spec)
    return launch(scores, correct, weights, spec, True)


@torch.library.register_fake(_OPERATOR)
def _fake(scores: Tensor, correct: Tensor, weights: Tensor | None, *settings: Any) -> Any:
    return empty_loss(scores, _spec(*settings)), scores.new_empty(scores.shape)


def _backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor | None]:
    """The gradients of the scores and of the weights."""
    scores, correct, weights, gradient = ctx.saved_tensors
    spec = ctx.spec
    weights_need_grad = ctx.needs_input_grad[2]
    higher_order = torch.is_grad_enabled()
    if not (higher_order or weights_need_grad):
        if spec.reduction != "none":
            return gradient * (upstream[:, None] if spec.stacked else upstream), None
        # As weights, a mask or a share of a mean reaches a row before its slope can overflow.
        scaled = upstream if weights is None else upstream * weights
        return loss_and_grad(scores, correct, scaled, spec, None)[1], None

    # The saved gradient is a constant to autograd, so differentiating it would silently give 0.
    def formula(scores: Tensor, weights: Tensor | None = weights) -> Tensor:
        return reference_loss(scores, correct, weights, spec)

    if weights_need_grad:
        return torch.func.vjp(formula, scores, weights)[1](upstream)
    return torch.func.vjp(formula, scores)[1](upstream)[0], None


def _setup_operator(ctx: Any, inputs: tuple, output: tuple[Tensor, Tensor]) -> None:
    ctx.spec = _spec(*inputs[3:])
    ctx.save_for_backward(*inputs[:3], output[1])
    ctx.mark_non_differentiable(output[1])


def _operator_backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple:
    for_scores, for_weights = _backward(ctx, upstream)
    return for_scores, None, for_weights, *[None] * len(Spec._fields)


torch.library.register_autograd(_OPERATOR, _operator_backward, setup_context=_setup_operator)


class _EagerLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, scores: Tensor, correct: Tensor, weights: Tensor | None, spec: Spec
    ) -> Tensor:
        loss, gradient = launch(scores, correct, weights, spec, True)
        ctx.spec = spec
        ctx.save_for_backward(scores, correct, weights, gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple:
        for_scores, for_weights = _backward(ctx, upstream)
        return for_scores, None, for_weights, None


# Function.apply, less its handling of torch.func, whose transforms never get this far.
_apply_eager_loss = super(torch.autograd.Function, _EagerLoss).apply


def _is_traced(scores: Tensor) -> bool:
    """Whether something is recording the call, or `scores` may have no memory to read."""
    return (
        is_dynamo_compiling()
        or type(scores) is not Tensor
        or scores.is_meta
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
    )


def differentiable_loss(
    scores: Tensor, correct: Tensor, weights: Tensor | None, spec: Spec
) -> Tensor:
    check_tensors(scores, correct, weights, spec)
    if scores.dtype.itemsize == 2:
        # A gradient saved in half precision would underflow before a loss scale could reach it.
        loss = differentiable_loss(scores.float(), correct, weights, spec)
        return loss if torch.is_autocast_enabled(scores.device.type) else loss.to(scores.dtype)
    if _is_traced(scores):
        return torch.ops.rejbench.loss_and_grad(scores, correct, weights, *spec)[0]
    if forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active():
        return reference_loss(scores, correct, weights, spec)  # these transform only torch's ops
    if torch.is_grad_enabled() and (
        scores.requires_grad or (weights is not None and weights.requires_grad)
    ):
        return _apply_eager_loss(scores, correct, weights, spec)
    return launch(scores, correct, weights, spec, False)[0]


def loss_and_grad(
    scores: Tensor, correct: Tensor, weights: Tensor | None, spec: Spec, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    check_tensors(scores, correct, weights, spec)
    if out is not None:
        check_out(out, scores)
    if not _is_traced(scores):
        return launch(scores, correct, weights, spec, True, out)  # type: ignore[return-value]
    with torch.no_grad():
        loss, gradient = torch.ops.rejbench.loss_and_grad(scores, correct, weights, *spec)
        return loss, gradient if out is None else out.copy_(gradient)
