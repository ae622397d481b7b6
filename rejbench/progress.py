"""Progress lines. They go to standard error, one whole line each, so they read well in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

QUIET_SECONDS = 15
Item = TypeVar("Item")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def counted(items: Iterable[Item], what: str) -> Iterator[Item]:
    """The items, with a line now and then while they are slow to get through."""
    last_said, total = time.monotonic(), length_hint(items)
    for done, item in enumerate(items):
        if time.monotonic() - last_said > QUIET_SECONDS:
            say(f"  {what}: {done:,}" + f" of {total:,}" * bool(total))
            last_said = time.monotonic()
        yield item
