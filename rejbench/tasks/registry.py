"""The built-in tasks, and their predictions as stored files."""

from collections.abc import Iterable
from pathlib import Path

from rejbench.errors import InputError, naming
from rejbench.files.archives import write_predictions
from rejbench.files.digests import code_digest, digest
from rejbench.progress import say
from rejbench.tasks import decontextualization, images, judged, published, synthetic
from rejbench.tasks.task import Task

TASKS = {
    "fashion-mnist": images.FASHION_MNIST,
    "kmnist": images.KMNIST,
    "kmnist-10k": images.KMNIST_10K,
    "cifar10": published.CIFAR10,
    "imdb": published.IMDB,
    "digits": images.DIGITS,
    "synthetic": synthetic.SYNTHETIC,
    "mlqe-ro-en": judged.MLQE_RO_EN,
    **{f"begin-{name}": task for name, task in judged.BEGIN.items()},
    **{f"evouna-nq-{name}": task for name, task in judged.EVOUNA_NQ.items()},
    "decontextualization": decontextualization.CHOI,
    "qa-decontext": decontextualization.QA_DECONTEXT,
}
_FAMILIES = ("begin", "evouna-nq")  # each stands for its generators' tasks
# The code that predictions depend on. dvc.yaml lists the same.
PREDICTION_CODE = ("arrays.py", "fields.py", "predictions.py", "tasks", "words.py")
TEXT_CODE = ("files", "text")


def get_tasks(names: Iterable[str]) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for name in names:
        if name in _FAMILIES:
            tasks |= {own: task for own, task in TASKS.items() if own.startswith(f"{name}-")}
        elif name in TASKS:
            tasks[name] = TASKS[name]
        else:
            raise InputError(f"unknown task {name!r}: use {', '.join([*TASKS, *_FAMILIES])}")
    return tasks


def prediction_fingerprint(name: str, task: Task) -> str:
    users_files = task.users_files()
    code = code_digest(PREDICTION_CODE + TEXT_CODE * bool(users_files))
    return digest(name, task.predictor, users_files, code)


def store_predictions(name: str, task: Task, sources: Path, path: Path) -> None:
    """Build a task's predictions from the files in `sources`, which are checked once more."""
    checksums = task.fetch(sources)
    say(f"{name}: making predictions")
    built = task.build([sources / file.name for file in task.files], task.predictor)
    rows, notes = built if isinstance(built, tuple) else (built, [])
    if task.encoder:
        from rejbench.text.embeddings import FrozenEncoder

        with naming(name):
            rows, more = FrozenEncoder(task.encoder).embed(rows)
        notes += more
    fingerprint = prediction_fingerprint(name, task)
    write_predictions(
        path, rows, {"fingerprint": fingerprint, "checksums": checksums, "notes": notes}
    )
