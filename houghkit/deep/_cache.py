"""The tables kept between calls, under one limit on their size."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

Builder = TypeVar("Builder", bound=Callable[..., tuple[Any, ...]])

MAX_BYTES = 128 << 20  # holds both directions of a 512 × 512 map at 180 angles
MAX_ENTRIES = 256

_entries: OrderedDict[Hashable, tuple[tuple[Any, ...], int]] = OrderedDict()
_lock: threading.Lock


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


_renew_lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def kept_bytes() -> int:
    """Return the size of all tables now kept."""
    return sum(size for _, size in _entries.values())


def kept(build: Builder) -> Builder:
    """Remember the tuple of arrays that `build` returns; the least recently used go first."""

    @wraps(build)
    def fetch(*arguments: Hashable) -> tuple[Any, ...]:
        key = (build, arguments)
        with _lock:
            if key in _entries:
                _entries.move_to_end(key)
                return _entries[key][0]
        tables = build(*arguments)
        with _lock:
            _entries[key] = tables, sum(getattr(table, "nbytes", 0) for table in tables)
            while len(_entries) > MAX_ENTRIES or kept_bytes() > MAX_BYTES:
                _entries.popitem(last=False)
        return tables

    return cast(Builder, fetch)
