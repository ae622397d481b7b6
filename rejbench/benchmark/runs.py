"""Fitting methods and scoring rows, run by run."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rejbench.benchmark.pools import Pool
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


class _Work(NamedTuple):
    """What all of a task's runs share, and so what goes to a worker once."""

    rows: Predictions
    splits: Sequence[Split]
    network: NetworkSettings
    costs: Costs


def _fit_and_score(methods: list[Any], rows: Predictions, split: Split) -> list[Outcome]:
    fields = fields_for(methods[0], rows)
    train = for_training(rows[split.train], fields)
    validation = for_training(rows[split.validation], fields)
    if len(methods) == 1:
        methods[0].fit(train, validation, seed=split.seed)
    else:
        from rejbench.methods.network import fit_together

        fit_together(methods, train, validation, split.seed)
    outcomes = []
    for method in methods:
        try:
            outcomes.append(_score_parts(method, rows, split, fields))
        except (Exception, SystemExit) as error:
            outcomes.append(_problem(error))
    return outcomes


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """For the same bits in any process. Only the libraries that are loaded can be limited."""
    with ExitStack() as limits:
        if "torch" in sys.modules:
            from rejbench.training.threads import one_thread

            limits.enter_context(one_thread())
        limits.enter_context(threadpool_limits(1))
        yield


def _run(work: _Work, job: tuple[Sequence[Entrant], int]) -> list[Outcome]:
    """One run of one method, or of several built-in networks as a stack."""
    group, run = job
    try:
        methods = [entrant.fresh(work.network, work.costs) for entrant in group]
        with _on_one_thread():
            return _fit_and_score(methods, work.rows, work.splits[run])
    except (Exception, SystemExit) as error:
        return [_problem(error)] * len(group)


def run_methods(
    task: str,
    entrants: Sequence[Entrant],
    rows: Predictions,
    splits: Sequence[Split],
    network: NetworkSettings,
    costs: Costs,
    pool: Pool,
) -> dict[str, Outcome]:
    """Every run of every method. One that fails does not stop the others."""
    work, runs = _Work(rows, splits, network, costs), range(len(splits))
    outcomes = {entrant.name: Outcome() for entrant in entrants}
    groups: dict[tuple[str, str], list[Entrant]] = {}
    for entrant in entrants:
        try:
            fields_for(entrant.fresh(network, costs), rows)
            sent = pool.prepare(entrant)
        except (Exception, SystemExit) as error:
            outcomes[entrant.name] = _problem(error)
            continue
        if pool.is_remote or entrant.is_heavy:
            groups.setdefault((entrant.stack, "" if entrant.stack else entrant.name), []).append(
                sent
            )
            continue
        # In this process, where a user's code need not be pickled and can be debugged.
        say(f"{task}: running {entrant.name}")
        for run in runs:
            if not outcomes[entrant.name].problem:
                outcomes[entrant.name].extend(_run(work, ([entrant], run))[0])

    if jobs := [(group, run) for group in groups.values() for run in runs]:
        say(f"{task}: running {', '.join(e.name for group in groups.values() for e in group)}")
        results = zip(jobs, pool.map(_run, work, jobs), strict=True)
        for done, ((group, _), result) in enumerate(results, start=1):
            if isinstance(result, Exception):
                result = [_problem(result)] * len(group)
            for entrant, outcome in zip(group, result, strict=True):
                outcomes[entrant.name].extend(outcome)
            what = group[0].name + " and its stack" * (len(group) > 1)
            say(f"{task}: {done} of {len(jobs)} runs done ({what})")
    return outcomes
