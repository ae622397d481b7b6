"""The pipeline when it is killed, pushed and pulled, and run as an experiment."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.pipeline.project import make_project, run, stages_run

SUMMARY = Path("reports/benchmark/summary.csv")
# Kills every process of the pipeline just before it would put the named file in place.
HOOK = """
import os, signal, sys
def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(os.environ["KILL_AT"]):
        os.killpg(0, signal.SIGKILL)
if "rejbench.pipeline" in sys.orig_argv:
    sys.addaudithook(kill)
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
        configure = make_project(tmp_path_factory.mktemp("project"), patch)
        configure(tasks={"digits": {"costs": {"surrogate": [0.1]}}}, studies={"task": "imdb"})
        run("dvc repro")
        run("git add .")
        run("git commit -m results")
        yield SUMMARY.read_bytes()


@pytest.mark.parametrize(
    ("stage", "file"),
    [("download", "checksums.txt"), ("score@digits-all", "surrogate.npz"), ("report", "runs.csv")],
)
def test_after_a_kill_only_that_stage_is_redone(finished, tmp_path, stage, file):
    (tmp_path / "sitecustomize.py").write_text(HOOK)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "KILL_AT": file}
    lock = yaml.safe_load(Path("dvc.lock").read_text())
    del lock["stages"][stage]  # as if it had never finished
    Path("dvc.lock").write_text(yaml.safe_dump(lock))
    command = ["dvc", "repro", "--no-run-cache"]
    assert subprocess.run(command, env=environment, process_group=0).returncode == -signal.SIGKILL
    assert list(Path().glob(f"*/**/.*.{file}")), "the kill must leave a half-done file"
    assert stages_run(run("dvc repro --no-run-cache")) == {stage} - {"download"}
    assert SUMMARY.read_bytes() == finished and not list(Path().glob(f"*/**/.*.{file}"))


def test_a_new_clone_pulls_the_results_and_trains_nothing(finished, tmp_path, monkeypatch):
    run(f"dvc remote add --local shelf {tmp_path / 'shelf'}")
    run("dvc push --remote shelf")
    run(f"git clone . {tmp_path / 'clone'}")
    monkeypatch.chdir(tmp_path / "clone")
    run(f"dvc remote add --default shelf {tmp_path / 'shelf'}")
    run("dvc pull")
    SUMMARY.unlink()
    assert stages_run(run("dvc repro")) == {"report"} and SUMMARY.read_bytes() == finished


def test_an_experiment_with_another_alpha(finished):
    run("dvc exp run -S network.alpha=2")
    changes = json.loads(run("dvc metrics diff --json"))["reports/benchmark/metrics.json"]
    assert changes["digits.surrogate.aurc"]["diff"] != 0
    assert not [name for name in changes if "surrogate" not in name]
