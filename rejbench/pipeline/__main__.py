"""python -m rejbench.pipeline STAGE [ARGUMENT]..., as dvc.yaml calls it."""

import sys

from rejbench.errors import exiting_on_faults
from rejbench.pipeline import stages
from rejbench.pipeline.params import read_params

_STAGES = (
    "download",
    "predict",
    "score",
    "custom",
    "fine_tune",
    "study",
    "synthetic",
    "report",
    "plain_report",
)

if __name__ == "__main__":
    if sys.argv[1:2] not in ([name] for name in _STAGES):
        sys.exit(f"usage: {__doc__}")
    with exiting_on_faults():
        getattr(stages, sys.argv[1])(read_params(), *sys.argv[2:])
