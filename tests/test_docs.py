"""The manual's examples, run as written."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rejbench.cli import app
from tests.samples import classifier_arrays

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def made_up_electricity(rows=8000):
    """Halfway through, the price at which the class changes moves."""
    rng = np.random.default_rng(0)
    price, demand, noise = rng.normal(size=(3, rows))
    rises = price + 0.5 * noise > 2 * (np.arange(rows) >= rows / 2)
    return pd.DataFrame({"price": price, "demand": demand, "class": rises.astype(int)})


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "python")], ids=lambda p: p.stem)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made_up_electricity().to_csv("elec.csv", index=False)
    Path("mine.py").write_text("\n".join(examples(page, "python")), encoding="utf-8")
    runpy.run_path("mine.py", run_name="__main__")
    logits, labels = classifier_arrays(1000)
    pd.DataFrame(logits).add_prefix("logit_").assign(label=labels).to_csv("predictions.csv")
    for command in "".join(examples(page, "sh")).splitlines():
        arguments = shlex.split(command, comments=True)[1:]
        quicker = ["--method", "maxprob", "--workers", "1"] * (arguments[0] == "compare")
        status = app([*arguments, *quicker], standalone_mode=False) or 0
        assert status == int(command.partition("# exits with ")[2] or 0)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
