"""Running kernels on torch's own threads.

After each of torch's parallel operations its OpenMP workers spin for some milliseconds, and would
take the cores from any other pool. So the work goes to those very workers, where their runtime can
be reached. It cannot be used after a fork; there, and elsewhere, houghkit's pool serves.
"""

import ctypes
import multiprocessing
import os
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch

from .._support.threads import get_num_threads, parallel

_Member = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def _find_openmp() -> Any:
    """Return ``GOMP_parallel`` of the runtime that torch is linked with, or None."""
    if multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork":
        return None
    start = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    if start is not None:
        start.argtypes = _Member, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint
        start.restype = None
    return start


def _forget_openmp() -> None:
    global _start_team
    _start_team = None


_start_team = _find_openmp()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_openmp)


def share(work: Callable[[int, int], None], n: int, grain: int) -> None:
    """Do as `parallel` does, on no more threads than either torch or houghkit is allowed."""
    team = torch.get_num_threads()
    parts = min(team, get_num_threads(), n // grain)
    if parts <= 1:
        work(0, n)
    elif _start_team is None:
        parallel(work, n, grain=n // parts)
    else:
        spans = list(pairwise(n * part // parts for part in range(parts + 1)))
        waiting = iter(spans)
        errors: list[BaseException] = []

        def member(_: object) -> None:
            try:
                for span in waiting:
                    work(*span)
            except BaseException as error:  # ctypes would print it and carry on
                errors.append(error)

        # All of the team: asked for fewer, OpenMP ends the others and restarts them later.
        _start_team(_Member(member), None, team, 0)
        if errors:
            raise errors[0]
        for span in waiting:  # left only if an interrupt came as a member was starting
            work(*span)
