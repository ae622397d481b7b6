"""What is particular to the multi-cost surrogate. It is also among the cases of the other files."""

import math
from decimal import Decimal, localcontext
from functools import cache

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

from rejbench.losses import (
    MultiCostSurrogateLoss,
    multi_cost_surrogate_loss,
    multi_cost_surrogate_loss_and_grad,
    surrogate_loss,
)
from rejbench.settings import PAPER_COSTS
from rejbench.theory import best_score
from rejbench.training.objectives import Objective, loss_call
from tests.losses.cases import assert_follows, sample

SIZES = (1e-3, 0.7, 3, 9, 21, 43, 60, 88, 97, 104, 130, 210, 360, 720, 790, 1010, 1400)
LOGITS = [0, *SIZES, *(-size for size in SIZES)]


@cache
def exact(logit, sign, costs, alpha):
    """Return the loss by its definition, and its slope by the chain rule, in long decimals."""
    with localcontext() as context:
        # The slope's two terms agree in up to this many digits before they differ.
        context.prec = 40 + int((abs(logit) + alpha) / math.log(10))
        right, wrong = (1 / (1 + (way * Decimal(logit)).exp()) for way in (-1, 1))
        high = (Decimal(alpha) / 2).exp()
        mixture = right / high + wrong * high
        rate = (1 / high - high) * right * wrong / mixture
        value = slope = Decimal(0)
        for cost in map(Decimal, costs):
            pivot = cost * high + (1 - cost) / high
            gamma, ratio = cost / (cost + pivot), mixture / pivot
            with localcontext(prec=30):  # Both terms share this factor, so it needs few digits.
                power = (-gamma * (+ratio).ln()).exp()
            accept, reject = power / high**sign, cost * ratio * power
            value += accept + reject
            slope += ((1 - gamma) * reject - gamma * accept) * rate
        return float(value / len(costs)), float(slope / len(costs))


def test_the_default_costs_are_the_papers():
    logits, correct = sample(300)
    stated = multi_cost_surrogate_loss(logits, correct, costs=(0.05, 0.1, 0.2, 0.3, 0.5))
    assert multi_cost_surrogate_loss(logits, correct) == stated


@pytest.mark.parametrize("alpha", [0.5, 3.5, 9])
def test_it_is_the_mean_surrogate_at_each_costs_best_score(backend, alpha):
    logits, correct = sample(300, backend, torch.float64, spread=3)
    chances = logits.sigmoid().cpu().numpy()
    best = np.stack([best_score(chances, cost=cost, alpha=alpha) for cost in PAPER_COSTS])
    by_cost = surrogate_loss(
        logits.new_tensor(best), correct, cost=PAPER_COSTS, alpha=alpha, reduction="none"
    )
    actual = multi_cost_surrogate_loss(logits, correct, alpha=alpha, reduction="none")
    assert_follows(actual, by_cost.mean(0))


@pytest.mark.parametrize("chance", [0.02, 0.5, 0.9, 0.999])
def test_its_expectation_is_least_at_the_true_chance(chance):
    offsets = torch.linspace(-8, 8, 161, dtype=torch.float64)
    logits = (math.log(chance / (1 - chance)) + offsets)[:, None].expand(-1, 2)
    weights = torch.tensor([chance, 1 - chance], dtype=torch.float64)
    risks, slopes = multi_cost_surrogate_loss_and_grad(
        logits, torch.tensor([True, False]), weights=weights, reduction="sum", stacked=True
    )
    assert risks.argmin() == 80
    assert slopes[80].sum().item() == pytest.approx(0, abs=1e-14)


