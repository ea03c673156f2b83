"""The tables kept between calls, under limits on their size."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

from .._grid import Grid

Builder = TypeVar("Builder", bound=Callable[..., tuple[Any, ...]])

MAX_BYTES = 128 << 20  # holds both directions of a 512 × 512 map at 180 angles
MAX_GRID_BYTES = 400 << 20  # for the latest grid alone: holds a 1024 × 1024 map
MAX_ENTRIES = 256

_entries: OrderedDict[tuple[Hashable, ...], tuple[tuple[Any, ...], int]] = OrderedDict()
_lock: threading.Lock


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


_renew_lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def _is_over_limit(latest: Grid) -> bool:
    oldest = next(iter(_entries), [None])[0]
    limit = MAX_GRID_BYTES if oldest == latest else MAX_BYTES
    return len(_entries) > MAX_ENTRIES or sum(size for _, size in _entries.values()) > limit


def kept(build: Builder) -> Builder:
    """Remember the tuple of arrays that `build` makes for a grid; the least recently used go."""

    @wraps(build)
    def fetch(grid: Grid, *arguments: Hashable) -> tuple[Any, ...]:
        key = (grid, build, arguments)
        with _lock:
            if key in _entries:
                _entries.move_to_end(key)
                return _entries[key][0]
        tables = build(grid, *arguments)
        with _lock:
            _entries[key] = tables, sum(getattr(table, "nbytes", 0) for table in tables)
            while _is_over_limit(grid):
                _entries.popitem(last=False)
        return tables

    return cast(Builder, fetch)
