"""The readers and predictors of the shift and tables suites, on made-up files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from rejbench.settings import SamplingSettings
from rejbench.tasks import shifted_images, shifted_text, tabular
from rejbench.tasks.registry import TASKS
from rejbench.tasks.sampling import Sampler
from rejbench.text.predictors import best_span, text_vectors
from tests.samples import quickly


def test_every_task_keeps_its_files_apart():
    for task in TASKS.values():
        assert len({file.name for file in task.files}) == len(task.files)


@pytest.mark.parametrize("kind", ["logistic", "lightgbm"])
def test_a_tables_predictor_trains_on_whole_days_of_the_source_alone(kind, tmp_path):
    price = np.random.default_rng(0).normal(size=48 * 40)
    is_late = np.arange(len(price)) >= 48 * 20
    pd.DataFrame({"price": price, "class": (price > 0) ^ is_late}).to_csv(
        tmp_path / "f", index=False
    )
    task = TASKS[f"electricity-{kind}"]
    rows = task.build([tmp_path / "f"], task.predictor)
    is_source = rows.test_set == ""
    assert is_source.sum() == 48 * 12 and (~is_source).sum() == 48 * 20
    assert set(np.bincount(rows.groups)) == {0, 48}
    assert rows.correct[is_source].mean() > 0.95 > 0.05 > rows.correct[~is_source].mean()


def test_a_class_that_the_predictor_lacks_is_novel():
    table = pd.DataFrame({"x": np.arange(300) % 3, "label": list("abz") * 100})
    table["test_set"] = np.where(table.label == "z", "new", "")
    rows = tabular.predictions(table, tabular._logistic, 0)
    assert np.array_equal(rows.novel, rows.test_set == "new")
    assert np.array_equal(rows.correct, ~rows.novel)


def test_adults_test_labels_lose_their_full_stop(tmp_path):
    line = "1, a, 2, b, 3, c, d, e, Other, Male, 0, 0, 4, f, >50K"
    (tmp_path / "train").write_text(f"{line}\n\n")
    (tmp_path / "test").write_text(f"{line}.\n")
    table = tabular.TABLES["adult"].read([tmp_path / "train", tmp_path / "test"])
    assert table.label.tolist() == [">50K"] * 2 and table.segments.tolist() == ["Male, Other"] * 2


def test_ratings_lose_neutral_and_repeated_texts(tmp_path):
    (tmp_path / "f").write_text('1_1\t-0.5\t"so so\n1_2\t0.4\tflat\n2_1\t3\tfine\n2_2\t2\tfine\n')
    table = shifted_text.read_ratings(tmp_path / "f", "set")
    assert table[["text", "label", "group"]].values.tolist() == [
        ['"so so', 0, "set 1"],
        ["fine", 1, "set 2"],
    ]


def test_squads_rule_and_the_best_span():
    assert shifted_text.matches_exactly("The U.S. army", ["navy", "US Army"])
    assert not shifted_text.matches_exactly("army", ["US Army"])
    starts, ends = torch.tensor([0.2, 0.1, 0.7]).log(), torch.tensor([0.1, 0.8, 0.1]).log()
    assert best_span(starts, ends) == (0, 1, pytest.approx(0.16))  # no span ends before it starts


def test_vectors_come_back_in_the_order_of_their_texts(tiny):
    texts = ["cat", "red dog runs", "blue cat"]
    alone = np.concatenate([text_vectors(tiny("bert"), [text]) for text in texts])
    assert text_vectors(tiny("bert"), texts) == pytest.approx(alone, abs=1e-5)


def test_corruptions_grow_stronger():
    images = np.random.default_rng(0).integers(256, size=(5, 12, 12), dtype=np.uint8)
    made = shifted_images.corruptions(images, np.random.default_rng(0))
    changes = np.reshape([np.abs(own - images.astype(int)).mean() for _, own in made], (3, 3))
    assert (np.diff(changes) > 0).all()


def test_a_sample_takes_whole_groups_and_says_so():
    table = pd.DataFrame({"group": np.arange(100) // 4})
    some, whole = Sampler(SamplingSettings()), Sampler(SamplingSettings(whole=True))
    assert some.whole_groups(table, 21).group.value_counts().tolist() == [4] * 5
    assert "20 of 100" in some.notes[0]
    assert len(whole.whole_groups(table, 21)) == 100 and not whole.notes


def _needing_a_model(paths, settings):
    return text_vectors("/no/such/model", ["a"])


def test_a_model_that_cannot_be_had_leaves_its_task_not_run(capsys):
    tasks = {
        "lacking": replace(TASKS["synthetic"], build=_needing_a_model),
        "fine": TASKS["synthetic"],
    }
    assert set(quickly(methods=["logistic"], tasks=tasks).summary.task) == {"fine"}
    said = capsys.readouterr().err
    assert "lacking was not run" in said and "Remedy" in said
