import tracemalloc

import numpy as np
import pytest

from rejbench.metrics import Ranking, rejection_loss
from rejbench.thresholds import (
    ACCEPT_NOTHING,
    Certifier,
    cost_threshold,
    fitted_threshold,
    one_row_per_group,
    p_values,
)


def certify(correct, precision):
    ranking = Ranking.of(np.full(len(correct), 0.8), correct)
    return Certifier.of(ranking, ranking).threshold(precision, 0.95)


def test_exact_binomial_tails():
    chances = p_values(np.array([100, 0]), np.array([5, 0]), 0.9)
    assert chances == pytest.approx([0.0576, 1], abs=5e-5)


def test_58_clean_rows_are_too_few_and_59_pass():
    assert certify([True] * 58, 0.95) == ACCEPT_NOTHING
    assert certify([True] * 59, 0.95) < 0.8


def test_ties_count_whole():
    assert certify([True] * 1000, 0.9) < 0.8
    assert certify([True] * 500 + [False] * 500, 0.95) == ACCEPT_NOTHING


def test_fitted_thresholds():
    ranking = Ranking.of([4, 3, 2, 1], [1, 0, 1, 0])
    assert [fitted_threshold(ranking, p) for p in (0.9, 0.65, 0.5)] == [3.5, 1.5, -np.inf]
    assert fitted_threshold(Ranking.of([2, 1], [0, 1]), 0.9) == ACCEPT_NOTHING


@pytest.mark.parametrize("low", [1.0, np.nextafter(1, 2), 0.0, -np.inf])
def test_a_threshold_parts_neighbouring_floats(low):
    scores = np.array([np.nextafter(low, 9), low])
    assert (scores > fitted_threshold(Ranking.of(scores, [1, 0]), 0.9)).tolist() == [True, False]


@pytest.mark.parametrize("cost", [0.01, 0.2, 0.5, 0.99])
def test_the_cost_threshold_is_the_best_of_all(cost):
    rng = np.random.default_rng(0)
    scores = rng.integers(10, size=200)
    correct = rng.random(200) < scores / 12
    best = min(rejection_loss(scores > cut, correct, cost=cost) for cut in range(-1, 10))
    threshold = cost_threshold(Ranking.of(scores, correct), cost)
    assert rejection_loss(scores > threshold, correct, cost=cost) == pytest.approx(best)


def test_one_row_per_group():
    groups = np.array([5, 5, 2, 5, 9, 2])
    assert sorted(groups[one_row_per_group(groups, 0)]) == [2, 5, 9]


def test_allocations_grow_with_rows_not_rows_times_thresholds():
    rng = np.random.default_rng(0)
    scores = rng.random(4_000_000)
    ranking = Ranking.of(scores, rng.random(len(scores)) < scores)
    tracemalloc.start()
    certifier = Certifier.of(ranking, ranking)
    threshold = certifier.threshold(0.9, 0.95)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(certifier.thresholds) == 200 and threshold == pytest.approx(0.8, abs=0.011)
    assert peak < 200 * len(scores) / 4  # a table of bools would take four times this
