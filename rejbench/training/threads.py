"""Training on one thread.

The bits then do not depend on the number of cores, and a busy machine costs little: a two-thread
loop of small steps runs many times slower when another process takes one of its cores.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
