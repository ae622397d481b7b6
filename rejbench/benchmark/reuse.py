"""Built-in tasks outside the pipeline, reusing what it or an earlier comparison stored."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rejbench.benchmark.pools import Pool
from rejbench.benchmark.results import ScoredTask
from rejbench.benchmark.runs import FAILED, Outcome, run_methods
from rejbench.benchmark.store import read_outcome, score_fingerprint, write_outcome
from rejbench.errors import InputError
from rejbench.files.archives import read_predictions
from rejbench.files.cache import cache_folder
from rejbench.methods.loading import Entrant
from rejbench.predictions import Predictions
from rejbench.progress import say
from rejbench.settings import Protocol
from rejbench.splits import make_splits
from rejbench.tasks.registry import prediction_fingerprint, store_predictions
from rejbench.tasks.task import Task

_PIPELINE = Path("data")  # read, and never written: it belongs to DVC


def _is_current(task: Task, about: dict[str, Any], sources: Path) -> bool:
    """Files that users supply may change, where the others are fixed by their checksums."""
    return all(file.checksum for file in task.files) or task.fetch(sources) == about["checksums"]


def _predictions(name: str, task: Task) -> tuple[Predictions, dict[str, Any]]:
    paths = [
        root / "predictions" / name / "predictions.npz" for root in (_PIPELINE, cache_folder())
    ]
    fingerprint, sources = prediction_fingerprint(name, task), cache_folder() / "sources" / name
    for path in paths:
        with suppress(InputError):  # missing or damaged, so made again
            rows, about = read_predictions(path)
            if about.get("fingerprint") == fingerprint and _is_current(task, about, sources):
                say(f"{name}: reusing the predictions in {path.parent}")
                return rows, about
    store_predictions(name, task, sources, paths[-1])
    return read_predictions(paths[-1])


def _stored_outcome(task: str, method: str, fingerprint: str) -> Outcome | None:
    for root in (_PIPELINE, cache_folder()):
        for path in sorted((root / "scores" / task).glob(f"*/{method}.npz")):
            with suppress(InputError):
                outcome, stored = read_outcome(path)
                if stored == fingerprint and outcome.problem != FAILED:
                    return outcome
    return None


def score_task(
    name: str, task: Task, entrants: Sequence[Entrant], protocol: Protocol, pool: Pool
) -> ScoredTask:
    rows, about = _predictions(name, task)
    fingerprint = score_fingerprint(rows, protocol.splits, protocol.network, task.costs)
    outcomes = {
        entrant.name: outcome
        for entrant in entrants
        if entrant.is_built_in and (outcome := _stored_outcome(name, entrant.source, fingerprint))
    }
    if outcomes:
        say(f"{name}: reusing the scores of {', '.join(outcomes)}")
    rest = [entrant for entrant in entrants if entrant.name not in outcomes]
    splits = make_splits(rows, protocol.splits)
    outcomes |= run_methods(name, rest, rows, splits, protocol.network, task.costs, pool)
    for entrant in rest:
        if entrant.is_built_in:
            path = cache_folder() / "scores" / name / "built-in" / f"{entrant.source}.npz"
            write_outcome(path, outcomes[entrant.name], fingerprint)
    in_order = {entrant.name: outcomes[entrant.name] for entrant in entrants}
    return ScoredTask(name, rows, splits, in_order, task, about["checksums"], about["notes"])
