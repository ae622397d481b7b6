"""The time and memory of one run of each built-in method, at each number of rows."""

import re
import time
from pathlib import Path

import numpy as np
from scipy.special import softmax

from rejbench import Predictions
from rejbench.bench.jobs import Job
from rejbench.data.scores import NOT_APPLICABLE
from rejbench.data.splits import make_splits
from rejbench.methods.loading import load_methods
from rejbench.methods.registry import DEFAULT_METHODS
from rejbench.settings import Costs, NetworkSettings, SplitSettings
from tests.samples import classifier_arrays

EPOCHS = 2  # The epochs are fixed, so that a change in early stopping is not mistaken for growth.
_REPEAT_SECONDS = 3


def classifier_rows(count):
    logits, labels = classifier_arrays(count, classes=5)
    rng = np.random.default_rng(1)
    features, inputs = (logits @ rng.normal(size=(5, width)) for width in (4, 16))
    samples = softmax(logits[:, None] + rng.normal(size=(count, 3, 5)), axis=2)
    return Predictions(
        logits=logits, labels=labels, features=features, inputs=inputs, samples=samples
    )


def fallback_answers(labels):
    """Return a larger model's answers, of which one in twenty is wrong."""
    is_wrong = np.random.default_rng(3).random(len(labels)) < 0.05
    return (labels + is_wrong) % 5


def cascade_rows(count):
    logits, labels = classifier_arrays(count, classes=5)
    fallback_loss = (fallback_answers(labels) != labels).astype(float)
    return Predictions(logits=logits, labels=labels, fallback_loss=fallback_loss)


def text_rows(count):
    rng = np.random.default_rng(0)

    def texts():
        return [" ".join(map(str, row)) for row in rng.integers(50, size=(count, 6)).tolist()]

    return Predictions(
        inputs=texts(),
        outputs=texts(),
        alternatives=[[text] for text in texts()],
        token_logprobs=-rng.exponential(size=(count, 6)),
        correct=rng.random(count) < 0.8,
    )


def measure(method, rows, split):
    """Return the mean seconds, the peak MB and the notes, or None if the method does not apply."""
    Path("/proc/self/clear_refs").write_text("5")  # This makes Linux forget the earlier peak.
    job, times = Job((*load_methods(method),), split, NetworkSettings(epochs=EPOCHS), Costs()), []
    while sum(times) < _REPEAT_SECONDS and len(times) < 10:
        start = time.perf_counter()
        result = job(rows)[0]
        times.append(time.perf_counter() - start)
        if result.problem == NOT_APPLICABLE:
            return None
        assert not result.problem, result.reason
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]
    # Take the mean, since the fastest of many quick runs against one slow run would overstate
    # growth.
    return np.mean(times), int(peak) / 1e3, result.notes


def measure_all(count):
    measured = {}
    for make in (classifier_rows, text_rows, cascade_rows):
        rows = make(count)
        split = make_splits(rows, SplitSettings())[0]
        for method in DEFAULT_METHODS:
            measured[method] = measured.get(method) or measure(method, rows, split)
    assert all(measured.values()), [method for method in measured if not measured[method]]
    return measured
