"""Progress lines. They go to standard error, one whole line each, so they read well in a log."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
