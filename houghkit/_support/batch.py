"""Running one job on many files, on all cores, with the results in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from .threads import get_num_threads, work_alone

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD_A_THREAD = 4
_AHEAD_ON_ANY_EXECUTOR = 256  # its size is unknown; this keeps a modest cluster busy
# The pixels that one batch works on at a time. It is the largest picture's, so that no number of
# cores takes more memory than that picture does alone.
MAX_PIXELS_AT_ONCE = 160_000_000

_this_thread = threading.local()


class _Budget:
    """The pixels that each worker of one batch holds."""

    def __init__(self) -> None:
        self._held: dict[int, float] = {}
        self._changed = threading.Condition()
        self._is_closed = False

    def run(self, job: Callable[[Item], Result], item: Item) -> Result:
        _this_thread.budget = self
        try:
            return job(item)
        finally:
            with self._changed:
                self._release()

    def reserve(self, pixels: float) -> None:
        def has_room() -> bool:
            return not self._held or sum(self._held.values()) + pixels <= MAX_PIXELS_AT_ONCE

        with self._changed:
            if pixels <= self._held.get(threading.get_ident(), 0):
                return
            self._release()  # a worker that waits holds nothing, so none waits for ever
            self._changed.wait_for(lambda: self._is_closed or has_room())
            if self._is_closed:
                raise CancelledError
            self._held[threading.get_ident()] = pixels

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _release(self) -> None:
        self._held.pop(threading.get_ident(), None)
        self._changed.notify_all()


def reserve(pixels: float) -> None:
    """In a batch's worker, wait for room for a picture. It is held until the job ends."""
    if budget := getattr(_this_thread, "budget", None):
        budget.reserve(pixels)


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
    with (
        ThreadPoolExecutor(threads, "houghkit-batch", initializer=work_alone) as own,
        closing(_Budget()) as budget,
    ):
        within = partial(budget.run, job)
        yield from _stream(within, chain(first, items), own, _AHEAD_A_THREAD * threads)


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
