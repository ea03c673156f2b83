"""Errors in a user's words, and one error for a lack of memory whichever library meets it."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def memory_errors() -> Iterator[None]:
    """Raise MemoryError, as NumPy does, where OpenCV runs out of memory."""
    import cv2

    try:
        yield
    except cv2.error as error:
        # Not `error.code`: that is set on the class, and so shared among threads.
        if "Insufficient memory" in str(error) or "bad_alloc" in str(error):
            raise MemoryError(str(error)) from error
        raise


def describe(error: BaseException) -> str:
    """Return an error's cause in a user's words."""
    if isinstance(error, MemoryError):
        return "not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
