"""Running long work on every core, with progress on standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def report(message: str) -> None:
    console.print(message)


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
    """`work(item)` for each item, in order. Use `processes` for work that holds the GIL."""
    pool = Parallel(
        n_jobs=-1 if len(items) > 1 else 1,
        prefer="processes" if processes else "threads",
        return_as="generator",
    )
    with threadpool_limits(1):
        yield from progress(pool(delayed(work)(item) for item in items), description, len(items))


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    """Fixed batches, so that sums come out the same on any number of cores."""
    return [items[start : start + size] for start in range(0, len(items), size)]