# The series converges most slowly at an alpha of 2.56 and a cost near 1.
@pytest.mark.parametrize(
    ("costs", "alpha"),
    [
        (PAPER_COSTS, 3.5),
        ((0.999999,), 2.56),
        ((1e-9, 0.4), 1e-4),
        *(((1e-30, 0.3), alpha) for alpha in (20, 59, 61, 176, 1000)),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_values_and_slopes_keep_their_relative_accuracy(backend, costs, alpha, dtype):
    for sign in (1, -1):
        # There are enough rows for each of the CPU's loops to take some.
        logits = torch.tensor(LOGITS).repeat(10).to(backend, dtype)
        actual = multi_cost_surrogate_loss_and_grad(
            logits, torch.full_like(logits, sign), costs=costs, alpha=alpha, reduction="none"
        )
        rows = [exact(logit, sign, costs, alpha) for logit in logits.tolist()]
        expected = torch.tensor(rows, dtype=torch.float64, device=backend)
        assert_follows(actual[0], expected[:, 0])
        assert_follows(actual[1], expected[:, 1])


@pytest.mark.parametrize("spread", [3, 60])
def test_a_mean_over_wide_logits(backend, spread):
    logits, correct = sample(599, backend, spread=spread)
    loss, gradient = multi_cost_surrogate_loss_and_grad(logits, correct)
    rows = zip(logits.tolist(), (correct * 2 - 1).tolist(), strict=True)
    expected = torch.tensor([exact(*row, PAPER_COSTS, 3.5) for row in rows], dtype=torch.float64)
    assert_follows(loss.cpu(), expected[:, 0].mean())
    assert_follows(gradient.cpu(), expected[:, 1] / len(logits))


@pytest.mark.parametrize("alpha", [3.5, 150])
def test_infinite_logits_give_the_bounds_and_no_slope(backend, alpha):
    logits = torch.tensor([math.inf, math.inf, -math.inf, -math.inf], device=backend)
    signs = torch.tensor([1, -1, 1, -1], device=backend)
    options = {"alpha": alpha, "reduction": "none"}
    losses, slopes = multi_cost_surrogate_loss_and_grad(logits, signs, **options)
    far = zip(logits.clamp(-400, 400).tolist(), signs.tolist(), strict=True)
    assert losses.tolist() == pytest.approx(
        [exact(*row, PAPER_COSTS, alpha)[0] for row in far], rel=1e-6, abs=0
    )
    unfused = torch.func.grad(lambda z: multi_cost_surrogate_loss(z, signs, **options).sum())
    assert slopes.tolist() == unfused(logits).tolist() == [0, 0, 0, 0]


def test_there_may_be_any_number_of_costs(backend):
    logits, correct = sample(50, backend, torch.float64, spread=3)
    costs = torch.linspace(0.001, 0.999, 1000, dtype=torch.float64)
    parts = [multi_cost_surrogate_loss(logits, correct, costs=part) for part in costs.split(100)]
    assert_follows(multi_cost_surrogate_loss(logits, correct, costs=costs), sum(parts) / 10)


@pytest.mark.parametrize(("models", "rows"), [(1, 9), (3, 4099), (35, 5)])
def test_the_models_of_a_stack_share_the_costs(backend, models, rows):
    logits, correct = sample((models, rows), backend, spread=3)
    settings = {"costs": (0.1, 0.4), "alpha": 2.0}
    call, out = loss_call([Objective("multi-cost", **settings)] * models), torch.empty_like(logits)
    losses = call(logits, correct[0], out)
    assert torch.equal(losses, MultiCostSurrogateLoss(**settings, stacked=True)(logits, correct[0]))
    for model in {0, models // 2, models - 1}:
        alone = multi_cost_surrogate_loss_and_grad(logits[model], correct[0], **settings)
        assert torch.equal(losses[model], alone[0]) and torch.equal(out[model], alone[1])


def test_a_cost_that_is_changed_in_place_takes_effect():
    logits, correct = sample(9)
    costs = [torch.tensor(0.25)]
    multi_cost_surrogate_loss(logits, correct, costs=costs)
    costs[0].fill_(0.5)
    expected = multi_cost_surrogate_loss(logits, correct, costs=[0.5])
    assert multi_cost_surrogate_loss(logits, correct, costs=costs) == expected


def test_objectives_share_a_call_only_with_the_same_costs_and_alpha():
    settings = [((0.1,), 2), ((0.2,), 2), ((0.1,), 3), ((0.1,), 2)]
    keys = {Objective("multi-cost", costs=costs, alpha=alpha).call_key for costs, alpha in settings}
    assert len(keys) == 3


@pytest.mark.parametrize("form", [list, torch.tensor])
def test_new_costs_are_not_compiled_again(device, form):
    torch.compiler.reset()
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(multi_cost_surrogate_loss, backend=counter, fullgraph=True)
    logits, correct = sample(20, device)
    counts = []
    for cost in (0.1, 0.2, 0.3, 0.4):
        costs = form([cost, cost / 2])
        expected = multi_cost_surrogate_loss(logits, correct, costs=costs)
        assert torch.equal(compiled(logits, correct, costs=costs), expected)
        counts.append(counter.frame_count)
    assert counts[1] == counts[-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *[({"costs": costs}, "costs must be a list of one") for costs in ([], 0.1, None, [[0.1]])],
        ({"costs": [0.1, 1.0]}, "cost must lie strictly between 0 and 1, not 1.0"),
        ({"alpha": [1.0, 2.0]}, "alpha must be one number"),
        ({"alpha": 1001}, "alpha must be positive and at most 1000"),
        ({"reduction": "average"}, "reduction must"),
        ({"stacked": True}, r"must be a \[models, batch\] tensor"),
        ({"correct": torch.tensor([0, 2])}, "correct must be .* holds 2"),
    ],
)
def test_errors_name_the_argument(change, message):
    given = {"logits": torch.zeros(2), "correct": torch.ones(2)} | change
    with pytest.raises((ValueError, TypeError), match=message):
        multi_cost_surrogate_loss_and_grad(**given)


def test_the_module_checks_its_settings_when_it_is_made():
    with pytest.raises(ValueError, match="cost must"):
        MultiCostSurrogateLoss([0.1, 1.5])
