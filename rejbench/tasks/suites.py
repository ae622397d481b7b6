"""Suites: named lists of tasks and methods, each with one report."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rejbench import hub_models
from rejbench.errors import InputError
from rejbench.settings import FineTuningSettings, NetworkSettings, Protocol
from rejbench.tasks import llm, shifted_images, shifted_text, stored_classifiers, tabular
from rejbench.tasks.registry import get_tasks
from rejbench.tasks.task import Task

PAPERS_METHODS = ("maxprob", "cross-entropy", "cost-sensitive", "surrogate")
_OF_LOGITS = ("entropy", "margin", "doctor", "max-logit", "energy", "temperature", "pnorm", "rel-u")
_OF_SAMPLES = ("sample-mean", "sample-entropy", "mutual-information")
_OF_DISTANCES = ("trust-score", "mahalanobis", "relative-mahalanobis", "knn", "vim", "sirc")
_ONE_COST = FineTuningSettings(costs=(0.1,))  # so that both losses get the same budget


@dataclass(frozen=True)
class Suite:
    description: str
    tasks: Mapping[str, Task]
    methods: tuple[str, ...]  # built-in ones
    protocol: Protocol = field(default_factory=Protocol)
    fine_tune: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by task, the models
    fine_tuning: FineTuningSettings = field(default_factory=FineTuningSettings)
    # By task, built-in methods that are too slow to run on all.
    slow_methods: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def _with_encoder(encoder: str, *names: str) -> dict[str, Task]:
    return {name: replace(task, encoder=encoder) for name, task in get_tasks(names).items()}


SUITES = {
    "benchmark": Suite(
        "The paper's image tasks and four more, with every method that applies to them.",
        get_tasks(
            ["fashion-mnist", "kmnist", "kmnist-10k", "cifar10", "imdb", "digits", "mlqe-ro-en"]
        ),
        (
            *PAPERS_METHODS,
            *_OF_LOGITS,
            *("mean-logprob", "min-logprob"),
            *_OF_DISTANCES,
            *("confidnet", "sele", "logistic", "boosted-trees"),
            *("second-opinion", "ensemble", "ensemble-inputs", "ensemble-labels"),
        ),
    ),
    "text": Suite(
        "Generated text, with language models as rejectors. It downloads them.",
        _with_encoder(hub_models.MINILM, "begin", "evouna-nq")
        | _with_encoder(hub_models.MULTILINGUAL_MINILM, "mlqe-ro-en")
        | get_tasks(["squad-flan-t5"]),
        (
            *PAPERS_METHODS,
            *("mean-logprob", "min-logprob", "agreement", "overlap"),
            *("logistic", "boosted-trees", "ensemble", "ensemble-inputs"),
        ),
        Protocol(network=NetworkSettings(alpha=4.0)),  # the paper's value for text
        # Of these tasks, begin-ctrl's accuracy is the nearest to the paper's 89%.
        {
            "begin-ctrl": (hub_models.CROSS_ENCODER, hub_models.T5_SMALL),
            "begin-doha": (hub_models.CROSS_ENCODER,),
        },
        _ONE_COST,
        {
            "begin-ctrl": ("entailment", "p-true", "ensemble-text"),
            "squad-flan-t5": ("semantic-entropy",),
        },
    ),
    "classifiers": Suite(
        "Stored outputs of real networks on images, speech and news. It needs no model.",
        stored_classifiers.TASKS,
        ("maxprob", *_OF_LOGITS, *_OF_SAMPLES, "logistic", "boosted-trees", "ensemble"),
        # On ImageNet's 50,000 confidences, the networks would take most of the suite's time.
        slow_methods={
            name: PAPERS_METHODS[1:]
            for name in stored_classifiers.TASKS
            if not name.startswith("imagenet")
        },
    ),
    "llm": Suite(
        "Stored answers of large language models, with their confidence. It needs no model.",
        llm.TASKS,
        (
            *("maxprob", "entropy", "margin", "temperature", "pnorm", *_OF_SAMPLES),
            *("mean-logprob", "min-logprob", "logistic", "boosted-trees", "ensemble"),
        ),
    ),
    "shift": Suite(
        "Pretrained predictors, tested on shifted and novel rows. It downloads small models.",
        shifted_text.TASKS | shifted_images.TASKS,
        (
            *PAPERS_METHODS,
            *_OF_LOGITS,
            *_OF_SAMPLES,
            *_OF_DISTANCES,
            *("agreement", "confidnet", "sele", "logistic", "boosted-trees", "second-opinion"),
            *("ensemble", "ensemble-inputs", "ensemble-labels"),
        ),
        Protocol(network=NetworkSettings(alpha=4.0)),  # as in the pipeline that it shares
        fine_tuning=_ONE_COST,
    ),
    "tables": Suite(
        "Eight tables with two predictors each, and their shifts, novel classes or segments.",
        tabular.TASKS,
        ("maxprob", *_OF_LOGITS, *_OF_DISTANCES, "logistic", "boosted-trees", "ensemble"),
    ),
}


def get_suite(name: str) -> Suite:
    if name not in SUITES:
        raise InputError(f"unknown suite {name!r}: use {', '.join(SUITES)}")
    return SUITES[name]


def suite_of(name: str, task: Task) -> str:
    """The suite that has this task with this encoder, if any does."""
    for suite_name, suite in SUITES.items():
        if name in suite.tasks and suite.tasks[name].encoder == task.encoder:
            return suite_name
    return ""
