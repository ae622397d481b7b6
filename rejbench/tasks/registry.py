"""The built-in tasks, and their predictions as stored files."""

from pathlib import Path

from rejbench.errors import InputError
from rejbench.files.archives import write_predictions
from rejbench.files.digests import code_digest, digest
from rejbench.progress import say
from rejbench.settings import PredictorSettings
from rejbench.tasks import images, published, synthetic
from rejbench.tasks.task import Task

TASKS = {
    "fashion-mnist": images.FASHION_MNIST,
    "kmnist": images.KMNIST,
    "kmnist-10k": images.KMNIST_10K,
    "cifar10": published.CIFAR10,
    "imdb": published.IMDB,
    "digits": images.DIGITS,
    "synthetic": synthetic.SYNTHETIC,
}
# The code that predictions depend on. dvc.yaml lists the same.
PREDICTION_CODE = ("arrays.py", "fields.py", "predictions.py", "tasks")


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"unknown task {name!r}: use {', '.join(TASKS)}")
    return TASKS[name]


def prediction_fingerprint(name: str, predictor: PredictorSettings) -> str:
    return digest(name, predictor, code_digest(PREDICTION_CODE))


def store_predictions(name: str, task: Task, sources: Path, path: Path) -> None:
    """Build a task's predictions from the files in `sources`, which are checked once more."""
    checksums = task.fetch(sources)
    say(f"{name}: making predictions")
    rows = task.build([sources / file.name for file in task.files], task.predictor)
    about = {"fingerprint": prediction_fingerprint(name, task.predictor), "checksums": checksums}
    write_predictions(path, rows, about)
