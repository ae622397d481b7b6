"""A real `dvc repro` of a small configuration, in a temporary copy."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from rejbench.pipeline import stages
from rejbench.pipeline.params import read_params

ROOT = Path(__file__).parents[2]


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("rejbench", "csrc"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site-cache"))
    Path(".dvc").mkdir()
    Path(".dvc/config").write_text((ROOT / ".dvc/config").read_text() + "    no_scm = true\n")
    shutil.copy(ROOT / ".dvcignore", tmp_path)
    params = yaml.safe_load((ROOT / "params.yaml").read_text())
    params["tasks"] = {"digits": {"costs": {"surrogate": [0.1]}}, "imdb": {}}
    params["families"] = {"all": ["maxprob", "cross-entropy", "surrogate"]}
    params["network"] |= {"hidden": [8], "epochs": 2}
    params["studies"] = {"task": "digits", "alphas": [2]}
    params["synthetic"] |= {"rows": 100, "steps": 2}
    params["evaluation"]["bootstrap"] = 50

    def configure(**changes):
        Path("params.yaml").write_text(yaml.safe_dump(params | {"workers": 1} | changes))

    configure()
    return configure


def run(command):
    done = subprocess.run(command.split(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def stages_run(said):
    return set(re.findall(r"Running stage '(.+)'", said)) - {"download"}


def test_repro(project):
    assert "imdb was not run" in run("dvc repro")
    report, summary = Path("reports/benchmark"), Path("reports/benchmark/summary.csv")
    assert (report / "README.md").read_text().splitlines()[2].startswith("> imdb was not run")
    assert set(pd.read_csv(summary).method) == {"maxprob", "cross-entropy", "surrogate"}
    assert "surrogate-alpha-2" in set(pd.read_csv(report / "studies.csv").method)
    assert "not reproduced" in set(pd.read_csv(report / "claims.csv").verdict)
    assert "digits.surrogate.aurc" in run("dvc metrics show --md")
    run("dvc plots show")
    assert "digits.png" in Path("dvc_plots/index.html").read_text()

    first = summary.read_bytes()
    with Path("rejbench/report/tables.py").open("a") as file:
        file.write("# edited\n")
    assert stages_run(run("dvc repro")) == {"report"}
    run("dvc repro --force score@digits-all")
    stages.report(read_params())
    assert summary.read_bytes() == first

    Path("mine.py").write_text("def top(rows):\n    return rows.logits.max(axis=1)\n")
    project(custom_methods={"mine": {"file": "mine.py", "object": "top"}})
    assert stages_run(run("dvc repro")) == {"custom@mine", "report"}
    assert "mine" in set(pd.read_csv(summary).method)
    said = run("rejbench compare --task digits --method surrogate --method mine.py:top")
    assert "reusing the scores of maxprob, surrogate" in said

    Path("mine.py").write_text("def top(rows):\n    raise KeyError('oops')\n")
    stages.custom(read_params(), "mine")
    with pytest.raises(ValueError, match="mine failed"):
        stages.report(read_params())
    assert "KeyError: 'oops'" in (report / "README.md").read_text()


def test_a_missing_task_is_tried_again_or_under_strict_is_an_error(project, monkeypatch):
    project(strict=True)
    with pytest.raises(ValueError, match="imdb cannot run, and strict is set"):
        stages.download(read_params())
    project()
    stages.download(read_params())
    assert Path("data/sources/imdb/not-run.txt").exists()
    monkeypatch.setattr("rejbench.tasks.task.fetch", lambda *_: "md5:arrived")
    stages.download(read_params())
    assert not Path("data/sources/imdb/not-run.txt").exists()


def test_a_stale_extension_is_noticed(project):
    stages.require_current_extension()
    Path("csrc/formulas.h").write_text("// edited")
    with pytest.raises(ValueError, match="csrc has changed"):
        stages.require_current_extension()
