"""From each task's scores to the long tables that reports read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from rejbench.evaluation.bootstrap import FEWEST_GROUPS, Difference, fewest_test_groups
from rejbench.evaluation.examples import Example, Mistake, confident_mistakes, worst_examples
from rejbench.evaluation.ranks import ranks
from rejbench.evaluation.run_metrics import MetricValue
from rejbench.evaluation.segments import MAX_SEGMENTS, SegmentValue, segment_values
from rejbench.evaluation.targets import run_targets
from rejbench.evaluation.task_tables import ACCEPT_ALL, task_tables
from rejbench.fields import PARTS
from rejbench.methods.interface import TRACKS
from rejbench.metrics import aurc, coverage_limit
from rejbench.runner.pools import Pool
from rejbench.runner.scoring import ScoredTask
from rejbench.runner.values import StoredCall, stored_values
from rejbench.scores import FAILED, MethodResult, RunScores
from rejbench.settings import EvaluationSettings, Protocol
from rejbench.splits import Split, has_official_test
from rejbench.tasks.task import Task

KEY = ["task", "method", "track", "metric", "target", "cost"]


@dataclass(frozen=True)
class TaskFacts:
    """What a report says of a task, beside the methods' metrics."""

    name: str
    built_in: Task | None
    checksums: Mapping[str, str]
    accuracy: float  # on the test rows
    part_sizes: Mapping[str, int]  # in the first run
    runs: int
    cross_validated: bool
    grouped: bool
    half_error_target: float | None
    limits: Mapping[float, float]  # the theoretical coverage at each target
    problems: Mapping[str, tuple[str, str]]  # by method: its problem, and the reason
    row_notes: Sequence[str]
    notes: Sequence[str]  # on the methods and their comparison
    examples: Mapping[str, list[Example]]  # the surrogate's, in its first run
    mistakes: Mapping[str, list[Mistake]]  # in a user's text, of the best method on validation
    seconds: Mapping[str, float]  # by method: the mean of its runs
    machines: Mapping[str, list[str]]  # by hardware and versions: what was computed there

    @property
    def is_ranked(self) -> bool:
        return self.built_in is None or self.built_in.ranked


@dataclass(frozen=True)
class Results:
    runs: pd.DataFrame
    summary: pd.DataFrame
    comparisons: pd.DataFrame
    segments: pd.DataFrame
    tasks: Sequence[TaskFacts]
    not_run: Mapping[str, str]  # by task: the reason and the remedy
    protocol: Protocol

    @property
    def ranks(self) -> pd.DataFrame:
        ranked = [facts.name for facts in self.tasks if facts.is_ranked]
        return ranks(self.summary[self.summary.task.isin(ranked)], self.comparisons)

    @property
    def failures(self) -> list[tuple[str, str, str]]:
        """The task, the method and its traceback."""
        return [
            (facts.name, method, reason)
            for facts in self.tasks
            for method, (problem, reason) in facts.problems.items()
            if problem == FAILED
        ]


def _accepting_all(splits: Sequence[Split]) -> MethodResult:
    runs = [
        RunScores(
            **{part: np.zeros(len(getattr(split, part))) for part in PARTS[1:]}, test_by_cost={}
        )
        for split in splits
    ]
    return MethodResult(TRACKS[0], runs)


def _compared(task: ScoredTask, baseline: str) -> tuple[dict[str, MethodResult], str]:
    """The methods that have scores, and their baseline, which may have to be `accept-all`."""
    scored = {name: result for name, result in task.results.items() if not result.problem}
    if scored and baseline not in scored:
        return {ACCEPT_ALL: _accepting_all(task.splits)} | scored, ACCEPT_ALL
    return scored, baseline


def _tables_call(task: ScoredTask, baseline: str, settings: EvaluationSettings) -> StoredCall:
    scored, baseline = _compared(task, baseline)
    scores = {name: result.runs for name, result in scored.items()}
    targets, _ = run_targets(task.correct, task.splits, settings.targets)
    return StoredCall(
        task.data.store,
        f"{task.name}: computing metrics and paired differences",
        partial(
            task_tables, scores, baseline, task.splits, task.correct, task.groups, targets, settings
        ),
    )


def _has_too_many_segments(task: ScoredTask) -> bool:
    return task.segments is not None and len(pd.unique(task.segments)) > MAX_SEGMENTS


def _segments(
    tasks: Sequence[ScoredTask], baseline: str, settings: EvaluationSettings, pool: Pool
) -> pd.DataFrame:
    calls = {}
    for task in tasks:
        if task.segments is None or _has_too_many_segments(task):
            continue
        scores = {name: result.runs for name, result in _compared(task, baseline)[0].items()}
        targets, _ = run_targets(task.correct, task.splits, settings.targets)
        values = partial(segment_values, scores, task.splits, task.correct, task.segments, targets)
        calls[task.name] = StoredCall(task.data.store, f"{task.name}: computing segments", values)
    found = zip(calls, stored_values(list(calls.values()), pool), strict=True)
    rows = [(name, *row) for name, values in found for row in values]
    return pd.DataFrame(rows, columns=["task", *SegmentValue._fields]).astype({"worst": bool})


