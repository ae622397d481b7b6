"""Measure how time and memory grow with rows: python -m benchmarks.growth FOLDER [ROWS]..."""

import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks import method_growth
from benchmarks.method_growth import fallback_answers
from rejbench.runtime.machine import processor
from tests.samples import classifier_arrays

# These cover each kind of work: formulas, tuning, neighbours, trees and the networks' trainer.
METHODS = ("maxprob", "temperature", "trust-score", "logistic", "boosted-trees", "cross-entropy")
SIZES = (10_000, 100_000, 1_000_000)


# Each command has its arguments, and what it is given.
COMMANDS = {
    "compare": (
        f"compare labelled.csv --out report {' '.join(f'--method {name}' for name in METHODS)}",
        f"The command compares {', '.join(METHODS)}, at the default settings.",
    ),
    "fit": (
        "fit labelled.csv --precision 0.95 --out certified",
        "The command certifies a precision with the default method, which tries a learner.",
    ),
    "fit, for a cascade": (
        "fit cascade.csv --regret 0.02 --method maxprob --out cascade",
        "The command certifies a regret with `maxprob`. The file also has a fallback's answers.",
    ),
    "label": (
        "label pool.csv --precision 0.95 --budget 400 --sheet sheet.csv --out chosen",
        "The command writes the first batch to label. The file has no labels.",
    ),
    "apply": (
        "apply ensemble labelled.csv --out accepted.csv",
        "The command applies an `ensemble` that was fitted on the smallest number of other rows.",
    ),
    "audit": ("audit ensemble labelled.csv", "The command audits that `ensemble`."),
    "update": ("update ensemble labelled.csv", "The command moves that `ensemble`'s threshold."),
}


def write_rows(count, seed):
    logits, labels = classifier_arrays(count, classes=5, seed=seed)
    features = logits @ np.random.default_rng(1).normal(size=(5, 4))
    columns = [
        pd.DataFrame(logits).add_prefix("logit_"),
        pd.DataFrame(features).add_prefix("feature_"),
    ]
    pool = pd.concat(columns, axis=1)
    files = {
        "pool.csv": pool,
        "labelled.csv": pool.assign(label=labels),
        "cascade.csv": pool.assign(label=labels, fallback_prediction=fallback_answers(labels)),
    }
    for name, rows in files.items():
        rows.to_csv(name, index=False, float_format="%.6g")


def measure(arguments):
    """Run a command, and return its seconds and its peak memory in MB.

    The peak covers the command and its workers, and counts shared pages once.
    """
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "rejbench", *arguments.split()], stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in processes))
        time.sleep(min(0.5, 0.02 + (time.perf_counter() - start) / 100))
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, peak / 1e6


def n_log_n(small, large):
    return large * math.log(large) / (small * math.log(small))


def table(sizes, measured):
    lines = ["| rows | seconds | growth | n log n allows | peak MB | growth | n allows | |"]
    lines += [
        "| --: " * 7 + "| --- |",
        f"| {sizes[0]:,} | {measured[0][0]:.1f} | | | {measured[0][1]:,.0f} | | | |",
    ]
    for (small, before), (large, after) in pairwise(zip(sizes, measured, strict=True)):
        slower, larger, more = after[0] / before[0], after[1] / before[1], large / small
        allowed = n_log_n(small, large)
        verdict = "met" if slower <= allowed and larger <= more else "MISSED"
        lines.append(
            f"| {large:,} | {after[0]:.1f} | {slower:.1f}× | {allowed:.1f}× | {after[1]:,.0f} | "
            f"{larger:.1f}× | {more:g}× | {verdict} |"
        )
    return "\n".join(lines)


def methods_table(sizes, measured):
    (small, large), (before, after) = sizes[-2:], measured[-2:]
    times = " | ".join(f"seconds at {count:,}" for count in sizes)
    lines = [
        f"| method | {times} | growth | peak MB | growth | |",
        "| --- " + "| --: " * (len(sizes) + 3) + "| --- |",
    ]
    for method, (seconds, peak, notes) in after.items():
        slower, larger = seconds / before[method][0], peak / before[method][1]
        met = slower <= n_log_n(small, large) and larger <= large / small
        times = " | ".join(f"{size[method][0]:.3g}" for size in measured)
        samples = [note for note in notes if "sample" in note]
        verdict = ". ".join(["met" if met else "MISSED", *samples])
        lines.append(
            f"| {method} | {times} | {slower:.1f}× | {peak:,.0f} | {larger:.1f}× | {verdict} |"
        )
    return "\n".join(lines)


def measure_commands(sizes):
    """Return each command's seconds and peak at each size, starting from an empty store."""
    measured = {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["REJBENCH_CACHE"] = scratch
        write_rows(sizes[0], seed=2)
        measure("fit labelled.csv --method ensemble --precision 0.95 --out ensemble")
        for count in sizes:
            Path(str(count)).mkdir()
            shutil.copy("ensemble", str(count))
            with chdir(str(count)):
                write_rows(count, seed=0)
                for name, (arguments, _) in COMMANDS.items():
                    measured[name].append(measure(arguments))
                    print(f"{name}, {count:,} rows: {measured[name][-1][0]:.1f} s", flush=True)
    return measured


def main(folder, sizes):
    commands = measure_commands(sizes)
    method_growth.measure_all(2000)  # Warm up, so that no time includes an import.
    each = [method_growth.measure_all(count) for count in sizes]
    parts = [
        "# Growth with the number of rows",
        f"From `python -m benchmarks.growth`, on {processor()}. Each value is one run of "
        "the whole command, start-up included, on a generated CSV file with 5 logits, 4 features "
        "and a label. Growth is from the line above.",
        *(
            f"## {name}\n\n{about}\n\n{table(sizes, commands[name])}"
            for name, (_, about) in COMMANDS.items()
        ),
        "## Each method",
        "Each time covers one run's fitting and scoring, in one process and on one thread, with "
        "networks held to "
        f"{method_growth.EPOCHS} epochs. The rows are as above, with 16 numbers as inputs, or "
        "texts of 6 words for the methods that need text, or a fallback's losses for `two-stage`. "
        "Quick runs are repeated and averaged. "
        f"Growth is over the last step, where n log n allows {n_log_n(*sizes[-2:]):.1f}×, and the "
        "peak is the whole process's.",
        methods_table(sizes, each),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(count) for count in sys.argv[2:]] or SIZES)
