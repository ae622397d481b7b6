"""python -m rejbench.pipeline download | predict TASK | score TASK FAMILY | custom NAME | report"""

import sys

from rejbench.errors import InputError, Unavailable
from rejbench.pipeline import stages
from rejbench.pipeline.params import read_params

if __name__ == "__main__":
    if sys.argv[1:2] not in (["download"], ["predict"], ["score"], ["custom"], ["report"]):
        sys.exit(f"usage: {__doc__}")
    try:
        getattr(stages, sys.argv[1])(read_params(), *sys.argv[2:])
    except (InputError, Unavailable) as error:
        sys.exit(f"error: {error}")
