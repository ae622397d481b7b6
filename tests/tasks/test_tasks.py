import gzip
import struct

import numpy as np
import pytest

from rejbench.settings import PredictorSettings
from rejbench.tasks.registry import TASKS

BRIEF = PredictorSettings(hidden=(8,), epochs=1)


def save(path, array):
    if path.suffix == ".npz":
        np.savez(path, array)
    else:
        header = struct.pack(f">xxBB{array.ndim}I", 8, array.ndim, *array.shape)
        path.write_bytes(gzip.compress(header + array.tobytes()))


@pytest.mark.parametrize("name", ["fashion-mnist", "kmnist"])
def test_rejectors_get_half_of_the_training_images_and_the_test_set(name, tmp_path):
    ids = np.arange(50, dtype=np.uint8)
    images, labels = np.tile(ids[:, None, None], (1, 3, 4)), ids % 10
    paths = [tmp_path / file.name for file in TASKS[name].files]
    for path, array in zip(
        paths, (images[:40], labels[:40], images[40:], labels[40:]), strict=True
    ):
        save(path, array)
    rows = TASKS[name].build(paths, BRIEF)
    assert rows.split.tolist() == ["train"] * 20 + ["test"] * 10
    assert rows.inputs[20:, 0, 0].tolist() == list(range(40, 50))
    assert np.array_equal(rows.labels, rows.inputs[:, 0, 0] % 10)


def test_the_digits_predictor_learns_and_repeats_itself():
    task = TASKS["digits"]
    first, second = (task.build([], task.predictor) for _ in range(2))
    assert len(first) == 1797 - 300 and first.correct.mean() > 0.85
    assert np.array_equal(first.logits, second.logits)


def test_retinopathys_files_are_matched_by_eye_and_grouped_by_patient(tmp_path):
    first, second = "19_left\t0.9\t0.1\n", "7_right\t0.2\t0.8\n"
    texts = ["7_right\t0\t\n19_left\t0\t\n", first + second, second + first, first + second]
    paths = [tmp_path / str(place) for place in range(4)]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    rows = TASKS["retinopathy"].build(paths, BRIEF)
    assert rows.correct.tolist() == [True, False] and rows.groups.tolist() == ["19", "7"]
    assert np.array_equal(rows.samples[:, 0], rows.probabilities)
