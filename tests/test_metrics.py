import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from rejbench.metrics import (
    augrc,
    aurc,
    auroc,
    coverage_at_precision,
    fpr_at_tpr,
    naurc,
    precision_at_coverage,
)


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


def test_precision_at_coverage_and_fpr_at_tpr_count_ties_whole():
    scores, correct = [5, 4, 4, 4, 1], [1, 1, 0, 0, 1]
    found = [precision_at_coverage(scores, correct, coverage=c) for c in (0.2, 0.21, 0.8, 1)]
    assert found == [1, 0.5, 0.5, 0.6]
    assert [fpr_at_tpr(scores, correct, tpr=tpr) for tpr in (1 / 3, 0.5)] == [0, 1]
    assert precision_at_coverage(-np.arange(100), np.arange(100) < 7, coverage=0.07) == 1
    assert np.isnan(fpr_at_tpr([1, 2], [1, 1]))


def test_fpr_at_tpr_is_on_scikit_learns_curve():
    rng = np.random.default_rng(0)
    correct = rng.random(500) < 0.7
    scores = (rng.normal(size=500) + correct).round(1)
    fpr, tpr, _ = roc_curve(correct, scores, drop_intermediate=False)
    assert fpr_at_tpr(scores, correct, tpr=0.95) == pytest.approx(fpr[tpr >= 0.95][0])
