"""An array on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from .._support.threads import parallel
from .planes import Form, Planes


@dataclass(frozen=True, eq=False, repr=False)
class StackData(NDArrayOperatorsMixin):
    """A stack's values, with an array's `shape` and `dtype`.

    Indexing it with integers and slices reads only those planes, and of an uncompressed file only
    those rows. ``data[...]`` and ``np.asarray(data)`` read all of it.
    """

    _planes: Planes
    _numbers: NDArray[np.intp]  # of the plane at each place before Y
    _stored: Form
    _to_grey: Callable[[NDArray[Any]], NDArray[Any]] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._numbers.shape + self._stored[0][: 2 if self._to_grey else 3]

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype = self._stored[1]
        return self._to_grey(np.zeros((1, 1, 3), dtype)).dtype if self._to_grey else dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"StackData(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a stack lies on disk, so it cannot be an array without a copy")
        return np.asarray(self[...], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if any(isinstance(each, StackData) for each in keywords.get("out", ())):
            raise TypeError("a stack cannot be changed: work on a copy, data[...]")
        arrays = (each[...] if isinstance(each, StackData) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **keywords)

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if not all(map(_is_basic, parts)):
            return self[...][index]
        # NumPy checks the index and gives the result's shape, on an array that takes no memory.
        shape = np.broadcast_to(np.uint8(0), self.shape)[parts].shape
        cut = parts.index(...) if ... in parts else len(parts)
        before, after = parts[:cut], parts[cut + 1 :]
        parts = before + (slice(None),) * (self.ndim - len(before) - len(after)) + after
        numbers = np.asarray(self._numbers[parts[: self._numbers.ndim]])
        down, *across = parts[self._numbers.ndim :]
        result = np.empty(shape, self.dtype)
        if not result.size:
            return result
        wanted = range(self._stored[0][0])[down]
        if isinstance(wanted, int):
            rows, down = range(wanted, wanted + 1), 0
        else:
            first, last = sorted((wanted[0], wanted[-1]))
            rows, down = range(first, last + 1), slice(None, None, wanted.step)
        planes = result.reshape(numbers.size, *shape[numbers.ndim :])

        def read(start: int, stop: int) -> None:
            for place in range(start, stop):
                planes[place] = self._read(int(numbers.flat[place]), rows)[down, *across]

        parallel(read, numbers.size)
        return result[()]

    def _read(self, number: int, rows: range) -> NDArray[Any]:
        pixels = self._planes.rows(number, rows, self._stored)
        return self._to_grey(pixels) if self._to_grey else pixels


def _is_basic(part: Any) -> bool:
    return part is ... or (isinstance(part, Integral | slice) and not isinstance(part, bool))
