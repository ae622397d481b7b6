import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from rejbench.metrics import augrc, aurc, auroc, coverage_at_precision, naurc


def ranked(*errors):
    return -np.arange(len(errors)), ~np.array(errors, bool)


def test_alternating_errors():
    rows = ranked(0, 1, 0, 1)
    assert (aurc(*rows), naurc(*rows), augrc(*rows)) == pytest.approx((1 / 3, 3 / 7, 0.1875))
    assert coverage_at_precision(*rows, precision=0.65) == 0.75
    assert coverage_at_precision(*rows, precision=0.9) == 0.25


def test_an_early_error_does_not_end_the_search():
    assert aurc(*ranked(1, 0, 0, 0)) == pytest.approx(0.520833, abs=1e-6)
    assert coverage_at_precision(*ranked(1, 0, 0, 0), precision=0.7) == 1


@pytest.mark.parametrize("correct", [[1, 1, 0, 0], [0, 0, 1, 1], [1, -1, 1, -1]])
def test_a_tie_is_never_cut(correct):
    assert aurc([2] * 4, correct) == 0.5
    assert coverage_at_precision([2] * 4, correct, precision=0.9) == 0


@pytest.mark.parametrize("error", [0, 1])
def test_one_outcome(error):
    rows = ranked(error, error, error)
    assert (aurc(*rows), augrc(*rows)) == (error, error / 2)
    assert math.isnan(auroc(*rows)) and math.isnan(naurc(*rows))


def test_a_precision_met_exactly_counts():
    assert coverage_at_precision(*ranked(*[1] * 7, *[0] * 93), precision=0.93) == 1


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=30))
def test_against_the_definitions(pairs):
    scores, correct = map(np.array, zip(*pairs, strict=True))
    shared = [1 - correct[scores == score].mean() for score in sorted(scores, reverse=True)]
    assert aurc(scores, correct) == pytest.approx(
        np.mean(np.cumsum(shared) / range(1, len(pairs) + 1))
    )
    reached = [(scores >= s).mean() for s in scores if correct[scores >= s].mean() >= 0.7]
    assert coverage_at_precision(scores, correct, precision=0.7) == max(reached, default=0)
    area = np.trapezoid(np.cumsum([0, *shared])) / len(pairs) ** 2
    assert augrc(scores, correct) == pytest.approx(area)
    if 0 < correct.sum() < len(pairs):
        assert auroc(scores, correct) == pytest.approx(roc_auc_score(correct, scores))
        assert 0 <= naurc(correct, correct) < 1e-12
        assert naurc(np.zeros(len(pairs)), correct) == pytest.approx(1)


@pytest.mark.parametrize(
    ("scores", "correct", "message"),
    [
        ([1, np.nan], [1, 0], r"scores\[1\] is nan"),
        ([1, 2], [1], "scores has 2 rows but correct has 1"),
        ([[1], [2]], [1, 0], "scores must be one number for each row"),
        ([1, 2], [1, 2], r"correct\[1\] is 2"),
        ([1, 2, 3], [1, 0, -1], "unclear"),
        ([], [], "empty"),
    ],
)
def test_bad_input(scores, correct, message):
    with pytest.raises(ValueError, match=message):
        aurc(scores, correct)
