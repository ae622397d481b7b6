"""Test rows on which a rejector was most at fault, for showing as pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rejbench.benchmark.runs import RunScores
from rejbench.metrics import Ranking
from rejbench.predictions import Predictions, field
from rejbench.splits import Split
from rejbench.thresholds import fitted_threshold

_SHOWN = 8


@dataclass(frozen=True)
class Example:
    image: np.ndarray
    predicted: str
    label: str


def worst_examples(
    rows: Predictions, split: Split, scores: RunScores, precision: float, class_names: Sequence[str]
) -> dict[str, list[Example]]:
    correct = field(rows, "correct")
    threshold = fitted_threshold(
        Ranking.of(scores.calibration, correct[split.calibration]), precision
    )
    order = np.argsort(-scores.test, kind="stable")
    ranked, accepted = split.test[order], scores.test[order] > threshold
    picks = {
        "accepted mistakes": ranked[accepted & ~correct[ranked]],
        "rejected right answers": ranked[~accepted & correct[ranked]][::-1],
    }
    images, predicted, labels = (field(rows, name) for name in ("inputs", "predicted", "labels"))
    return {
        kind: [
            Example(images[row], class_names[predicted[row]], class_names[labels[row]])
            for row in found[:_SHOWN]
        ]
        for kind, found in picks.items()
    }
