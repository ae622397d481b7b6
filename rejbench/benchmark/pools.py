"""Where runs are done: in processes on this machine, or on a cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from pickle import PicklingError
from typing import TYPE_CHECKING, Any, Protocol

from joblib import Parallel, cpu_count, delayed

from rejbench.errors import InputError, Unavailable

if TYPE_CHECKING:  # a starting worker imports this file before it ignores Ctrl-C
    from rejbench.methods.loading import Entrant


class Pool(Protocol):
    is_remote: bool

    def prepare(self, entrant: "Entrant") -> "Entrant":
        """The method in a form that the workers can run."""

    def map(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence) -> Iterator:
        """`function(shared, job)` for each job in order, or the error that prevented it."""


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it, however that ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class LocalPool:
    is_remote = False

    def __init__(self, workers: int | None = None) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}")
        self._workers = min(workers or cpu_count(), cpu_count())

    def prepare(self, entrant: "Entrant") -> "Entrant":
        return entrant

    def map(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence) -> Iterator:
        # loky takes the loading of torch for a leak, and harmlessly starts another worker.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        parallel = Parallel(
            min(self._workers, len(jobs)),
            backend="loky",
            return_as="generator",
            batch_size=1,
            initializer=_follow,
            initargs=(os.getpid(),),
        )
        try:
            with closing(parallel(delayed(function)(shared, job) for job in jobs)) as results:
                yield from results
        except BrokenExecutor:
            raise Unavailable(
                "a worker process died, most likely for lack of memory: try fewer workers"
            ) from None
        except PicklingError as error:  # how joblib reports that it could not store the arrays
            if "[Errno " not in str(error.__cause__):
                raise
            raise Unavailable(
                "the workers' arrays cannot be written to /dev/shm or the temporary folder: set "
                "JOBLIB_TEMP_FOLDER to a folder with room, or use one worker"
            ) from None


@contextmanager
def open_pool(workers: int | None, scheduler: str | None) -> Iterator[Pool]:
    if not scheduler:
        yield LocalPool(workers)
        return
    from rejbench.benchmark.cluster import ClusterPool

    with closing(ClusterPool(scheduler)) as pool:
        yield pool
