"""Writing files whole or not at all."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def identity(path: Path) -> str:
    """Return what two names of one file have in common. Many disks ignore letter case."""
    return os.path.realpath(path).casefold()


def checksum(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden draft beside `path`, with its suffix, that becomes `path` on success.

    Missing folders are made. An error leaves `path` as it was, and names it.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it exists and is not a regular file")
    draft = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        yield draft
        draft.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_image(path: str | os.PathLike[str], picture: "NDArray[Any]") -> None:
    """Write a grey or RGB picture, or a bool mask as 0 and 255, in its suffix's format."""
    import cv2

    if picture.dtype == bool:
        picture = picture.astype("uint8") * 255
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    try:
        encoded, data = cv2.imencode(Path(path).suffix, picture)
    except cv2.error:
        encoded = False
    if not encoded:
        raise ValueError(f"cannot write {path}: use a suffix such as .png, .jpg or .tif")
    with written_whole(path) as draft:
        draft.write_bytes(data.tobytes())
