"""Reading pictures from files. Each format goes to the one library that reads it right."""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray

from .._support.batch import reserve
from .._support.errors import memory_errors
from .._support.pictures import check_size
from . import formats
from .header import Header, Refused
from .picture import Picture, make_picture

MAX_FILE_BYTES = 2**31 - 1
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# What the decoders raise on a file that breaks its format's rules.
_COMPLAINTS = (
    *(OSError, ValueError, RuntimeError, SyntaxError, EOFError, LookupError, TypeError),
    *(ArithmeticError, struct.error, zlib.error),
)


def read_image(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Read a picture upright, at the file's own bit depth.

    Returns
    -------
    (H, W) or (H, W, 3) array
        Grey or RGB. EXIF rotation is applied, a palette is looked up and alpha is dropped;
        `read_picture` keeps it.

    Raises
    ------
    OSError
        The file cannot be opened, is damaged or is no picture.
    ValueError
        It is over 160 megapixels, or holds several pictures, as a stack or an animation does.
    """
    return read_picture(path).pixels


def read_picture(path: str | os.PathLike[str]) -> Picture:
    """Read a picture as `read_image` does, with its transparency and the shape of its pixels."""
    with _opened(Path(path)) as header:
        reserve(header.height * header.width * max(header.aspect, 1 / header.aspect))
        return make_picture(header)


def read_orientation(path: str | os.PathLike[str]) -> int:
    """Return a file's EXIF orientation, from 1 (upright) to 8, without decoding it."""
    with _opened(Path(path)) as header:
        return header.orientation


@contextmanager
def _opened(path: Path) -> Iterator[Header]:
    """Yield a header of a size within the limits. Errors inside are put in a user's words."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a file")
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if not size:
            raise OSError(f"{path} is empty")
        if size > MAX_FILE_BYTES:
            raise ValueError(f"{path} is over the limit of 2 GiB a file")
        with decoding(path), _open_header(file) as header:
            check_header(header)
            yield header


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Put the errors of reading an open file in a user's words."""
    try:
        with memory_errors():
            yield
    except Refused as refusal:
        raise ValueError(f"{path} {refusal}") from None
    except formats.UnknownFormat:
        raise OSError(f"{path} is no picture in a known format ({formats.NAMES})") from None
    except _COMPLAINTS as error:
        raise OSError(f"{path} is damaged or cut short ({error})") from None


def _open_header(file: IO[bytes]) -> AbstractContextManager[Header]:
    start = file.read(12)
    file.seek(0)
    if start.startswith(TIFF_SIGNATURES):
        from .tiff import open_tiff

        return open_tiff(file)
    if start.startswith(b"\x89PNG"):
        return formats.open_png(file)
    if start.startswith(b"\xff\xd8\xff"):
        return formats.open_jpeg(file)
    return formats.open_other(file)


def check_header(header: Header) -> None:
    """Refuse a picture without pixels, or with more than the limit."""
    if min(header.height, header.width) < 1:
        raise ValueError("it has no pixels")
    try:
        check_size(header.height, header.width, "it")
    except ValueError as error:
        raise Refused(str(error).removeprefix("it ")) from None
