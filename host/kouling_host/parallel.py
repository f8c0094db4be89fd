"""Running long work on every core, or on a Dask cluster, with progress on standard error."""

import importlib.util
import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from rich.console import Console
from rich.progress import track
from threadpoolctl import ThreadpoolController

from kouling_models.errors import KoulingError

Item = TypeVar("Item")
Result = TypeVar("Result")

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
# joblib replaces a worker that has grown, and loses none of its work.
warnings.filterwarnings("ignore", "A worker stopped while some jobs")

_MOST_TASKS = 200  # each carries its own copy of the work to the cluster
_FEWEST_FOR_PROCESSES = 200  # clips; fewer are done before another process has started
_LARGEST_BATCH = 200
_CONNECT_SECONDS = 10
_client: ContextVar[Any] = ContextVar("dask_client", default=None)


def report(message: str) -> None:
    console.print(message)


@contextmanager
def quietly() -> Iterator[None]:
    """For work that is only tried, whose reports and warnings would mislead."""
    was_quiet, console.quiet = console.quiet, True
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        console.quiet = was_quiet
        logging.disable(logging.WARNING if was_quiet else logging.NOTSET)


def progress(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    quiet = not description or not console.is_terminal
    return track(items, description, total, console=console, transient=True, disable=quiet)


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    description: str = "",
    *,
    processes: bool = False,
) -> Iterator[Result]:
    """`work(item)` for each item, in order, on this machine. `processes` escapes the GIL."""
    pool = Parallel(
        n_jobs=-1 if len(items) > 1 else 1,
        backend="loky" if processes else "threading",
        return_as="generator",
    )
    with _thread_pools().limit(limits=1):
        yield from progress(pool(delayed(work)(item) for item in items), description, len(items))


def in_batches(
    work: Callable[[Item], Result], items: Sequence[Item], description: str = ""
) -> Iterator[Result]:
    """For milliseconds of work on each clip, of which threads can share only a part."""
    if len(items) <= _FEWEST_FOR_PROCESSES:
        return in_parallel(work, items, description)
    parts = batches(items, min(len(items) // (4 * cpu_count()) + 1, _LARGEST_BATCH))
    return chain.from_iterable(
        in_parallel(partial(_each, work), parts, description, processes=True)
    )


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    description: str = "",
    *,
    processes: bool = False,
) -> Iterator[Result]:
    """Like `in_parallel`, but on the cluster if there is one. `work` must be small when pickled."""
    if _client.get() is None or not items:
        return in_parallel(work, items, description, processes=processes)
    # joblib would scatter large arguments, and what is scattered is lost with its worker.
    size = -(-len(items) // _MOST_TASKS)
    tasks = [delayed(partial(_each, work, batch))() for batch in batches(items, size)]
    with parallel_config("dask", client=_client.get()):
        pool = Parallel(n_jobs=-1, return_as="generator", batch_size=1)
    return iter(progress(chain.from_iterable(pool(tasks)), description, len(items)))


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Within this block, `spread` uses the Dask scheduler at this address, if one is given."""
    if scheduler is None:
        yield
        return
    if not importlib.util.find_spec("distributed"):
        raise KoulingError('--scheduler needs Dask: pip install ".[cluster]"')
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KoulingError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    token = _client.set(client)
    try:
        if not client.nthreads():
            raise KoulingError(f"the scheduler has no workers; start `dask worker {scheduler}`")
        yield
    except KilledWorker as error:
        raise KoulingError(
            f"one task ended several workers; are they short of memory? {error}"
        ) from error
    finally:
        _client.reset(token)
        client.close()


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    """Fixed batches, so that sums come out the same on any number of cores."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def _each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with _thread_pools().limit(limits=1):
        return [work(item) for item in items]


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small pass does."""
    return ThreadpoolController()
