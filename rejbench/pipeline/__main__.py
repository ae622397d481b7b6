"""python -m rejbench.pipeline STAGE [ARGUMENT]..., as dvc.yaml calls it."""

import sys

from rejbench.errors import InputError, Unavailable
from rejbench.pipeline import stages
from rejbench.pipeline.params import read_params

_STAGES = ("download", "predict", "score", "custom", "study", "synthetic", "report")

if __name__ == "__main__":
    if sys.argv[1:2] not in ([name] for name in _STAGES):
        sys.exit(f"usage: {__doc__}")
    try:
        getattr(stages, sys.argv[1])(read_params(), *sys.argv[2:])
    except (InputError, Unavailable) as error:
        sys.exit(f"error: {error}")
