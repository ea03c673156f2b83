"""One fork-safe pool on which serial kernels run side by side.

numba's own ``parallel=True`` is not used: its OpenMP layer kills forked workers, and its
workqueue layer aborts when two threads call it.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import TypeVar

from .checks import check_range

T = TypeVar("T")

MAX_THREADS = 1024

_size = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_this_thread = threading.local()
_pool: ThreadPoolExecutor


def work_alone() -> None:
    """Keep the calling thread's work off the pool: for workers that already fill the cores."""
    _this_thread.alone = True


def _renew_pool() -> None:
    global _pool
    # Threads start on demand, and end when a replaced pool is collected.
    _pool = ThreadPoolExecutor(max(_size - 1, 1), "houghkit", initializer=work_alone)


_renew_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_pool)


def set_num_threads(n: int) -> None:
    """Set how many threads houghkit uses (default: the usable cores). No result depends on it."""
    global _size
    _size = check_range("the thread count", n, 1, MAX_THREADS)
    _renew_pool()


def get_num_threads() -> int:
    """Return how many threads houghkit uses."""
    return _size


def parallel(work: Callable[[int, int], T], n: int, grain: int = 1) -> list[T]:
    """Call ``work(start, stop)`` on ranges that cover ``range(n)``; return the results in order.

    There is a range a thread, each of at least `grain` items. Waking a thread costs some 50 µs,
    so a grain should be worth several times that. The ranges depend on the thread count:
    `work` must not let its result depend on them.
    """
    parts = min(_size, n // max(grain, 1))
    if parts <= 1 or getattr(_this_thread, "alone", False):
        return [work(0, n)]
    first, *others = pairwise(n * part // parts for part in range(parts + 1))
    futures = [_pool.submit(work, *span) for span in others]
    _this_thread.alone = True  # the cores are taken: a nested call runs serially
    try:
        results = [work(*first)]
        # What no thread has begun, because other callers keep the pool busy, is taken back.
        for future, span in zip(futures, others, strict=True):
            results.append(work(*span) if future.cancel() else future.result())
    except BaseException:
        wait([future for future in futures if not future.cancel()])
        raise
    finally:
        _this_thread.alone = False
    return results
