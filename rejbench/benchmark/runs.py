"""Fitting methods and scoring rows, run by run."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from rejbench.errors import NotApplicable
from rejbench.methods.interface import (
    checked_scores,
    fields_for,
    for_scoring,
    for_training,
    track_of,
)
from rejbench.methods.loading import Entrant
from rejbench.predictions import Predictions
from rejbench.progress import say
from rejbench.settings import Costs, NetworkSettings
from rejbench.splits import Split

FAILED, NOT_APPLICABLE = "failed", "not applicable"


@dataclass(frozen=True)
class RunScores:
    validation: np.ndarray
    calibration: np.ndarray
    test: np.ndarray
    test_by_cost: dict[float, np.ndarray]


@dataclass
class Outcome:
    """What came of one method on one task: scores for every run, or a problem."""

    track: str = ""
    runs: list[RunScores] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: str = ""  # FAILED or NOT_APPLICABLE
    reason: str = ""

    def extend(self, other: "Outcome") -> None:
        if not self.problem:
            self.track, self.problem, self.reason = other.track, other.problem, other.reason
            self.runs = [] if other.problem else self.runs + other.runs
            self.notes += other.notes


def _problem(error: BaseException) -> Outcome:
    if isinstance(error, NotApplicable):
        return Outcome(problem=NOT_APPLICABLE, reason=str(error))
    return Outcome(problem=FAILED, reason="".join(traceback.format_exception(error)))


def _score_parts(method: Any, rows: Predictions, split: Split, fields: set[str]) -> Outcome:
    def score(positions: np.ndarray) -> np.ndarray:
        return checked_scores(method.score(for_scoring(rows[positions], fields)), len(positions))

    by_cost = {}
    if hasattr(method, "scores_by_cost"):
        given = method.scores_by_cost(for_scoring(rows[split.test], fields))
        by_cost = {float(c): checked_scores(given[c], len(split.test)) for c in sorted(given)}
    run = RunScores(score(split.validation), score(split.calibration), score(split.test), by_cost)
    notes = [f"Seed {split.seed}: {note}" for note in getattr(method, "notes", ())]
    return Outcome(track_of(fields), [run], notes)


def _run(
    group: Sequence[Entrant],
    rows: Predictions,
    split: Split,
    network: NetworkSettings,
    costs: Costs,
) -> list[Outcome]:
    """One run of one method, or of several built-in networks as a stack."""
    try:
        methods: list[Any] = [entrant.fresh(network, costs) for entrant in group]
        fields = fields_for(methods[0], rows)
        train = for_training(rows[split.train], fields)
        validation = for_training(rows[split.validation], fields)
        if len(methods) == 1:
            methods[0].fit(train, validation, seed=split.seed)
        else:
            from rejbench.methods.network import fit_together

            fit_together(methods, train, validation, split.seed)
    except (Exception, SystemExit) as error:
        return [_problem(error)] * len(group)
    outcomes = []
    for method in methods:
        try:
            outcomes.append(_score_parts(method, rows, split, fields))
        except (Exception, SystemExit) as error:
            outcomes.append(_problem(error))
    return outcomes


def _run_on_one_thread(*arguments: Any) -> list[Outcome]:
    with threadpool_limits(1):  # the same bits in a worker as in this process
        return _run(*arguments)


def run_methods(
    task: str,
    entrants: Sequence[Entrant],
    rows: Predictions,
    splits: Sequence[Split],
    network: NetworkSettings,
    costs: Costs,
    workers: int | None = None,
) -> dict[str, Outcome]:
    """Every run of every method. One that fails does not stop the others."""
    outcomes = {entrant.name: Outcome() for entrant in entrants}
    groups: dict[tuple[str, str], list[Entrant]] = {}
    for entrant in entrants:
        if entrant.is_heavy:
            try:
                fields_for(entrant.fresh(network, costs), rows)
                groups.setdefault(
                    (entrant.stack, "" if entrant.stack else entrant.name), []
                ).append(entrant)
            except NotApplicable as error:
                outcomes[entrant.name] = _problem(error)
            continue
        # In this process, where a user's code need not be pickled and can be debugged.
        say(f"{task}: running {entrant.name}")
        for split in splits:
            if not outcomes[entrant.name].problem:
                outcomes[entrant.name].extend(_run([entrant], rows, split, network, costs)[0])

    jobs = [(group, split) for group in groups.values() for split in splits]
    if jobs:
        say(
            f"{task}: training "
            f"{', '.join(item.name for group in groups.values() for item in group)}"
        )
        pool = Parallel(
            min(workers or cpu_count(), cpu_count(), len(jobs)), return_as="generator", batch_size=1
        )
        results = pool(
            delayed(_run_on_one_thread)(g, rows, split, network, costs) for g, split in jobs
        )
        for done, ((group, _), result) in enumerate(zip(jobs, results, strict=True), start=1):
            for entrant, outcome in zip(group, result, strict=True):
                outcomes[entrant.name].extend(outcome)
            say(
                f"{task}: {done} of {len(jobs)} runs done "
                f"({group[0].name}{' and its stack' * (len(group) > 1)})"
            )
    return outcomes
