"""A real `dvc repro` of a small configuration, in a temporary copy."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

from rejbench.pipeline import stages
from rejbench.pipeline.params import read_params
from rejbench.tasks.registry import TASKS
from rejbench.tasks.task import Task
from tests.pipeline.project import ROOT, make_project, run, stages_run
from tests.tiny import text_rows


@pytest.fixture
def project(tmp_path, monkeypatch):
    return make_project(tmp_path, monkeypatch)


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


def test_the_text_pipelines_stages(project, tiny, monkeypatch):
    params = yaml.safe_load((ROOT / "text/params.yaml").read_text())
    params["tasks"], params["workers"] = {"begin-ctrl": {"encoder": tiny("bert")}}, 1
    params["families"]["text"] = ["maxprob", "logistic"]
    params["fine_tune"], params["fine_tuning"]["epochs"] = {"begin-ctrl": tiny("t5")}, 1
    Path("params.yaml").write_text(yaml.safe_dump(params))
    monkeypatch.setitem(TASKS, "begin-ctrl", Task("", lambda *_: text_rows(100)))
    params = read_params()
    stages.predict(params, "begin-ctrl")
    stages.score(params, "begin-ctrl", "text")
    stages.fine_tune(params, "begin-ctrl")
    stages.plain_report(params, "report")
    methods = set(pd.read_csv("report/summary.csv").method)
    assert methods == {"accept-all", "logistic", "fine-tuned-cross-entropy", "fine-tuned-surrogate"}
    assert text_rows(100).outputs[0] not in Path("report/README.md").read_text()
