"""A copy of the checkout with a small configuration, for real DVC commands."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def make_project(folder, monkeypatch):
    """Returns a function that rewrites params.yaml with some changes."""
    for name in ("rejbench", "csrc"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / ".dvc").mkdir()
    for name in ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(ROOT / name, folder / name)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(folder / ".dvc/tmp/site-cache"))
    run("git init")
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
