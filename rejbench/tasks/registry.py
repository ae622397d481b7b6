"""The built-in tasks."""

from collections.abc import Iterable

from rejbench.errors import InputError
from rejbench.tasks import (
    decontextualization,
    images,
    judged,
    llm,
    published,
    sampled_answers,
    shifted_images,
    shifted_text,
    stored_classifiers,
    synthetic,
    tabular,
)
from rejbench.tasks.task import Task

TASKS = {
    "fashion-mnist": images.FASHION_MNIST,
    "kmnist": images.KMNIST,
    "kmnist-10k": images.KMNIST_10K,
    "cifar10": published.CIFAR10,
    "imdb": published.IMDB,
    "digits": images.DIGITS,
    "synthetic": synthetic.SYNTHETIC,
    **{f"mlqe-{pair}": task for pair, task in judged.MLQE.items()},
    **{f"begin-{name}": task for name, task in judged.BEGIN.items()},
    **{f"evouna-nq-{name}": task for name, task in judged.EVOUNA_NQ.items()},
    "decontextualization": decontextualization.CHOI,
    "qa-decontext": decontextualization.QA_DECONTEXT,
    **shifted_text.TASKS,
    **shifted_images.TASKS,
    **tabular.TASKS,
    **llm.TASKS,
    **stored_classifiers.TASKS,
    "squad-flan-t5": sampled_answers.SQUAD_FLAN_T5,
}
_FAMILIES = ("begin", "evouna-nq")  # each stands for its generators' tasks


def data_set_of(task: str) -> str:
    """A built-in task's name starts with its data set's. EVOUNA's questions are NQ's."""
    return task.removeprefix("evouna-").partition("-")[0]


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
