"""Runs on a Dask cluster, through joblib. Workers need rejbench, but none of the client's files."""

import asyncio
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from typing import Any

from joblib import Parallel, delayed

from rejbench.benchmark.store import score_code_digest
from rejbench.errors import Unavailable
from rejbench.files.digests import code_digest
from rejbench.methods.loading import Entrant
from rejbench.progress import say

try:
    from distributed import Client, KilledWorker, Security, rpc
    from joblib._dask import DaskDistributedBackend

    from rejbench.benchmark.packing import packed
except ImportError:
    raise Unavailable(
        "a scheduler needs the cluster extra. In rejbench's folder, run: pip install '.[cluster]'"
    ) from None

_CONNECT_SECONDS = 10
# torch's seed and thread count belong to the process, so a worker's threads take turns.
_ONE_RUN_AT_A_TIME = threading.Lock()


@cache  # so that it stays that of the loaded code, should the files change later
def _code_digest() -> str:
    return score_code_digest() + code_digest(["settings.py", "text"])


def _call(shared: Any, pickled: bytes, code: str) -> Any:
    if code != _code_digest():
        raise Unavailable("a worker has other rejbench code: install the same, and restart it")
    function, job = pickle.loads(pickled)
    with _ONE_RUN_AT_A_TIME:
        return function(shared, job)


class _Backend(DaskDistributedBackend):
    """joblib's own, but it never runs jobs on the client, and never waits for one that is lost."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # at 1, joblib would ignore the cluster. The scheduler decides the real number

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Any:
        future = super().submit(func, callback)
        future.add_done_callback(
            lambda done: callback(error) if (error := done.exception()) else None
        )
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, KilledWorker):
            return [Unavailable("each worker that tried it died: it crashes, or lacks memory")]
        if isinstance(out, BaseException):
            cause = " ".join(f"{type(out).__name__}: {out}".split())
            raise Unavailable(f"the cluster lost a run, or its scheduler stopped ({cause})")
        return super().retrieve_result_callback(out)


async def _ask_identity(address: str) -> None:
    """Dask's own timeout misses a port that accepts and then says nothing, as a dashboard does."""
    security = Security().get_connection_args("client")
    async with asyncio.timeout(_CONNECT_SECONDS), rpc(address, connection_args=security) as peer:
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ConnectionError(f"that is a {kind}")


class ClusterPool:
    is_remote = True

    def __init__(self, address: str) -> None:
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already has a loop
                thread.submit(asyncio.run, _ask_identity(address)).result()
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # a refusal, silence, a bad address, or another kind of server
            raise Unavailable(
                f"no Dask scheduler answers at {address}: check the address, and that `dask "
                f"scheduler` is running there ({' '.join(str(error).split()) or 'no reply'})"
            ) from None

    def prepare(self, entrant: Entrant) -> Entrant:
        return packed(entrant)

    def map(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence) -> Iterator:
        if not self._client.nthreads():
            say("waiting for a worker to join the cluster")
        with warnings.catch_warnings():
            # As a task, and not scattered, the arrays survive the death of every worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            sent = self._client.submit(pickle.loads, pickle.dumps(shared, 5), pure=False)
        backend = _Backend(client=self._client)
        parallel = Parallel(2, backend, "generator", batch_size=1, pre_dispatch="all")
        calls = (delayed(_call)(sent, pickle.dumps((function, j)), _code_digest()) for j in jobs)
        with closing(parallel(calls)) as results:
            yield from results

    def close(self) -> None:
        self._client.close()
