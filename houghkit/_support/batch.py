"""Running one job on many files, on all cores, with the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from .threads import get_num_threads, work_alone

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD_A_THREAD = 4
_AHEAD_ON_ANY_EXECUTOR = 256  # its size is unknown; this keeps a modest cluster busy


def map_in_order(
    job: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None = None
) -> Iterator[Result]:
    """Yield ``job(item)`` for each item, working only a bounded number of items ahead."""
    if executor is not None:
        yield from _stream(job, items, executor, _AHEAD_ON_ANY_EXECUTOR)
        return
    items = iter(items)
    first = list(islice(items, 2))
    threads = get_num_threads()
    if len(first) < 2 or threads == 1:  # a lone picture spreads its kernels over the cores
        yield from map(job, chain(first, items))
        return
    with ThreadPoolExecutor(threads, "houghkit-batch", initializer=work_alone) as own:
        yield from _stream(job, chain(first, items), own, _AHEAD_A_THREAD * threads)


def _stream(
    job: Callable[[Item], Result], items: Iterable[Item], executor: Executor, ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(job, item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
