"""Methods' scores as files, each with a fingerprint of the rows, settings and code behind it."""

from pathlib import Path

import numpy as np

from rejbench import _C
from rejbench.benchmark.runs import Outcome, RunScores
from rejbench.errors import InputError, naming
from rejbench.fields import PARTS
from rejbench.files.archives import read_archive, write_archive
from rejbench.files.digests import code_digest, digest, rows_digest
from rejbench.predictions import Predictions
from rejbench.settings import Costs, NetworkSettings, SplitSettings

# The code that scores depend on, with csrc. dvc.yaml lists the same.
SCORE_CODE = (
    "arrays.py",
    "benchmark/runs.py",
    "fields.py",
    "losses",
    "methods",
    "metrics.py",
    "predictions.py",
    "splits.py",
    "theory/constants.py",
    "training",
    "words.py",
)
_PARTS = PARTS[1:]  # training rows are not scored


def score_code_digest() -> str:
    return digest(code_digest(SCORE_CODE), _C.source_digest)


def score_fingerprint(
    rows: Predictions, splits: SplitSettings, network: NetworkSettings, costs: Costs
) -> str:
    return digest(rows_digest(rows), splits, network, costs, score_code_digest())


def write_outcome(path: Path, outcome: Outcome, fingerprint: str) -> None:
    arrays: dict[str, np.ndarray] = {}
    for number, run in enumerate(outcome.runs):
        arrays |= {f"{number}/{part}": getattr(run, part) for part in _PARTS}
        arrays |= {f"{number}/{cost!r}": scores for cost, scores in run.test_by_cost.items()}
    header = {name: value for name, value in vars(outcome).items() if name != "runs"}
    costs = [list(run.test_by_cost) for run in outcome.runs]
    write_archive(path, "scores", 1, header | {"costs": costs, "fingerprint": fingerprint}, arrays)


def read_outcome(path: Path) -> tuple[Outcome, str]:
    """The outcome and its fingerprint."""
    with naming(path):
        header, arrays = read_archive(path, "scores", 1)
        if not header:
            raise InputError("it is not a rejbench scores file")
    runs = [
        RunScores(
            **{part: arrays[f"{number}/{part}"] for part in _PARTS},
            test_by_cost={cost: arrays[f"{number}/{cost!r}"] for cost in costs},
        )
        for number, costs in enumerate(header["costs"])
    ]
    outcome = Outcome(header["track"], runs, header["notes"], header["problem"], header["reason"])
    return outcome, header["fingerprint"]