def _mistakes(
    task: ScoredTask, scored: Mapping[str, MethodResult], targets: Sequence[float]
) -> dict[str, list[Mistake]]:
    def validation_aurc(method: str) -> float:
        runs = zip(scored[method].runs, task.splits, strict=True)
        return sum(aurc(run.validation, task.correct[split.validation]) for run, split in runs)

    best = min((method for method in scored if method != ACCEPT_ALL), key=validation_aurc)
    return {best: confident_mistakes(task.data.rows, task.splits, scored[best].runs, targets)}


def _facts(task: ScoredTask, baseline: str, settings: EvaluationSettings) -> TaskFacts:
    rows, built_in = task.data.rows, task.data.built_in
    scored, actual_baseline = _compared(task, baseline)
    notes = [f"{name}: {note}" for name, result in scored.items() for note in result.notes]
    if actual_baseline != baseline:
        notes.append(f"{baseline} has no scores here, so the baseline is to accept everything.")
    if fewest_test_groups(task.splits, task.groups) < FEWEST_GROUPS:
        notes.append(
            f"Differences have no interval: a run tests fewer than {FEWEST_GROUPS} rows or groups."
        )
    if _has_too_many_segments(task):
        notes.append(f"Segments are not reported, since there are more than {MAX_SEGMENTS}.")

    targets, half_error_target = run_targets(task.correct, task.splits, settings.targets)
    halves = [run[half_error_target] for run in targets] if half_error_target and scored else []
    examples, mistakes = {}, {}
    if halves and built_in and built_in.class_names and "surrogate" in scored:
        first_run = task.splits[0], scored["surrogate"].runs[0], halves[0]
        examples = worst_examples(rows, *first_run, built_in.class_names)
    # Only a user's own text is shown, since a data set's licence may forbid copying its rows.
    if halves and not built_in and rows.outputs is not None:
        mistakes = _mistakes(task, scored, halves)

    machines: dict[str, list[str]] = {task.data.machine: ["the predictions"]} if built_in else {}
    for name, result in scored.items():
        for machine in result.machines:
            machines.setdefault(machine, []).append(name)
    accuracy = float(np.mean([task.correct[split.test].mean() for split in task.splits]))
    return TaskFacts(
        name=task.name,
        built_in=built_in,
        checksums=task.data.checksums,
        accuracy=accuracy,
        part_sizes={part: len(getattr(task.splits[0], part)) for part in PARTS},
        runs=len(task.splits),
        cross_validated=not has_official_test(rows),
        grouped=rows.groups is not None,
        half_error_target=half_error_target,
        limits={target: coverage_limit(accuracy, target) for target in targets[0]},
        problems={name: (r.problem, r.reason) for name, r in task.results.items() if r.problem},
        row_notes=task.data.notes,
        notes=notes,
        examples=examples,
        mistakes=mistakes,
        seconds={name: r.seconds / len(r.runs) for name, r in scored.items() if r.machines},
        machines=machines,
    )


def evaluate(
    tasks: Sequence[ScoredTask],
    not_run: Mapping[str, str],
    baseline: str,
    protocol: Protocol,
    pool: Pool,
) -> Results:
    calls = [_tables_call(task, baseline, protocol.evaluation) for task in tasks]
    metrics, differences = [], []
    for task, tables in zip(tasks, stored_values(calls, pool), strict=True):
        scored, _ = _compared(task, baseline)
        metrics += [(task.name, scored[row[0]].track, *row) for row in tables["metrics"]]
        differences += [(task.name, *row) for row in tables["differences"]]
    runs = pd.DataFrame(metrics, columns=["task", "track", "method", "run", *MetricValue._fields])
    runs = runs.astype(dict.fromkeys(("value", "target", "cost"), float))
    runs = runs[[*KEY, "run", "value", "note"]]
    summary = (
        runs.groupby(KEY, dropna=False, sort=False)["value"]
        .agg(mean="mean", sd="std", runs="count")
        .reset_index()
    )
    comparisons = pd.DataFrame(differences, columns=["task", *Difference._fields])
    facts = [_facts(task, baseline, protocol.evaluation) for task in tasks]
    segments = _segments(tasks, baseline, protocol.evaluation, pool)
    return Results(runs, summary, comparisons, segments, facts, not_run, protocol)


def row_scores(tasks: Sequence[ScoredTask]) -> pd.DataFrame:
    """Every method's score for every test row. `row` counts from 0."""
    frames = []
    for task in tasks:
        positions = task.data.positions
        for name, result in task.results.items():
            for run, (scores, split) in enumerate(zip(result.runs, task.splits, strict=False)):
                row = split.test if positions is None else positions[split.test]
                correct = task.correct[split.test].astype(np.int8)
                about = {"task": task.name, "method": name, "run": run, "row": row}
                frames.append(pd.DataFrame(about | {"correct": correct, "score": scores.test}))
    columns = ["task", "method", "run", "row", "correct", "score"]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=columns)
