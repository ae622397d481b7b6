"""The methods for shifted and novel rows, against their papers' formulas."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from scipy.stats import entropy

from rejbench import Predictions
from tests.methods.test_worked_cases import fit_and_score, fresh

RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=4000)
FEATURES = 1 + RNG.normal(size=(4000, 8)) @ RNG.normal(size=(8, 8)) + 3 * np.eye(8)[LABELS]
WEIGHTS, BIAS = RNG.normal(size=(3, 8)), RNG.normal(size=3)
LOGITS = FEATURES @ WEIGHTS.T + BIAS
ROWS = Predictions(logits=LOGITS, features=FEATURES, labels=LABELS)
TRAIN, NEW = slice(3000), slice(3900, None)


def residuals():
    centred = FEATURES + np.linalg.pinv(WEIGHTS) @ BIAS
    principal = np.linalg.svd(centred[TRAIN], full_matrices=False)[2][:4]
    return np.linalg.norm(centred - centred @ principal.T @ principal, axis=1)


def test_knn():
    distances = np.sqrt(2 * cdist(FEATURES[NEW], FEATURES[TRAIN], "cosine"))
    assert fit_and_score("knn", ROWS, ROWS[NEW]) == pytest.approx(-np.sort(distances)[:, 2])


def test_relative_mahalanobis():
    def squared(centres, deviations):
        inverse = np.linalg.inv(deviations.T @ deviations / len(deviations))
        return cdist(FEATURES[NEW], centres, "mahalanobis", VI=inverse) ** 2

    known, labels = FEATURES[TRAIN], LABELS[TRAIN]
    means = np.array([known[labels == own].mean(axis=0) for own in range(3)])
    centre = known.mean(axis=0, keepdims=True)
    relative = squared(means, known - means[labels]) - squared(centre, known - centre)
    assert fit_and_score("relative-mahalanobis", ROWS, ROWS[NEW]) == pytest.approx(
        -relative.min(axis=1)
    )


def test_vim_recovers_the_last_layer():
    alpha = LOGITS[TRAIN].max(axis=1).mean() / residuals()[TRAIN].mean()
    assert fit_and_score("vim", ROWS) == pytest.approx(
        logsumexp(LOGITS, axis=1) - alpha * residuals()
    )


def test_sirc():
    first, second = softmax(LOGITS, axis=1).max(axis=1), -residuals()
    a, b = second[TRAIN].mean() - 3 * second[TRAIN].std(), 1 / second[TRAIN].std()
    combined = -(1 - first) * (1 + np.exp(-b * (second - a)))
    assert -np.exp(-fit_and_score("sirc", ROWS)) == pytest.approx(combined, abs=1e-9)


def test_scores_of_samples():
    draws = np.array([[0.9, 0.1], [0.1, 0.9], [0.2, 0.8]])
    rows = Predictions(probabilities=[[0.6, 0.4]], samples=draws[None])
    information = np.mean([entropy(draw, [0.4, 0.6]) for draw in draws])  # as a mean divergence
    expected = {"sample-mean": 0.4, "sample-entropy": -entropy([0.4, 0.6])}
    for name, value in (expected | {"mutual-information": -information}).items():
        assert fresh(name).score(rows) == pytest.approx([value])


def test_novel_training_rows_form_no_class():
    is_novel = np.arange(4000) < 300
    labels, features = np.where(is_novel, -1, LABELS), FEATURES + 50 * is_novel[:, None]
    scores = fit_and_score(
        "mahalanobis", Predictions(logits=LOGITS, features=features, labels=labels)
    )
    assert scores[is_novel].max() < scores[~is_novel].min()
