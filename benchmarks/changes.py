"""What `dvc repro` redoes after each kind of change: python -m benchmarks.changes FOLDER

It works in a copy of the checkout and of its store, so the paper's suite must have been run. The
whole pipeline is timed too if every suite has been.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from rejbench.pipeline import paths
from rejbench.runtime.machine import processor
from tests.pipeline.project import (
    ROOT,
    add_unused_metric,
    comment_everything,
    computed_since,
    copy_code,
    edit,
    edit_every_message,
    run,
    stages_run,
    stored_scores,
)

NEW_METHOD = """
from rejbench.methods.interface import Untrained

class LeastLogit(Untrained):
    needs = frozenset({"logits"})

    def score(self, rows):
        return -rows.logits.min(axis=1)
"""


def add_method():
    Path("rejbench/methods/builtin/least.py").write_text(NEW_METHOD)
    entry = '"least-logit": _record("least:LeastLogit", "", _OUTPUTS, ("benchmark",)),'
    edit("rejbench/methods/registry.py", "BUILT_IN = {", f"BUILT_IN = {{{entry}")


def add_task():
    entry = '"synthetic": synthetic.SYNTHETIC,'
    edit("rejbench/tasks/registry.py", '"benchmark": {', f'"benchmark": {{{entry}')


# Each change has its edit, and its limit in seconds. It is made on top of the ones before.
CHANGES = {
    "none": (lambda: None, 30),
    "a comment and a docstring in every source file": (lambda: comment_everything("."), 120),
    "the report's code": (lambda: edit("rejbench/report/provenance.py", "was made", "ran"), 120),
    "an unused function in metrics.py": (lambda: add_unused_metric("."), 120),
    "the code of `mahalanobis`": (
        lambda: edit("rejbench/methods/builtin/distances.py", "> 1e-9", "> 1e-8"),
        None,
    ),
    "a method added": (add_method, None),
    "a task added": (add_task, None),
    # This one rewrites each file's layout, so the edits that look for text come before it.
    "every error and progress message": (lambda: edit_every_message("."), 120),
}
# An edit takes minutes on the whole pipeline, so only these are timed there too.
ON_EVERY_SUITE = "none", "a comment and a docstring in every source file"
FIRST_SUITE = "dvc repro report@benchmark"


def listed(tasks):
    return ", ".join(sorted(tasks)) if len(tasks) <= 3 else f"{len(tasks)} tasks"


def describe(pairs, said):
    tasks, methods = (sorted({pair[side] for pair in pairs}) for side in (0, 1))
    redone = [f"the predictions of {name}" for name in re.findall(r"(\S+): making pred", said)]
    if pairs:
        redone.append(f"the scores of {', '.join(methods)} on {listed(tasks)}")
    if names := re.findall(r"(\S+): computing metrics", said):
        redone.append(f"the metrics of {listed(names)}")
    if "training bounded" in said:
        redone.append("the theory's rejectors")
    if stages_run(said):
        redone.append("the reports")
    return "; ".join(redone) or "nothing"


def measure(name, change, limit, command):
    change()
    stored = {store: stored_scores(store) for store in Path("data/store").iterdir()}
    start = time.perf_counter()
    said = run(command)
    seconds = time.perf_counter() - start
    verdict = f"{limit}, {'met' if seconds <= limit else 'MISSED'}" if limit else ""
    pairs = {pair for store, before in stored.items() for pair in computed_since(before, store)}
    line = f"| {name} | {describe(pairs, said)} | {seconds:.0f} | {verdict} |"
    print(line, flush=True)
    return line


def table(lines):
    return "\n".join(["| change | redone | seconds | limit |", "| --- | --- | --: | --- |", *lines])


def suites_not_run():
    suites = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]["run"]["foreach"]
    return [suite for suite in suites if not (ROOT / paths.results_digest(suite)).exists()]


def time_changes(names, command):
    return table([measure(name, *CHANGES[name], command) for name in names])


def main(report):
    not_run = suites_not_run()
    if "benchmark" in not_run:
        sys.exit(f"run `make repro` or `{FIRST_SUITE}` first")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(copy_code(Path(scratch)), DVC_SITE_CACHE_DIR=f"{scratch}/.dvc/tmp/site")
        for name in ("data", "reports"):
            shutil.copytree(ROOT / name, name)
        # With the lock file, DVC knows that the copied reports are current.
        for name in ("dvc.yaml", "dvc.lock", "params.yaml", ".dvcignore", ".gitignore"):
            shutil.copy(ROOT / name, name)
        run("git init")
        run("dvc init")
        # An untimed first run brings DVC's own cache up to date.
        subprocess.run((FIRST_SUITE if not_run else "dvc repro").split(), check=True)
        if not_run:
            whole = f"It was not timed, since the checkout had not run {', '.join(not_run)}."
        else:
            whole = time_changes(ON_EVERY_SUITE, "dvc repro")
        first = time_changes(CHANGES, FIRST_SUITE)
    parts = [
        "# What a change costs",
        f"From `make benchmark-changes`, on {processor()}. Each line is one run, in a copy of a "
        "checkout. What was redone is read from the store's files and the pipeline's "
        "messages.",
        "## The paper's suite",
        f"`{FIRST_SUITE}` runs that suite alone.",
        first,
        "## The whole pipeline",
        "`dvc repro` takes longer, since it checks each suite's store, and any edit "
        "to the package also writes every report.",
        whole,
    ]
    report.mkdir(parents=True, exist_ok=True)
    (report / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
