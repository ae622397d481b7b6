from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from rejbench.benchmark.store import SCORE_CODE
from rejbench.pipeline.params import read_params
from rejbench.settings import Protocol
from rejbench.tasks.registry import PREDICTION_CODE, TASKS

ROOT = Path(__file__).parents[2]


def test_params_yaml_repeats_the_defaults_in_the_code():
    params = read_params(ROOT / "params.yaml")
    assert all(getattr(params, item.name) == item.default for item in fields(Protocol))
    assert all(params.task(name) == TASKS[name] for name in params.tasks)


def test_stages_depend_on_the_code_in_their_fingerprints():
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    for stage, code in (
        ("predict", PREDICTION_CODE),
        ("score", SCORE_CODE),
        ("custom", SCORE_CODE),
        ("study", SCORE_CODE),
    ):
        assert {f"rejbench/{path}" for path in code} <= set(
            stages[stage].get("do", stages[stage])["deps"]
        )


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("network.epochs", 0),
        ("network.epochs", "many"),
        ("network.epoch", 5),
        ("network.alpha", float("nan")),
        ("network.learning_rates", []),
        ("splits.calibration", 0.95),
        ("evaluation.targets", [95]),
        ("tasks.digits.costs.surrogate", [0.1, 1.5]),
        ("tasks.digits.predictor.learning_rate", -1),
        ("tasks.mnist", {}),
        ("families.networks", ["surogate"]),
        ("custom_methods.mine", {"file": "absent.py", "object": "Mine"}),
        ("baseline", "nobody"),
        ("workers", 0),
        ("stritc", True),
    ],
)
def test_a_bad_setting_is_named(tmp_path, key, value):
    section = params = yaml.safe_load((ROOT / "params.yaml").read_text())
    *path, last = key.split(".")
    for name in path:
        section = section[name]
    section[last] = value
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))
    with pytest.raises(ValueError, match=rf"params\.yaml: {key}\b"):
        read_params(tmp_path / "params.yaml")
