"""Stacks without a header: a folder of slices, and a raw file."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .._support.checks import check_range
from .._support.inputs import list_pictures
from .._support.pictures import check_size
from .planes import Layout, RawPlanes

_NUMBER = re.compile(r"\d+")


def list_slices(folder: Path) -> tuple[Path, ...]:
    """Return a folder's numbered series of pictures, without a scanner's previews beside it."""
    files = [file for file in list_pictures(folder) if file.parent == folder]
    if not files:
        raise ValueError(f"the folder {folder} holds no slices: name the folder in it that does")
    by_name = defaultdict(list)
    for file in files:
        by_name[_NUMBER.sub("#", file.name.casefold())].append(file)
    series = [group for group in by_name.values() if len(group) > 1] or [files]
    firsts = [group[0] for group in series]
    # Numbers that run through every combination count slices and also channels or times.
    numbers = zip(*(_NUMBER.findall(file.name) for file in series[0]), strict=False)
    counts = [count for count in map(len, map(set, numbers)) if count > 1]
    if len(firsts) > 1 or (len(counts) > 1 and math.prod(counts) == len(series[0])):
        one, other, *_ = firsts if len(firsts) > 1 else series[0]
        raise ValueError(
            f"the folder {folder} holds several series of slices, such as those of {one.name} and "
            f"{other.name}: give each a folder of its own"
        )
    _refuse_gap(series[0])
    return tuple(series[0])


def _refuse_gap(files: Sequence[Path]) -> None:
    """Where a slice is missing, the fibres would jump and all later layers lie too low."""
    columns = zip(*(_NUMBER.findall(file.stem) for file in files), strict=False)
    counters = [column for column in columns if len(set(column)) > 1]
    if len(counters) != 1:
        return
    steps = [int(after) - int(before) for before, after in pairwise(counters[0])]
    ((usual, count),) = Counter(steps).most_common(1)
    for step, (before, after) in zip(steps, pairwise(files), strict=True):
        if 2 * count > len(steps) and step >= 2 * usual > 0:
            raise ValueError(
                f"the folder {before.parent} lacks the slices between {before.name} and"
                f" {after.name}: add them, or number the files evenly"
            )


def raw_layout(path: Path, shape: Sequence[int] | None, dtype: Any, offset: int) -> Layout:
    """Check what is said of a raw file against its size."""
    if shape is None or dtype is None:
        raise ValueError("a raw file needs both its shape and its dtype (--shape, --dtype)")
    if np.shape(shape) != (3,):
        raise ValueError(f"the shape must be three numbers, Z, Y and X, got {shape!r}")
    depth, height, width = (check_range("a side of the shape", n, 1, 1 << 30) for n in shape)
    check_size(height, width, "a slice")
    offset = check_range("offset", offset, 0, 1 << 62)
    try:
        kind = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        kind = np.dtype(object)
    if kind.kind not in "uif":
        raise ValueError(f"unknown dtype {dtype!r}: use uint8, uint16, float32, >u2 or the like")
    due, size = offset + depth * height * width * kind.itemsize, path.stat().st_size
    if due != size:
        raise ValueError(
            f"{path} has {size:,} bytes, but {depth} × {height} × {width} values of {kind}"
            f"{f' after {offset:,} bytes' if offset else ''} take {due:,}"
        )
    return Layout(RawPlanes(path, offset, (height, width), kind), {"Z": depth}, (path,))
