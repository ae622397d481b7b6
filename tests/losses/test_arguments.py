import pytest
import torch

from rejbench import _C
from rejbench.losses import SurrogateLoss, cost_sensitive_loss, launch, surrogate_loss_and_grad

SCORES, CORRECT = torch.zeros(4), torch.ones(4, dtype=torch.bool)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": SCORES[:, None]}, r"correct has shape \[4\] but scores has \[4, 1\]"),
        ({"correct": CORRECT[:, None]}, r"correct has shape \[4, 1\]"),
        ({"weights": torch.ones(3)}, "weights has shape"),
        ({"correct": CORRECT.to("meta")}, "correct is on meta"),
        ({"scores": SCORES.long()}, "scores must be float32"),
        ({"correct": [1, 1, 1, 1]}, "correct must be a tensor"),
        ({"correct": torch.tensor([0, 1, 2, 1])}, "correct must be .* holds 2"),
        ({"correct": torch.tensor([0, 1, 2**32 + 1, 1])}, "correct must be"),
        ({"correct": torch.full([4], 0.5)}, "correct must be .* holds 0.5"),
        *[({"cost": cost}, "cost must") for cost in (0, 1.0, -0.1, float("nan"), "0.1", [], None)],
        *[({"alpha": alpha}, "alpha must") for alpha in (0, -1.0, float("inf"))],
        ({"cost": [0.1, 0.2]}, r"scores must be \[models, batch\]"),
        ({"cost": [0.1, 0.2], "alpha": [1, 2, 3]}, "cost has 2 values but alpha has 3"),
        ({"cost": torch.tensor(0.1, requires_grad=True)}, "cost is a constant"),
        ({"max_exponent": 0}, "max_exponent must"),
        ({"reduction": "average"}, "reduction must"),
        ({"out": torch.zeros(5)}, "out must be"),
        ({"out": torch.zeros(4).double()}, "out must be"),
        ({"out": torch.zeros(8)[::2]}, "out must be contiguous"),
        ({"out": SCORES}, "out must not share memory"),
    ],
)
def test_errors_name_the_argument(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        surrogate_loss_and_grad(**{"scores": SCORES, "correct": CORRECT, "cost": 0.1} | change)


def test_other_entry_points_check_too():
    with pytest.raises(ValueError, match="cost must"):
        SurrogateLoss(1.5)
    with pytest.raises(ValueError, match="phi must"):
        cost_sensitive_loss(SCORES, CORRECT, cost=0.1, phi="square")


def test_a_build_without_cuda_says_how_to_rebuild(monkeypatch):
    monkeypatch.setattr(_C, "cuda_targets", "")
    with pytest.raises(RuntimeError, match="REJBENCH_CUDA=ON pip install"):
        launch._run_on_gpu((), torch.device("cuda", 0), 1, 4)
