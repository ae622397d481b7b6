from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rejbench import Predictions, compare
from rejbench.benchmark.pools import LocalPool
from rejbench.comparison import run_comparison
from rejbench.files.columns import ColumnOptions
from rejbench.metrics import aurc
from rejbench.tasks.registry import TASKS
from tests.samples import QUICK, classifier_arrays, classifier_rows

SOME = ("surrogate", "cross-entropy", "temperature", "boosted-trees", "ensemble")


def quickly(rows=None, methods=SOME, tasks=None, baseline=None, protocol=QUICK, workers=1):
    return run_comparison(
        rows, tasks or {}, methods, baseline, ColumnOptions(), protocol, LocalPool(workers)
    )


def test_the_tables_follow_from_the_scores():
    rows = classifier_rows()
    result = compare(rows, methods=["maxprob"])
    columns = ["task", "method", "track", "metric", "target", "cost", "mean", "sd", "runs"]
    assert result.summary.columns.tolist() == columns
    folds = [
        aurc(rows.confidence[f.row], rows.correct[f.row]) for _, f in result.scores.groupby("run")
    ]
    found = result.summary.set_index("metric").loc["aurc"]
    assert (found["mean"], found.sd, found.runs) == pytest.approx(
        (np.mean(folds), np.std(folds, ddof=1), 4)
    )


def test_thresholds_come_from_calibration_and_undefined_is_nan():
    parts = ["train"] * 20 + ["validation"] * 10 + ["calibration"] * 10 + ["test"] * 4
    confidence = [0.5] * 30 + [0.9] * 5 + [0.3] * 5 + [0.95, 0.7, 0.65, 0.55]
    correct = [1, 0] * 15 + [1] * 5 + [0] * 5 + [1, 1, 0, 1]
    runs = quickly(
        Predictions(confidence=confidence, correct=correct, split=parts), ["maxprob"]
    ).runs
    at_target = runs.query("target == 0.9 and run == 0").set_index("metric")
    assert at_target.value[["precision", "coverage", "accepted"]].tolist() == [2 / 3, 0.75, 3]
    assert at_target.value["coverage_at_precision"] == 0.5
    assert (
        np.isnan(at_target.value["certified_precision"])
        and at_target.value["certified_coverage"] == 0
    )
    assert at_target.note["certified_precision"] == "nothing was accepted"
    assert {0.6, 0.75} <= set(runs.target)


def test_test_labels_move_no_score_and_no_threshold():
    logits, labels = classifier_arrays()
    split, shuffled = ["train"] * 450 + ["test"] * 150, labels.copy()
    np.random.default_rng(0).shuffle(shuffled[450:])
    first, second = (
        quickly(Predictions(logits=logits, labels=y, split=split)) for y in (labels, shuffled)
    )
    assert first.scores.score.equals(second.scores.score)
    decisions = "metric in ('coverage', 'certified_coverage')"
    pd.testing.assert_frame_equal(first.runs.query(decisions), second.runs.query(decisions))
    assert not first.summary.equals(second.summary)


def test_results_do_not_depend_on_the_number_of_workers():
    one, two = (quickly(classifier_rows(), workers=workers) for workers in (1, 2))
    pd.testing.assert_frame_equal(one.scores, two.scores, check_exact=True)


def test_methods_get_what_they_need_and_a_fresh_copy():
    class Nosy:
        needs = frozenset({"labels", "probabilities"})
        fits = 0

        def fit(self, train, validation, *, seed):
            self.fits += 1
            assert self.fits == 1 and train.labels is not None and train.correct is not None
            assert train.logits is None and train.features is None

        def score(self, rows):
            assert rows.labels is None and rows.correct is None
            return rows.probabilities.max(axis=1)

    result = quickly(
        classifier_rows(features=np.arange(600)), [Nosy(), lambda rows: rows.confidence]
    )
    assert not result.failures
    assert result.summary.track.unique().tolist() == [
        "outputs only",
        "with class labels",
        "outputs and inputs",
    ]


def test_failing_methods_leave_the_others_alone():
    def textual(rows):
        return rows.outputs

    textual.needs = {"outputs"}
    methods = {
        "raises": lambda rows: 1 / 0,
        "nan": lambda rows: np.full(len(rows), np.nan),
        "short": lambda rows: [1.0],
        "textual": textual,
        "fine": lambda rows: -rows.confidence,
    }
    result = quickly(classifier_rows(), methods, baseline="fine")
    assert [method for _, method in result.failures] == ["raises", "nan", "short"]
    assert "1 / 0" in result.failures["rows", "raises"]
    assert set(result.summary.method) == {"fine"}


def test_stored_scores_are_reused_only_while_their_fingerprint_matches(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)

    def reused(task=TASKS["digits"], protocol=QUICK):
        result = quickly(None, ["cross-entropy"], {"digits": task}, protocol=protocol)
        said = capsys.readouterr().err
        return "reusing the predictions" in said, "reusing the scores" in said, result.summary

    first, again = reused(), reused()
    assert again[:2] == (True, True) and again[2].equals(first[2])
    assert reused(protocol=replace(QUICK, splits=replace(QUICK.splits, seed=1)))[:2] == (
        True,
        False,
    )
    predictor = replace(TASKS["digits"].predictor, epochs=9)
    assert reused(replace(TASKS["digits"], predictor=predictor))[:2] == (False, False)
    monkeypatch.setattr("rejbench.benchmark.store.code_digest", lambda _: "edited")
    assert reused(replace(TASKS["digits"], predictor=predictor))[:2] == (True, False)


def test_methods_with_one_name_all_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.py").write_text("def f(rows):\n    return -rows.confidence\n")
    (tmp_path / "new.py").write_text("def f(rows):\n    return rows.confidence\n")
    (tmp_path / "exits.py").write_text("raise SystemExit(0)\n")
    result = quickly(classifier_rows(), ["new.py:f", "exits.py:g"], baseline="old.py:f")
    found = result.comparisons.iloc[0]
    assert (found.method, found.baseline) == ("f-2", "f") and found.difference < 0
    assert list(result.failures) == [("rows", "g")]


def test_classes_may_be_names_with_no_class_columns():
    rows, names = classifier_rows(), np.array(["cat", "dog", "eel"])
    frame = pd.DataFrame(rows.logits).add_prefix("feature_")
    frame = frame.assign(label=names[rows.labels], confidence=rows.confidence, correct=rows.correct)
    assert set(quickly(frame, ["mahalanobis"]).summary.method) == {"maxprob", "mahalanobis"}
    named = quickly(frame.assign(prediction=names[rows.predicted]), ["trust-score"])
    numbered = quickly(classifier_rows(features=rows.logits), ["trust-score"])
    scores = (result.scores.query("method == 'trust-score'").score for result in (named, numbered))
    np.testing.assert_allclose(*scores)
