"""One error for a lack of memory, whichever library meets it."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2


@contextmanager
def memory_errors() -> Iterator[None]:
    """Raise MemoryError, as NumPy does, where OpenCV runs out of memory."""
    try:
        yield
    except cv2.error as error:
        # Not `error.code`: that is set on the class, and so shared among threads.
        if "Insufficient memory" in str(error) or "bad_alloc" in str(error):
            raise MemoryError(str(error)) from error
        raise
