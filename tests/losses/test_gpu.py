"""What only a GPU can show. The other files here run on one too, where there is one."""

import pytest
import torch

from rejbench.losses import surrogate_loss, surrogate_loss_and_grad
from tests.losses.cases import CASES, assert_follows, sample

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_runs_on_the_current_stream():
    source, correct = sample(2**20, "cuda")
    scores, stream = torch.full_like(source, torch.nan), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(10**8)  # a launch on any other stream would read the NaNs
        loss = surrogate_loss(scores.copy_(source), correct, cost=0.05)
    stream.synchronize()
    assert_follows(loss, CASES[0].expected(source, correct)[0])


def test_a_graph_captures_forward_and_backward():
    scores, correct = sample((2, 5000), "cuda")
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def step():
        leaf = scores.detach().requires_grad_()
        loss = surrogate_loss(leaf, correct, cost=[0.1, 0.2])
        return loss.detach(), torch.autograd.grad(loss.sum(), leaf)[0]

    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        loss, gradient = step()
    scores.mul_(0.5)
    graph.replay()
    expected = CASES[0].expected(scores, correct, [0.1, 0.2])
    assert_follows(loss, expected[0])
    assert_follows(gradient, expected[1], floor=1e-3)


def test_more_than_two_billion_rows():
    if torch.cuda.mem_get_info()[0] < 24 * 2**30:
        pytest.skip("needs 24 GiB of GPU memory")
    scores, correct = sample(1021, "cuda")
    copies = 2**31 // 1021 + 5
    loss, gradient = surrogate_loss_and_grad(
        scores.repeat(copies), correct.repeat(copies), cost=0.05, reduction="sum"
    )
    expected = CASES[0].expected(scores, correct, reduction="sum")
    assert_follows(loss, expected[0] * copies)
    for piece in (gradient[:1021], gradient[-1021:]):
        assert_follows(piece, expected[1], floor=1)


def test_mixed_devices_are_refused():
    scores, correct = sample(4, "cuda")
    with pytest.raises(ValueError, match="correct is on cpu"):
        surrogate_loss(scores, correct.cpu(), cost=0.1)
