"""One run's metrics, from its scores."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from rejbench.certificates import Certifier, independent_rows
from rejbench.metrics import Ranking, rejection_loss
from rejbench.scores import RunScores
from rejbench.splits import Split
from rejbench.thresholds import fitted_threshold


class MetricValue(NamedTuple):
    metric: str
    value: float
    target: float = math.nan
    cost: float = math.nan
    note: str = ""  # why the value is NaN


def _decisions(
    accepted: np.ndarray, correct: np.ndarray, prefix: str = "", **at: float
) -> Iterator[MetricValue]:
    count = int(accepted.sum())
    metrics = (
        MetricValue(f"{prefix}precision", float(correct[accepted].mean()))
        if count
        else MetricValue(f"{prefix}precision", math.nan, note="nothing was accepted"),
        MetricValue(f"{prefix}coverage", count / len(correct)),
        MetricValue(f"{prefix}accepted", count),
    )
    return (metric._replace(**at) for metric in metrics)  # type: ignore[arg-type]


def run_metrics(
    scores: RunScores,
    split: Split,
    correct: np.ndarray,
    groups: np.ndarray,
    targets: Mapping[float, float],
    confidence_level: float,
    accepts_all: bool,
) -> Iterator[MetricValue]:
    """`targets` maps a target as tables show it to this run's own value of it."""
    outcomes = correct[split.test]
    test = Ranking.of(scores.test, outcomes)
    for metric in ("aurc", "naurc", "auroc", "augrc"):
        value = getattr(test, metric)()
        yield MetricValue(metric, value, note="the test rows have one outcome" * math.isnan(value))

    calibration = Ranking.of(scores.calibration, correct[split.calibration])
    rows = independent_rows(groups[split.calibration], split.seed)
    certifier = Certifier(
        scores.calibration[rows], correct[split.calibration][rows], scores.validation
    )
    for shown, target in targets.items():
        yield MetricValue("coverage_at_precision", test.coverage_at_precision(target), shown)
        fitted = -math.inf if accepts_all else fitted_threshold(calibration, target)
        yield from _decisions(scores.test > fitted, outcomes, target=shown)
        certified = certifier.threshold(target, 1 - confidence_level)
        yield from _decisions(scores.test > certified, outcomes, "certified_", target=shown)

    for cost, values in scores.test_by_cost.items():
        yield from _decisions(values > 0, outcomes, cost=cost)
        yield MetricValue(
            "rejection_loss", rejection_loss(values > 0, outcomes, cost=cost), cost=cost
        )
