"""The paper's question on text: the surrogate against cross-entropy, all else being equal."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from rejbench.evaluation.bootstrap import Difference, holm, paired_differences
from rejbench.runner.pools import Pool
from rejbench.runner.scoring import ScoredTask
from rejbench.runner.values import StoredCall, stored_values
from rejbench.settings import EvaluationSettings


def loss_differences(
    tasks: Sequence[ScoredTask], settings: EvaluationSettings, pool: Pool
) -> pd.DataFrame:
    """For each task with generated text, and each network that was trained with both losses."""
    names, calls = [], []
    for task in tasks:
        tests = {
            name: [run.test for run in own.runs] for name, own in task.results.items() if own.runs
        }
        for name in tests if "outputs" in task.data.digests else ():
            other = name.replace("surrogate", "cross-entropy")
            if other == name or other not in tests:
                continue
            pair = {other: tests[other], name: tests[name]}
            rows = task.splits, task.correct, task.groups
            compare = partial(
                paired_differences,
                pair,
                other,
                *rows,
                settings.bootstrap,
                settings.confidence_level,
            )
            names.append(task.name)
            calls.append(StoredCall(task.data.store, f"{task.name}: comparing {name}", compare))
    found = [(name, *row) for name, (row,) in zip(names, stored_values(calls, pool), strict=True)]
    table = pd.DataFrame(found, columns=["task", *Difference._fields])
    return table.assign(corrected_p=holm(table.p.to_numpy(float)))
