import copy
from collections import OrderedDict

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from rejbench import Predictions

IMAGES = torch.randn(10, 1, 6, 6, generator=torch.Generator().manual_seed(0))
LABELS = torch.arange(10) % 3


def network():
    layers = {"conv": nn.Conv2d(1, 4, 3), "norm": nn.BatchNorm2d(4), "pool": nn.AvgPool2d(4)}
    layers |= {"relu": nn.ReLU(inplace=True), "flat": nn.Flatten(), "drop": nn.Dropout()}
    return nn.Sequential(OrderedDict(layers, head=nn.Linear(4, 3)))


def test_values_are_evaluations_and_the_model_is_unchanged():
    model = network()
    model.conv.eval()
    before = copy.deepcopy(model)
    loader = DataLoader(TensorDataset(IMAGES, LABELS), batch_size=3)
    rows = Predictions.from_torch(model, loader, features="pool")
    assert [m.training for m in model.modules()] == [m.training for m in before.modules()]
    assert not model.pool._forward_hooks and model.head.weight.grad is None
    torch.testing.assert_close(model.state_dict(), before.state_dict())
    with torch.no_grad():
        np.testing.assert_allclose(rows.logits, before.eval()(IMAGES), atol=1e-6)
        np.testing.assert_allclose(rows.features, before[:3](IMAGES).flatten(1), atol=1e-6)
    assert rows.labels.tolist() == LABELS.tolist()


def test_keyword_batches_one_logit_and_no_labels():
    class Binary(nn.Module):
        def forward(self, values):
            return {"hidden": values, "logits": values.sum(1, keepdim=True)}

    batch = {"values": torch.tensor([[1.0, 1], [-1, 0]])}
    assert Predictions.from_torch(Binary(), [batch]).predicted.tolist() == [1, 0]
    labelled = batch | {"labels": torch.ones(2, 1)}
    assert Predictions.from_torch(Binary(), iter([labelled])).correct.tolist() == [True, False]


def test_faults_are_named_and_leave_the_model_as_it_was():
    model, relu = network(), nn.ReLU()
    with pytest.raises(ValueError, match=r"no layer 'pol'\. The nearest are pool"):
        Predictions.from_torch(model, [IMAGES], features="pol")
    with pytest.raises(ValueError, match="no batches"):
        Predictions.from_torch(model, [])
    with pytest.raises(ValueError, match="ran 2 times"):
        Predictions.from_torch(nn.Sequential(relu, relu), [torch.ones(2, 3)], features="1")
    with pytest.raises(RuntimeError):
        Predictions.from_torch(model, [torch.ones(2, 3)], features="pool")
    assert model.training and not model.pool._forward_hooks


@pytest.mark.parametrize(("outputs", "last"), [(1, torch.nn.Sigmoid()), (3, torch.nn.Softmax(1))])
def test_a_model_that_ends_in_probabilities_is_read_as_such(outputs, last):
    torch.manual_seed(0)
    layer, loader = torch.nn.Linear(4, outputs), [torch.randn(50, 4)]
    rows = Predictions.from_torch(torch.nn.Sequential(layer, last), loader)
    expected = Predictions.from_torch(layer, loader).probabilities
    assert rows.probabilities == pytest.approx(expected, abs=1e-6)
